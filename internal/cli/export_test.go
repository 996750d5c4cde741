package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/turnout-router/turnout/export"
)

func TestExport(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TURNOUT_CACHE", dir)
	call := func(code int, message string, args ...string) string {
		t.Helper()
		var stdout, stderr strings.Builder
		if got := run(t.Context(), args, strings.NewReader(""), &stdout, &stderr); got != code || !strings.Contains(stderr.String(), message) {
			t.Fatalf("%v: exit %d\n%s", args, got, &stderr)
		}
		return stdout.String()
	}
	const data = "../../datasets/sample/sample.csv"
	file, out := filepath.Join(dir, "model.turnout"), filepath.Join(dir, "new", "export")
	call(0, "", "train", data, "--embedder", "ngram", "-o", file)
	var summary export.Summary
	if err := json.Unmarshal([]byte(call(0, "", "export", file, "--onnx", out, "--json")), &summary); err != nil {
		t.Fatal(err)
	}
	if written, _ := os.ReadDir(out); len(written) != 5 || len(summary.Files) != 5 || summary.TestVectors == 0 {
		t.Errorf("wrote %v, and reported %+v", written, summary)
	}
	call(exitUsage, "--onnx DIR", "export", file)
	call(exitFailure, "not part of an export", "export", file, "--onnx", dir)
	call(exitFailure, "not a turnout model file", "export", data, "--onnx", out)
	call(0, "", "train", data, "--rungs", "rule", "-o", file)
	call(exitFailure, "only rules", "export", file, "--onnx", out)
}
