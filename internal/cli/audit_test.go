package cli

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/turnout-router/turnout/datasets"
	"github.com/turnout-router/turnout/datasets/sample"
)

// auditRun runs a command in a folder that auditFolder made, and checks its exit code.
func auditRun(t *testing.T, code int, args ...string) (stdout, stderr string) {
	t.Helper()
	var out, errs bytes.Buffer
	if got := run(t.Context(), args, strings.NewReader(""), &out, &errs); got != code {
		t.Fatalf("%v exits %d, want %d: %s", args, got, code, &errs)
	}
	return out.String(), errs.String()
}

// auditFolder moves to a new folder that holds the sample as data.csv, and the given files.
func auditFolder(t *testing.T, files map[string]string) {
	t.Helper()
	dir := t.TempDir()
	t.Chdir(dir)
	t.Setenv("TURNOUT_CACHE", filepath.Join(dir, "cache"))
	var data strings.Builder
	if err := datasets.Write(&data, sample.Examples()); err != nil {
		t.Fatal(err)
	}
	files["data.csv"] = data.String()
	for name, content := range files {
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func TestAuditOfACleanFileIsShort(t *testing.T) {
	auditFolder(t, map[string]string{})
	if out, _ := auditRun(t, 0, "audit", "data.csv", "--embedder", "ngram"); !strings.HasPrefix(out, "Nothing found in 600 rows") || strings.Count(out, "\n") > 3 {
		t.Error(out)
	}
}

func TestAuditNamesEachFindingsFileAndLine(t *testing.T) {
	auditFolder(t, map[string]string{
		"more.csv": "text,label\nwhere is my order,cancel_order\nTracking number please,track_order\n\x1b[2Jzebra,zoo\n\x1b[2Jzebra,zoo\n",
		"test.csv": "text,label\nhas my stuff shipped yet?,track_order\nplease cancel that order of mine at once,cancel_order\n",
	})
	args := []string{"audit", "data.csv", "more.csv", "--test", "test.csv", "--embedder", "ngram"}
	out, _ := auditRun(t, 0, args...)
	for _, want := range []string{
		"data.csv:2  track_order, but cancel_order at more.csv:2", "data.csv:3, more.csv:3", "more.csv:4  zoo has 1 distinct text",
		"test.csv:2  repeats data.csv:5", "of 2 in-scope rows; without: 100.0% of 1 in-scope row", "Not checked for wrong labels: 2 rows",
	} {
		if !strings.Contains(out, want) || strings.Contains(out, "\x1b") {
			t.Errorf("want %q and no escape in\n%s", want, out)
		}
	}
	out, _ = auditRun(t, 0, append(args, "--json")...)
	var report struct {
		Suspects []struct {
			File, Suggested string
			Line            int
		}
	}
	if err := json.Unmarshal([]byte(out), &report); err != nil || len(report.Suspects) < 31 {
		t.Fatalf("%v: %s", err, out)
	}
	if s := report.Suspects[0]; s.File == "" || s.Line == 0 || s.Suggested == "" {
		t.Errorf("%+v", s)
	}
}

func TestAuditRefusesBadInputInOneLine(t *testing.T) {
	auditFolder(t, map[string]string{"one.csv": "text,label\nhello there,greet\ngood morning,greet\n"})
	auditRun(t, exitUsage, "audit", "data.csv", "--show", "0")
	auditRun(t, exitFailure, "audit", "data.csv", "--test", "absent.csv")
	if _, errs := auditRun(t, exitFailure, "audit", "one.csv"); !strings.Contains(errs, "two intents") {
		t.Error(errs)
	}
}
