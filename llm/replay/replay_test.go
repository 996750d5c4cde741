package replay

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	mock "github.com/turnout-router/turnout/internal/service/servicetest"
	"github.com/turnout-router/turnout/llm"
	"github.com/turnout-router/turnout/llm/guard"
	"github.com/turnout-router/turnout/llm/llmtest"
	"github.com/turnout-router/turnout/llm/openai"
)

func ask(i int) llm.Request {
	return llm.Request{Messages: []llm.Message{{Role: llm.User, Content: "private " + strconv.Itoa(i)}}}
}

func open(t *testing.T, path string, chat llm.Chat) *Chat {
	t.Helper()
	recording, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = recording.Close() })
	return New(chat, recording)
}

func fileWith(t *testing.T, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "replies.jsonl")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func fixture(t testing.TB) []byte {
	t.Helper()
	data, err := os.ReadFile("testdata/version1.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestVersion1(t *testing.T) {
	chat := open(t, fileWith(t, fixture(t)), llmtest.New(llmtest.Fail(errors.New("not replayed"))))
	object := json.RawMessage(`{"type": "object"}`)
	for _, c := range []struct {
		req  llm.Request
		want llm.Reply
	}{{
		llm.Request{Messages: []llm.Message{{Role: llm.User, Content: "где заказ"}}, Schema: object, MaxTokens: 40},
		llm.Reply{Content: `{"intent":"заказ"}`, Usage: llm.Usage{Calls: 1, InputTokens: 31, OutputTokens: 9, Replayed: 1, Elapsed: 1500 * time.Millisecond}},
	}, {
		llm.Request{
			Messages: []llm.Message{
				{Role: llm.Assistant, ToolCalls: []llm.ToolCall{{ID: "1", Name: "add", Arguments: []byte("{}")}}},
				{Role: llm.ToolRole, Content: "2", ToolCallID: "1"},
			},
			Tools: []llm.Tool{{Name: "add", Description: "Adds", Parameters: object}},
		},
		llm.Reply{
			ToolCalls: []llm.ToolCall{{ID: "2", Name: "add", Arguments: []byte(`{"a":1}`)}},
			Usage:     llm.Usage{Calls: 1, InputTokens: 50, OutputTokens: 7, Estimated: true, Replayed: 1, Elapsed: 2 * time.Millisecond},
		},
	}} {
		if got, err := chat.Chat(t.Context(), c.req); err != nil || !reflect.DeepEqual(got, c.want) {
			t.Errorf("got %+v, %v; want %+v", got, err, c.want)
		}
	}
}

func TestServiceKilledThenResumedThenFree(t *testing.T) {
	const endpoint = "/chat/completions"
	var calls int
	routes := mock.Routes{endpoint: func(mock.Body) (int, any) {
		if calls++; calls > 3 && calls <= 8 {
			return 0, nil
		}
		return 200, `{"choices":[{"message":{"content":"hi"}}],"usage":{"prompt_tokens":9,"completion_tokens":1}}`
	}}
	path := filepath.Join(t.TempDir(), "new", "replies.jsonl")
	run := func(server *mock.Server, limit float64) string {
		remote, err := openai.New(t.Context(), "m", server.URL)
		if err != nil {
			t.Fatal(err)
		}
		budget := guard.NewBudget(limit)
		chat := open(t, path, guard.New(remote, guard.Options{Tries: 1, Price: llm.Price{Output: 1e6}, Budget: budget}))
		var known, replayed, failed int
		for i := range 10 {
			if chat.Has(ask(i)) {
				known++
			}
			reply, err := chat.Chat(t.Context(), ask(i))
			if replayed += reply.Usage.Replayed; err != nil {
				failed++
			}
		}
		return fmt.Sprintf("known %d, replayed %d, failed %d, spent %g", known, replayed, failed, budget.Spent())
	}
	server := mock.New(t, routes)
	for _, c := range []struct{ got, want string }{
		{run(server, 1e5), "known 0, replayed 0, failed 7, spent 3"},
		{run(server, 1e5), "known 3, replayed 3, failed 0, spent 7"},
		{run(server, 0), "known 10, replayed 10, failed 0, spent 0"},
		{run(mock.New(t, routes), 0), "known 0, replayed 0, failed 10, spent 0"},
	} {
		if c.got != c.want {
			t.Errorf("got %s; want %s", c.got, c.want)
		}
	}
	data, _ := os.ReadFile(path)
	info, _ := os.Stat(path)
	if strings.Contains(string(data), "private") || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the recording has mode %v and holds %s", info.Mode(), data)
	}
}

