package cli

import (
	"cmp"
	"context"
	"math"
	"strings"

	"github.com/spf13/pflag"

	"github.com/turnout-router/turnout/embedding"
	"github.com/turnout-router/turnout/llm"
	"github.com/turnout-router/turnout/llm/guard"
	"github.com/turnout-router/turnout/llm/ollama"
	"github.com/turnout-router/turnout/llm/openai"
	"github.com/turnout-router/turnout/router"
	"github.com/turnout-router/turnout/router/model"
)

// serviceFlags says how to reach and pay for the services that other flags name.
type serviceFlags struct {
	baseURL  string
	rates    []float64
	maxSpend float64
	options  guard.Options
	flags    *pflag.FlagSet
}

const baseURLHelp = "`URL` of the OpenAI-compatible server for openai:NAME (default: OpenAI)"

func addServiceFlags(flags *pflag.FlagSet) *serviceFlags {
	s := &serviceFlags{flags: flags}
	flags.StringVar(&s.baseURL, "base-url", "", baseURLHelp)
	flags.Float64SliceVar(&s.rates, "price", nil, "the LLM's `IN,OUT` prices, in US dollars for a million tokens")
	flags.Float64Var(&s.maxSpend, "max-spend", 0, "stop calling the LLM at this many `USD`, counted at --price")
	flags.DurationVar(&s.options.Timeout, "llm-timeout", 0, "deadline of one LLM call with its retries (default 3m)")
	flags.IntVar(&s.options.Concurrency, "llm-concurrency", 0, "most LLM calls at once (default 4, or 1 for Ollama)")
	flags.Lookup("price").DefValue = ""
	return s
}

// price returns the value of --price, and whether it was given.
func (s *serviceFlags) price() (llm.Price, bool, error) {
	if s.rates == nil {
		return llm.Price{}, false, nil
	}
	if len(s.rates) != 2 || !(min(s.rates[0], s.rates[1]) >= 0) || math.IsInf(s.rates[0]+s.rates[1], 0) {
		return llm.Price{}, false, usageErrorf("--price takes two numbers, such as 0.15,0.60")
	}
	return llm.Price{Input: s.rates[0], Output: s.rates[1]}, true, nil
}

// chat resolves a value of --llm. All models of a run share one spending cap.
func (s *serviceFlags) chat(ctx context.Context, name string) (*guard.Chat, error) {
	price, priced, err := s.price()
	if err != nil {
		return nil, err
	}
	if s.options.Timeout < 0 || s.options.Concurrency < 0 {
		return nil, usageErrorf("--llm-timeout and --llm-concurrency cannot be negative")
	}
	if s.options.Price = price; s.flags.Changed("max-spend") && s.options.Budget == nil {
		if !priced || !(s.maxSpend >= 0) {
			return nil, usageErrorf("--max-spend takes an amount of at least 0, and needs --price to count it")
		}
		s.options.Budget = guard.NewBudget(s.maxSpend)
	}
	var chat llm.Chat
	switch backend, model, _ := strings.Cut(name, ":"); backend {
	case embedding.Ollama:
		chat, err = ollama.New(ctx, model)
	case embedding.OpenAI:
		chat, err = openai.New(ctx, model, s.baseURL)
	default:
		err = usageErrorf("--llm takes ollama:NAME or openai:NAME, not %q", name)
	}
	if err != nil {
		return nil, err
	}
	return guard.New(chat, s.options), nil
}

// loadRouter opens a model file with the embedder that it needs. The file alone
// never sends text to a service other than the user's own Ollama.
func (a *app) loadRouter(ctx context.Context, path, embedderName, baseURL string, options ...router.Option) (*router.Router, error) {
	m, err := model.Read(path)
	if err != nil {
		return nil, err
	}
	switch {
	case !m.Embedder.Remote() || m.Embedding == nil:
		if embedderName != "" && embedderName != m.Embedder.String() {
			return nil, usageErrorf("%s holds its own embedder: leave out --embedder", path)
		}
		return router.New(m, options...)
	case embedderName == "" && baseURL == "" && m.Embedder.Backend == embedding.OpenAI:
		return nil, usageErrorf("%s embeds on a service: name it with --base-url, or pass --embedder %s for OpenAI itself", path, m.Embedder)
	}
	embedder, err := a.embedder(ctx, cmp.Or(embedderName, m.Embedder.String()), baseURL, nil)
	if err != nil {
		return nil, err
	}
	return router.New(m, append(options, router.WithEmbedder(embedder))...)
}

const modelEmbedderHelp = "the service `E` of a model that was trained on a remote embedder"
