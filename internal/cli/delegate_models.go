package cli

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/turnout-router/turnout/delegate"
	"github.com/turnout-router/turnout/delegate/teamfile"
	"github.com/turnout-router/turnout/embedding"
	"github.com/turnout-router/turnout/internal/service"
	"github.com/turnout-router/turnout/llm"
)

// teamModels resolves the models that a team file names.
type teamModels struct {
	*app
	services *serviceFlags
	// override is the value of --llm.
	override string
	chats    map[teamService]llm.Chat
}

// A teamService is what agents must have in common to share a client.
type teamService struct {
	model, baseURL string
	price          llm.Price
}

// staff gives the team its manager and workers.
func (t *teamModels) staff(ctx context.Context, team *delegate.Team, path string, file *teamfile.File) error {
	t.chats = map[teamService]llm.Chat{}
	models := map[string]delegate.Model{}
	for _, agent := range slices.Concat([]teamfile.Agent{file.Manager}, file.Workers, file.Reviewers) {
		model, err := t.model(ctx, agent)
		if err != nil && t.override != "" {
			return err
		} else if err != nil {
			return fmt.Errorf("%s:%d: %s: %w", path, agent.Line, agent.Name, err)
		}
		models[agent.Name] = model
	}
	team.Manager = models[file.Manager.Name]
	for _, w := range file.Workers {
		worker := delegate.Worker{Name: w.Name, Description: w.Description, Work: models[w.Name].Work, Final: w.Final}
		if w.Reviewer != "" {
			worker.Reviewer = &delegate.Reviewer{Name: w.Reviewer, Review: models[w.Reviewer].Review}
		}
		team.Workers = append(team.Workers, worker)
	}
	return nil
}

func (t *teamModels) model(ctx context.Context, agent teamfile.Agent) (delegate.Model, error) {
	if t.override != "" {
		agent.Model, agent.BaseURL, agent.Price = t.override, "", nil
	}
	if agent.Model == "" {
		return delegate.Model{}, errors.New("no model is named: add `model: ollama:NAME`, or pass --llm")
	}
	own := *t.services
	if agent.BaseURL != "" {
		if err := service.CheckTeamURL(agent.BaseURL, own.baseURL); err != nil {
			return delegate.Model{}, err
		}
		own.baseURL = agent.BaseURL
	}
	switch {
	case agent.Price != nil:
		own.rates = []float64{agent.Price.Input, agent.Price.Output}
	case own.rates == nil && strings.HasPrefix(agent.Model, embedding.Ollama+":"):
		own.rates = []float64{0, 0}
	}
	price, _, err := own.price()
	if err != nil {
		return delegate.Model{}, err
	}
	shared := teamService{agent.Model, own.baseURL, price}
	// An agent with no price never shares, so that --max-spend refuses it.
	if t.chats[shared] == nil || own.rates == nil && own.flags.Changed("max-spend") {
		if address, err := url.Parse(agent.BaseURL); err == nil && address.Host != "" {
			t.say("The team file sends text to %s for %s", address.Host, agent.Model)
		}
		if t.chats[shared], err = own.chat(ctx, agent.Model); err != nil {
			return delegate.Model{}, err
		}
		// The first model made the budget that all the others must share.
		t.services.options.Budget = own.options.Budget
	}
	return delegate.Model{Chat: t.chats[shared], Instructions: agent.Instructions, Price: price, MaxTokens: agent.MaxTokens}, nil
}