// Two copies of the test binary record at once until they are killed. Each prints the replies that it has been given.
func TestKilledProcessesLoseNothing(t *testing.T) {
	if path := os.Getenv("REPLAY_TEST_PATH"); path != "" {
		chat := open(t, path, llmtest.New(llmtest.Say(strings.Repeat("x", 9000))))
		for i := range 1000 {
			i += 1000 * os.Getpid()
			if _, err := chat.Chat(t.Context(), ask(i)); err != nil {
				t.Fatal(err)
			}
			fmt.Println(i)
		}
		return
	}
	path := fileWith(t, nil)
	chat := open(t, path, llmtest.New(llmtest.Hang()))
	var both sync.WaitGroup
	for range 2 {
		both.Go(func() {
			cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
			cmd.Env = append(os.Environ(), "REPLAY_TEST_PATH="+path)
			out, _ := cmd.StdoutPipe()
			if err := cmd.Start(); err != nil {
				t.Error(err)
				return
			}
			for range 30 {
				var i int
				if _, err := fmt.Fscanln(out, &i); err != nil || !chat.Has(ask(i)) {
					t.Errorf("reply %d is lost (%v)", i, err)
				}
			}
			_ = cmd.Process.Kill()
			_ = cmd.Wait()
		})
	}
	both.Wait()
	if n := len(open(t, path, chat).recording.replies); n < 60 {
		t.Errorf("%d replies are left of 60", n)
	}
}

func TestEqualRequestsArePaidOnce(t *testing.T) {
	inner := llmtest.New(llmtest.Say("hi"))
	chat := open(t, fileWith(t, nil), inner)
	var all sync.WaitGroup
	for i := range 40 {
		all.Go(func() { _, _ = chat.Chat(t.Context(), ask(i%2)) })
	}
	if all.Wait(); len(inner.Requests()) != 2 {
		t.Errorf("%d calls for two requests", len(inner.Requests()))
	}
}

func TestFailedWriteStopsPaying(t *testing.T) {
	waiting := make(chan struct{})
	inner := llmtest.New(llmtest.Say("kept"), func(ctx context.Context, req llm.Request) (llm.Reply, error) {
		close(waiting)
		return llmtest.Hang()(ctx, req)
	}, llmtest.Say("paid"))
	path := fileWith(t, nil)
	chat := open(t, path, inner)
	_, _ = chat.Chat(t.Context(), ask(0))
	// From here on writes fail, as on a full disk.
	chat.recording.file.Close()
	chat.recording.file, _ = os.Open(path)

	queued := make(chan error)
	go func() {
		_, err := chat.Chat(t.Context(), ask(1))
		queued <- err
	}()
	<-waiting
	if reply, err := chat.Chat(t.Context(), ask(2)); err != nil || reply.Content != "paid" {
		t.Errorf("the paid reply came as %+v, %v", reply, err)
	}
	_, next := chat.Chat(t.Context(), ask(3))
	if err := <-queued; !errors.Is(err, ErrCannotRecord) || !errors.Is(next, ErrCannotRecord) || len(inner.Requests()) != 3 {
		t.Errorf("later calls gave %v and %v", err, next)
	}
	if chat.recording.Close() == nil || !open(t, path, inner).Has(ask(0)) {
		t.Error("Close hid the loss, or the earlier reply is gone")
	}
}

func TestOtherFilesAreLeftAlone(t *testing.T) {
	for data, want := range map[string]string{
		"text,label\n":               "something else",
		`{"version":1,"routers":[]}`: "something else",
		`{"version":2,"key":"k"}`:    "upgrade turnout",
	} {
		if _, err := Open(fileWith(t, []byte(data))); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v", data, err)
		}
	}
}

func TestCutAnywhere(t *testing.T) {
	data := fixture(t)
	for n := range data {
		r, err := Open(fileWith(t, data[:n]))
		if err != nil {
			t.Fatalf("cut at %d: %v", n, err)
		}
		if want := strings.Count(string(data[:n+1]), "\n"); len(r.replies) != want {
			t.Errorf("cut at %d: %d replies, want %d", n, len(r.replies), want)
		}
		_ = r.Close()
	}
}

// Whatever lies between two replies, both can be read, as can one that is added.
func FuzzDamage(f *testing.F) {
	for _, damage := range []string{"", "\x00\x00", `{"version":1,"key":"ab`, `{"version":1,"key":"a","reply":`, "\n\n[", `{"version":1,"key":"a"}`} {
		f.Add(damage)
	}
	lines := strings.SplitAfter(string(fixture(f)), "\n")
	f.Fuzz(func(t *testing.T, damage string) {
		path := fileWith(t, []byte(lines[0]+damage+lines[1]+damage))
		r, err := Open(path)
		if err != nil {
			if !strings.Contains(err.Error(), "format version") {
				t.Fatal(err)
			}
			return
		}
		inner := llmtest.New(llmtest.Say("hi"))
		_, _ = New(inner, r).Chat(t.Context(), ask(0))
		_ = r.Close()
		if again := open(t, path, inner); len(again.recording.replies) < 3 || !again.Has(ask(0)) {
			t.Errorf("left with %v", again.recording.replies)
		}
	})
}
