package encoder

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/nlpodyssey/safetensors"

	"github.com/turnout-router/turnout/embedding/encoder/bert"
	"github.com/turnout-router/turnout/internal/kernels"
	"github.com/turnout-router/turnout/internal/tensors"
	"github.com/turnout-router/turnout/internal/testenv"
)

func TestOpenHonoursSettings(t *testing.T) {
	plain := tiny(t)
	for _, c := range []struct {
		name  string
		files files
		want  []int32
	}{
		{"intfloat/e5-small-v2", nil, []int32{1, 5, 6, 0, 4, 2}},
		{"E5 by origin", files{bert.ConfigFile: strings.Replace(tinyConfig, "{", `{"_name_or_path": "intfloat/e5-base",`, 1)}, []int32{1, 5, 6, 0, 4, 2}},
		{"E5 by card", files{"README.md": "---\nmodel-index:\n- name: e5-base-v2\n"}, []int32{1, 5, 6, 0, 4, 2}},
		{"lower case", files{bert.SentenceConfigFile: `{"do_lower_case": true}`}, []int32{1, 3, 4, 2}},
		{"limit", files{bert.SentenceConfigFile: `{"max_seq_length": 3}`, bert.TokenizerConfigFile: `{"model_max_length": 1e30}`}, []int32{1, 0, 2}},
		{"tokenizer's limit", files{bert.TokenizerConfigFile: `{"model_max_length": 3}`}, []int32{1, 0, 2}},
		{"prompt", files{promptsFile: `{"prompts": {"x": "b "}, "default_prompt_name": "x"}`}, []int32{1, 4, 0, 4, 2}},
		{"first token", files{bert.PoolingFile: `{"pooling_mode_cls_token": true, "pooling_mode_mean_tokens": false}`}, []int32{1, 0, 4, 2}},
		{"first token by name", files{bert.PoolingFile: `{"pooling_mode": "cls"}`}, []int32{1, 0, 4, 2}},
		{"other weights", files{bert.WeightsFile: string(serialize(t, tinyWeights(2)))}, []int32{1, 0, 4, 2}},
	} {
		e := open(t, tinyFolder(t, c.files), c.name)
		if got := e.Tokenize("A b").IDs; !slices.Equal(got, c.want) {
			t.Errorf("%s: the tokens are %v, want %v", c.name, got, c.want)
		}
		if e.Identity().Digest == plain.Identity().Digest || slices.Equal(embed(t, e, "A b")[0].Values, embed(t, plain, "A b")[0].Values) {
			t.Errorf("%s: the digest or the vector is unchanged", c.name)
		}
	}
	if open(t, tinyFolder(t, files{"README.md": "It beats e5-small."}), "renamed").Identity().Digest != plain.Identity().Digest {
		t.Error("the same files give another digest")
	}
}

func TestRenamedE5KeepsItsPrefix(t *testing.T) {
	if got := open(t, testenv.Model(t, "intfloat/e5-small-v2"), "renamed").Identity().Prefix; got != "query: " {
		t.Errorf("the prefix is %q", got)
	}
}

func TestOpenReadsHalfPrecisionUnderATaskHead(t *testing.T) {
	half := tensors.Set{}
	for name, tensor := range tinyWeights(1) {
		var data []byte
		for value := range slices.Chunk(tensor.Data, 4) {
			data = append(data, value[2:]...)
		}
		half["bert."+name] = tensors.Tensor{Type: safetensors.BF16, Shape: tensor.Shape, Data: data}
	}
	e := open(t, tinyFolder(t, files{bert.WeightsFile: string(serialize(t, half))}), "half")
	if cosine := kernels.Dot(embed(t, e, "a b")[0].Values, embed(t, tiny(t), "a b")[0].Values); !(cosine > 0.999) {
		t.Errorf("the cosine to the float32 model is %g", cosine)
	}
}

func TestOpenRefuses(t *testing.T) {
	config := func(from, to string) files { return files{bert.ConfigFile: strings.Replace(tinyConfig, from, to, 1)} }
	weights := func(name string, tensor tensors.Tensor) files {
		set := tinyWeights(1)
		set[name] = tensor
		return files{bert.WeightsFile: string(serialize(t, set))}
	}
	nan := slices.Repeat([]float32{float32(math.NaN())}, 32)
	for want, changes := range map[string]files{
		`architecture "qwen3": serve this model with Ollama`: config(`"bert"`, `"qwen3"`),
		`activation "relu"`:       config(`{`, `{"hidden_act": "relu",`),
		`"relative_key" position`: config(`{`, `{"position_embedding_type": "relative_key",`),
		"multiple of 16":          config(`heads": 2`, `heads": 4`),
		"out of range":            config(`heads": 2`, `heads": 0`),
		"encoder.layer.1.":        config(`layers": 1`, `layers": 2`),
		"position or token type":  config("120", "121"),
		`module "Dense": serve`:   {bert.ModulesFile: `[{"type": "sentence_transformers.models.Dense"}]`},
		`pooling "max mean"`:      {bert.PoolingFile: `{"pooling_mode_max_tokens": true, "pooling_mode_mean_tokens": true}`},
		"lacks 1_Pooling":         {bert.ModulesFile: `[{"type": "sentence_transformers.models.Pooling", "path": "1_Pooling"}]`},
		"no text fits":            {bert.SentenceConfigFile: `{"max_seq_length": 2}`},
		"tokenizer has 8 tokens":  {tokenizerFile: strings.Replace(tinyTokenizer, `":": 6`, `":": 6, "c": 7`, 1)},
		"tokenizer.json":          {tokenizerFile: ""},
		"model.safetensors":       {bert.WeightsFile: "version https://git-lfs.github.com/spec/v1"},
		"not finite":              weights("embeddings.LayerNorm.bias", tensors.Of(nan)),
	} {
		_, err := Open(tinyFolder(t, changes), "tiny")
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("got %v, want one line with %q", err, want)
		}
	}
	if Check([]byte(tinyConfig)) != nil || Check([]byte(`{"model_type": "t5"}`)) == nil {
		t.Error("Check does not tell BERT from T5")
	}
}
