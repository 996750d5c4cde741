package openai_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"

	mock "github.com/turnout-router/turnout/internal/service/servicetest"
	"github.com/turnout-router/turnout/llm"
	"github.com/turnout-router/turnout/llm/openai"
)

const (
	endpoint = "/v1/chat/completions"
	done     = `{"choices":[{"message":{"content":"hi"},"finish_reason":"stop"}],"usage":{"prompt_tokens":9,"completion_tokens":2,"total_tokens":11}}`
)

var hello = llm.Request{Messages: []llm.Message{{Role: llm.User, Content: "hello"}}, MaxTokens: 8}

func open(t testing.TB, handler mock.Handler) (*openai.Chat, *mock.Server) {
	t.Helper()
	server := mock.New(t, mock.Routes{endpoint: handler})
	chat, err := openai.New(t.Context(), "m", server.URL+"/v1/")
	if err != nil {
		t.Fatal(err)
	}
	return chat, server
}

func TestAReplySaysWhetherItWasCut(t *testing.T) {
	for reason, want := range map[string]bool{"stop": false, "length": true} {
		chat, _ := open(t, mock.Reply(200, strings.Replace(done, "stop", reason, 1)))
		if reply, err := chat.Chat(t.Context(), hello); err != nil || reply.Cut != want {
			t.Errorf("%s: %+v, %v", reason, reply, err)
		}
	}
}

func TestRefusedFieldsAreDroppedOnce(t *testing.T) {
	chat, server := open(t, func(body mock.Body) (int, any) {
		switch {
		case body["max_tokens"] != nil:
			return 400, `{"error":{"message":"Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."}}`
		case body["temperature"] != nil:
			return 400, `{"error":{"message":"Unsupported value: 'temperature' does not support 0 with this model."}}`
		case body["response_format"] != nil:
			return 400, `[{"error":{"message":"Unknown name \"json_schema\" at 'response_format'"}}]`
		}
		return 200, done
	})
	req := hello
	req.Schema = json.RawMessage(`{"type":"boolean"}`)
	for range 2 {
		if reply, err := chat.Chat(t.Context(), req); err != nil || reply.Content != "hi" || reply.Usage.Calls != 1 {
			t.Fatalf("got %+v, %v", reply, err)
		}
	}
	sent := server.Bodies(endpoint)
	const first = "map[max_tokens:8 messages:[map[content:hello role:user]] model:m " +
		"response_format:map[json_schema:map[name:answer schema:map[type:boolean] strict:true] type:json_schema] temperature:0]"
	if got := fmt.Sprint(sent[0]); got != first {
		t.Errorf("first sent %s", got)
	}
	if last := fmt.Sprint(sent[len(sent)-1]); len(sent) != 6 || !strings.Contains(last, "max_completion_tokens:8") || !strings.Contains(last, "boolean") {
		t.Errorf("request %d was %s", len(sent), last)
	}
}

func TestModelWithNoSystemRoleOrJSONMode(t *testing.T) {
	for _, refusal := range []string{"Developer instruction is not enabled for models/m", "System role not supported"} {
		chat, server := open(t, func(body mock.Body) (int, any) {
			switch {
			case strings.Contains(fmt.Sprint(body), "role:system"):
				return 400, mock.Body{"error": refusal}
			case body["response_format"] != nil:
				return 400, mock.Body{"error": "JSON mode is not enabled for models/m"}
			}
			return 200, done
		})
		req := llm.Request{Messages: []llm.Message{{Role: llm.System, Content: "Judge."}, hello.Messages[0]}, Schema: json.RawMessage(`{}`)}
		_, err := chat.Chat(t.Context(), req)
		sent := server.Bodies(endpoint)
		const want = "[map[content:Judge.\nReply only with JSON that fits this schema: {}\n\nhello role:user]]"
		if got := fmt.Sprint(sent[len(sent)-1]["messages"]); err != nil || got != want || req.Messages[1].Content != "hello" {
			t.Errorf("%s: sent %q and got %v", refusal, got, err)
		}
	}
}

var completions = []struct {
	status     int
	body, want string
}{
	{200, done, "9 2 false <nil>"},
	{200, strings.Replace(done, ":11", ":111", 1), "9 102 false <nil>"},
	{200, `{"choices":[{"message":{"content":"hi"}}]}`, "12 1 true <nil>"},
	{200, `{"choices":[{"finish_reason":"length"}],"usage":{"prompt_tokens":9,"total_tokens":17}}`, "9 8 false openai:m: the model used up"},
	{200, `{"choices":[],"usage":{"prompt_tokens":9}}`, "9 0 false openai:m: the server sent no reply"},
	{200, `{"error":{"message":"upstream failed"}}`, "upstream failed"},
	{200, `{"choices":`, "not the JSON expected"},
	{200, ``, "not the JSON expected"},
	{0, ``, "lost the connection"},
	{400, `[{"error":{"message":"odd temperature"}}]`, "answered 400: odd temperature"},
	{404, `404 page not found`, "ends in /v1"},
}

func TestUsageAndFaults(t *testing.T) {
	for _, c := range completions {
		chat, _ := open(t, mock.Reply(c.status, c.body))
		reply, err := chat.Chat(t.Context(), hello)
		u := reply.Usage
		if got := fmt.Sprint(u.InputTokens, u.OutputTokens, u.Estimated, err); !strings.Contains(got, c.want) || u.Calls != 1 {
			t.Errorf("%s gave %s, want %s", c.body, got, c.want)
		}
	}
}

