package training

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"

	"github.com/turnout-router/turnout/classifier"
	"github.com/turnout-router/turnout/datasets"
	"github.com/turnout-router/turnout/internal/parallel"
	"github.com/turnout-router/turnout/router"
	"github.com/turnout-router/turnout/router/model"
)

// A workload is traffic, real or simulated, as the ladder sees it.
type workload struct {
	traces []*router.Trace
	weight func(row int) float64
	// right returns 1 for a right answer and 0 for a wrong one or, with no label, the chance.
	right func(row int, step router.Step) float64
}

func one(int) float64 { return 1 }

func indicator(ok bool) float64 {
	if ok {
		return 1
	}
	return 0
}

func (s workload) total() (weight float64) {
	for row := range s.traces {
		weight += s.weight(row)
	}
	return weight
}

// point measures the answers at a threshold, of one rung or of all when rung is "".
func (s workload) point(threshold float64, rung string) classifier.Point {
	p := classifier.Point{Threshold: threshold}
	for row, trace := range s.traces {
		if step, ok := trace.At(threshold); ok && (rung == "" || step.Rung == rung) {
			p.Answered += s.weight(row)
			p.Right += s.weight(row) * s.right(row, step)
		}
	}
	return p
}

func (s workload) curve(goal float64) classifier.Curve {
	thresholds := classifier.Thresholds(goal)
	curve := make(classifier.Curve, len(thresholds))
	parallel.For(len(curve), func(i int) { curve[i] = s.point(thresholds[i], "") })
	return curve
}

func (t *trainer) settle(evidence string, p classifier.Point, s workload, reached bool) {
	t.summary.Evidence, t.summary.Threshold, t.summary.Reached = evidence, p.Threshold, reached
	t.summary.Precision, t.summary.Coverage = p.Precision(), p.Answered/max(s.total(), 1)
}

// solveThreshold finds the threshold from the best evidence there is.
func (t *trainer) solveThreshold(ctx context.Context, m *model.Model, simulated workload) error {
	point, reached := simulated.curve(t.Precision).Solve(t.Precision)
	if !slices.ContainsFunc(t.trials, trial.inScope) {
		// Nothing could be measured, so each answer must meet the goal by the calibration's priors.
		thresholds := classifier.Thresholds(t.Precision)
		point = classifier.Point{Threshold: thresholds[slices.IndexFunc(thresholds, func(x float64) bool { return x <= max(t.Precision, 0.5) })]}
	}
	t.settle(model.Assumed, point, simulated, reached && !t.oneShot())
	if len(t.Traffic) == 0 {
		return nil
	}
	all, labelled, err := t.routeTraffic(ctx, m)
	if err != nil || len(all.traces) == 0 {
		return err
	}
	measured := labelled.curve(t.Precision)
	if certified, ok := measured.Certify(t.Precision); ok {
		t.summary.Traffic.Confidence = classifier.CertifiedConfidence
		t.settle(model.Certified, certified, labelled, true)
		return nil
	}
	t.estimate(all, simulated)
	if len(labelled.traces) > 0 {
		t.checkAgainstLabels(measured, labelled)
	}
	return nil
}

// estimate re-estimates the share of right answers on traffic, without its labels.
func (t *trainer) estimate(traffic, simulated workload) {
	var confidences []float64
	for _, trace := range traffic.traces {
		step, _ := trace.At(0)
		confidences = append(confidences, step.Confidence)
	}
	prior := (simulated.point(0, "").Right + 1) / (simulated.total() + 2)
	corrected := classifier.Reweigh(confidences, prior)
	traffic.right = func(_ int, step router.Step) float64 { return corrected(step.Confidence) }
	// Live requests in scope also score lower than training rows, which this takes for more
	// strangers. The estimate errs low, so it tightens the threshold but cannot refute the goal.
	point, _ := t.noLooser(traffic.curve(t.Precision)).Solve(t.Precision)
	t.settle(model.Estimated, point, traffic, t.summary.Reached)
}

// noLooser cuts a curve off at the present threshold.
func (t *trainer) noLooser(curve classifier.Curve) classifier.Curve {
	return slices.DeleteFunc(slices.Clone(curve), func(p classifier.Point) bool { return p.Threshold < t.summary.Threshold })
}

// checkAgainstLabels uses labels that were too few, or too bad, to certify the goal.
func (t *trainer) checkAgainstLabels(measured classifier.Curve, labelled workload) {
	t.summary.Traffic.RowsNeeded = measured.RowsNeeded(t.Precision, len(labelled.traces))
	enough := classifier.AnswersNeeded(1, t.Precision)
	if measured.At(t.summary.Threshold).Answered < enough {
		// So few answers can neither confirm the estimate nor refute it.
		if t.summary.Traffic.RowsNeeded == 0 {
			t.summary.Traffic.RowsNeeded = len(labelled.traces) + int(4*enough/max(t.summary.Coverage, 0.05))
		}
		return
	}
	point, reached := t.noLooser(measured).Solve(t.Precision)
	t.settle(model.Estimated, point, labelled, reached)
}

// maxTraffic rows measure a precision to a fifth of a point; more would only take time.
const maxTraffic = 20_000

// routeTraffic returns all usable rows, and those whose labels may certify.
func (t *trainer) routeTraffic(ctx context.Context, m *model.Model) (all, labelled workload, err error) {
	requests := slices.DeleteFunc(slices.Clone(t.Traffic), func(q datasets.Request) bool { return q.TooLong || model.Clean(q.Text) == "" })
	if len(requests) > maxTraffic {
		rand.New(rand.NewPCG(t.Seed, 2)).Shuffle(len(requests), func(i, j int) { requests[i], requests[j] = requests[j], requests[i] })
		requests = requests[:maxTraffic]
	}
	options := []router.Option{router.WithTrace()}
	if m.Embedding != nil {
		options = append(options, router.WithEmbedder(t.cached(t.Embedder)))
	}
	r, err := router.New(m, options...)
	if err != nil {
		return all, labelled, err
	}
	t.summary.Traffic = &TrafficSummary{Rows: len(requests)}
	var wants [][]string
	respell, advance := datasets.Respeller(t.names), t.stage("Routing the traffic", len(requests))
	for block := range slices.Chunk(requests, embedBlock) {
		texts := make([]string, len(block))
		for i, q := range block {
			texts[i] = q.Text
		}
		decisions, err := r.RouteAll(ctx, texts)
		if err != nil {
			return all, labelled, err
		}
		for i, d := range decisions {
			if d.Status == router.Failed {
				return all, labelled, errors.New(d.Error)
			}
			trace := &router.Trace{Rungs: d.Trace.Rungs}
			all.traces = append(all.traces, trace)
			if block[i].Labelled && m.TrainedOn(d.Text) {
				t.summary.Traffic.Overlap++
			} else if block[i].Labelled {
				labelled.traces, wants = append(labelled.traces, trace), append(wants, respell(block[i].Intents))
			}
		}
		advance(len(block))
	}
	t.summary.Traffic.Labelled = len(wants)
	all.weight, labelled.weight = one, one
	labelled.right = func(row int, step router.Step) float64 { return indicator(sameSet(step.Intents, wants[row])) }
	return all, labelled, nil
}
