package ollama_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	mock "github.com/turnout-router/turnout/internal/service/servicetest"
	"github.com/turnout-router/turnout/internal/testenv"
	"github.com/turnout-router/turnout/llm"
	"github.com/turnout-router/turnout/llm/ollama"
)

const done = `{"message":{"role":"assistant","content":"hi"},"done":true,"done_reason":"stop","prompt_eval_count":9,"eval_count":2}`

func say(text string) llm.Request {
	return llm.Request{Messages: []llm.Message{{Role: llm.User, Content: text}}, MaxTokens: 4}
}

func open(t testing.TB, handler mock.Handler, capabilities ...string) (*ollama.Chat, *mock.Server) {
	t.Helper()
	server := mock.Ollama(t, "m:latest", append(capabilities, "completion"), mock.Routes{"/api/chat": handler})
	chat, err := ollama.New(t.Context(), "m")
	if err != nil {
		t.Fatal(err)
	}
	return chat, server
}

func TestRealServer(t *testing.T) {
	testenv.Ollama(t, "smollm2:135m", "all-minilm")
	chat, err := ollama.New(t.Context(), "SmolLM2:135M")
	if err != nil {
		t.Fatal(err)
	}
	reply, err := chat.Chat(t.Context(), say("Count to twenty."))
	if u := reply.Usage; err != nil || chat.Name() != "ollama:smollm2:135m" || reply.Content == "" || !reply.Cut || u.OutputTokens != 4 || u.Estimated || u.Elapsed <= 0 {
		t.Errorf("%s gave %+v, %v", chat.Name(), reply, err)
	}
	for name, want := range map[string]string{"all-minilm": "not a chat model", "absent:1b": "run `ollama pull absent:1b`", "": "not the name"} {
		if _, err := ollama.New(t.Context(), name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", name, err)
		}
	}
}

func TestServerDown(t *testing.T) {
	_, server := open(t, nil)
	server.Close()
	if _, err := ollama.New(t.Context(), "m"); err == nil || !strings.Contains(err.Error(), "`ollama serve`") {
		t.Errorf("got %v", err)
	}
}

func TestCloudModelsNeedConsent(t *testing.T) {
	server := mock.Ollama(t, "alias:latest", nil, mock.Routes{"/api/show": mock.Reply(200, `{"remote_host":"elsewhere"}`)})
	for _, name := range []string{"m:cloud", "m:120b-CLOUD", "m:7b:cloud", "alias"} {
		if _, err := ollama.New(t.Context(), name); err == nil || !strings.Contains(err.Error(), "TURNOUT_OLLAMA_REMOTE=1") {
			t.Errorf("%s: %v", name, err)
		}
	}
	if n := len(server.Bodies("/api/show")); n != 1 {
		t.Errorf("the server was asked about %d models, want only the alias", n)
	}
	t.Setenv("TURNOUT_OLLAMA_REMOTE", "1")
	if _, err := ollama.New(t.Context(), "m:cloud"); err != nil {
		t.Error(err)
	}
}

func TestWindowGrowsAndPromptIsNeverCut(t *testing.T) {
	chat, server := open(t, func(body mock.Body) (int, any) {
		prompt := body["messages"].([]any)[0].(mock.Body)["content"].(string)
		if float64(len(prompt)) > body["options"].(mock.Body)["num_ctx"].(float64) {
			return 400, `{"error":"the input length exceeds the context length"}`
		}
		return 200, done
	})
	for _, size := range []int{10, 5000, 10, 20000} {
		if _, err := chat.Chat(t.Context(), say(strings.Repeat("a", size))); (err != nil) != (size == 20000) {
			t.Errorf("%d: %v", size, err)
		}
	}
	var windows []any
	for _, body := range server.Bodies("/api/chat") {
		options := body["options"].(mock.Body)
		windows = append(windows, options["num_ctx"])
		got := fmt.Sprint(body["truncate"], body["shift"], body["think"], body["stream"], options["temperature"], options["num_predict"])
		if got != "false false false false 0 4" {
			t.Errorf("sent %v", got)
		}
	}
	if got := fmt.Sprint(windows); got != "[4096 4096 8192 8192 8192 16384]" {
		t.Errorf("windows %s", got)
	}
}

func TestFaults(t *testing.T) {
	for _, c := range []struct {
		status     int
		body, want string
	}{
		{500, "", "answered 500"},
		{200, "", "no reply"},
		{200, "{}", "no reply"},
		{200, "<html>", "bad reply"},
		{200, `{"error":"runner died"}`, "runner died"},
		{0, "", "lost the connection"},
		{200, `{"message":{"role":"assistant","content":"aaaa"},"done":false}`, llm.ErrUnfinished.Error()},
		{200, `{"message":{"role":"assistant","thinking":"hm"},"done":true,"done_reason":"length"}`, llm.ErrThinking.Error()},
	} {
		chat, _ := open(t, mock.Reply(c.status, c.body))
		if reply, err := chat.Chat(t.Context(), say("hi")); err == nil || !strings.Contains(err.Error(), c.want) || reply.Usage.Calls != 1 {
			t.Errorf("%d %q gave %+v, %v", c.status, c.body, reply, err)
		}
	}
}

