package bert

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Files of a sentence-transformers folder. The first two are required.
const (
	ConfigFile          = "config.json"
	WeightsFile         = "model.safetensors"
	ModulesFile         = "modules.json"
	PoolingFile         = "1_Pooling/config.json"
	SentenceConfigFile  = "sentence_bert_config.json"
	TokenizerConfigFile = "tokenizer_config.json"
)

// ReadWeights reads a sentence-transformers or plain Hugging Face folder.
// The caller may change the weights.
func ReadWeights(dir string) (*Weights, error) {
	config, err := readConfig(dir)
	if err != nil {
		return nil, err
	}
	path := filepath.Join(dir, WeightsFile)
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	w, err := parseWeights(data, config)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return w, nil
}

func readConfig(dir string) (Config, error) {
	data, err := os.ReadFile(filepath.Join(dir, ConfigFile))
	if err != nil {
		return Config{}, err
	}
	c, err := ParseConfig(data)
	if err != nil {
		return Config{}, err
	}
	var modules []struct{ Type string }
	var pooling map[string]any
	var limits struct {
		Sentence int `json:"max_seq_length"`
		// A tokenizer without a limit states 1e30.
		Tokenizer float64 `json:"model_max_length"`
	}
	err = cmp.Or(ReadOptional(dir, ModulesFile, &modules), ReadOptional(dir, PoolingFile, &pooling),
		ReadOptional(dir, SentenceConfigFile, &limits), ReadOptional(dir, TokenizerConfigFile, &limits))
	if err != nil {
		return Config{}, err
	}
	for _, module := range modules {
		kind := module.Type[strings.LastIndex(module.Type, ".")+1:]
		if !slices.Contains([]string{"Transformer", "Pooling", "Normalize"}, kind) {
			return Config{}, unsupported("the module %q", kind)
		}
	}
	if pooling["include_prompt"] == false {
		return Config{}, unsupported("pooling that leaves out the prompt")
	}
	c.MaxTokens = min(c.MaxTokens, cmp.Or(limits.Sentence, int(min(limits.Tokenizer, maxTokens)), c.MaxTokens))
	c.Pooling = cmp.Or(poolingMode(pooling), Mean)
	return c, c.Validate()
}

// poolingMode reads a mode that is given by name or as one flag for each mode.
func poolingMode(settings map[string]any) string {
	if mode, ok := settings["pooling_mode"]; ok && mode != nil {
		return strings.Trim(fmt.Sprint(mode), "[]")
	}
	var modes []string
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		if mode, ok := strings.CutPrefix(key, "pooling_mode_"); ok && settings[key] == true {
			modes = append(modes, strings.TrimSuffix(strings.TrimSuffix(mode, "_tokens"), "_token"))
		}
	}
	return strings.Join(modes, " ")
}

// ReadOptional decodes a JSON file of a model's folder, if it is there.
func ReadOptional(dir, name string, into any) error {
	path := filepath.Join(dir, name)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, into); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}
