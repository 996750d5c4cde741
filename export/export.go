// Package export writes a router as a folder that ONNX Runtime can decide by,
// in any language. docs/export.md describes the folder.
package export

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/turnout-router/turnout/embedding"
	"github.com/turnout-router/turnout/internal/limits"
	"github.com/turnout-router/turnout/router"
	"github.com/turnout-router/turnout/router/model"
)

const (
	format  = "turnout-onnx"
	version = 1

	manifestFile  = "router.json"
	graphFile     = "router.onnx"
	tokenizerFile = "tokenizer.json"
	rulesFile     = "rules.json"
	vectorsFile   = "test-vectors.json"
	cardFile      = "model-card.md"
)

// manifest is router.json: all that a caller needs besides the graph, the tokenizer and the rules.
type manifest struct {
	Format    string             `json:"format"`
	Version   int                `json:"version"`
	Intents   []string           `json:"intents"`
	Statuses  []router.Status    `json:"statuses"`
	Rungs     []string           `json:"rungs"`
	LastRung  string             `json:"last_rung"`
	Threshold float64            `json:"threshold"`
	MaxBytes  int                `json:"max_bytes"`
	Embedder  embedding.Identity `json:"embedder"`
	Probe     *probe             `json:"probe,omitempty"`
	Compound  compound           `json:"compound"`
}

// A probe lets a caller notice a service that runs another model than that of training.
type probe struct {
	Text      string    `json:"text"`
	Vector    []float32 `json:"vector"`
	MinCosine float64   `json:"min_cosine"`
}

type compound struct {
	MaxDepth int              `json:"max_depth"`
	Suspect  model.CutWeights `json:"suspect"`
	Several  model.CutWeights `json:"several"`
}

func newManifest(m *model.Model) manifest {
	out := manifest{
		Format: format, Version: version, Intents: m.IntentNames(), Statuses: statuses, Rungs: rungs, LastRung: router.StaticRung,
		Threshold: m.Threshold, MaxBytes: limits.TextBytes, Embedder: m.Embedder, Compound: compound{model.MaxDepth, model.Suspect, model.Several},
	}
	if m.Embedding != nil {
		out.LastRung = router.EmbeddingRung
	}
	if takesVectors(m) {
		out.Probe = &probe{model.ProbeText, m.Probe, 0.99}
	}
	return out
}

func takesVectors(m *model.Model) bool { return m.Embedder.Remote() && m.Embedding != nil }

// A Summary says what was written.
type Summary struct {
	Dir         string   `json:"dir"`
	Files       []string `json:"files"`
	Bytes       int      `json:"bytes"`
	TestVectors int      `json:"test_vectors"`
}

// ONNX writes the model's export to dir, whole or not at all. The folder must
// be new, empty, or an earlier export with nothing added. No service is called.
func ONNX(ctx context.Context, m *model.Model, dir string) (*Summary, error) {
	if !m.Static.Answers() && m.Embedding == nil {
		return nil, errors.New("the model has only rules, so there is no graph to export: " +
			"train it with the static or embedding rung, or match its rules as docs/rules.md describes")
	}
	target, err := checkFolder(dir)
	if err != nil {
		return nil, err
	}
	files, cases, err := render(ctx, m)
	if err != nil {
		return nil, err
	}
	summary := &Summary{Dir: dir, Files: slices.Sorted(maps.Keys(files)), TestVectors: cases}
	for _, pieces := range files {
		for _, piece := range pieces {
			summary.Bytes += len(piece)
		}
	}
	if summary.Bytes > limits.ModelBytes {
		return nil, errors.New("the export would pass the 2 GiB that an ONNX file may have: train with a smaller encoder")
	}
	if err := writeFolder(ctx, target, files); err != nil {
		return nil, fmt.Errorf("cannot write %s: %w", dir, err)
	}
	return summary, nil
}

// contents holds each file's bytes, in pieces.
type contents map[string][][]byte

func render(ctx context.Context, m *model.Model) (files contents, cases int, err error) {
	files = contents{}
	var f frame
	if m.Encoder != nil {
		var file []byte
		if file, f, err = exportTokenizer(m.Encoder); err != nil {
			return nil, 0, err
		}
		files[tokenizerFile] = [][]byte{file}
	}
	book, err := exportRules(m)
	if err != nil {
		return nil, 0, err
	}
	vectors, err := makeVectors(ctx, m, f)
	if err != nil {
		return nil, 0, err
	}
	for name, value := range map[string]any{manifestFile: newManifest(m), rulesFile: book, vectorsFile: vectors} {
		var file bytes.Buffer
		encoder := json.NewEncoder(&file)
		encoder.SetEscapeHTML(false)
		encoder.SetIndent("", " ")
		if err := encoder.Encode(value); err != nil {
			return nil, 0, err
		}
		files[name] = [][]byte{file.Bytes()}
	}
	files[cardFile], files[graphFile] = [][]byte{card(m, vectors)}, buildGraph(m, f).Encode("turnout")
	return files, len(vectors.Cases), nil
}
