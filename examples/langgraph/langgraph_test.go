// Package langgraph_test makes the example's pytest suite part of `go test`.
package langgraph_test

import (
	"os/exec"
	"testing"

	"github.com/turnout-router/turnout/internal/testenv"
)

func TestEveryBranch(t *testing.T) {
	pytest := exec.CommandContext(t.Context(), testenv.Python(t, "httpx", "langgraph", "mcp", "pytest"), "-m", "pytest", "-q")
	pytest.Env = append(pytest.Environ(), "OLLAMA_URL="+testenv.Ollama(t, "smollm2:135m"))
	if out, err := pytest.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}
