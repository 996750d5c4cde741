package benchmark

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/turnout-router/turnout/llm"
	"github.com/turnout-router/turnout/llm/choose"
	"github.com/turnout-router/turnout/router"
)

// A Plan is what an LLM is about to be asked, if no reply needs repair.
type Plan struct {
	LLM string
	// Recorded counts the questions that a recording answers. Usage and Cost are of the others.
	Recorded int
	Usage    llm.Usage
	Cost     float64
}

func (b *run) measureLLMs(ctx context.Context) error {
	q, err := b.prepareQuestions(ctx)
	if err != nil {
		return err
	}
	r := b.result
	r.Sweep = b.frontier("", each(b.lead.trials, func(t trial) Outcome { return Outcome{Row: t.Row, Usage: q.estimates[t.Row]} }))
	kinds := append(filter(Prompts, func(k Kind) bool { return slices.Contains(b.Prompts, k) }), Ladder)
	if len(b.LLMs) == 0 {
		for _, kind := range kinds {
			r.Routers = append(r.Routers, b.estimate(q, kind))
		}
	}
	for _, chat := range b.LLMs {
		if b.Announce != nil {
			b.Announce(b.plan(q, chat, kinds))
		}
	}
	for _, chat := range b.LLMs {
		if err := b.measureLLM(ctx, q, chat, kinds); err != nil {
			return err
		}
	}
	return nil
}

func (b *run) llmMeasurement(kind Kind, llmName string) *Measurement {
	m := &Measurement{Name: "LLM " + string(kind), Kind: kind, LLM: llmName}
	if kind == Ladder {
		m.Name, m.Threshold = string(kind), b.lead.Threshold
	}
	if kind == Ladder || kind == Shortlist {
		m.Embedder, m.Remote = b.lead.Embedder, b.lead.Remote
	}
	if len(b.LLMs) > 1 {
		m.Name += " " + llmName
	}
	return m
}

// estimate prices a router from its real prompts, with no call.
func (b *run) estimate(q *questions, kind Kind) *Measurement {
	m, rows := b.llmMeasurement(kind, ""), b.order
	if kind == Plain || kind == Tools {
		rows = b.sample(200) // These prompts are long, and differ only in the request.
	}
	usages := each(rows, func(row int) llm.Usage {
		switch question, asks := b.question(q, kind, row); {
		case !asks:
			return llm.Usage{Estimated: true}
		case kind == Plain || kind == Tools:
			return choose.Estimate(question)
		}
		return q.estimates[row]
	})
	if m.Cost = b.cost(b.localPart(q, kind).cpu, usages); kind == Ladder {
		m.LLMShare = llmShare(usages)
	}
	return m
}

func llmShare(usages []llm.Usage) *Figure {
	return proportion(count(usages, func(u llm.Usage) bool { return u.Calls > 0 }), len(usages))
}

func (b *run) plan(q *questions, chat llm.Chat, kinds []Kind) Plan {
	plan, seen := Plan{LLM: chat.Name()}, map[requestKey]bool{}
	recording, _ := chat.(interface{ Has(llm.Request) bool })
	for _, kind := range kinds {
		for _, row := range b.sample(b.result.Data.SampleRows) {
			question, asks := b.question(q, kind, row)
			if !asks {
				continue
			}
			request := choose.Request(question)
			switch key := keyOf(request); {
			case seen[key]:
			case recording != nil && recording.Has(request):
				seen[key], plan.Recorded = true, plan.Recorded+1
			default:
				seen[key], plan.Usage = true, plan.Usage.Add(choose.Estimate(question))
			}
		}
	}
	plan.Cost = b.Price.Cost(plan.Usage)
	return plan
}

