package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/turnout-router/turnout/embedding"
	"github.com/turnout-router/turnout/embedding/cache"
	"github.com/turnout-router/turnout/embedding/encoder"
	"github.com/turnout-router/turnout/embedding/encoder/bert"
	"github.com/turnout-router/turnout/embedding/encoder/tune"
	"github.com/turnout-router/turnout/embedding/ngram"
	"github.com/turnout-router/turnout/embedding/ollama"
	"github.com/turnout-router/turnout/embedding/openai"
	"github.com/turnout-router/turnout/internal/hub"
	"github.com/turnout-router/turnout/internal/tokenizer"
	"github.com/turnout-router/turnout/training"
)

const (
	englishEncoder      = "sentence-transformers/all-MiniLM-L6-v2"
	multilingualEncoder = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
)

// embedder resolves the value of --embedder. With none, the texts decide.
func (a *app) embedder(ctx context.Context, name, baseURL string, texts []string) (embedding.Embedder, error) {
	switch backend, model, _ := strings.Cut(name, ":"); {
	case name == embedding.Ngram:
		return ngram.Embedder{}, nil
	case backend == embedding.Ollama:
		return ollama.New(ctx, model)
	case backend == embedding.OpenAI:
		return openai.New(ctx, model, baseURL)
	}
	dir, name, err := a.encoderFolder(ctx, name, texts)
	if err != nil {
		return nil, err
	}
	return encoder.Open(dir, name)
}

// tunable resolves the value of --embedder under --tune.
func (a *app) tunable(ctx context.Context, name string, texts []string) (*tune.Base, error) {
	if backend, _, _ := strings.Cut(name, ":"); slices.Contains([]string{embedding.Ngram, embedding.Ollama, embedding.OpenAI}, backend) {
		return nil, usageErrorf("--tune needs an encoder that runs in process, not %s", name)
	}
	dir, name, err := a.encoderFolder(ctx, name, texts)
	if err != nil {
		return nil, err
	}
	return tune.Open(dir, name)
}

// encoderFolder returns the files of an in-process encoder, and the name that a model file records.
func (a *app) encoderFolder(ctx context.Context, name string, texts []string) (dir, recorded string, err error) {
	if name == "" {
		if name, err = a.defaultEncoder(ctx, texts); err != nil {
			return "", "", err
		}
	} else if info, err := os.Stat(name); err == nil && info.IsDir() {
		full, err := filepath.Abs(name)
		return name, filepath.Base(full), err
	} else if filepath.IsAbs(name) || strings.HasPrefix(name, ".") {
		return "", "", fmt.Errorf("there is no encoder folder %s", name)
	} else if !strings.Contains(name, "/") {
		name = "sentence-transformers/" + name
	}
	// The small configuration comes first, so that weights which cannot run are never fetched.
	config, err := a.hubFile(ctx, name, bert.ConfigFile)
	if err != nil {
		return "", "", err
	}
	if err := encoder.Check(config); err != nil {
		return "", "", fmt.Errorf("%s: %w", name, err)
	}
	dir, err = a.download(ctx, name, encoder.RequiredFiles, encoder.OptionalFiles)
	return dir, name, err
}

func (a *app) defaultEncoder(ctx context.Context, texts []string) (string, error) {
	if training.MostlyLatin(texts) {
		file, err := a.hubFile(ctx, englishEncoder, "tokenizer.json")
		if err != nil {
			return "", err
		}
		english, err := tokenizer.Parse(file)
		if err != nil || training.VocabularyFits(english, texts) {
			return englishEncoder, err
		}
	}
	return multilingualEncoder, nil
}

func (a *app) hubFile(ctx context.Context, repo, file string) ([]byte, error) {
	dir, err := a.download(ctx, repo, []string{file}, nil)
	if err != nil {
		return nil, err
	}
	return os.ReadFile(filepath.Join(dir, file))
}

func (a *app) download(ctx context.Context, repo string, required, optional []string) (string, error) {
	var announced []string
	return hub.FromEnv().Snapshot(ctx, repo, required, optional, func(file string, done, total int64) {
		if total >= 1e6 && !slices.Contains(announced, file) {
			announced = append(announced, file)
			a.say("Downloading %s of %s (%d MB); later runs use the cached copy", file, repo, total/1e6)
		}
		a.progress.show("Downloading "+file, int(done), int(total))
	})
}

// cacheDir holds embeddings and recorded replies.
func cacheDir() (string, error) {
	if dir := os.Getenv("TURNOUT_CACHE"); dir != "" {
		return dir, nil
	}
	dir, err := os.UserCacheDir()
	return filepath.Join(dir, "turnout"), err
}

// cached puts the on-disk cache in front of an embedder. Without a cache the run is only slower.
func (a *app) cached(e embedding.Embedder) embedding.Embedder {
	if c := a.cache(); c != nil {
		return c.Wrap(e)
	}
	return e
}

func (a *app) openCache() *cache.Cache {
	dir, err1 := cacheDir()
	c, err2 := cache.Open(dir)
	if err := cmp.Or(err1, err2); err != nil {
		a.say("Warning: embeddings are not cached: %v", err)
		return nil
	}
	c.Warn = func(err error) { a.say("Warning: %v", err) }
	a.cleanups = append(a.cleanups, c.Close)
	return c
}
