package encoder

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/turnout-router/turnout/embedding/encoder/bert"
	"github.com/turnout-router/turnout/internal/tokenizer"
)

const (
	tokenizerFile = "tokenizer.json"
	promptsFile   = "config_sentence_transformers.json"
)

// The files that Open reads, as slash-separated paths in a model's folder.
// The list of modules is the first optional file, as it tells what else must be there.
var (
	RequiredFiles = []string{bert.ConfigFile, tokenizerFile, bert.WeightsFile}
	OptionalFiles = []string{bert.ModulesFile, bert.PoolingFile, bert.SentenceConfigFile, bert.TokenizerConfigFile, promptsFile}
)

// Check reports whether a model with this config.json can be run.
func Check(configJSON []byte) error {
	_, err := bert.ParseConfig(configJSON)
	return err
}

// Open reads and quantises the model in a sentence-transformers or Hugging Face
// folder. The name goes in its Identity.
func Open(dir, name string) (*Encoder, error) {
	var p Parameters
	var t *tokenizer.Tokenizer
	var text errgroup.Group
	text.Go(func() (err error) {
		p, t, err = readTextSettings(dir)
		return err
	})
	w, err := bert.ReadWeights(dir)
	if err := cmp.Or(err, text.Wait(), checkPooling(dir)); err != nil {
		return nil, fmt.Errorf("encoder %s: %w", name, err)
	}
	if p.Prefix == "" && isE5(dir, name, w) {
		p.Prefix = e5Prefix
	}
	return (&Encoder{name: name, params: p, tokenizer: t}).WithWeights(w)
}

// checkPooling refuses a model that has pooling settings which were not read, since the mean would only be a guess.
func checkPooling(dir string) error {
	type module struct{ Type, Path string }
	var modules []module
	if err := bert.ReadOptional(dir, bert.ModulesFile, &modules); err != nil {
		return err
	}
	i := slices.IndexFunc(modules, func(m module) bool { return strings.HasSuffix(m.Type, ".Pooling") })
	if _, err := os.Stat(filepath.Join(dir, bert.PoolingFile)); i >= 0 && err != nil {
		return fmt.Errorf("%s lacks %s: copy it from the model's folder %q, or name the model on the hub and run online",
			dir, bert.PoolingFile, modules[i].Path)
	}
	return nil
}

// readTextSettings returns the parameters that turn a text into tokens.
func readTextSettings(dir string) (p Parameters, t *tokenizer.Tokenizer, err error) {
	var settings struct {
		Lowercase bool              `json:"do_lower_case"`
		Prompts   map[string]string `json:"prompts"`
		Prompt    string            `json:"default_prompt_name"`
	}
	err = cmp.Or(bert.ReadOptional(dir, bert.SentenceConfigFile, &settings), bert.ReadOptional(dir, promptsFile, &settings))
	if err != nil {
		return p, nil, err
	}
	p.Lowercase, p.Prefix = settings.Lowercase, settings.Prompts[settings.Prompt]
	if p.TokenizerJSON, err = os.ReadFile(filepath.Join(dir, tokenizerFile)); err != nil {
		return p, nil, err
	}
	t, err = tokenizer.Parse(p.TokenizerJSON)
	return p, t, err
}

// WithWeights returns an encoder with e's name and tokenizer and other weights,
// such as tuned ones from bert.ReadWeights. It keeps no reference to them.
func (e *Encoder) WithWeights(w *bert.Weights) (*Encoder, error) {
	if err := checkTokenizer(e.tokenizer, w.Config); err != nil {
		return nil, fmt.Errorf("encoder %s: %w", e.name, err)
	}
	p := quantizeTables(w)
	p.Prefix, p.Lowercase, p.TokenizerJSON = e.params.Prefix, e.params.Lowercase, e.params.TokenizerJSON
	built := newEncoder(e.name, "", p, e.tokenizer)
	built.quantizeLayers(w)
	if err := built.params.validate(); err != nil {
		return nil, fmt.Errorf("encoder %s: %w", e.name, err)
	}
	built.digest = built.params.digest()
	return built, nil
}

// checkTokenizer makes sure that every text gives tokens that the network can read.
func checkTokenizer(t *tokenizer.Tokenizer, c bert.Config) error {
	if t.Size() > c.Vocabulary {
		return fmt.Errorf("the tokenizer has %d tokens and the network only %d", t.Size(), c.Vocabulary)
	}
	if special, _ := t.Encode("", c.MaxTokens); len(special) == 0 || len(special) >= c.MaxTokens {
		return errors.New("the tokenizer adds no special tokens, or so many that no text fits")
	}
	return nil
}
