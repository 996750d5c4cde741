package testenv

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Model returns the folder of a pretrained model from the hub.
func Model(t testing.TB, name string) string {
	t.Helper()
	home, _ := os.UserHomeDir()
	found, _ := filepath.Glob(filepath.Join(home, ".cache/huggingface/hub/models--"+strings.ReplaceAll(name, "/", "--"), "snapshots/*"))
	if len(found) == 0 {
		Missing(t, "model %s is not in the cache", name)
	}
	return found[0]
}
