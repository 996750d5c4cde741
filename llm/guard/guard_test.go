package guard_test

import (
	"context"
	"errors"
	"math"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/turnout-router/turnout/internal/service"
	"github.com/turnout-router/turnout/llm"
	"github.com/turnout-router/turnout/llm/guard"
	"github.com/turnout-router/turnout/llm/llmtest"
)

// All time in these tests is simulated.

var (
	hello = llm.Request{Messages: []llm.Message{{Role: llm.User, Content: "hello"}}, MaxTokens: 10}
	// dollarEach makes a token cost a dollar, so that hello can cost 25 and llmtest.Say costs 110.
	dollarEach = llm.Price{Input: 1e6, Output: 1e6}
	broken     = llmtest.Fail(&service.Error{Status: 500, Message: "broken"})
)

func slow(step llmtest.Step) llmtest.Step {
	return func(ctx context.Context, req llm.Request) (llm.Reply, error) {
		time.Sleep(time.Second)
		return step(ctx, req)
	}
}

func together(n int, work func(i int)) {
	var all sync.WaitGroup
	for i := range n {
		all.Go(func() { work(i) })
	}
	all.Wait()
}

func TestQueueingIsNeitherLatencyNorDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		chat := guard.New(llmtest.New(slow(llmtest.Say("hi"))), guard.Options{Concurrency: 2, Timeout: 2 * time.Second})
		start := time.Now()
		together(10, func(int) {
			if reply, err := chat.Chat(t.Context(), hello); err != nil || reply.Usage.Elapsed != time.Second {
				t.Errorf("got %+v, %v", reply, err)
			}
		})
		if took := time.Since(start); took != 5*time.Second {
			t.Errorf("ten calls, two at a time, took %v", took)
		}
	})
}

func TestRetryWaitsAsAsked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		busy := llmtest.Fail(&service.Error{Kind: service.Transient, Status: 429, Wait: 7 * time.Second})
		chat := guard.New(llmtest.New(busy, busy, llmtest.Say("hi")), guard.Options{Price: dollarEach, Budget: guard.NewBudget(200)})
		reply, err := chat.Chat(t.Context(), hello)
		if want := (llm.Usage{Calls: 1, InputTokens: 100, OutputTokens: 10, Elapsed: 14 * time.Second}); err != nil || reply.Usage != want || chat.Spent() != 110 {
			t.Errorf("got %+v, %v", reply, err)
		}
	})
}

func TestSilenceTimesOutAndMayBeBilled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		chat := guard.New(llmtest.New(llmtest.Hang()), guard.Options{Price: dollarEach, Budget: guard.NewBudget(40)})
		if reply, err := chat.Chat(t.Context(), hello); !errors.Is(err, context.DeadlineExceeded) || reply.Usage.Elapsed != 3*time.Minute {
			t.Errorf("got %+v, %v", reply, err)
		}
		if _, err := chat.Chat(t.Context(), hello); !errors.Is(err, guard.ErrSpendLimit) || chat.Spent() != 0 {
			t.Errorf("got %v, having spent %g", err, chat.Spent())
		}
	})
}

func TestBreakerOpensAndRecovers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		inner := llmtest.New(broken, broken, broken, broken, broken, slow(broken), slow(llmtest.Say("hi")))
		chat := guard.New(inner, guard.Options{})
		for i := range 9 {
			if _, err := chat.Chat(t.Context(), hello); err == nil || errors.Is(err, guard.ErrCircuitOpen) != (i >= 5) {
				t.Errorf("call %d gave %v", i, err)
			}
		}
		// A failed trial, a good one, and then all three.
		for _, want := range []int{6, 7, 10} {
			time.Sleep(30 * time.Second)
			together(3, func(int) { _, _ = chat.Chat(t.Context(), hello) })
			if got := len(inner.Requests()); got != want {
				t.Errorf("%d calls reached the service, want %d", got, want)
			}
		}
	})
}

func TestWhatOpensTheBreaker(t *testing.T) {
	for fault, calls := range map[error]int{
		&service.Error{Kind: service.QuotaSpent}:                 1,
		&service.Error{Kind: service.Transient, Wait: time.Hour}: 1,
		&service.Error{Kind: service.TooLong}:                    8,
		llm.ErrNoTools:                                           8,
	} {
		inner := llmtest.New(llmtest.Fail(fault))
		chat := guard.New(inner, guard.Options{})
		for range 8 {
			_, _ = chat.Chat(t.Context(), hello)
		}
		if got := len(inner.Requests()); got != calls {
			t.Errorf("%#v: %d calls reached the service, want %d", fault, got, calls)
		}
	}
}

func TestThinkingModelGetsRoom(t *testing.T) {
	inner := llmtest.New(func(_ context.Context, req llm.Request) (llm.Reply, error) {
		if req.MaxTokens < 1000 {
			return llm.Reply{Usage: llmtest.Usage}, llm.ErrThinking
		}
		return llm.Reply{Usage: llmtest.Usage}, nil
	})
	chat := guard.New(inner, guard.Options{})
	for _, calls := range []int{2, 1} {
		if reply, err := chat.Chat(t.Context(), hello); err != nil || reply.Usage.Calls != calls || reply.Usage.InputTokens != 100*calls {
			t.Errorf("got %+v, %v", reply, err)
		}
	}
}

func TestSharedBudgetIsUsedButNeverPassed(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		limit := float64(rapid.IntRange(220, 3000).Draw(t, "limit"))
		options := guard.Options{Price: dollarEach, Budget: guard.NewBudget(limit), Concurrency: rapid.IntRange(1, 16).Draw(t, "concurrency")}
		// The service counts more tokens than the request explains.
		chats := []*guard.Chat{guard.New(llmtest.New(llmtest.Say("a")), options), guard.New(llmtest.New(llmtest.Say("b")), options)}
		var answered atomic.Int64
		ask := func(i int) {
			if _, err := chats[i%2].Chat(t.Context(), hello); err == nil {
				answered.Add(1)
			} else if !errors.Is(err, guard.ErrSpendLimit) {
				t.Errorf("got %v", err)
			}
		}
		together(2, ask)
		together(60, ask)
		want := math.Floor(limit/110) * 110
		if spent := options.Budget.Spent(); spent != want || float64(110*answered.Load()) != want || chats[0].Spent()+chats[1].Spent() != want {
			t.Fatalf("spent %g of %g on %d calls", spent, limit, answered.Load())
		}
	})
}

func TestFirstPaidCallGoesAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		chat := guard.New(llmtest.New(slow(llmtest.Say("hi"))), guard.Options{Price: dollarEach, Budget: guard.NewBudget(200)})
		together(4, func(int) { _, _ = chat.Chat(t.Context(), hello) })
		if chat.Spent() != 110 {
			t.Errorf("spent %g of 200", chat.Spent())
		}
	})
}

func TestEmptyBudgetAllowsOnlyFreeCalls(t *testing.T) {
	for price, want := range map[llm.Price]error{dollarEach: guard.ErrSpendLimit, {}: nil} {
		chat := guard.New(llmtest.New(llmtest.Say("hi")), guard.Options{Price: price, Budget: guard.NewBudget(0)})
		if _, err := chat.Chat(t.Context(), hello); !errors.Is(err, want) {
			t.Errorf("at %v got %v", price, err)
		}
	}
}
