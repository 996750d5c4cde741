package testenv

import (
	"sync"
	"testing"

	"github.com/turnout-router/turnout/internal/hub"
)

// The encoder's own lists cannot be imported, since its tests import this package.
var (
	requiredModelFiles = []string{"config.json", "tokenizer.json", "model.safetensors"}
	optionalModelFiles = []string{
		"modules.json", "1_Pooling/config.json", "sentence_bert_config.json",
		"tokenizer_config.json", "config_sentence_transformers.json",
	}
)

// snapshots spares each test the hashing of the weights, or the wait for an absent network.
var snapshots sync.Map

// modelHub is made before any test can point HF_HOME elsewhere.
var modelHub = hub.FromEnv()

// Model returns the folder of a pretrained model, which it downloads into the
// Hugging Face cache if need be.
func Model(t testing.TB, name string) string {
	t.Helper()
	snapshot, _ := snapshots.LoadOrStore(name, sync.OnceValues(func() (string, error) {
		return modelHub.Snapshot(t.Context(), name, requiredModelFiles, optionalModelFiles, nil)
	}))
	dir, err := snapshot.(func() (string, error))()
	if err != nil {
		Missing(t, "%v", err)
	}
	return dir
}
