package delegate_test

import (
	"context"
	"fmt"
	"strings"

	"github.com/turnout-router/turnout/delegate"
	"github.com/turnout-router/turnout/llm/llmtest"
)

// A worker can be any function. The manager is scripted here; llm/ollama and llm/openai give real ones.
func Example() {
	manager := llmtest.New(llmtest.Call("counter", `{"task":"to be or not to be"}`), llmtest.Call("answer", `{"results":["r1"]}`))
	team := delegate.Team{
		Manager: delegate.Model{Chat: manager},
		Workers: []delegate.Worker{{
			Name: "counter", Description: "Counts the words of its task.",
			Work: func(_ context.Context, task delegate.Task) (delegate.Output, error) {
				return delegate.Output{Text: fmt.Sprint(len(strings.Fields(task.Text)), " words")}, nil
			},
		}},
	}
	result, err := team.Run(context.Background(), `How long is "to be or not to be"?`)
	fmt.Println(result.Status, result.Answer, err)
	// Output: done 6 words <nil>
}
