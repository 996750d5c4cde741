package rules

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/turnout-router/turnout/internal/testenv"
)

// Callers in other languages copy the matcher in the manual, so it must cut words as we do.
func TestMatcherInDocsAgrees(t *testing.T) {
	page, err := os.ReadFile(filepath.Join(testenv.Root(), "docs", "rules.md"))
	if err != nil {
		t.Fatal(err)
	}
	_, script, _ := strings.Cut(string(page), "```js\n")
	script, _, _ = strings.Cut(script, "```")
	script += `console.log(JSON.stringify(JSON.parse(require("fs").readFileSync(0, "utf8")).map((text) => words(text).trim())))`

	texts := []string{"", "ΟΔΟΣ Σ", "i\u0307\u0307x", "👨‍💻 ✅\ufe0f a_b", "\u0301a ㎡ №5 ½", "مَرْحَبًا بِكَ", "a\u200db ́c 𠮷野家"}
	for _, c := range slices.Concat(keywordCases, patternCases) {
		texts = append(texts, c.rule, c.text)
	}
	input, _ := json.Marshal(texts)
	node := exec.CommandContext(t.Context(), testenv.Program(t, "node"), "-e", script)
	node.Stdin = bytes.NewReader(input)
	output, err := node.CombinedOutput()
	var got []string
	if err != nil || json.Unmarshal(output, &got) != nil {
		t.Fatalf("%v: %s", err, output)
	}
	for i, text := range texts {
		if want := Words(text); got[i] != want {
			t.Errorf("%q: the manual gives %q, Words %q", text, got[i], want)
		}
	}
}
