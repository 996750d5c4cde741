package cli

import (
	"encoding/csv"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/turnout-router/turnout/router/model"
)

// mineFolder trains model.turnout beside log.jsonl, which holds the texts.
func mineFolder(t *testing.T, texts ...string) {
	t.Helper()
	var log strings.Builder
	for _, text := range texts {
		if err := json.NewEncoder(&log).Encode(map[string]string{"text": text}); err != nil {
			t.Fatal(err)
		}
	}
	auditFolder(t, map[string]string{"log.jsonl": log.String(), "empty.txt": ""})
	auditRun(t, 0, "train", "data.csv", "--embedder", "ngram", "--head", "kernel")
}

func TestMinedTextNeverRunsAsAFormulaAndTrainsUnchanged(t *testing.T) {
	texts := []string{
		"=1+1", "+44 call me", "-5 off my bill?", "@SUM(A1:A9)", `=HYPERLINK("x","my order")`, "'=quoted already", "＝wide sign",
		"007", "3 May", "TRUE", "first line\n=second line", `a;=2+3,"b"`, "'tis my parcel", "где мой заказ 📦", "cafe\u0301 order",
	}
	mineFolder(t, texts...)
	auditRun(t, 0, "mine", "model.turnout", "log.jsonl", "-o", "sheet.csv")
	sheet, _ := os.ReadFile("sheet.csv")
	rows, err := csv.NewReader(strings.NewReader(strings.TrimPrefix(string(sheet), "\ufeff"))).ReadAll()
	if err != nil || len(rows) != len(texts)+1 {
		t.Fatalf("%v in\n%s", err, sheet)
	}
	for _, cell := range slices.Concat(rows...) {
		if strings.IndexAny(cell, "=+-@＝\t\r") == 0 {
			t.Errorf("the cell %q would run", cell)
		}
	}
	auditRun(t, 0, "train", "data.csv", "sheet.csv", "--embedder", "ngram", "--head", "kernel")
	m, err := model.Read("model.turnout")
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range texts {
		if !slices.ContainsFunc(m.Examples, func(e model.Example) bool { return e.Text == model.Clean(text) }) {
			t.Errorf("%q did not reach the model unchanged", text)
		}
	}
	if out, errs := auditRun(t, 0, "mine", "model.turnout", "log.jsonl"); out != "" || !strings.Contains(errs, "no request is new") {
		t.Errorf("mining again gives %q and %q", out, errs)
	}
	auditRun(t, exitFailure, "train", "data.csv", "--embedder", "ngram", "--traffic", "sheet.csv")
}

func TestMineKeepsSheetSummaryAndJSONApart(t *testing.T) {
	var texts []string
	for word := range strings.FieldsSeq("today kids nearby adults weekend evening") {
		texts = append(texts, "xylophone lessons "+word)
	}
	mineFolder(t, texts...)
	out, errs := auditRun(t, 0, "mine", "model.turnout", "log.jsonl", "-n", "2")
	if strings.Count(out, "\n") != 3 || !strings.Contains(out, "new intent? cluster 1") || !strings.Contains(errs, "6 texts") || !strings.Contains(errs, "guesses") {
		t.Errorf("%s\n%s", out, errs)
	}
	out, _ = auditRun(t, 0, "mine", "model.turnout", "log.jsonl", "--json", "--blank", "-o", "blank.csv")
	var result struct {
		Picks    []struct{ Cluster int }
		Clusters []struct{ Size int }
	}
	if err := json.Unmarshal([]byte(out), &result); err != nil || len(result.Picks) != 6 || result.Picks[0].Cluster != 1 || result.Clusters[0].Size != 6 {
		t.Errorf("%v: %s", err, out)
	}
	// The guess column must not stand in for labels that nobody filled in.
	if _, errs = auditRun(t, exitFailure, "train", "data.csv", "blank.csv", "--embedder", "ngram"); !strings.Contains(errs, "blank.csv") {
		t.Error(errs)
	}
}

func TestMineRefusesWithoutLosingAnything(t *testing.T) {
	mineFolder(t, "where on earth is that parcel")
	before, _ := os.ReadFile("data.csv")
	auditRun(t, exitFailure, "mine", "model.turnout", "log.jsonl", "-o", "data.csv")
	if after, _ := os.ReadFile("data.csv"); string(after) != string(before) {
		t.Error("the file was replaced")
	}
	auditRun(t, exitUsage, "mine", "model.turnout", "log.jsonl", "-o", "log.jsonl")
	auditRun(t, exitUsage, "mine", "model.turnout", "log.jsonl", "-o", "sheet.xlsx")
	auditRun(t, exitUsage, "mine", "model.turnout", "log.jsonl", "-n", "0")
	auditRun(t, exitFailure, "mine", "model.turnout", "empty.txt")
}
