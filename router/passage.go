package router

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/turnout-router/turnout/classifier"
	"github.com/turnout-router/turnout/embedding"
	"github.com/turnout-router/turnout/embedding/encoder"
	"github.com/turnout-router/turnout/internal/kernels"
	"github.com/turnout-router/turnout/internal/ngrams"
	"github.com/turnout-router/turnout/router/model"
)

// A passage is a request's text, or part of it, with what the heads made of it so far.
type passage struct {
	text      string
	truncated bool
	tokens    encoder.Tokens
	ngrams    classifier.Sparse
	static    classifier.Scores
	// vector and scores belong to the embedding rung.
	vector []float32
	scores classifier.Scores
	// parts holds the two sides of a cut, where the passage may join two requests.
	parts []*passage
}

func (r *Router) read(text string) *passage {
	p := &passage{text: text}
	if r.model.Vocabulary != nil {
		p.ngrams, p.tokens = r.model.Vocabulary.Vector(text), r.model.Tokenize(text)
		p.truncated = p.tokens.Truncated || ngrams.Truncates(text)
	}
	return p
}

// scoreStatic runs the static head on those of the passages that it has not yet read.
func (r *Router) scoreStatic(passages ...*passage) {
	passages = slices.DeleteFunc(slices.Clone(passages), func(p *passage) bool { return p.static.Values != nil })
	inputs, vectors := make([]classifier.Input, len(passages)), staticVectors.Get().(*[][]float32)
	defer staticVectors.Put(vectors)
	for i, p := range passages {
		if i == len(*vectors) {
			*vectors = append(*vectors, nil)
		}
		(*vectors)[i] = r.model.StaticVector((*vectors)[i], p.text, p.tokens)
		inputs[i] = classifier.Input{Vector: r.model.Static.Space.Apply((*vectors)[i]), Ngrams: p.ngrams}
	}
	for i, scores := range r.model.Static.Head.Score(inputs) {
		passages[i].static = scores
	}
}

var staticVectors = sync.Pool{New: func() any { return new([][]float32) }}

func (p *passage) appendWithParts(passages []*passage) []*passage {
	for _, part := range p.parts {
		passages = part.appendWithParts(passages)
	}
	return append(passages, p)
}

// embed runs the embedding rung on the requests and their parts, in one batch.
func (r *Router) embed(ctx context.Context, requests []*request) error {
	rung := r.model.Embedding
	if rung == nil {
		return nil
	}
	var passages []*passage
	for _, q := range requests {
		passages = q.whole.appendWithParts(passages)
	}
	vectors, err := r.vectors(ctx, passages)
	if err != nil {
		return err
	}
	inputs := make([]classifier.Input, len(passages))
	for i, p := range passages {
		p.vector, p.truncated = rung.Space.Apply(vectors[i].Values), p.truncated || vectors[i].Truncated
		inputs[i] = classifier.Input{Vector: p.vector, Ngrams: p.ngrams}
	}
	for i, scores := range rung.Head.Score(inputs) {
		passages[i].scores = scores
	}
	return nil
}

func (r *Router) vectors(ctx context.Context, passages []*passage) ([]embedding.Vector, error) {
	if local, ok := r.embedder.(*encoder.Encoder); ok {
		tokens := make([]encoder.Tokens, len(passages))
		for i, p := range passages {
			tokens[i] = p.tokens
		}
		return local.EmbedTokens(ctx, tokens)
	}
	if err := r.probe(ctx); err != nil {
		return nil, err
	}
	texts := make([]string, len(passages))
	for i, p := range passages {
		texts[i] = p.text
	}
	return r.embedder.Embed(ctx, texts)
}

var errEmbedderChanged = errors.New("its vectors differ from those that the model was trained on: retrain the model")

// probe checks, until it has once succeeded, that a service still runs the model of training.
func (r *Router) probe(ctx context.Context) error {
	if r.model.Probe == nil || r.probed.Load() {
		return nil
	}
	vectors, err := r.embedder.Embed(ctx, []string{model.ProbeText})
	if err != nil {
		return err
	}
	// Hardware and batching move a vector far less than this; another model moves it far more.
	if kernels.Dot(vectors[0].Values, r.model.Probe) < 0.99 {
		return fmt.Errorf("%s: %w", r.model.Embedder, errEmbedderChanged)
	}
	r.probed.Store(true)
	return nil
}
