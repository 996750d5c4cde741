// Package benchmark measures routers on the same test rows: quality with
// intervals and paired tests, latency and cost. Every decision comes from a
// router.Router. It formats nothing; package reports does.
package benchmark

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"time"

	"github.com/turnout-router/turnout/classifier"
	"github.com/turnout-router/turnout/datasets"
	"github.com/turnout-router/turnout/llm"
	"github.com/turnout-router/turnout/router"
)

// Settings say what to measure.
type Settings struct {
	// Entries holds at least one router of the kind Model or Tuned.
	Entries []Entry
	// Train holds the training rows where they are known.
	Train, Test []datasets.Example
	Rates

	LLMs []llm.Chat
	// Prompts lists the ways in which each LLM is asked alone. Its ladder is always measured.
	Prompts []Kind
	// LLMRows bounds the random sample that LLMs are asked about. Zero means all rows.
	LLMRows int
	// Concurrency is the most rows that wait on an LLM at once. Zero leaves it to the LLM's traits.
	Concurrency int
	// Announce, if set, is told what each LLM will be asked, before any is.
	Announce func(Plan)

	// Slices adds typos and compound requests. Curves adds the analyses that train again.
	Slices, Curves bool
	Seed           uint64
	// Progress, if set, is told how far a stage is. Calls do not overlap.
	Progress func(stage string, done, total int)
}

// A run is one benchmark in progress.
type run struct {
	Settings
	result *Result
	// order is the rows shuffled. Every sample is a start of it.
	order  []int
	locals []*local
	lead   *local
}

// A local is an entry with its record.
type local struct {
	Entry
	*Measurement
	// bulk traces and reads the cache, so it is never timed.
	bulk   *router.Router
	trials []trial
	timing timing
}

// Run measures the routers. An LLM that fails is a result, not an error.
func Run(ctx context.Context, s Settings) (*Result, error) {
	b := &run{Settings: s, result: &Result{}}
	if b.Progress == nil {
		b.Progress = func(string, int, int) {}
	}
	if err := b.enlist(); err != nil {
		return nil, err
	}
	b.readRows()
	for _, l := range b.locals {
		if err := b.measureLocal(ctx, l); err != nil {
			return nil, err
		}
	}
	b.noteOverlap()
	if err := b.measureLLMs(ctx); err != nil {
		return nil, err
	}
	b.analyse()
	if s.Slices {
		if err := b.measureSlices(ctx); err != nil {
			return nil, err
		}
	}
	if s.Curves {
		if err := b.measureCurves(ctx); err != nil {
			return nil, err
		}
	}
	return b.result, nil
}

// enlist names the entries and finds the lead.
func (b *run) enlist() error {
	for _, e := range b.Entries {
		m := e.Router.Model()
		bulk, err := e.untimed(router.WithTrace())
		if err != nil {
			return err
		}
		l := &local{Entry: e, bulk: bulk, Measurement: &Measurement{Name: string(e.Kind), Kind: e.Kind}}
		if e.Kind != Rules {
			l.Threshold, l.Embedder, l.Remote, l.Tuned = m.Threshold, m.Embedder.String(), m.Embedder.Remote(), m.Origin.Tuned
		}
		if m.Embedding != nil {
			l.Head = m.Embedding.Kind
		}
		if count(b.Entries, func(other Entry) bool { return other.Kind == e.Kind }) > 1 {
			l.Name += " " + l.Embedder
		}
		if b.result.Router(l.Name) != nil {
			return fmt.Errorf("two routers are both %q: compare embedders with different names", l.Name)
		}
		b.locals, b.result.Routers = append(b.locals, l), append(b.result.Routers, l.Measurement)
		if (e.Kind == Model || e.Kind == Tuned) && (b.lead == nil || e.HeldOut > b.lead.HeldOut) {
			b.lead = l
		}
	}
	if b.lead == nil || len(b.Test) == 0 {
		return errors.New("a benchmark needs a model and at least one test row")
	}
	b.result.Lead = b.lead.Name
	return nil
}

