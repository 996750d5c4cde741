package service

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/ollama/ollama/types/model"
)

// An OpenAI is a model on an OpenAI-compatible server.
type OpenAI struct {
	*client
	Name string
	// Digest stands for the weights, where the server says which it runs.
	Digest string
	// Ollama is set when the server is Ollama, whose own API tells what /v1 does not.
	Ollama *Ollama
}

// OpenOpenAI checks the address, the key and, as far as the server lists its
// models, the name. It makes no paid call. An empty baseURL means OpenAI.
func OpenOpenAI(ctx context.Context, name, baseURL string, use model.Capability) (*OpenAI, error) {
	if name = strings.TrimSpace(name); name == "" {
		return nil, errors.New("no model is named: write openai:NAME")
	}
	c, err := openAIClient(baseURL)
	if err != nil {
		return nil, err
	}
	if loopback(c.base) {
		if err := checkCloud(name); err != nil {
			return nil, err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	o := &OpenAI{client: c, Name: name}
	if err := o.lookUp(ctx, use); err != nil {
		return nil, err
	}
	return o, nil
}

// Post sends a request to an endpoint beneath the base URL.
func (o *OpenAI) Post(ctx context.Context, endpoint string, in, out any) error {
	return o.call(ctx, endpoint, in, out)
}

// openAIClient picks the one key that the address may be sent.
func openAIClient(baseURL string) (*client, error) {
	if baseURL == "" && os.Getenv("OPENAI_BASE_URL") != "" {
		return nil, errors.New("OPENAI_BASE_URL is set but is not used: name the service with --base-url")
	}
	base, err := url.Parse(cmp.Or(strings.TrimSpace(baseURL), "https://api.openai.com/v1"))
	if err != nil || base.Hostname() == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, errors.New("the base URL must look like https://HOST/v1 or http://localhost:PORT/v1")
	}
	base.Path = strings.TrimRight(base.Path, "/")
	base.Path = strings.TrimSuffix(strings.TrimSuffix(base.Path, "/chat/completions"), "/embeddings")
	base.Path = cmp.Or(base.Path, "/")

	c := &client{base: base, keyVar: "TURNOUT_API_KEY"}
	switch host := strings.TrimSuffix(strings.ToLower(base.Host), ":443"); {
	case host == "api.openai.com", strings.HasSuffix(host, ".api.openai.com"):
		c.keyVar, c.hosted = "OPENAI_API_KEY", true
	case host == "generativelanguage.googleapis.com":
		c.keyVar, c.hosted = "GEMINI_API_KEY", true
	}
	c.key = strings.TrimSpace(os.Getenv(c.keyVar))
	switch {
	case base.User != nil:
		return nil, fmt.Errorf("the base URL cannot hold a user or password: put the key in %s", c.keyVar)
	case c.key == "" && c.hosted:
		return nil, fmt.Errorf("%s needs a key: set %s, or name another service with --base-url", base.Host, c.keyVar)
	case strings.ContainsFunc(c.key, func(r rune) bool { return r <= ' ' || r > '~' }):
		return nil, fmt.Errorf("%s holds a space or a character that no key has: set it again", c.keyVar)
	case c.key != "" && base.Scheme == "http" && !loopback(base):
		return nil, fmt.Errorf("%s is not sent over plain http to %s: use https, or unset it", c.keyVar, base.Host)
	}
	return c, nil
}

// A listing is one entry of /models.
type listing struct {
	ID    string
	Owner string `json:"owned_by"`
	// Root is the model that vLLM serves under ID.
	Root string
	// Meta holds the sizes of the file that llama.cpp serves.
	Meta struct {
		Parameters json.Number `json:"n_params"`
		Size       json.Number
	}
}

func (o *OpenAI) lookUp(ctx context.Context, use model.Capability) error {
	var list struct{ Data []listing }
	err := o.call(ctx, "models", nil, &list)
	switch fault := Details(err); {
	case fault.Unsent:
		return fmt.Errorf("%w: check --base-url and that the server runs", err)
	case ctx.Err() != nil:
		return o.checkError(ctx.Err())
	case fault.Kind == Unauthorized && !strings.Contains(fault.Message, "scope"), fault.Status/100 == 3:
		return err
	case len(list.Data) == 0:
		return nil // not every server lists its models, and not every key may read the list
	}

	if slices.ContainsFunc(list.Data, func(m listing) bool { return m.Owner == "library" }) {
		own, base := *o.client, *o.base
		base.Path, own.base = strings.TrimSuffix(base.Path, "v1"), &base
		o.Ollama, err = describe(ctx, &own, o.Name, use)
		if err == nil {
			o.Name, o.Digest = o.Ollama.Name, o.Ollama.Digest
		}
		if Details(err).Status == 0 { // a status means that a proxy passes only /v1
			return err
		}
	}

	i := slices.IndexFunc(list.Data, func(m listing) bool { return plainName(m.ID) == plainName(o.Name) })
	if len(list.Data) == 1 && list.Data[0].Owner == "llamacpp" {
		i = 0 // it serves its one model under any name
	}
	if i >= 0 {
		if m := list.Data[i]; m.Root != "" || m.Meta.Size != "" {
			o.Digest = fingerprint(path.Base(cmp.Or(m.Root, m.ID)), m.Meta.Parameters.String(), m.Meta.Size.String())
		}
		return nil
	}
	// A list can leave out aliases.
	if o.call(ctx, "models/"+url.PathEscape(o.Name), nil, &listing{}) == nil {
		return nil
	}
	var names []string
	for _, m := range list.Data[:min(len(list.Data), 5)] {
		names = append(names, m.ID)
	}
	return fmt.Errorf("%s has no model %s: name one that it lists, such as %s", o.origin(), o.Name, o.printable(strings.Join(names, ", ")))
}

// plainName drops what Gemini puts before a name and Ollama after it.
func plainName(name string) string {
	return strings.TrimSuffix(strings.TrimPrefix(strings.ToLower(name), "models/"), ":latest")
}