// measureLLM goes router by router, so that a server's prompt cache helps. The
// ladder is first: it needs the fewest calls, and the shortlist reuses them.
func (b *run) measureLLM(ctx context.Context, q *questions, chat llm.Chat, kinds []Kind) error {
	r, meter := b.result, &meter{inner: chat, calls: Calls{LLM: chat.Name()}}
	measured := map[Kind]*Measurement{}
	for _, kind := range []Kind{Ladder, Shortlist, Plain, Tools} {
		if !slices.Contains(kinds, kind) {
			continue
		}
		m := b.llmMeasurement(kind, chat.Name())
		if err := b.askSample(ctx, q, m, meter); err != nil {
			return err
		}
		measured[kind] = m
		part := b.localPart(q, kind)
		seconds := each(m.Decisions, func(o Outcome) float64 { return o.Usage.Elapsed.Seconds() })
		// Both samples start with the same rows. Past the timed ones, their times come round again.
		for i := 0; i < len(seconds) && len(part.seconds) > 0; i++ {
			seconds[i] += part.seconds[i%len(part.seconds)]
		}
		m.Quality, m.Latency, m.Cost = qualityOf(trialsOf(r.Rows, m.Decisions)), latencyOf(seconds), b.cost(part.cpu, usagesOf(m.Decisions))
		if kind == Ladder {
			m.LLMShare = llmShare(usagesOf(m.Decisions))
		} else if kind == Shortlist && m.Quality != nil {
			r.Frontiers = append(r.Frontiers, b.frontier(chat.Name(), m.Decisions))
		}
	}
	meter.calls.Spent = b.Price.Cost(meter.paid)
	r.Calls = append(r.Calls, meter.calls)
	r.Routers = append(r.Routers, each(kinds, func(kind Kind) *Measurement { return measured[kind] })...)
	return nil
}

// askSample decides the sampled rows in order, up to the first that the LLM
// cannot be asked about. Those before it are still a random sample.
func (b *run) askSample(ctx context.Context, q *questions, m *Measurement, meter *meter) error {
	rows := b.sample(b.result.Data.SampleRows)
	outcomes, end, done := make([]Outcome, len(rows)), len(rows), 0
	var mu sync.Mutex
	asking, ctx := errgroup.WithContext(ctx)
	asking.SetLimit(cmp.Or(max(b.Concurrency, 0), map[bool]int{true: 1, false: 4}[llm.TraitsOf(meter.inner).Serial]))
	stage := "Asking " + m.LLM + " (" + string(m.Kind) + ")"
	b.Progress(stage, 0, len(rows))
	for i, row := range rows {
		asking.Go(func() (err error) {
			mu.Lock()
			past := i > end
			mu.Unlock()
			if past {
				return nil
			}
			turn := &turn{meter: meter}
			outcomes[i], err = b.ask(ctx, q, m.Kind, row, turn)
			mu.Lock()
			defer mu.Unlock()
			if turn.stop != "" && i < end {
				end, m.Stop = i, turn.stop
			}
			done++
			b.Progress(stage, done, len(rows))
			return cmp.Or(err, ctx.Err())
		})
	}
	if err := asking.Wait(); err != nil {
		return err
	}
	// Rows that a ladder took itself say nothing about an LLM that was never reached.
	if m.Stop != "" && count(outcomes[:end], func(o Outcome) bool { return o.Usage.Calls > 0 }) == 0 {
		end = 0
	}
	m.Decisions, m.Unmeasured = outcomes[:end], len(rows)-end
	return nil
}

func (b *run) ask(ctx context.Context, q *questions, kind Kind, row int, chat llm.Chat) (Outcome, error) {
	if kind == Ladder {
		ladder, err := b.lead.untimed(router.WithLLM(chat))
		if err != nil {
			return Outcome{}, err
		}
		d, err := ladder.Route(ctx, b.result.Rows[row].Text)
		return outcomeOf(row, d), err
	}
	question, asks := b.question(q, kind, row)
	if !asks {
		return Outcome{Row: row, Status: router.Invalid}, nil
	}
	answer, err := choose.Ask(ctx, chat, question)
	o := Outcome{Row: row, Status: router.OutOfScope, Usage: answer.Usage}
	if err != nil {
		o.Status, o.Error = router.Failed, err.Error()
	} else if len(answer.Intents) > 0 {
		o.Status, o.Intents, o.Guess, o.Rung = router.Routed, answer.Intents, answer.Intents[0], router.LLMRung
	}
	return o, nil
}
