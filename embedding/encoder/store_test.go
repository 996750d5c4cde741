package encoder

import (
	"bytes"
	"math"
	"reflect"
	"slices"
	"testing"

	"github.com/turnout-router/turnout/internal/kernels"
	"github.com/turnout-router/turnout/internal/tensors"
)

func loadBytes(data []byte) (*Encoder, error) {
	set, _, err := tensors.Parse(data)
	if err != nil {
		return nil, err
	}
	return Load(set)
}

func TestLoadGivesTheSameEncoder(t *testing.T) {
	e := open(t, tinyFolder(t, nil), "e5-small")
	file := serialize(t, e.Tensors())
	// Embedded files can start at any address.
	for shift := range 2 {
		loaded, err := loadBytes(append(make([]byte, shift), file...)[shift:])
		check(t, err)
		if loaded.Identity() != e.Identity() || !reflect.DeepEqual(embed(t, loaded, "a b", "b"), embed(t, e, "a b", "b")) {
			t.Error("the identity or the vectors changed")
		}
		if !bytes.Equal(serialize(t, loaded.Tensors()), file) {
			t.Error("the file changed")
		}
	}
}

func TestLoadRefusesDamage(t *testing.T) {
	e := tiny(t)
	refuses := func(what string, damage func(tensors.Set)) {
		set := e.Tensors()
		damage(set)
		if _, err := Load(set); err == nil {
			t.Errorf("accepted: %s", what)
		}
	}
	for name, tensor := range e.Tensors() {
		refuses("no "+name, func(set tensors.Set) { delete(set, name) })
		tensor.Data = tensor.Data[:len(tensor.Data)-4]
		refuses("short "+name, func(set tensors.Set) { set[name] = tensor })
	}
	for _, edit := range [][2]string{
		{`"version":1`, `"version":2`}, {`"heads":2`, `"heads":0`}, {`"hidden":32`, `"hidden":64`},
		{`"layers":1`, `"layers":2`}, {`"max_tokens":120`, `"max_tokens":121`}, {`"buckets":0`, `"buckets":32`},
	} {
		refuses(edit[1], func(set tensors.Set) {
			set["settings"] = tensors.Of(bytes.Replace(set["settings"].Data, []byte(edit[0]), []byte(edit[1]), 1))
		})
	}
	refuses("a token past the table", func(set tensors.Set) {
		set["tokenizer"] = tensors.Of(bytes.Replace(set["tokenizer"].Data, []byte(`", 2]`), []byte(`", 7]`), 1))
	})
	refuses("a matrix of another shape", func(set tensors.Set) {
		set.Include("layers.0.up.weight.", kernels.Quantize(make([]float32, 80*16), 80, 16).Tensors())
	})
	refuses("infinite scales", func(set tensors.Set) {
		set["tokens.scales"] = tensors.Of(slices.Repeat([]float32{float32(math.Inf(1))}, 7))
	})
}

func FuzzLoad(f *testing.F) {
	e := tiny(f)
	stored := e.Tensors()
	f.Add(stored["settings"].Data, stored["tokenizer"].Data, stored["layers.0.up.weight.shape"].Data, "a b c")
	f.Fuzz(func(t *testing.T, settings, tokenizer, shape []byte, text string) {
		set := e.Tensors()
		set["settings"], set["tokenizer"] = tensors.Of(settings), tensors.Of(tokenizer)
		set["layers.0.up.weight.shape"] = tensors.Tensor{Type: stored["layers.0.up.weight.shape"].Type, Shape: []int{2}, Data: shape}
		loaded, err := Load(set)
		if err != nil {
			return
		}
		loaded.Static(make([]float32, loaded.Identity().Dim), loaded.Tokenize(text))
		embed(t, loaded, "a"+text)
	})
}