func TestSchemaIsShownWhereTheServerDropsIt(t *testing.T) {
	req := say("hi")
	req.Schema = json.RawMessage(`{"type":"boolean"}`)
	for capability, shown := range map[string]bool{"thinking": true, "tools": false} {
		chat, server := open(t, mock.Reply(200, done), capability)
		_, err := chat.Chat(t.Context(), req)
		sent := server.Bodies("/api/chat")[0]
		if err != nil || strings.Contains(fmt.Sprint(sent["messages"]), "boolean") != shown || sent["format"] == nil {
			t.Errorf("%s: sent %v, got %v", capability, sent, err)
		}
	}
}

func TestTools(t *testing.T) {
	const call = `{"message":{"role":"assistant","tool_calls":[{"function":{"name":"add","arguments":{"a":1}}}]},"done":true}`
	req := say("hi")
	req.Tools = []llm.Tool{{Name: "add", Parameters: json.RawMessage(`{"type":"object","properties":{"a":{"type":"number"}}}`)}}
	chat, _ := open(t, nil)
	if _, err := chat.Chat(t.Context(), req); !errors.Is(err, llm.ErrNoTools) {
		t.Errorf("a model without tools gave %v", err)
	}
	chat, server := open(t, mock.Reply(200, call), "tools")
	reply, err := chat.Chat(t.Context(), req)
	if err != nil || string(reply.ToolCalls[0].Arguments) != `{"a":1}` || !reply.Usage.Estimated {
		t.Fatalf("got %+v, %v", reply, err)
	}
	req.Messages = append(req.Messages,
		llm.Message{Role: llm.Assistant, ToolCalls: reply.ToolCalls},
		llm.Message{Role: llm.ToolRole, Content: "2", ToolCallID: reply.ToolCalls[0].ID})
	_, err = chat.Chat(t.Context(), req)
	sent := fmt.Sprint(server.Bodies("/api/chat")[1])
	for _, want := range []string{"tool_name:add", "arguments:map[a:1]", "properties:map[a:map[type:number]]"} {
		if err != nil || !strings.Contains(sent, want) {
			t.Errorf("%s lacks %s (%v)", sent, want, err)
		}
	}
}

func TestOnlyAFlatObjectStopsAtItsBrace(t *testing.T) {
	for property, want := range map[string]string{
		`{"type":"array","items":{"type":"string"}}`: `{"a":[]}`,
		`{"type":"array","items":{"type":"object"}}`: `{"a":[]`,
		`{"$ref":"#/$defs/a"}`:                       `{"a":[]`,
	} {
		chat, server := open(t, mock.Reply(200, strings.Replace(done, `"hi"`, `"{\"a\":[]"`, 1)))
		req := say("hi")
		req.Schema = json.RawMessage(`{"type":"object","additionalProperties":false,"properties":{"a":` + property + `}}`)
		reply, err := chat.Chat(t.Context(), req)
		stop := server.Bodies("/api/chat")[0]["options"].(mock.Body)["stop"]
		if err != nil || reply.Content != want || (stop != nil) != json.Valid([]byte(want)) {
			t.Errorf("%s: stop %q gave %q, %v", property, stop, reply.Content, err)
		}
	}
}

func FuzzChat(f *testing.F) {
	for _, body := range []string{
		done, "", "null", `{"error":"a\nb"}`, done + "\n" + done, `{"done":true,"prompt_eval_count":-5,"eval_count":-1}`,
		`{"message":{"role":"assistant","thinking":"hm"},"done":true,"done_reason":"length","prompt_eval_count":99999}`,
		`{"message":{"role":"assistant","tool_calls":[{"function":{"name":"pay","arguments":{"a":[1]}}}]},"done":true}`,
	} {
		f.Add(body)
	}
	var next atomic.Value
	chat, _ := open(f, func(mock.Body) (int, any) { return 200, next.Load() })
	f.Fuzz(func(t *testing.T, body string) {
		next.Store(body)
		reply, err := chat.Chat(t.Context(), say("hello"))
		// A negative count would give money back to the budget.
		if _, bad := json.Marshal(reply); bad != nil || min(reply.Usage.InputTokens, reply.Usage.OutputTokens) < 0 || err != nil && strings.Contains(err.Error(), "\n") {
			t.Errorf("got %+v, %v, %v", reply, err, bad)
		}
	})
}
