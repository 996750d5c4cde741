package server

import (
	"reflect"

	"github.com/danielgtaylor/huma/v2"

	"github.com/turnout-router/turnout/router"
)

// newSchemas derives the schemas from the Go types, and corrects them where a
// type's own JSON methods depart from its fields. References start with prefix.
func newSchemas(prefix string) huma.Registry {
	registry := huma.NewMapRegistry(prefix, huma.DefaultSchemaNamer)
	batch, single, decision := schemaOf[batchRequest](registry), schemaOf[request](registry), schemaOf[router.Decision](registry)
	schemaOf[batchReply](registry)
	schemaOf[modelInfo](registry)
	for _, schema := range registry.Map() {
		// A later release may add fields.
		schema.AdditionalProperties = nil
	}

	batch.Properties["requests"].MaxItems = new(maxBatch)
	id := []*huma.Schema{{Type: huma.TypeString}, {Type: huma.TypeNumber}}
	single.Properties["id"] = &huma.Schema{AnyOf: append(id, &huma.Schema{Type: "null"}), Description: "Returned with the decision."}
	single.Examples = []any{request{Text: "where is my parcel"}}

	fields := decision.Properties
	fields["id"] = &huma.Schema{AnyOf: id}
	fields["status"].Enum = []any{router.Routed, router.Unsure, router.OutOfScope, router.Invalid, router.Failed}
	fields["rung"].Enum = []any{router.RuleRung, router.StaticRung, router.EmbeddingRung, router.LLMRung, nil}
	fields["confidence"].Minimum, fields["confidence"].Maximum = new(0.0), new(1.0)
	fields["intents"].Nullable, fields["alternatives"].Nullable = false, false
	for _, name := range []string{"intent", "guess", "confidence", "rung"} {
		fields[name].Nullable = true
	}
	for name, description := range map[string]string{
		"id":           "The request's id, if it had one.",
		"text":         "The request, or its start if it is past the size limit.",
		"status":       "There is no default route: only routed gives an intent.",
		"intent":       "The first of intents. Null unless routed.",
		"intents":      "Several for a compound or multi-label request. Empty unless routed.",
		"guess":        "The best intent whatever the status. Null when there is none.",
		"confidence":   "The calibrated chance that the guess is right. Null for an LLM's answer, and without a guess.",
		"rung":         "What produced the guess.",
		"reason":       "A fact that the router observed.",
		"alternatives": "Other intents that an application can offer.",
		"truncated":    "The text was longer than the model reads.",
		"error":        "How a service failed, when the status is error.",
	} {
		fields[name].Description = description
	}
	return registry
}

func schemaOf[T any](registry huma.Registry) *huma.Schema {
	return registry.Schema(reflect.TypeFor[T](), false, "")
}
