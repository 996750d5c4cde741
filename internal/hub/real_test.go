package hub_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/turnout-router/turnout/internal/hub"
	"github.com/turnout-router/turnout/internal/testenv"
)

func TestPythonReadsWhatTheRealHubGaveUs(t *testing.T) {
	const model = "sentence-transformers/all-MiniLM-L6-v2"
	python := testenv.Python(t, "huggingface_hub")
	t.Setenv("HF_HOME", t.TempDir())
	t.Setenv("HF_HUB_CACHE", t.TempDir())
	dir, err := hub.FromEnv().Snapshot(t.Context(), model,
		[]string{"config.json", "model.safetensors"}, []string{"1_Pooling/config.json", "added_tokens.json"}, nil)
	if err != nil {
		testenv.Missing(t, "%v", err)
	}

	t.Setenv("HF_HUB_OFFLINE", "1")
	const script = `
import sys, huggingface_hub as hub
model = sys.argv[1]
scan = hub.scan_cache_dir()
assert not scan.warnings and [repo.nb_files for repo in scan.repos] == [3], scan
assert hub.try_to_load_from_cache(model, "added_tokens.json") is hub._CACHED_NO_EXIST
assert "pooling_mode" in open(hub.hf_hub_download(model, "1_Pooling/config.json")).read()
print(hub.hf_hub_download(model, "model.safetensors"))`
	command := exec.CommandContext(t.Context(), python, "-c", script, model)
	command.Stderr = t.Output()
	out, err := command.Output()
	if want := filepath.Join(dir, "model.safetensors"); err != nil || strings.TrimSpace(string(out)) != want {
		t.Errorf("Python found %q (error %v), want %s", out, err, want)
	}
}
