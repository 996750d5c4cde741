package encoder

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/turnout-router/turnout/embedding/encoder/bert"
	"github.com/turnout-router/turnout/internal/kernels"
	"github.com/turnout-router/turnout/internal/parallel"
	"github.com/turnout-router/turnout/internal/tensors"
	"github.com/turnout-router/turnout/internal/tokenizer"
)

const formatVersion = 1

// settings is the JSON in the tensor of that name.
type settings struct {
	Version   int         `json:"version"`
	Name      string      `json:"name"`
	Digest    string      `json:"digest"`
	Prefix    string      `json:"prefix"`
	Lowercase bool        `json:"lowercase"`
	Middle    bool        `json:"middle,omitempty"`
	Network   bert.Config `json:"network"`
}

// A visitor is shown each stored array of a network, with its name and shape.
type visitor struct {
	floats func(name string, values *[]float32, shape ...int)
	matrix func(name string, m **kernels.Matrix, rows, cols int)
}

// visit lists the stored arrays once, for writing, reading and checking alike.
func (p *Parameters) visit(v visitor) {
	c := p.Config
	norm := func(name string, n *bert.Norm) {
		v.floats(name+".gain", &n.Gain, c.Hidden)
		v.floats(name+".bias", &n.Bias, c.Hidden)
	}
	linear := func(name string, l *Linear, out, in int) {
		v.matrix(name+".weight.", &l.Weight, out, in)
		v.floats(name+".bias", &l.Bias, out)
		v.floats(name+".smoothing", &l.Smoothing, in)
	}
	v.floats("tokens.scales", &p.TokenScales, c.Vocabulary)
	v.floats("positions", &p.Positions, c.MaxTokens, c.Hidden)
	if c.Buckets > 0 {
		v.floats("relative_bias", &p.RelativeBias, c.Buckets, c.Heads)
	}
	norm("embedding_norm", p.EmbeddingNorm)
	for i, layer := range p.Layers {
		name := fmt.Sprintf("layers.%d.", i)
		linear(name+"qkv", layer.QKV, 3*c.Hidden, c.Hidden)
		linear(name+"attention_out", layer.AttentionOut, c.Hidden, c.Hidden)
		norm(name+"attention_norm", layer.AttentionNorm)
		linear(name+"up", layer.Up, c.Intermediate, c.Hidden)
		linear(name+"down", layer.Down, c.Hidden, c.Intermediate)
		norm(name+"output_norm", layer.OutputNorm)
	}
}

// Tensors returns everything that Load needs. The set shares the encoder's memory.
func (e *Encoder) Tensors() tensors.Set { return e.params.tensors(e.name, e.digest) }

func (p *Parameters) tensors(name, digest string) tensors.Set {
	// Strings, integers and a finite float always encode.
	encoded, _ := json.Marshal(settings{formatVersion, name, digest, p.Prefix, p.Lowercase, p.Middle, p.Config})
	set := tensors.Set{
		"settings":      tensors.Of(encoded),
		"tokenizer":     tensors.Of(p.TokenizerJSON),
		"tokens.values": tensors.Of(p.Tokens, p.Config.Vocabulary, p.Config.Hidden),
	}
	p.visit(visitor{
		floats: func(name string, values *[]float32, shape ...int) { set[name] = tensors.Of(*values, shape...) },
		matrix: func(name string, m **kernels.Matrix, _, _ int) { set.Include(name, (*m).Tensors()) },
	})
	return set
}

// digest hashes the stored form, without the name.
func (p *Parameters) digest() string {
	set := p.tensors("", "")
	names := slices.Sorted(maps.Keys(set))
	sums := make([][sha256.Size]byte, len(names))
	parallel.For(len(names), func(i int) { sums[i] = sha256.Sum256(set[names[i]].Data) })
	var listing []byte
	for i, name := range names {
		listing = fmt.Appendf(listing, "%s %x\n", name, sums[i])
	}
	sum := sha256.Sum256(listing)
	return hex.EncodeToString(sum[:])
}

// Load is the inverse of Tensors. The encoder shares the set's memory.
func Load(set tensors.Set) (*Encoder, error) {
	e, err := load(set)
	if err != nil {
		return nil, fmt.Errorf("encoder: %w", err)
	}
	return e, nil
}

func load(set tensors.Set) (*Encoder, error) {
	s, err := loadSettings(set)
	if err != nil {
		return nil, err
	}
	p := Parameters{Config: s.Network, Prefix: s.Prefix, Lowercase: s.Lowercase, Middle: s.Middle}
	if p.TokenizerJSON, err = tensors.Get[uint8](set, "tokenizer", tensors.Any); err != nil {
		return nil, err
	}
	var t *tokenizer.Tokenizer
	var failures [2]error
	parallel.For(len(failures), func(job int) {
		if job == 0 {
			t, failures[job] = tokenizer.Parse(p.TokenizerJSON)
		} else {
			failures[job] = p.loadNetwork(set)
		}
	})
	if err := cmp.Or(failures[:]...); err != nil {
		return nil, err
	}
	if err := cmp.Or(checkTokenizer(t, p.Config), p.validate()); err != nil {
		return nil, err
	}
	return newEncoder(s.Name, s.Digest, p, t), nil
}

func loadSettings(set tensors.Set) (s settings, err error) {
	encoded, err := tensors.Get[uint8](set, "settings", tensors.Any)
	if err != nil {
		return s, err
	}
	if err := json.Unmarshal(encoded, &s); err != nil {
		return s, fmt.Errorf("settings: %w", err)
	}
	if s.Version != formatVersion {
		return s, fmt.Errorf("format version %d needs another release of turnout", s.Version)
	}
	return s, s.Network.Validate()
}

func (p *Parameters) loadNetwork(set tensors.Set) (err error) {
	p.EmbeddingNorm = new(bert.Norm)
	for range p.Config.Layers {
		p.Layers = append(p.Layers, emptyLayer(new(bert.Norm), new(bert.Norm)))
	}
	p.Tokens, err = tensors.Get[int8](set, "tokens.values", p.Config.Vocabulary, p.Config.Hidden)
	p.visit(visitor{
		floats: func(name string, values *[]float32, shape ...int) {
			if err == nil {
				*values, err = tensors.Get[float32](set, name, shape...)
			}
		},
		matrix: func(name string, m **kernels.Matrix, _, _ int) {
			if err != nil {
				return
			}
			if *m, err = kernels.LoadMatrix(set.Under(name)); err != nil {
				err = fmt.Errorf("%s*: %w", name, err)
			}
		},
	})
	return err
}

// validate checks that every array has the size that Config gives it and is finite.
func (p *Parameters) validate() (err error) {
	c := p.Config
	if len(p.Tokens) != c.Vocabulary*c.Hidden || len(p.Layers) != c.Layers {
		return errors.New("the weights do not fit the network's shape")
	}
	require := func(sound bool, name string) {
		if !sound && err == nil {
			err = fmt.Errorf("tensor %q has the wrong size, or values that are not finite", name)
		}
	}
	p.visit(visitor{
		floats: func(name string, values *[]float32, shape ...int) {
			size := 1
			for _, n := range shape {
				size *= n
			}
			require(len(*values) == size && kernels.Finite(*values), name)
		},
		matrix: func(name string, m **kernels.Matrix, rows, cols int) {
			gotRows, gotCols := (*m).Dims()
			require(gotRows == rows && gotCols == cols, name+"values")
		},
	})
	return err
}
