package service

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/ollama/ollama/api"
	"github.com/ollama/ollama/envconfig"
	"github.com/ollama/ollama/types/model"
)

// remoteVar lets Ollama take text off this machine. Neither OLLAMA_HOST, which
// is often set for other programs, nor a model's name is consent enough.
const remoteVar = "TURNOUT_OLLAMA_REMOTE"

// What a model is wanted for.
const (
	ForChat      = model.CapabilityCompletion
	ForEmbedding = model.CapabilityEmbedding
)

// An Ollama is a model that is installed on an Ollama server.
type Ollama struct {
	*client
	API *api.Client
	// Name is the model's name in lower case, without the default tag.
	Name   string
	Digest string
	// Source is what the server says the model was made from, which a renamed copy keeps.
	Source string
	// Window is the most tokens that the model reads, or 0 if the server does not say.
	Window       int
	Capabilities []model.Capability
}

// OpenOllama finds a model on the server that OLLAMA_HOST names, and checks that it suits the use.
func OpenOllama(ctx context.Context, name string, use model.Capability) (*Ollama, error) {
	base, err := ollamaAddress()
	if err != nil {
		return nil, err
	}
	o, err := describe(ctx, &client{base: base, keyVar: "the server's sign-in"}, name, use)
	if Details(err).Unsent {
		return nil, fmt.Errorf("%w: start Ollama with `ollama serve`, or set OLLAMA_HOST to where it runs", err)
	}
	return o, err
}

func ollamaAddress() (*url.URL, error) {
	// Ollama's parser would take a password for a port, and log it.
	if strings.Contains(os.Getenv("OLLAMA_HOST"), "@") {
		return nil, errors.New("OLLAMA_HOST cannot hold a user or password: set it to HOST:PORT")
	}
	base := envconfig.Host()
	// A server that listens on every address is on this machine.
	if net.ParseIP(base.Hostname()).IsUnspecified() {
		base.Host = net.JoinHostPort("127.0.0.1", base.Port())
	}
	if !Loopback(base) {
		return base, leaveMachine("OLLAMA_HOST is " + base.Host)
	}
	return base, nil
}

func leaveMachine(cause string) error {
	if allowed, _ := strconv.ParseBool(os.Getenv(remoteVar)); allowed {
		return nil
	}
	return fmt.Errorf("%s, so text would leave this machine: set %s=1 to allow that", cause, remoteVar)
}

// checkCloud stops a name that a local Ollama forwards to its cloud.
func checkCloud(name string) error {
	_, tag, _ := strings.Cut(strings.ToLower(name), ":")
	if strings.HasSuffix(tag, "cloud") {
		return leaveMachine(name + " runs in Ollama's cloud")
	}
	return nil
}

func describe(ctx context.Context, c *client, name string, use model.Capability) (*Ollama, error) {
	name = strings.TrimSpace(name)
	if err := checkCloud(name); err != nil {
		return nil, err
	}
	parsed := model.ParseName(name)
	if !parsed.IsValid() {
		return nil, fmt.Errorf("%q is not the name of an Ollama model: `ollama list` shows them", name)
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	o := &Ollama{
		client: c,
		API:    api.NewClient(c.base, &http.Client{Transport: c}),
		Name:   strings.TrimSuffix(strings.ToLower(parsed.DisplayShortest()), ":latest"),
	}
	// The list comes first: its 404 is a wrong address, not a missing model.
	list, err := o.API.List(ctx)
	if err != nil {
		return nil, o.checkError(err)
	}
	if i := slices.IndexFunc(list.Models, func(m api.ListModelResponse) bool { return model.ParseName(m.Name).EqualFold(parsed) }); i >= 0 {
		o.Digest = list.Models[i].Digest
	}
	info, err := o.API.Show(ctx, &api.ShowRequest{Model: o.Name})
	if Details(err).Status == http.StatusNotFound {
		return nil, fmt.Errorf("model %s is not installed in Ollama: run `ollama pull %[1]s`", o.Name)
	} else if err != nil {
		return nil, o.checkError(err)
	}
	if info.RemoteHost != "" {
		if err := leaveMachine(o.Name + " runs on another host"); err != nil {
			return nil, err
		}
	}
	window, _ := info.ModelInfo[fmt.Sprint(info.ModelInfo["general.architecture"], ".context_length")].(float64)
	o.Window, o.Capabilities = max(int(window), 0), info.Capabilities
	basename, _ := info.ModelInfo["general.basename"].(string)
	o.Source = strings.TrimSpace(basename + " " + info.Details.ParentModel)
	switch {
	case o.Can(use):
		return o, nil
	case use == ForChat:
		return nil, fmt.Errorf("%s is not a chat model: give --llm one that is, such as ollama:smollm2:1.7b", o.Name)
	}
	return nil, fmt.Errorf("%s is not an embedding model: give --embedder one that is, such as ollama:all-minilm", o.Name)
}

// checkError words a failure of a constructor's look-up.
func (c *client) checkError(err error) error {
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("%s does not answer: check the address and that the server runs (%w)", c.origin(), context.DeadlineExceeded)
	}
	return c.clean(err)
}

// Can reports whether the model has a capability. A server too old to list any is taken on trust.
func (o *Ollama) Can(capability model.Capability) bool {
	return len(o.Capabilities) == 0 || slices.Contains(o.Capabilities, capability)
}

// Clean makes an error from API fit to show.
func (o *Ollama) Clean(err error) error { return o.clean(err) }

// LoadedWindow returns the context length with which the model is running, or 0 if that is unknown.
func (o *Ollama) LoadedWindow(ctx context.Context) int {
	if running, err := o.API.ListRunning(ctx); err == nil {
		for _, m := range running.Models {
			if m.Digest == o.Digest {
				return m.ContextLength
			}
		}
	}
	return 0
}
