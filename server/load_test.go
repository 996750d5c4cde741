package server

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/turnout-router/turnout/llm"
	"github.com/turnout-router/turnout/llm/llmtest"
	"github.com/turnout-router/turnout/router"
)

// chooseFirst answers with the first intent that the reply's schema offers.
func chooseFirst(ctx context.Context, req llm.Request) (llm.Reply, error) {
	_, choices, _ := strings.Cut(string(req.Schema), `"enum":["`)
	intent, _, _ := strings.Cut(choices, `"`)
	return llmtest.Say(`{"intent":"`+intent+`","reason":"a hunch"}`)(ctx, req)
}

// heldLLM answers once release is called.
func heldLLM() (chat llm.Chat, release func()) {
	released := make(chan struct{})
	return llmtest.New(func(ctx context.Context, req llm.Request) (llm.Reply, error) {
		select {
		case <-released:
			return chooseFirst(ctx, req)
		case <-ctx.Done():
			return llm.Reply{}, ctx.Err()
		}
	}), func() { close(released) }
}

func libraryAnswer(t testing.TB, r *router.Router, texts []string) string {
	decisions, err := r.RouteAll(t.Context(), texts)
	must(t, err)
	var out bytes.Buffer
	must(t, encodeJSON(&out, batchReply{decisions}))
	return out.String()
}

func TestCoalescedCallersGetTheirOwnDecisions(t *testing.T) {
	routers, texts := []*router.Router{sampleRouter(), markupRouter()}, rapid.SliceOfN(rapid.SampledFrom(sampleTexts()), 1, 3)
	rapid.Check(t, func(rt *rapid.T) {
		var c coalescer
		var callers sync.WaitGroup
		for range rapid.IntRange(1, 8).Draw(rt, "callers") {
			r, mine := routers[rapid.IntRange(0, 1).Draw(rt, "router")], texts.Draw(rt, "texts")
			want := libraryAnswer(t, r, mine)
			callers.Go(func() {
				decisions, err := c.route(r, mine)
				var got bytes.Buffer
				if errors.Join(err, encodeJSON(&got, batchReply{decisions})) != nil || got.String() != want {
					rt.Errorf("got %s (%v), want %s", &got, err, want)
				}
			})
		}
		callers.Wait()
	})
}

func TestFullQueueRefusesAtOnce(t *testing.T) {
	const queue = 4
	// A coalescer that believes itself running routes nothing until it is drained by hand.
	s := start(t, Options{Queue: queue}, func(s *Server) { s.coalescer.running = true })
	replies := make(chan reply, 10*queue)
	for range cap(replies) {
		go func() { replies <- s.ask(sureText) }()
	}
	for range cap(replies) - queue {
		got := <-replies
		if got.expect(t, 429, "queue is full"); got.header.Get("Retry-After") == "" {
			t.Error("no Retry-After")
		}
	}
	s.call("/healthz", nil).expect(t, 200)
	s.coalescer.drain()
	for range queue {
		(<-replies).expect(t, 200, "routed")
	}
}

func TestLargeCallersLeaveRoomForSmallOnes(t *testing.T) {
	s := start(t, Options{}, func(s *Server) { s.bodyBytes.enter(maxHeldBytes); s.batchTexts.enter(maxQueuedTexts) })
	s.ask(strings.Repeat("a ", freeBodyBytes)).expect(t, 429)
	s.askAll(sureText, sureText).expect(t, 429)
	s.ask(sureText).expect(t, 200)
}

func TestSlowLLMStarvesNothing(t *testing.T) {
	chat, release := heldLLM()
	s := start(t, Options{LLM: chat, Price: llm.Price{Input: 1, Output: 10}, Queue: 1}, func(s *Server) { s.llmQueue.limit = 3 })
	var waiting sync.WaitGroup
	for i := range int64(3) {
		waiting.Go(func() {
			s.askAll(sureText, foreignText).expect(t, 200, `"confidence":null,"rung":"llm"`, `"input_tokens":100`)
		})
		eventually(t, "a request waited for the LLM", func() bool { return s.llmQueue.held.Load() == i+1 })
	}
	s.ask(sureText).expect(t, 200, "routed")
	s.ask(foreignText).expect(t, 429, "needs the LLM")
	release()
	waiting.Wait()
	// Each call reads 100 tokens at $1 a million and writes 10 at $10.
	if spend, tokens := s.metric("turnout_llm_spend_usd_total"), s.metric("turnout_llm_tokens_total"); math.Abs(spend-0.0006) > 1e-12 || tokens != 330 {
		t.Errorf("spent %v on %v tokens", spend, tokens)
	}
}

func TestFailedLLMIsADecision(t *testing.T) {
	s := start(t, Options{LLM: llmtest.New(llmtest.Fail(errors.New("it is down")))})
	s.askAll(sureText, foreignText).expect(t, 200, `"status":"routed"`, `"status":"error"`, "it is down")
}

