package export

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/turnout-router/turnout/datasets"
	"github.com/turnout-router/turnout/datasets/sample"
	"github.com/turnout-router/turnout/embedding/ngram"
	"github.com/turnout-router/turnout/router"
	"github.com/turnout-router/turnout/router/model"
	"github.com/turnout-router/turnout/rules"
	"github.com/turnout-router/turnout/training"
)

func readFolder(dir string) map[string]string {
	files := map[string]string{}
	for _, entry := range must(os.ReadDir(dir)) {
		files[entry.Name()] = string(must(os.ReadFile(filepath.Join(dir, entry.Name()))))
	}
	return files
}

func TestHoldsNoTrainingText(t *testing.T) {
	examples := sample.Examples()
	for _, text := range []string{"zorblat", "zorblat now", "a zorblat", "zorblat again", "the zorblat", "one zorblat", "zorblat two"} {
		examples = append(examples, datasets.Example{Text: text, Intents: []string{"rare"}})
	}
	s := training.Defaults(ngram.Embedder{})
	s.Rungs = []string{router.RuleRung, router.EmbeddingRung}
	s.Intents = []datasets.Intent{{Name: "rare", Description: "a private description"}}
	dir := t.TempDir()
	must(ONNX(t.Context(), train(t, examples, s), dir))
	files := readFolder(dir)
	if !strings.Contains(files[rulesFile], "words_sha256") {
		t.Error("no derived keyword is a whole row")
	}
	for name, content := range files {
		content = rules.Words(content)
		for _, text := range append(datasets.Texts(examples), s.Intents[0].Description) {
			// A row of two words may well be an intent's name.
			if words := rules.Words(text); (strings.Count(words, " ") > 1 || words == "zorblat") && strings.Contains(content, words) {
				t.Errorf("%s holds %q", name, text)
			}
		}
	}
}

func TestVectorsTryEveryPath(t *testing.T) {
	m, dir := sampleModel(), t.TempDir()
	m.Static.Floor, m.Static.Calibration = 0.9, m.Embedding.Calibration
	must(ONNX(t.Context(), m, dir))
	var vectors testVectors
	if err := json.Unmarshal([]byte(readFolder(dir)[vectorsFile]), &vectors); err != nil {
		t.Fatal(err)
	}
	var seen []string
	for _, c := range vectors.Cases {
		if seen = append(seen, string(c.Decision.Status)); c.Decision.Rung != nil {
			seen = append(seen, *c.Decision.Rung)
		}
		if len(c.Decision.Intents) > 1 {
			seen = append(seen, "compound")
		}
		if c.Clean != "" && m.ForeignScript(c.Clean) != "" {
			seen = append(seen, "script")
		} else if c.Clean != "" && m.Vocabulary.Vector(c.Clean).Known() < m.Embedding.Noise.Known {
			seen = append(seen, "noise")
		}
	}
	for _, want := range append([]string{"routed", "unsure", "out_of_scope", "invalid", "compound", "script", "noise"}, rungs...) {
		if !slices.Contains(seen, want) {
			t.Errorf("no test vector shows %q", want)
		}
	}
}

func TestFolderIsReplacedWholeOrNotAtAll(t *testing.T) {
	m, parent := sampleModel(), t.TempDir()
	dir := filepath.Join(parent, "export")
	must(ONNX(t.Context(), m, dir))
	first := readFolder(dir)
	if must(ONNX(t.Context(), m, dir)); !maps.Equal(readFolder(dir), first) {
		t.Error("the same model gave other bytes")
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if err := writeFolder(ended, dir, contents{graphFile: nil}); err == nil || !maps.Equal(readFolder(dir), first) {
		t.Errorf("an interrupted export changed the folder, or gave no error: %v", err)
	}
	m.Threshold /= 2
	if must(ONNX(t.Context(), m, dir)); readFolder(dir)[graphFile] == first[graphFile] {
		t.Error("the folder was not replaced")
	}
	fresh := filepath.Join(parent, "fresh")
	m.Threshold *= 2
	must(ONNX(t.Context(), m, fresh))
	if err := exchangeInSteps(fresh, dir); err != nil || !maps.Equal(readFolder(dir), first) {
		t.Errorf("the folder was not replaced in steps: %v", err)
	}
	if left := must(os.ReadDir(parent)); len(left) != 1 {
		t.Errorf("left behind: %v", left)
	}
}

func TestOtherFilesAreLeftAlone(t *testing.T) {
	m, export := sampleModel(), t.TempDir()
	must(ONNX(t.Context(), m, export))
	for dir, name := range map[string]string{export: "notes.txt", t.TempDir(): tokenizerFile, t.TempDir(): manifestFile} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte("{}"), 0o600); err != nil {
			t.Fatal(err)
		}
		before := readFolder(dir)
		_, errFolder := ONNX(t.Context(), m, dir)
		_, errFile := ONNX(t.Context(), m, filepath.Join(dir, name))
		if errFolder == nil || errFile == nil || !strings.Contains(errFolder.Error(), name) || !maps.Equal(readFolder(dir), before) {
			t.Errorf("with %s: %v; %v", name, errFolder, errFile)
		}
	}
}

func TestDocsStateTheCompoundWeights(t *testing.T) {
	page, a, b := string(must(os.ReadFile("../docs/model-file.md"))), model.Suspect, model.Several
	for _, formula := range []string{
		fmt.Sprintf("%v · min(top(l), top(r)) + %v · max(top(l), top(r)) − %v · top(p) + %v · gain > %v`", a.Weaker, a.Stronger, -a.Whole, a.Gain, -a.Bias),
		fmt.Sprintf("σ(%v · gain + %v · min(top(l), top(r)) − %v · top(p) − %v)", b.Gain, b.Weaker, -b.Whole, -b.Bias),
		fmt.Sprintf("second static score is below %v.", model.MinRunnerUp),
	} {
		if !strings.Contains(page, formula) {
			t.Errorf("docs/model-file.md lacks %q", formula)
		}
	}
}

func FuzzEveryValidPatternExports(f *testing.F) {
	for _, seed := range []string{`\bcancel\w* (my|the) order`, `[]\w[:digit:]\]][^\D]`, `\Q[\w`, `[[\W]\d{2,}`, `[\x{10FFFF}ß]$`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, pattern string) {
		m := &model.Model{Rules: []model.Rule{{Rule: rules.Rule{Intent: "a", Pattern: pattern}}}}
		if _, err := model.CompileRules(m.Rules); err != nil {
			return
		}
		if book, err := exportRules(m); err != nil || book.Rules[0].Regex == "" {
			t.Errorf("%q gives %+v, %v", pattern, book.Rules, err)
		}
	})
}

// AVX2 adds the products of bytes 2i and 2i+1 in 16 bits.
func TestIntegerProductsCannotSaturate(t *testing.T) {
	weights, _ := sampleModel().Embedding.Head.Landmarks.Ints()
	for _, layer := range open(t, english).Parameters().Layers {
		up, _ := layer.Up.Weight.Ints()
		down, _ := layer.Down.Weight.Ints()
		weights = slices.Concat(weights, up, down)
	}
	for pair := range slices.Chunk(weights, 2) {
		if a, b := int(pair[0]), int(pair[1]); 255*max(a+b, -a-b) >= 1<<15 {
			t.Fatalf("the weights %d and %d can saturate", a, b)
		}
	}
}
