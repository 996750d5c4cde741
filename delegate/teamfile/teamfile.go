// Package teamfile reads the YAML that describes a team. It resolves no name and calls nothing.
package teamfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/turnout-router/turnout/datasets"
	"github.com/turnout-router/turnout/delegate"
	"github.com/turnout-router/turnout/llm"
)

const (
	maxBytes  = 1 << 20
	maxAgents = 100
)

// A File is a team as it was written. docs/delegation.md describes the keys.
type File struct {
	Manager            Agent
	Workers, Reviewers []Agent
}

// An Agent is the manager, a worker or a reviewer.
type Agent struct {
	Name string
	Line int

	Instructions, Model, BaseURL string
	// Price is nil when the file gives none.
	Price     *llm.Price
	MaxTokens int
	// Examples are requests for a worker alone or, for the manager, requests that the router must leave to it.
	Examples []string

	// The rest are for workers only.
	Description, Reviewer string
	Final                 bool
}

// Read reads a team file. An error names the file and the line.
func Read(path string) (*File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxBytes+1))
	if err != nil {
		return nil, err
	}
	return parse(path, data)
}

func parse(name string, data []byte) (*File, error) {
	if len(data) > maxBytes {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB for a team file", name, maxBytes>>20)
	}
	p := &parser{file: name, budget: 4 * maxBytes, names: map[string]int{}, examples: map[string]int{}, reviews: map[string]int{}}
	root := &yaml.Node{Kind: yaml.MappingNode, Line: 1}
	for decoder, found := yaml.NewDecoder(bytes.NewReader(data)), false; ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			if team := p.team(root); p.err == nil {
				return team, nil
			}
			return nil, p.err
		case err != nil:
			return nil, fmt.Errorf("%s: this is not valid YAML: %w", name, err)
		case len(document.Content) == 0 || isNull(document.Content[0]):
		case found:
			p.fail(document.Line, "a second document starts here; a file holds one team")
		default:
			root, found = document.Content[0], true
		}
	}
}

func (p *parser) team(root *yaml.Node) *File {
	f := &File{}
	for _, e := range p.entries(root, "the team", "manager", "workers", "reviewers", "version") {
		switch e.key {
		case "version":
			if p.text(e) != "1" {
				p.fail(e.line, "this release reads only version 1")
			}
		case "manager":
			f.Manager = p.agent(e, "examples")
		case "workers":
			f.Workers = p.agents(e, "description", "examples", "reviewer", "final")
		case "reviewers":
			f.Reviewers = p.agents(e)
		}
	}
	if f.Manager.Line == 0 || len(f.Workers) == 0 {
		p.fail(root.Line, "a team needs `manager:`, and `workers:` with at least one name beneath it")
	}
	for _, w := range f.Workers {
		if w.Description == "" {
			p.fail(w.Line, "%s needs a description, from which the manager learns what to hand it", w.Name)
		}
		if w.Reviewer != "" && !slices.ContainsFunc(f.Reviewers, func(r Agent) bool { return r.Name == w.Reviewer }) {
			p.fail(p.reviews[w.Reviewer], "there is no reviewer %q; add it beneath `reviewers:`, or correct the name", w.Reviewer)
		}
	}
	for _, r := range f.Reviewers {
		// Its author believes that something is being reviewed.
		if p.reviews[r.Name] == 0 {
			p.fail(r.Line, "%s reviews nobody; give a worker `reviewer: %[1]s`, or remove it", r.Name)
		}
	}
	return f
}

func (p *parser) agents(section entry, keys ...string) (agents []Agent) {
	for _, e := range p.entries(section.value, section.key) {
		if err := delegate.CheckName(e.key); err != nil {
			p.fail(e.line, "%v", err)
		}
		if strings.EqualFold(e.key, datasets.OutOfScope) {
			p.fail(e.line, "the name %q is reserved: choose another", e.key)
		}
		if p.once(p.names, e.key, e.line); len(p.names) > maxAgents {
			p.fail(e.line, "there are more than the limit of %d workers and reviewers", maxAgents)
		}
		a := p.agent(e, keys...)
		if a.Instructions == "" {
			p.fail(e.line, "%s needs instructions", a.Name)
		}
		agents = append(agents, a)
	}
	return agents
}

// agent reads the keys that every agent has, and those given.
func (p *parser) agent(of entry, keys ...string) Agent {
	a := Agent{Name: of.key, Line: of.line}
	for _, e := range p.entries(of.value, a.Name, slices.Concat(keys, []string{"instructions", "model", "base_url", "price", "max_tokens"})...) {
		switch e.key {
		case "instructions":
			a.Instructions = p.text(e)
		case "description":
			a.Description = p.text(e)
		case "model":
			a.Model = p.text(e)
			if backend, name, _ := strings.Cut(a.Model, ":"); name == "" || backend != "ollama" && backend != "openai" {
				p.fail(e.line, "a model is ollama:NAME or openai:NAME, not %q", a.Model)
			}
		case "base_url":
			a.BaseURL = p.text(e)
		case "price":
			a.Price = p.price(e)
		case "max_tokens":
			a.MaxTokens = p.count(e)
		case "final":
			a.Final = p.truth(e)
		case "reviewer":
			a.Reviewer = p.text(e)
			p.reviews[a.Reviewer] = cmp.Or(p.reviews[a.Reviewer], e.line)
		case "examples":
			for _, item := range p.list(e) {
				text := p.text(item)
				p.once(p.examples, text, item.line)
				a.Examples = append(a.Examples, text)
			}
		}
	}
	if a.BaseURL != "" && !strings.HasPrefix(a.Model, "openai:") || a.Price != nil && a.Model == "" {
		p.fail(a.Line, "%s needs `model: openai:NAME` for a base_url, and a model for a price; OLLAMA_HOST names Ollama's server", a.Name)
	}
	return a
}