func TestShutdownFinishesRequestsInHand(t *testing.T) {
	chat, release := heldLLM()
	s := start(t, Options{LLM: chat})
	answer, stopped := make(chan reply), make(chan error)
	go func() { answer <- s.ask(foreignText) }()
	eventually(t, "a request waited for the LLM", func() bool { return s.llmQueue.held.Load() == 1 })
	go func() { stopped <- s.stop() }()
	eventually(t, "the port closed", func() bool { return s.call("/healthz", nil).status == 0 })
	release()
	(<-answer).expect(t, 200, `"rung":"llm"`)
	s.client.CloseIdleConnections()
	must(t, <-stopped)
}

func TestDrainingServerAnswersButIsNotReady(t *testing.T) {
	s := start(t, Options{})
	s.call("/readyz", nil).expect(t, 200)
	s.stopping.Store(true)
	s.call("/readyz", nil).expect(t, 503)
	s.call("/healthz", nil).expect(t, 200)
	s.ask(sureText).expect(t, 200)
}

func TestReloadsUnderLoadLoseNothing(t *testing.T) {
	routers, loads := []*router.Router{sampleRouter(), markupRouter(), nil}, 0
	s := start(t, Options{Load: func(context.Context) (*router.Router, error) {
		r := routers[loads%3]
		if loads++; r == nil {
			return nil, errors.New("a bad file")
		}
		return r, nil
	}})
	// The batch takes several turns, and one model must decide all of them.
	texts := sampleTexts()[:turnTexts+20]
	right := map[string]bool{libraryAnswer(t, routers[0], texts): true, libraryAnswer(t, routers[1], texts): true}
	var callers sync.WaitGroup
	var answers atomic.Int64
	for range 4 {
		callers.Go(func() {
			for range 10 {
				got := s.askAll(texts...)
				if answers.Add(1); !right[got.body] {
					t.Errorf("neither model gives %d %.200s", got.status, got.body)
				}
			}
		})
	}
	eventually(t, "all were answered", func() bool { _ = s.Reload(t.Context()); return answers.Load() == 40 })
	callers.Wait()
	if ok, failed := s.metric(`turnout_reloads_total{result="ok"}`), s.metric(`turnout_reloads_total{result="failed"}`); int(failed) != loads/3 || int(ok+failed) != loads-1 {
		t.Errorf("%v good and %v failed reloads of %d", ok, failed, loads-1)
	}
}

func (r *running) dial(sent string) net.Conn {
	conn, err := net.Dial("tcp", strings.TrimPrefix(r.url, "http://"))
	must(r.t, err)
	r.t.Cleanup(func() { _ = conn.Close() })
	must(r.t, conn.SetDeadline(time.Now().Add(time.Minute)))
	_, err = io.WriteString(conn, sent)
	must(r.t, err)
	return conn
}

func postHead(path string, length int) string {
	return fmt.Sprintf("POST %s HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n", path, length)
}

func TestSlowSendersAreDropped(t *testing.T) {
	s := start(t, Options{}, func(s *Server) { s.readTimeout = 500 * time.Millisecond })
	head, body := s.dial("POST /v1/route HTTP/1.1\r\n"), s.dial(postHead("/v1/route", 100)+`{"te`)
	for conn, want := range map[net.Conn]string{head: "", body: "HTTP/1.1 408"} {
		if got, err := io.ReadAll(conn); err != nil || !strings.HasPrefix(string(got), want) {
			t.Errorf("got %q, %v; want %q and a closed connection", got, err, want)
		}
	}
}

func TestClaimedSizeIsRefusedUnread(t *testing.T) {
	got := make([]byte, len("HTTP/1.1 413"))
	_, err := io.ReadFull(start(t, Options{}).dial(postHead("/v1/route", 1<<30)), got)
	if err != nil || string(got) != "HTTP/1.1 413" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestClientThatNeverReadsIsDropped(t *testing.T) {
	s := start(t, Options{}, func(s *Server) { s.writeTimeout = 50 * time.Millisecond })
	// Each id comes back, until the answers outgrow the socket's buffers.
	body, err := json.Marshal(request{ID: json.RawMessage(`"` + strings.Repeat("a", 1<<20) + `"`)})
	must(t, err)
	conn := s.dial("")
	for i := 0; err == nil && i < 100; i++ {
		_, err = io.WriteString(conn, postHead("/v1/route", len(body))+string(body))
	}
	eventually(t, "the client was dropped", func() bool { return s.connections.held.Load()+s.bodyBytes.held.Load() == 0 })
}

func TestConnectionsPastTheLimitAreRefused(t *testing.T) {
	s := start(t, Options{}, func(s *Server) { s.connections.limit = 1 })
	first := s.dial("")
	if got, _ := io.ReadAll(s.dial("")); !strings.HasPrefix(string(got), "HTTP/1.1 503") {
		t.Errorf("got %q", got)
	}
	must(t, first.Close())
	eventually(t, "there was room again", func() bool { return s.ask(sureText).status == http.StatusOK })
}
