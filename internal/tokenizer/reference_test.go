package tokenizer

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/turnout-router/turnout/internal/testenv"
)

const (
	english      = "sentence-transformers/all-MiniLM-L6-v2"
	mpnet        = "sentence-transformers/all-mpnet-base-v2"
	multilingual = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func modelFile(t testing.TB, name string) []byte {
	t.Helper()
	return must(os.ReadFile(filepath.Join(testenv.Model(t, name), "tokenizer.json")))
}

func golden() (fixture struct {
	Texts []string
	IDs   map[string][][]int32
}) {
	if err := json.Unmarshal(must(os.ReadFile("testdata/golden.json")), &fixture); err != nil {
		panic(err)
	}
	return fixture
}

func requireIDs(t *testing.T, file []byte, texts []string, want [][]int32) {
	t.Helper()
	tokenizer := must(Parse(file))
	if len(texts) == 0 || len(want) != len(texts) {
		t.Fatalf("%d texts and %d references", len(texts), len(want))
	}
	wrong := 0
	for i, text := range texts {
		if got, _ := tokenizer.Encode(text, math.MaxInt); !slices.Equal(got, want[i]) {
			if wrong++; wrong <= 10 {
				t.Errorf("%+.200q\n got %v\nwant %v", text, got[:min(60, len(got))], want[i][:min(60, len(want[i]))])
			}
		}
	}
	if wrong > 0 {
		t.Errorf("%d of %d texts differ", wrong, len(texts))
	}
}

// requireReference compares with Hugging Face tokenizers, run now.
func requireReference(t *testing.T, file []byte, texts []string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "tokenizer.json")
	if err := os.WriteFile(path, file, 0o600); err != nil {
		t.Fatal(err)
	}
	python := exec.CommandContext(t.Context(), testenv.Python(t, "tokenizers"), "testdata/reference.py", path)
	python.Stdin, python.Stderr = bytes.NewReader(must(json.Marshal(texts))), t.Output()
	var want [][]int32
	if err := json.Unmarshal(must(python.Output()), &want); err != nil {
		t.Fatal(err)
	}
	requireIDs(t, file, texts, want)
}

func TestGoldenIDs(t *testing.T) {
	fixture := golden()
	for name, want := range fixture.IDs {
		t.Run(name, func(t *testing.T) { requireIDs(t, modelFile(t, name), fixture.Texts, want) })
	}
}

func TestPublicDataMatchesReference(t *testing.T) {
	var texts []string
	for _, path := range must(filepath.Glob(filepath.Join(testenv.Shared(t, "data"), "*", "*.csv"))) {
		for _, row := range must(csv.NewReader(bytes.NewReader(must(os.ReadFile(path)))).ReadAll()) {
			texts = append(texts, row[0])
		}
	}
	for _, name := range referenceModels() {
		t.Run(name, func(t *testing.T) { requireReference(t, modelFile(t, name), texts) })
	}
}

// TURNOUT_TEST_EXHAUSTIVE=1 widens the comparisons to every code point and every model.
var exhaustive = os.Getenv("TURNOUT_TEST_EXHAUSTIVE") != ""

func referenceModels() []string {
	if exhaustive {
		return []string{english, mpnet, multilingual, "sentence-transformers/all-MiniLM-L12-v2", "intfloat/e5-small-v2"}
	}
	return []string{english, multilingual}
}

// shuffledTexts splices the awkward texts at random, some past a stretch in length.
func shuffledTexts(count int) []string {
	random := rand.New(rand.NewPCG(1, 2))
	sources := golden().Texts
	texts := make([]string, count)
	for i := range texts {
		var text strings.Builder
		for range 1 + random.IntN(1<<random.IntN(8)) {
			source := []rune(sources[random.IntN(len(sources))])
			source = source[random.IntN(len(source)+1):]
			text.WriteString(string(source[:min(len(source), 1+random.IntN(8))]))
		}
		texts[i] = text.String()
	}
	return texts
}

func TestShuffledTextMatchesReference(t *testing.T) {
	texts := append(shuffledTexts(3000), strings.Repeat("ab", 20_000), "a"+strings.Repeat("\u0301\U0001d165", 2000))
	for _, name := range []string{english, mpnet, multilingual} {
		t.Run(name, func(t *testing.T) { requireReference(t, modelFile(t, name), texts) })
	}
}

func TestNormalizerSettingsMatchReference(t *testing.T) {
	for _, change := range [][2]string{
		{`"clean_text":true`, `"clean_text":false`},
		{`"handle_chinese_chars":true`, `"handle_chinese_chars":false`},
		{`"strip_accents":null`, `"strip_accents":false`},
		{`"lowercase":true`, `"lowercase":false`},
		{`"strip_accents":null,"lowercase":true`, `"strip_accents":true,"lowercase":false`},
		{`"##ing":`, "\"##\U0001d16d\":7,\"\U0001d165\":8,\"##ing\":"}, // makes the order of marks show
	} {
		t.Run(change[1], func(t *testing.T) {
			requireReference(t, []byte(replaced(t, string(modelFile(t, english)), change[0], change[1])), shuffledTexts(500))
		})
	}
}

// Each code point stands inside a word, and on both sides of U+00AA: the charsmap
// replaces that letter, which shows whether the two make one grapheme.
func TestCodePointsMatchReference(t *testing.T) {
	var texts []string
	for r := range rune(unicode.MaxRune + 1) {
		// Left out by default: Han, Hangul, private use and the empty planes, bar a sample.
		dense := r < 0x3400 || 0xA000 <= r && r < 0xAC00 || 0xF900 <= r && r < 0x12000 || 0x1D000 <= r && r < 0x1FC00
		if utf8.ValidRune(r) && (exhaustive || dense || r%251 == 0) {
			texts = append(texts, strings.ReplaceAll("a_b \u00aa_ _\u00aa _\u0301", "_", string(r)))
		}
	}
	for _, name := range []string{english, multilingual} {
		t.Run(name, func(t *testing.T) { requireReference(t, modelFile(t, name), texts) })
	}
}
