package cli

import (
	"context"

	"github.com/turnout-router/turnout/datasets"
	"github.com/turnout-router/turnout/delegate/teamfile"
	"github.com/turnout-router/turnout/internal/display"
	"github.com/turnout-router/turnout/router"
	"github.com/turnout-router/turnout/training"
)

const (
	firstHopExamples = 3
	// firstHopRows bounds the training, which every run pays for again.
	firstHopRows = 3000
	firstHopGoal = 0.9
	// firstHopOOSShare is above train's, because compound requests belong to no one worker either.
	firstHopOOSShare = 0.3
)

// firstHopRouter trains on the workers' examples. It returns nil, and says why, where they cannot make a router sure.
func (a *app) firstHopRouter(ctx context.Context, file *teamfile.File, embedder, baseURL string) (*router.Router, error) {
	s := training.Defaults(nil)
	s.Cached, s.Progress = a.cached, a.progress.show
	s.Precision, s.OOSShare = firstHopGoal, firstHopOOSShare
	for _, w := range file.Workers {
		// A worker that the router did not know would lose its requests to the others.
		if len(w.Examples) < firstHopExamples || len(file.Workers) < 2 {
			a.say("The manager makes the first hop: a router needs two workers or more, and %d examples of each", firstHopExamples)
			return nil, nil
		}
		s.Intents = append(s.Intents, datasets.Intent{Name: w.Name, Description: w.Description})
	}
	examples, all := firstHopData(file)
	if len(examples) < all {
		a.say("The router learns from %s of the %s: the first of each agent's", display.Number(len(examples)), display.Count(all, "example"))
	}
	s, err := a.withEmbedder(ctx, s, embedder, baseURL, examples)
	if err != nil {
		return nil, err
	}
	r, summary, err := training.Train(ctx, examples, s)
	if err != nil {
		return nil, err
	}
	// Training lets doubtful answers through while their average meets the goal, which
	// a handful of examples cannot show. Here each answer must meet it by itself.
	return r.With(router.WithThreshold(max(summary.Threshold, firstHopGoal)))
}

// firstHopData returns the examples to train on, and how many there are in all.
// Past the limit, every agent has an equal share of it.
func firstHopData(file *teamfile.File) (examples []datasets.Example, all int) {
	agents := append([]teamfile.Agent{file.Manager}, file.Workers...)
	for _, agent := range agents {
		all += len(agent.Examples)
	}
	for i, agent := range agents {
		texts, intents := agent.Examples, []string{agent.Name}
		if all > firstHopRows {
			texts = texts[:min(len(texts), firstHopRows/len(agents))]
		}
		if i == 0 {
			intents = nil // The manager's requests belong to no worker.
		}
		for _, text := range texts {
			examples = append(examples, datasets.Example{Text: text, Intents: intents})
		}
	}
	return examples, all
}
