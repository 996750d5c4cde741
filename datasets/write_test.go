package datasets

import (
	"bytes"
	"encoding/csv"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func awkwardExamples(t *rapid.T) []Example {
	piece := rapid.SampledFrom([]string{"a", "é", "中", " ", ",", ";", "\t", "|", `"`, "'", `\`, "\n", "\r\n", "=", "-", "@", "1", "/", "true", "{", "[", "text"})
	text := rapid.Map(rapid.SliceOfN(piece, 1, 8), func(pieces []string) string { return trim(strings.Join(pieces, "")) })
	intents := rapid.SampledFrom([][]string{nil, {"a"}, {"=b"}, {"a", "c d"}, {"7"}})
	return rapid.SliceOfN(rapid.Custom(func(t *rapid.T) Example {
		return Example{Text: text.Filter(func(s string) bool { return s != "" }).Draw(t, "text"), Intents: intents.Draw(t, "intents")}
	}), 1, 8).Draw(t, "examples")
}

func readsBack(t *rapid.T, file *bytes.Buffer, want []Example) Source {
	set, err := Read(Options{Stdin: bytes.NewReader(file.Bytes())}, "-")
	if err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(pairs(set.Examples), pairs(want)) {
		t.Fatalf("wrote %q, read %q", file, pairs(set.Examples))
	}
	return set.Sources[0]
}

func TestWriteReadsBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		examples := awkwardExamples(t)
		var file bytes.Buffer
		if err := Write(&file, examples); err != nil {
			t.Fatal(err)
		}
		if readsBack(t, &file, examples).Mined {
			t.Fatal("marked as mined")
		}
	})
}

func TestSheetHoldsNoFormulaAndReadsBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		examples := awkwardExamples(t)
		var rows [][]string
		for _, e := range examples {
			rows = append(rows, []string{e.Text, Label(e.Intents), "a", "0.50", "unsure"})
		}
		var file bytes.Buffer
		if err := WriteSheet(&file, []string{"text", "label", "guess", "confidence", "why"}, rows); err != nil {
			t.Fatal(err)
		}
		if !readsBack(t, &file, examples).Mined {
			t.Fatal("not marked as mined")
		}
		cells, err := csv.NewReader(bytes.NewReader(bytes.TrimPrefix(file.Bytes(), []byte("\ufeff")))).ReadAll()
		if err != nil {
			t.Fatal(err)
		}
		for _, cell := range slices.Concat(cells...) {
			if strings.ContainsAny(cell[:1], "=+-@\t\r") {
				t.Fatalf("%q would run", cell)
			}
		}

		// As a spreadsheet in a European locale saves it.
		var saved bytes.Buffer
		w := csv.NewWriter(&saved)
		w.Comma, w.UseCRLF = ';', true
		if err := w.WriteAll(cells); err != nil {
			t.Fatal(err)
		}
		for i := range examples {
			examples[i].Text = strings.ReplaceAll(examples[i].Text, "\r\n", "\n")
		}
		readsBack(t, &saved, examples)
	})
}
