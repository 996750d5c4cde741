package mine

import (
	"context"
	"errors"
	"slices"

	"github.com/turnout-router/turnout/classifier"
	"github.com/turnout-router/turnout/datasets"
	"github.com/turnout-router/turnout/embedding"
	"github.com/turnout-router/turnout/embedding/ngram"
	"github.com/turnout-router/turnout/internal/kernels"
	"github.com/turnout-router/turnout/router"
	"github.com/turnout-router/turnout/router/model"
)

// block texts are routed or embedded at a time.
const block = 1024

// A space places requests among the model's training rows.
type space struct {
	router   *router.Router
	model    *model.Model
	recorder *recorder
}

// A recorder keeps the vectors that the router asks for, so that no text is embedded, or paid for, twice.
type recorder struct {
	embedding.Embedder
	vectors map[string][]float32
}

func (r *recorder) Embed(ctx context.Context, texts []string) ([]embedding.Vector, error) {
	vectors, err := r.Embedder.Embed(ctx, texts)
	for i, v := range vectors {
		r.vectors[texts[i]] = slices.Clone(v.Values) // The router centres its copy in place.
	}
	return vectors, err
}

func newSpace(r *router.Router, e embedding.Embedder) (*space, error) {
	m := r.Model()
	switch {
	case e != nil:
	case m.Encoder != nil:
		e = m.Encoder
	case m.Embedder.Remote() && m.Embedding != nil:
		return nil, errors.New("mining needs the embedder that the model was trained on, " + m.Embedder.String())
	default:
		e = ngram.Embedder{}
	}
	sp := &space{model: m, recorder: &recorder{e, map[string][]float32{}}}
	var err error
	sp.router, err = r.With(router.WithEmbedder(sp.recorder))
	return sp, err
}

// route decides the sample in order, until it ends or enough of it is doubtful.
func (sp *space) route(ctx context.Context, sample []*candidate, s Settings) (doubtful, sure []*candidate, err error) {
	for candidates := range slices.Chunk(sample, block) {
		s.Progress("Routing", max(len(doubtful)+len(sure), len(doubtful)*len(sample)/maxDoubtful), len(sample))
		decisions, err := sp.router.RouteAll(ctx, cleanTexts(candidates))
		if err != nil {
			return nil, nil, err
		}
		for i, d := range decisions {
			if d.Status == router.Failed {
				return nil, nil, errors.New(d.Error)
			}
			c := candidates[i]
			if c.Status, c.Guess, c.Confidence = d.Status, d.Guess, d.Confidence; d.Status == router.Routed {
				c.Guess = datasets.Label(slices.Sorted(slices.Values(d.Intents)))
			}
			if c.doubtful() || len(sure) < maxPool {
				c.vector = sp.recorder.vectors[d.Text]
			}
			if !c.doubtful() {
				sure = append(sure, c)
			} else if doubtful = append(doubtful, c); len(doubtful) == maxDoubtful {
				return doubtful, sure, nil
			}
		}
		clear(sp.recorder.vectors)
	}
	return doubtful, sure, nil
}

func cleanTexts(candidates []*candidate) []string {
	texts := make([]string, len(candidates))
	for i, c := range candidates {
		texts[i] = model.Clean(c.Text)
	}
	return texts
}

// place gives each candidate its centred vector and its familiarity.
func (sp *space) place(ctx context.Context, candidates []*candidate, s Settings) error {
	missing := slices.DeleteFunc(slices.Clone(candidates), func(c *candidate) bool { return c.vector != nil })
	for done := 0; done < len(missing); done += block {
		s.Progress("Embedding", done, len(missing))
		part := missing[done:min(done+block, len(missing))]
		vectors, err := sp.recorder.Embedder.Embed(ctx, cleanTexts(part))
		if err != nil {
			return err
		}
		for i, v := range vectors {
			part[i].vector = v.Values
		}
	}
	rung := sp.model.Embedding
	if rung == nil { // With no training vectors to go by, the log is its own centre.
		centred := classifier.FitSpace(vectorsOf(candidates))
		for _, c := range candidates {
			c.vector = centred.Apply(c.vector)
		}
		return nil
	}
	inputs := make([]classifier.Input, len(candidates))
	for i, text := range cleanTexts(candidates) {
		candidates[i].vector = rung.Space.Apply(candidates[i].vector)
		inputs[i] = classifier.Input{Vector: candidates[i].vector, Ngrams: sp.model.Vocabulary.Vector(text)}
	}
	names := sp.model.IntentNames()
	for i, scores := range rung.Head.Score(inputs) {
		c := candidates[i]
		if c.familiarity = scores.Familiarity; sp.model.MultiLabel() && c.Status != router.Routed {
			intents := rung.Calibration.Judge(scores).Intents // A Decision guesses only the first.
			c.Guess = datasets.Label(classifier.Pick(names, slices.Sorted(slices.Values(intents))))
		}
	}
	return nil
}

func vectorsOf(candidates []*candidate) [][]float32 {
	vectors := make([][]float32, len(candidates))
	for i, c := range candidates {
		vectors[i] = c.vector
	}
	return vectors
}

// knownIntents groups the stored training vectors by the intent that the head gives them.
func (sp *space) knownIntents() []group {
	if sp.model.Embedding == nil {
		return nil
	}
	head := sp.model.Embedding.Head
	_, dim := head.Landmarks.Dims()
	values, _ := head.Landmarks.Ints()
	inputs := make([]classifier.Input, head.InScope)
	for i := range inputs {
		vector := make([]float32, dim)
		for j := range vector {
			vector[j] = float32(values[i*dim+j])
		}
		kernels.Normalize(vector)
		inputs[i].Vector = vector
	}
	groups := make([]group, len(sp.model.Intents))
	for i, scores := range head.Score(inputs) {
		groups[classifier.Largest(scores.Values, 1)[0]].add(inputs[i].Vector)
	}
	return slices.DeleteFunc(groups, func(g group) bool { return g.size == 0 })
}
