package encoder

import (
	"bytes"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/turnout-router/turnout/embedding/encoder/bert"
	"github.com/turnout-router/turnout/internal/tensors"
)

const (
	tinyConfig = `{"model_type": "bert", "vocab_size": 7, "hidden_size": 32, "intermediate_size": 80,
		"num_attention_heads": 2, "num_hidden_layers": 1, "max_position_embeddings": 120}`
	tinyTokenizer = `{"normalizer": {"type": "BertNormalizer", "lowercase": false}, "pre_tokenizer": {"type": "BertPreTokenizer"},
		"post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2]},
		"model": {"type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##", "max_input_chars_per_word": 100,
			"vocab": {"[UNK]": 0, "[CLS]": 1, "[SEP]": 2, "a": 3, "b": 4, "query": 5, ":": 6}}}`
)

// tinyWeights returns a random checkpoint for tinyConfig.
func tinyWeights(seed uint64) tensors.Set {
	set, random := tensors.Set{}, rand.New(rand.NewPCG(seed, 0))
	add := func(name string, shape ...int) {
		size := 1
		for _, n := range shape {
			size *= n
		}
		values := make([]float32, size)
		for i := range values {
			values[i] = float32(random.NormFloat64()) / 4
		}
		set[name] = tensors.Of(values, shape...)
	}
	layer := func(name string, shape ...int) {
		add(name+".weight", shape...)
		add(name+".bias", shape[0])
	}
	add("embeddings.word_embeddings.weight", 7, 32)
	add("embeddings.position_embeddings.weight", 120, 32)
	add("embeddings.token_type_embeddings.weight", 2, 32)
	layer("embeddings.LayerNorm", 32)
	const first = "encoder.layer.0."
	for _, name := range []string{"self.query", "self.key", "self.value", "output.dense"} {
		layer(first+"attention."+name, 32, 32)
	}
	layer(first+"attention.output.LayerNorm", 32)
	layer(first+"intermediate.dense", 80, 32)
	layer(first+"output.dense", 32, 80)
	layer(first+"output.LayerNorm", 32)
	return set
}

func serialize(t testing.TB, set tensors.Set) []byte {
	var file bytes.Buffer
	check(t, set.Write(&file, nil))
	return file.Bytes()
}

type files map[string]string

// tinyFolder writes a small random model, with the given files in place of its own. An empty one is left out.
func tinyFolder(t testing.TB, changes files) string {
	dir := t.TempDir()
	all := files{bert.ConfigFile: tinyConfig, tokenizerFile: tinyTokenizer, bert.WeightsFile: string(serialize(t, tinyWeights(1)))}
	maps.Copy(all, changes)
	for name, content := range all {
		if path := filepath.Join(dir, name); content != "" {
			check(t, os.MkdirAll(filepath.Dir(path), 0o755))
			check(t, os.WriteFile(path, []byte(content), 0o644))
		}
	}
	return dir
}

func tiny(t testing.TB) *Encoder { return open(t, tinyFolder(t, nil), "tiny") }