// readRows spells the labels as the lead does, and describes the data and the machine.
func (b *run) readRows() {
	r, m, names := b.result, b.lead.Router.Model(), b.lead.Router.Intents()
	cpu := cmp.Or(cpuName(), "an unnamed "+runtime.GOARCH+" CPU")
	r.Setup = Setup{b.Rates, time.Now().Format(time.DateOnly), cpu, runtime.GOMAXPROCS(0), b.Seed, m.Origin.Goal}
	r.Data = Data{TrainFiles: m.Origin.Files, TrainRows: m.Origin.Rows, Intents: len(names), MultiLabel: m.MultiLabel()}
	respell := datasets.Respeller(names)
	for _, e := range b.Test {
		row := Row{e.Text, respell(e.Intents)}
		r.Rows = append(r.Rows, row)
		r.Data.OutOfScope += 1 - min(len(row.Intents), 1)
		r.Data.MultiLabel = r.Data.MultiLabel || len(row.Intents) > 1
		for _, name := range row.Intents {
			if _, known := slices.BinarySearch(names, name); !known {
				r.Data.Unknown = append(r.Data.Unknown, name)
			}
		}
	}
	r.Data.Unknown = slices.Compact(slices.Sorted(slices.Values(r.Data.Unknown)))
	b.order = b.random(1).Perm(len(r.Rows))
	if len(b.LLMs) > 0 {
		r.Data.SampleRows = len(b.sample(cmp.Or(b.LLMRows, len(r.Rows))))
	}
}

func (b *run) random(stream uint64) *rand.Rand { return rand.New(rand.NewPCG(b.Seed, stream)) }

// sample returns up to n rows at random.
func (b *run) sample(n int) []int { return b.order[:min(n, len(b.order))] }

func textsOf(rows []Row) []string { return each(rows, func(row Row) string { return row.Text }) }

// decide routes rows in bulk, and shows each decision to visit.
func (b *run) decide(ctx context.Context, stage string, r *router.Router, rows []Row, visit func(int, router.Decision)) error {
	const block = 512
	for lo := 0; lo < len(rows); lo += block {
		b.Progress(stage, lo, len(rows))
		decisions, err := r.RouteAll(ctx, textsOf(rows[lo:min(lo+block, len(rows))]))
		if err != nil {
			return err
		}
		for i, d := range decisions {
			if d.Status == router.Failed {
				return errors.New(d.Error)
			}
			visit(lo+i, d)
		}
	}
	return nil
}

func (b *run) try(ctx context.Context, stage string, r *router.Router, rows []Row) ([]trial, error) {
	trials := make([]trial, len(rows))
	return trials, b.decide(ctx, stage, r, rows, func(i int, d router.Decision) { trials[i] = trial{outcomeOf(i, d), rows[i]} })
}

func (b *run) measureLocal(ctx context.Context, l *local) (err error) {
	if l.trials, err = b.try(ctx, "Routing with "+l.Name, l.bulk, b.result.Rows); err != nil {
		return err
	}
	l.Decisions = each(l.trials, func(t trial) Outcome { return t.Outcome })
	l.Quality = qualityOf(l.trials)
	l.Quality.AUROC, l.Quality.ECE = auroc(l.trials).share(), ece(l.trials).share()
	if n := b.result.Data.SampleRows; n < len(l.trials) {
		l.Sampled = qualityOf(classifier.Pick(l.trials, b.sample(n)))
	}
	l.timing, err = b.time(ctx, l, l.Router)
	l.Latency, l.Cost = latencyOf(l.timing.seconds), b.cost(l.timing.cpu, usagesOf(l.Decisions))
	return err
}

func (b *run) time(ctx context.Context, l *local, r *router.Router) (timing, error) {
	texts := textsOf(classifier.Pick(b.result.Rows, b.sample(timedRows)))
	return timeRouter(ctx, r, texts, func(done int) { b.Progress("Timing "+l.Name, done, len(texts)) })
}

func (b *run) noteOverlap() {
	var near []int
	if len(b.Train) > 0 {
		near = datasets.Overlap(datasets.Texts(b.Train), textsOf(b.result.Rows))
	}
	fresh := filter(b.lead.trials, func(t trial) bool {
		return !b.lead.Router.Model().TrainedOn(t.want.Text) && (near == nil || near[t.Row] < 0)
	})
	if data := &b.result.Data; len(fresh) < len(b.result.Rows) {
		data.Overlap, data.FreshAccuracy = len(b.result.Rows)-len(fresh), accuracyOf(fresh)
	}
}

func (b *run) analyse() {
	r := b.result
	for _, m := range r.Routers {
		if m != b.lead.Measurement && m.Quality != nil {
			r.Comparisons = append(r.Comparisons, compare(r.Rows, m, b.lead.Measurement))
		}
	}
	r.Rungs, r.Rules = b.rungs(), b.rules()
	r.Intents, r.Confusions, r.Reliability = intentScores(b.lead.trials), confusions(b.lead.trials), reliability(b.lead.trials)
	r.Verdict = r.verdict()
}
