package service

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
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
	// Source is the model that the server says it runs under Name, or "".
	Source string
	// Ollama is set when the server is Ollama, whose own API tells what /v1 does not.
	Ollama *Ollama
	// DropsTools marks a model to which llama.cpp would pass no tools, and say nothing.
	DropsTools bool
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
	if Loopback(c.base) {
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

// foreignToOllama reports an entry that Ollama would not write: it gives a
// name's namespace as the owner, and always a tag.
func (m listing) foreignToOllama() bool {
	return m.Owner != "library" && (!strings.Contains(m.ID, ":") || m.Owner != model.ParseName(m.ID).Namespace)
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
	case fault.Status == http.StatusServiceUnavailable && !o.hosted:
		// Without the list, the same model would get another identity and no task prefix.
		return fmt.Errorf("%w; run again when the server is ready", err)
	case len(list.Data) == 0:
		return nil // not every server lists its models, and not every key may read the list
	}

	if !slices.ContainsFunc(list.Data, listing.foreignToOllama) {
		o.Ollama, err = describe(ctx, o.native(), o.Name, use)
		if err == nil {
			o.Name, o.Digest, o.Source = o.Ollama.Name, o.Ollama.Digest, o.Ollama.Source
		}
		if Details(err).Status == 0 { // a status means that a proxy passes only /v1
			return err
		}
	}

	i := slices.IndexFunc(list.Data, func(m listing) bool { return plainName(m.ID) == plainName(o.Name) })
	if len(list.Data) == 1 && list.Data[0].Owner == "llamacpp" {
		i = 0 // it serves its one model under any name
		if err := o.readProps(ctx); err != nil {
			return err
		}
	}
	if i >= 0 {
		if m := list.Data[i]; m.Root != "" || m.Meta.Size != "" {
			o.Source = cmp.Or(m.Root, m.ID)
			o.Digest = fingerprint(path.Base(o.Source), m.Meta.Parameters.String(), m.Meta.Size.String())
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

// native returns a client of the server's own API, which lies beside /v1.
func (o *OpenAI) native() *client {
	own, base := *o.client, *o.base
	base.Path, own.base = strings.TrimSuffix(base.Path, "v1"), &base
	return &own
}

// readProps asks llama.cpp about its chat template. That also tries the key, which its list of models does not.
func (o *OpenAI) readProps(ctx context.Context) error {
	var props struct {
		Template struct {
			Tools *bool `json:"supports_tools"`
		} `json:"chat_template_caps"`
	}
	if err := o.native().call(ctx, "props", nil, &props); Details(err).Kind == Unauthorized {
		return err
	}
	o.DropsTools = props.Template.Tools != nil && !*props.Template.Tools
	return nil
}

// plainName drops what Gemini puts before a name and Ollama after it.
func plainName(name string) string {
	return strings.TrimSuffix(strings.TrimPrefix(strings.ToLower(name), "models/"), ":latest")
}
