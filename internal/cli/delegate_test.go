package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/turnout-router/turnout/delegate"
	"github.com/turnout-router/turnout/delegate/teamfile"
	"github.com/turnout-router/turnout/internal/service/servicetest"
	"github.com/turnout-router/turnout/internal/testenv"
)

type delegateReply = servicetest.Body

func delegateSay(text string) delegateReply { return delegateReply{"content": text} }

func delegateCall(tool, arguments string) delegateReply {
	return delegateReply{"tool_calls": []any{delegateReply{"id": "c", "function": delegateReply{"name": tool, "arguments": arguments}}}}
}

// delegateServer gives the replies in order, where nil is a refusal. Each costs $0.001 at a price of 0,100.
func delegateServer(t *testing.T, replies ...delegateReply) *servicetest.Server {
	t.Setenv("TURNOUT_API_KEY", "")
	t.Setenv("TURNOUT_CACHE", t.TempDir())
	return servicetest.New(t, servicetest.Routes{
		"/v1/models": servicetest.Reply(200, `{"data":[{"id":"m"},{"id":"n"}]}`),
		"/v1/chat/completions": func(servicetest.Body) (int, any) {
			if len(replies) == 0 {
				return 400, `{"error":"the script has ended"}`
			}
			reply := replies[0]
			if replies = replies[1:]; reply == nil {
				return 400, `{"error":"out of order"}`
			}
			return 200, delegateReply{"choices": []any{delegateReply{"message": reply}}, "usage": delegateReply{"prompt_tokens": 100, "completion_tokens": 10}}
		},
	})
}

