package training

import (
	"errors"
	"fmt"
	"slices"

	"github.com/turnout-router/turnout/datasets"
	"github.com/turnout-router/turnout/embedding"
	"github.com/turnout-router/turnout/embedding/encoder/tune"
	"github.com/turnout-router/turnout/router"
)

// The heads of the embedding rung.
const (
	// Auto compares the others on held-out training rows.
	Auto     = "auto"
	Centroid = "centroid"
	Logistic = "logistic"
	Kernel   = "kernel"
)

// Settings say how to train. Start from Defaults.
type Settings struct {
	// Embedder may be nil when the rule rung is the only one.
	Embedder embedding.Embedder
	// Cached, if set, puts a cache in front of an embedder.
	Cached func(embedding.Embedder) embedding.Embedder
	// Tune, if set, is fine-tuned on the examples, and replaces the Embedder where that helps.
	// The Embedder must be its Frozen encoder.
	Tune *tune.Base
	Head string
	// Rungs lists the local rungs that may answer. Nil means all of them, without derived rules.
	Rungs []string
	// Precision is the goal: the share of answers that should be right.
	Precision float64
	// OOSShare is the share of live requests that is assumed to belong to no intent.
	OOSShare float64
	// Intents adds descriptions, rules and examples.
	Intents []datasets.Intent
	// Traffic is a random sample of live requests, with or without labels.
	Traffic []datasets.Request
	// NoExamples keeps the training texts out of the model.
	NoExamples bool
	// HoldOutAll scores every row while held out, where large sets otherwise stop at enough rows.
	HoldOutAll bool
	Seed       uint64
	// Progress, if set, is told how far a stage is. Calls do not overlap.
	Progress func(stage string, done, total int)
}

// Defaults returns the settings of `turnout train` with no flags.
func Defaults(embedder embedding.Embedder) Settings {
	return Settings{Embedder: embedder, Head: Auto, Precision: 0.9, OOSShare: 0.2}
}

// Check reports a setting that is out of range.
func (s Settings) Check() error {
	switch {
	case !slices.Contains([]string{Auto, Centroid, Logistic, Kernel}, s.Head):
		return fmt.Errorf("unknown head %q: choose auto, centroid, logistic or kernel", s.Head)
	case !(s.Precision > 0 && s.Precision < 1):
		return fmt.Errorf("the precision is a share above 0 and below 1, such as 0.9, not %v", s.Precision)
	case !(s.OOSShare >= 0 && s.OOSShare < 1):
		return fmt.Errorf("the out-of-scope share is at least 0 and below 1, such as 0.2, not %v", s.OOSShare)
	case s.Rungs != nil && len(s.Rungs) == 0:
		return errors.New("no rung is named: choose from rule, static and embedding")
	}
	for _, rung := range s.Rungs {
		if rung != router.RuleRung && rung != router.StaticRung && rung != router.EmbeddingRung {
			return fmt.Errorf("unknown rung %q: choose from rule, static and embedding", rung)
		}
	}
	return nil
}

// NeedsEmbedder reports whether any rung beyond the rules is wanted.
func (s Settings) NeedsEmbedder() bool {
	return s.wants(router.StaticRung) || s.wants(router.EmbeddingRung)
}

func (s Settings) wants(rung string) bool { return s.Rungs == nil || slices.Contains(s.Rungs, rung) }
