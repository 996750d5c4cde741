// Package mine reads a log of requests against a router. It picks a short, varied
// list of those most worth labelling, and finds clusters of unanswered requests
// that look like new intents.
package mine

import (
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/turnout-router/turnout/datasets"
	"github.com/turnout-router/turnout/embedding"
	"github.com/turnout-router/turnout/router"
)

const (
	// MaxCount is the most requests that one run picks.
	MaxCount = 5_000
	// Routing stops at maxDoubtful texts, or at maxSample in all. Sure answers
	// then fill a pool of maxPool, whose texts are all compared with each other.
	maxDoubtful = 6_000
	maxSample   = 50_000
	maxPool     = 8_000
	// An answer below sureConfidence is doubtful: part of a new intent often gets such answers from a neighbour.
	sureConfidence = 0.75
)

// Settings say how to mine.
type Settings struct {
	// Count is how many requests to pick, from 1 to MaxCount.
	Count int
	// Embedder is needed where the model was trained on a remote embedder.
	Embedder embedding.Embedder
	// Seed chooses the sample of a large log.
	Seed uint64
	// Progress, if set, is told how far a stage is.
	Progress func(stage string, done, total int)
}

// A Result is the output of `mine --json`.
type Result struct {
	Version int `json:"version"`
	// Rows counts the log's rows. Invalid ones, blank or too long, and those TrainedOn are left out.
	Rows      int `json:"rows"`
	Invalid   int `json:"invalid"`
	TrainedOn int `json:"trained_on"`
	// Texts counts the distinct texts that were routed: all of them, unless Sampled.
	Texts      int  `json:"texts"`
	Sampled    bool `json:"sampled"`
	Unanswered int  `json:"unanswered"`
	// Picks has the most useful request first, so any start of it is a good list too.
	Picks    []Pick    `json:"picks"`
	Clusters []Cluster `json:"clusters"`
}

// A Pick is a request worth labelling.
type Pick struct {
	Text string `json:"text"`
	Line int    `json:"line"`
	// Count is how many of the log's rows have this text. In a sampled log it can fall short.
	Count  int           `json:"count"`
	Status router.Status `json:"status"`
	// Label is what to confirm or correct: the Guess, or "oos" for a request that seems to fit no intent.
	Label      string  `json:"label"`
	Guess      string  `json:"guess"`
	Confidence float64 `json:"confidence"`
	// Cluster is the ID of the request's cluster, if it has one.
	Cluster int `json:"cluster,omitempty"`
}

// A candidate is a routed text that may be picked.
type candidate struct {
	Pick
	// vector is centred, and familiarity is its cosine to the nearest training row.
	vector      []float32
	familiarity float32
}

func (c *candidate) doubtful() bool {
	return c.Status != router.Routed || c.Confidence < sureConfidence
}

// Run mines the requests. It reads them once, in bounded memory, and stores none.
func Run(ctx context.Context, r *router.Router, requests iter.Seq2[datasets.Request, error], s Settings) (*Result, error) {
	if s.Count < 1 || s.Count > MaxCount {
		return nil, errors.New("the number of requests to pick is out of range")
	}
	if s.Progress == nil {
		s.Progress = func(string, int, int) {}
	}
	sp, err := newSpace(r, s.Embedder)
	if err != nil {
		return nil, err
	}
	result := &Result{Version: 1, Picks: []Pick{}, Clusters: []Cluster{}}
	sample, err := result.draw(ctx, r.Model(), requests, s)
	if err != nil {
		return nil, err
	}
	doubtful, sure, err := sp.route(ctx, sample, s)
	if err != nil {
		return nil, err
	}
	routed := slices.Concat(doubtful, sure)
	result.Texts, result.Unanswered = len(routed), countUnanswered(doubtful)
	result.Sampled = result.Sampled || len(routed) < len(sample)
	if len(routed) == 0 {
		return result, nil
	}
	pool := routed[:min(len(routed), maxPool)]
	if err := sp.place(ctx, pool, s); err != nil {
		return nil, err
	}
	s.Progress("Comparing", 0, 1)
	clusters := findClusters(pool, sp.knownIntents())
	result.Clusters = describeClusters(clusters, routed)
	// The first clusters' most typical requests lead the list, but leave most of it to the others.
	const leadingClusters = 20
	var first []*candidate
	for _, members := range clusters[:min(len(clusters), leadingClusters, (s.Count+2)/3)] {
		first = append(first, members[0])
	}
	for _, c := range pick(pool, first, s.Count) {
		seemsNew := c.Cluster > 0 && c.Cluster <= leadingClusters && c.Status != router.Routed
		if c.Label = c.Guess; c.Guess == "" || seemsNew || c.Status == router.OutOfScope {
			c.Label = datasets.OutOfScope
		}
		result.Picks = append(result.Picks, c.Pick)
	}
	return result, ctx.Err()
}

func countUnanswered(candidates []*candidate) (n int) {
	for _, c := range candidates {
		if c.Status != router.Routed {
			n++
		}
	}
	return n
}