func delegateTeam(t *testing.T, url string) string {
	path, service := filepath.Join(t.TempDir(), "team.yaml"), fmt.Sprintf(`base_url: "%s/v1", price: [0, 100], max_tokens: 11`, url)
	text := fmt.Sprintf(`manager: {model: "openai:m", %[1]s}
workers:
  coder: {description: d, instructions: i, reviewer: qa, model: "openai:n", %[1]s}
  helper: {description: d, instructions: i, model: "openai:n", %[1]s}
reviewers:
  qa: {instructions: i, model: "openai:n", %[1]s}`, service)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func delegateRun(t *testing.T, args ...string) (r delegate.Result, code int, stderr string) {
	var out, errs bytes.Buffer
	code = run(t.Context(), append([]string{"delegate", "--json"}, args...), nil, &out, &errs)
	if err := json.Unmarshal(out.Bytes(), &r); err != nil && out.Len() > 0 {
		t.Fatal(err)
	}
	return r, code, errs.String()
}

func TestDelegateScripts(t *testing.T) {
	type script = []delegateReply
	code, help, finish := delegateCall("coder", `{"task":"t"}`), delegateCall("helper", `{"task":"t"}`), delegateCall("answer", `{}`)
	yes, no := delegateSay(`{"approved":true}`), delegateSay(`{"approved":false,"findings":"off by one"}`)
	v1, v2, large := delegateSay("v1"), delegateSay("v2"), delegateSay(strings.Repeat("x", 2000)+"TAIL")
	var runaway script
	for i := range 3 {
		runaway = append(runaway, delegateCall("helper", fmt.Sprintf(`{"task":"t%d"}`, i)), v1)
	}
	for name, c := range map[string]struct {
		script script
		flag   string
		status delegate.Status
		exit   int
		answer string
		// Only the calls in at are told the text.
		told string
		at   []int
	}{
		"approved at once": {script{code, v1, yes, finish}, "", delegate.Done, 0, "v1", "v1", []int{2, 3}},
		"after findings":   {script{code, v1, no, v2, yes, finish}, "", delegate.Done, 0, "v2", "off by one", []int{3}},
		"unapproved":       {script{code, v1, no, v1, no, v1, no, v2, no, finish}, "", delegate.Unapproved, 3, "v2", "off by one", []int{3, 5, 7, 9}},
		"by reference":     {script{help, large, delegateCall("helper", `{"task":"cut","results":["r1"]}`), v2, finish}, "", delegate.Done, 0, "v2", "TAIL", []int{3}},
		"unknown tool":     {script{delegateCall("shell", `{}`), help, v1, finish}, "", delegate.Done, 0, "v1", "there is no tool", []int{1, 3}},
		"failing worker":   {script{help, nil, delegateCall("decline", `{}`)}, "", delegate.Declined, 1, "", "out of order", []int{2}},
		"runaway":          {runaway, "--max-steps=6", delegate.StepLimit, 1, "v1\n\nv1\n\nv1", "t2", []int{5}},
		"one shared cap":   {runaway[:3], "--max-spend=0.0035", delegate.SpendLimit, 1, "v1", "v1", []int{2}},
	} {
		t.Run(name, func(t *testing.T) {
			server := delegateServer(t, c.script...)
			r, exit, stderr := delegateRun(t, append(strings.Fields(c.flag), delegateTeam(t, server.URL), "do it")...)
			bodies := server.Bodies("/v1/chat/completions")
			var at []int
			for i, body := range bodies {
				if strings.Contains(fmt.Sprint(body["messages"]), c.told) {
					at = append(at, i)
				}
			}
			if r.Status != c.status || exit != c.exit || r.Answer != c.answer || len(bodies) != len(c.script) || r.Usage.Calls != len(bodies) || r.Cost == 0 || !slices.Equal(at, c.at) {
				t.Errorf("exit %d after %d calls, told at %v: %+v\n%s", exit, len(bodies), at, r, stderr)
			}
		})
	}
}

func TestDelegateKeepsTheKeyFromTheFilesHost(t *testing.T) {
	server := delegateServer(t, delegateCall("decline", `{}`))
	other, team := delegateServer(t), delegateTeam(t, server.URL)
	t.Setenv("TURNOUT_API_KEY", "a-made-up-key-for-this-test")
	for _, flag := range []string{"--base-url=", "--base-url=" + other.URL} {
		if _, exit, stderr := delegateRun(t, flag, team, "do it"); exit != 1 || !strings.Contains(stderr, "team.yaml:1: manager: a team file cannot send") || len(server.Bodies("/v1/models")) > 0 {
			t.Fatalf("exit %d: %s", exit, stderr)
		}
	}
	if r, _, stderr := delegateRun(t, "--base-url", server.URL, team, "do it"); r.Status != delegate.Declined {
		t.Error(stderr)
	}
}

func TestDelegateRoutesOnlyTheSureFirstHop(t *testing.T) {
	encoder := testenv.Model(t, englishEncoder)
	for request, want := range map[string]string{
		"Suggest a name for my flower shop":                      "namer",
		"Suggest a name for my cafe and write a welcome message": "manager",
		"What is the capital of France?":                         "manager",
	} {
		server := delegateServer(t, delegateSay("Bloom"))
		r, _, stderr := delegateRun(t, "--llm=openai:m", "--base-url", server.URL+"/v1", "--embedder", encoder, "--max-steps=1", "../../examples/teams/writer.yaml", request)
		if len(r.Trace) != 2 || r.Trace[1].Agent != want || (r.Status == delegate.Done) != (want == "namer") {
			t.Errorf("%s: %+v\n%s", request, r, stderr)
		}
	}
}

func TestDelegateTrainsOnBoundedExamples(t *testing.T) {
	for many, want := range map[int]int{2995: 3000, 2996: 1005} {
		agent := func(name string, n int) teamfile.Agent {
			return teamfile.Agent{Name: name, Examples: make([]string, n)}
		}
		examples, all := firstHopData(&teamfile.File{Manager: agent("manager", 2), Workers: []teamfile.Agent{agent("a", many), agent("b", 3)}})
		if len(examples) != want || all != many+5 || examples[1].Intents != nil || examples[want-3].Intents[0] != "b" {
			t.Errorf("%d of %d examples, want %d", len(examples), all, want)
		}
	}
}
