// Command savings runs requests with and without the routed first hop, and
// prints the calls, tokens and time of each. It needs turnout on PATH.
//
//	go run ./examples/teams/savings TEAM.yaml REQUEST [TEAM.yaml REQUEST]...
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/turnout-router/turnout/delegate"
	"github.com/turnout-router/turnout/llm"
)

func main() {
	if len(os.Args) < 3 || len(os.Args)%2 == 0 {
		log.Fatal("usage: savings TEAM.yaml REQUEST [TEAM.yaml REQUEST]...")
	}
	fmt.Println("| Request | Router | Status | Calls | Tokens in | Tokens out | Seconds |\n| --- | --- | --- | --- | --- | --- | --- |")
	totals := map[string]llm.Usage{}
	for pair := range slices.Chunk(os.Args[1:], 2) {
		// The routed run goes first, so that a cold model or cache counts against the saving.
		for _, mode := range []string{"on", "off"} {
			status, used, err := run(pair[0], pair[1], mode == "on")
			if err != nil {
				log.Fatal(err)
			}
			row(pair[1], mode, status, used)
			totals[mode] = totals[mode].Add(used)
		}
	}
	on, off := totals["on"], totals["off"]
	row("Saved", "", "", llm.Usage{
		Calls: off.Calls - on.Calls, InputTokens: off.InputTokens - on.InputTokens,
		OutputTokens: off.OutputTokens - on.OutputTokens, Elapsed: off.Elapsed - on.Elapsed,
	})
}

// run times the whole command, so that training the router counts too.
func run(team, request string, routed bool) (status string, used llm.Usage, err error) {
	cmd := exec.Command("turnout", "delegate", "--json", fmt.Sprintf("--no-router=%t", !routed), "--", team, request)
	cmd.Stderr = os.Stderr
	start := time.Now()
	// A run that is not done exits with an error, and still prints its result.
	out, failure := cmd.Output()
	var result delegate.Result
	if err := json.Unmarshal(out, &result); err != nil {
		return "", used, errors.Join(failure, err)
	}
	result.Usage.Elapsed = time.Since(start)
	fmt.Fprintf(os.Stderr, "%s\n\n", result.Answer)
	if status = string(result.Status); result.Routed {
		status += ", routed"
	}
	return status, result.Usage, nil
}

func row(request, mode, status string, u llm.Usage) {
	fmt.Printf("| %s | %s | %s | %d | %d | %d | %.1f |\n", request, mode, status, u.Calls, u.InputTokens, u.OutputTokens, u.Elapsed.Seconds())
}