const calls = `{"choices":[{"message":{"content":null,"tool_calls":[
	{"function":{"name":"add","arguments":"{\"a\":1}"},"extra_content":{"signature":"s1"}},
	{"id":"b","function":{"name":"add","arguments":"{broken"}}]}}]}`

func FuzzCompletion(f *testing.F) {
	f.Add(calls)
	for _, c := range completions {
		f.Add(c.body)
	}
	bodies := make(chan string, 1)
	chat, _ := open(f, func(mock.Body) (int, any) { return 200, <-bodies })
	f.Fuzz(func(t *testing.T, body string) {
		bodies <- body
		reply, err := chat.Chat(t.Context(), hello)
		if _, bad := json.Marshal(reply); bad != nil || reply.Usage.OutputTokens < 0 || err != nil && strings.Contains(err.Error(), "\n") {
			t.Errorf("got %+v, %v, %v", reply, err, bad)
		}
	})
}

func TestTools(t *testing.T) {
	req := hello
	req.Tools = []llm.Tool{{Name: "add", Parameters: json.RawMessage(`{"type":"object","properties":{}}`)}}
	chat, server := open(t, func(body mock.Body) (int, any) {
		if strings.Contains(fmt.Sprint(body["tools"]), "properties") {
			return 400, `[{"error":{"message":"parameters.properties: should be non-empty for OBJECT type"}}]`
		}
		return 200, calls
	})
	reply, err := chat.Chat(t.Context(), req)
	if got := reply.ToolCalls; err != nil || got[0].ID == "" || string(got[0].Arguments) != `{"a":1}` || string(got[1].Arguments) != `"{broken"` {
		t.Fatalf("got %+v, %v", reply, err)
	}
	req.Messages = append(req.Messages, llm.Message{Role: llm.Assistant, ToolCalls: reply.ToolCalls}, llm.Message{Role: llm.ToolRole, ToolCallID: "b"})
	_, err = chat.Chat(t.Context(), req)
	sent := fmt.Sprint(server.Bodies(endpoint)[2])
	for _, want := range []string{`arguments:{"a":1}`, "arguments:{}", "signature:s1", "tool_call_id:b"} {
		if err != nil || !strings.Contains(sent, want) {
			t.Errorf("%s lacks %s (%v)", sent, want, err)
		}
	}
	for status, refusal := range map[int]string{400: `"auto" tool choice requires --enable-auto-tool-choice`, 500: "tools param requires --jinja flag",
		404: "No endpoints found that support tool use"} {
		chat, _ := open(t, mock.Reply(status, mock.Body{"error": mock.Body{"message": refusal}}))
		if _, err := chat.Chat(t.Context(), req); !errors.Is(err, llm.ErrNoTools) {
			t.Errorf("%s gave %v", refusal, err)
		}
	}
}

func TestEchoedKeyStaysOutOfTheReply(t *testing.T) {
	t.Setenv("TURNOUT_API_KEY", "made-up-key")
	chat, _ := open(t, mock.Reply(200, strings.Replace(done, `"hi"`, `"got made-up-key"`, 1)))
	if reply, err := chat.Chat(t.Context(), hello); err != nil || reply.Content != "got [hidden]" {
		t.Errorf("got %+v, %v", reply, err)
	}
}

// The replies are those of llama.cpp b9222.
func TestLlamaCpp(t *testing.T) {
	const list = `{"data":[{"id":"m.gguf","owned_by":"llamacpp","meta":{"n_params":134515008,"size":143025408}}]}`
	for want, routes := range map[string]mock.Routes{
		"<nil>":                 {"/props": mock.Reply(200, `{"chat_template_caps":{"supports_tools":true}}`)},
		"cannot call tools":     {"/props": mock.Reply(200, `{"chat_template_caps":{"supports_tools":false}}`)},
		"check TURNOUT_API_KEY": {"/props": mock.Reply(401, `{"error":{"message":"Invalid API Key","type":"authentication_error","code":401}}`)},
		"Loading model; run":    {"/v1/models": mock.Reply(503, `{"error":{"message":"Loading model","type":"unavailable_error","code":503}}`)},
	} {
		all := mock.Routes{"/v1/models": mock.Reply(200, list), endpoint: mock.Reply(200, done)}
		maps.Copy(all, routes)
		chat, err := openai.New(t.Context(), "any", mock.New(t, all).URL+"/v1")
		if err == nil {
			_, err = chat.Chat(t.Context(), llm.Request{Messages: hello.Messages, Tools: []llm.Tool{{Name: "pay"}}})
		}
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestPromptCutByOllamaIsAnError(t *testing.T) {
	var counted int
	server := mock.Ollama(t, "m:latest", []string{"completion"}, mock.Routes{
		"/v1/models": mock.Reply(200, `{"data":[{"id":"m:latest","owned_by":"library"}]}`),
		"/api/ps":    mock.Reply(200, `{"models":[{"digest":"d1","context_length":4096}]}`),
		endpoint: func(mock.Body) (int, any) {
			return 200, strings.Replace(done, ":9", fmt.Sprint(":", counted), 1)
		},
	})
	chat, err := openai.New(t.Context(), "m", server.URL+"/v1")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		words, counted int
		cut            bool
	}{{3000, 3010, false}, {6000, 4096, true}, {6000, 50, true}} {
		counted = c.counted
		_, err := chat.Chat(t.Context(), llm.Request{Messages: []llm.Message{{Role: llm.User, Content: strings.Repeat("word ", c.words)}}})
		if (err != nil) != c.cut {
			t.Errorf("%+v gave %v", c, err)
		}
	}
}
