package training

import (
	"context"
	"math"
	"slices"

	"github.com/turnout-router/turnout/classifier"
	"github.com/turnout-router/turnout/embedding"
	"github.com/turnout-router/turnout/embedding/encoder"
	"github.com/turnout-router/turnout/internal/kernels"
	"github.com/turnout-router/turnout/internal/parallel"
	"github.com/turnout-router/turnout/router/model"
)

// A view is one way for a head to read the rows.
type view struct {
	classifier.Data
	space classifier.Space
}

func (t *trainer) useEncoder(e *encoder.Encoder) {
	t.Embedder, t.model.Encoder, t.model.Embedder = e, e, e.Identity()
}

// fitEmbeddingRung embeds the rows, then chooses and fits the head.
func (t *trainer) fitEmbeddingRung(ctx context.Context) (*fitted, error) {
	plain, doubled, err := t.embedViews(ctx)
	if err != nil {
		return nil, err
	}
	f, chosen := &fitted{Rung: &model.Rung{Kind: t.Head, Noise: model.Noise{Known: 0.15, Familiarity: 0.6}}}, plain
	if f.Kind == Auto {
		if f.Kind, err = t.chooseHead(ctx, plain.Data); err != nil {
			return nil, err
		}
	}
	if f.Kind == Kernel && doubled != nil {
		if chosen, err = t.chooseView(ctx, plain, doubled); err != nil {
			return nil, err
		}
	}
	if err := t.fitHead(ctx, f, chosen); err != nil {
		return nil, err
	}
	if t.Tune == nil {
		t.suggestTuning()
	} else if f, err = t.tune(ctx, f); err != nil {
		return nil, err
	}
	t.model.Embedding = f.Rung
	if !t.NoExamples {
		for _, row := range f.Head.Rows {
			t.model.Examples = append(t.model.Examples, model.Example{Text: t.texts[row], Intents: t.labels[row]})
		}
	}
	return f, nil
}

// embedViews returns the rows' usual vectors and, where the kernel head could
// take them, the in-process encoder's vectors doubled by its middle layer.
func (t *trainer) embedViews(ctx context.Context) (plain view, doubled [][]float32, err error) {
	if t.model.Encoder == nil || len(t.texts) > classifier.KernelBudget(len(t.names)) {
		vectors, err := t.embed(ctx, t.cached(t.Embedder))
		if err != nil {
			return view{}, nil, err
		}
		return t.centred(vectors), nil, nil
	}
	if doubled, err = t.embed(ctx, t.cached(t.model.Encoder.WithMiddle(true))); err != nil {
		return view{}, nil, err
	}
	return t.centred(lastLayer(doubled)), doubled, nil
}

func lastLayer(doubled [][]float32) [][]float32 {
	vectors := make([][]float32, len(doubled))
	for row, both := range doubled {
		vectors[row] = slices.Clone(both[len(both)/2:])
		kernels.Normalize(vectors[row])
	}
	return vectors
}

// middleWeight is how much the middle layer counts beside the last.
const middleWeight = 0.6

// folded centres the last layer as it would be alone and the middle one, a narrow cone, fully.
func (t *trainer) folded(doubled [][]float32) view {
	space := classifier.FitSpace(doubled).Folded(doubled, middleWeight)
	last := space.Center[len(space.Center)/2:]
	copy(last, classifier.FitSpace(lastLayer(doubled)).Relaxed().Center)
	kernels.Scale(math.Sqrt2/2, last)
	return t.view(doubled, space)
}

// chooseView adds the middle layer if that is more accurate on held-out rows.
// It helps where intents differ by a sentence's form, and hurts where they differ by topic.
func (t *trainer) chooseView(ctx context.Context, plain view, doubled [][]float32) (view, error) {
	defer t.stage("Trying the middle layer", 1)(1)
	mixed := t.folded(doubled)
	var outcomes [2][]bool
	for i, v := range []view{plain, mixed} {
		_, scores, err := t.fitKernel(ctx, v.Data, t.choiceSize(), nil, false)
		if err != nil {
			return view{}, err
		}
		outcomes[i] = t.outcomes(scores)
	}
	if !beats(outcomes[1], outcomes[0], 1) {
		return plain, nil
	}
	t.useEncoder(t.model.Encoder.WithMiddle(true))
	return mixed, nil
}

func (t *trainer) cached(e embedding.Embedder) embedding.Embedder {
	if t.Cached == nil || e.Identity().Backend == embedding.Ngram {
		return e
	}
	return t.Cached(e)
}

// embedBlock texts are embedded between two reports of progress.
const embedBlock = 1024

func (t *trainer) embed(ctx context.Context, e embedding.Embedder) ([][]float32, error) {
	vectors, advance := make([][]float32, 0, len(t.texts)), t.stage("Embedding", len(t.texts))
	for texts := range slices.Chunk(t.texts, embedBlock) {
		block, err := e.Embed(ctx, texts)
		if err != nil {
			return nil, err
		}
		for _, v := range block {
			vectors = append(vectors, v.Values)
		}
		advance(len(texts))
	}
	return vectors, nil
}

func (t *trainer) centred(vectors [][]float32) view {
	space := classifier.FitSpace(vectors)
	// Uncentred counts of n-grams would round to bytes with ties, which machines break differently.
	if t.model.Embedder.Backend != embedding.Ngram {
		space = space.Relaxed()
	}
	return t.view(vectors, space)
}

// view moves the vectors, which it overwrites, into the space and joins them with the n-grams and labels.
func (t *trainer) view(vectors [][]float32, space classifier.Space) view {
	d := classifier.Data{
		Inputs: make([]classifier.Input, len(vectors)), Labels: t.labels,
		Intents: len(t.names), MultiLabel: t.multiLabel, Features: len(t.model.Vocabulary.Hashes),
	}
	parallel.Chunks(len(vectors), 256, func(lo, hi int) {
		for row := lo; row < hi; row++ {
			d.Inputs[row] = classifier.Input{Vector: space.Apply(vectors[row]), Ngrams: t.ngrams[row]}
		}
	})
	return view{d, space}
}
