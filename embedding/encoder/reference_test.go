package encoder

import (
	"encoding/json"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/turnout-router/turnout/embedding"
	"github.com/turnout-router/turnout/embedding/embeddingtest"
	"github.com/turnout-router/turnout/embedding/encoder/bert"
	"github.com/turnout-router/turnout/internal/kernels"
	"github.com/turnout-router/turnout/internal/tensors"
	"github.com/turnout-router/turnout/internal/testenv"
)

const miniLM = "sentence-transformers/all-MiniLM-L6-v2"

var models = []string{
	miniLM,
	"sentence-transformers/all-MiniLM-L12-v2",
	"sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
	"sentence-transformers/all-mpnet-base-v2",
	"intfloat/e5-small-v2",
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, dir, name string) *Encoder {
	t.Helper()
	e, err := Open(dir, name)
	check(t, err)
	return e
}

func embed(t testing.TB, e *Encoder, texts ...string) []embedding.Vector {
	t.Helper()
	vectors, err := e.Embed(t.Context(), texts)
	check(t, err)
	return vectors
}

// referenceTexts returns the texts of testdata/reference.py. The last is past every token limit.
func referenceTexts(t testing.TB) (texts []string) {
	data, err := os.ReadFile("testdata/texts.json")
	check(t, err)
	check(t, json.Unmarshal(data, &texts))
	return append(texts, strings.Repeat(texts[len(texts)-1]+" ", 6))
}

func reference[E tensors.Element](t *testing.T, name string, shape ...int) []E {
	data, err := os.ReadFile("testdata/reference.safetensors")
	check(t, err)
	set, _, err := tensors.Parse(data)
	check(t, err)
	values, err := tensors.Get[E](set, name, shape...)
	check(t, err)
	return values
}

func TestAgreesWithSentenceTransformers(t *testing.T) {
	for _, name := range models {
		t.Run(filepath.Base(name), func(t *testing.T) {
			if testing.Short() && name != miniLM {
				t.Skip("-short takes one model")
			}
			e, texts := open(t, testenv.Model(t, name), name), referenceTexts(t)
			dim := e.Identity().Dim
			want := reference[float32](t, name+"/vectors", len(texts), dim)
			counts := reference[int32](t, name+"/tokens", len(texts))
			var mean, worst float32 = 0, 1
			for i, v := range embed(t, e, texts...) {
				cosine := kernels.Dot(v.Values, want[i*dim:])
				mean, worst = mean+cosine/float32(len(texts)), min(worst, cosine)
				if n := len(e.Tokenize(texts[i]).IDs); n != int(counts[i]) || v.Truncated != (i == len(texts)-1) {
					t.Errorf("text %d has %d tokens, want %d; truncated: %v", i, n, counts[i], v.Truncated)
				}
			}
			t.Logf("%s: mean cosine %.4f, worst %.4f", kernels.Path(), mean, worst)
			if !(mean >= 0.993 && worst >= 0.98) {
				t.Error("the vectors are too far from the reference")
			}

			static := make([]float32, dim)
			e.Static(static, e.Tokenize(texts[0]))
			for i, w := range reference[float32](t, name+"/static", dim) {
				if !(math.Abs(float64(static[i]-w)) < 0.03) {
					t.Fatalf("value %d of the static vector is %g, want %g", i, static[i], w)
				}
			}
		})
	}
}

func TestAgreesWithoutAVX512(t *testing.T) {
	testenv.Model(t, miniLM)
	if kernels.Path() != "avx512-vnni" {
		return // The test above has already run on this machine's only assembly.
	}
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=SentenceTransformers/^all-MiniLM-L6")
	child.Env = append(os.Environ(), "GODEBUG=cpu.avx512f=off")
	if out, err := child.CombinedOutput(); err != nil || !strings.Contains(string(out), "avx2: mean cosine") {
		t.Fatalf("%v: %s", err, out)
	}
}

func TestFirstTokenPooling(t *testing.T) {
	dir := testenv.Model(t, miniLM)
	w, err := bert.ReadWeights(dir)
	check(t, err)
	w.Config.Pooling = bert.CLS
	mean := open(t, dir, miniLM)
	e, err := mean.WithWeights(w)
	check(t, err)
	texts := referenceTexts(t)
	got := embed(t, e, texts[1], texts[0])[1].Values
	if cosine := kernels.Dot(got, reference[float32](t, miniLM+"/cls", len(got))); !(cosine > 0.993) {
		t.Errorf("the cosine is %g", cosine)
	}
	if e.Identity() == mean.Identity() {
		t.Error("other pooling gives the same identity")
	}
}

func TestConformance(t *testing.T) {
	embeddingtest.Run(t, open(t, testenv.Model(t, miniLM), miniLM))
}

func BenchmarkEncoder(b *testing.B) {
	dir, texts := testenv.Model(b, miniLM), referenceTexts(b)
	e := open(b, dir, miniLM)
	short, long := e.Tokenize(texts[0]), Tokens{IDs: e.Tokenize(texts[len(texts)-1]).IDs[:128]}
	embedding := func(t Tokens, n int) func() error {
		batch := slices.Repeat([]Tokens{t}, n)
		return func() error { _, err := e.EmbedTokens(b.Context(), batch); return err }
	}
	set, static := e.Tensors(), make([]float32, e.Identity().Dim)
	for _, c := range []struct {
		name string
		work func() error
	}{
		{"one short", embedding(short, 1)}, {"1000 short", embedding(short, 1000)},
		{"one long", embedding(long, 1)}, {"100 long", embedding(long, 100)},
		{"static", func() error { e.Static(static, short); return nil }},
		{"open", func() error { _, err := Open(dir, miniLM); return err }},
		{"load", func() error { _, err := Load(set); return err }},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				check(b, c.work())
			}
		})
	}
}
