package delegate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/turnout-router/turnout/internal/limits"
	"github.com/turnout-router/turnout/llm"
	"github.com/turnout-router/turnout/llm/guard"
	"github.com/turnout-router/turnout/router"
)

// maxFaults replies in a row with nothing to follow end a run.
const maxFaults = 3

var (
	errSteps = errors.New("step limit reached")
	errTime  = errors.New("time limit reached")
)

type run struct {
	*Team
	Result
	request string
	steps   int
	store   store
}

// CheckRequest reports a request that Run would refuse.
func CheckRequest(request string) error {
	if strings.TrimSpace(request) == "" || len(request) > limits.TextBytes {
		return fmt.Errorf("the request is blank or longer than the limit of %d bytes", limits.TextBytes)
	}
	return nil
}

// Run does one request. A limit or a failing service gives a Result with that
// status and the trace so far. The error is for a team or request that cannot
// run, or comes with such a Result when the caller's context has ended.
func (t *Team) Run(ctx context.Context, request string) (Result, error) {
	if err := cmp.Or(t.check(), CheckRequest(request)); err != nil {
		return Result{}, err
	}
	start, timeout := time.Now(), cmp.Or(t.Timeout, DefaultTimeout)
	limited, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("%w: the run took %v", errTime, timeout))
	defer cancel()
	r := &run{Team: t, request: request, Result: Result{Version: 1, Trace: []Hop{}}}
	if err := r.lead(limited); err != nil {
		r.answer(r.store.unused())
		r.Status, r.Reason = statusOf(err), err.Error()
	}
	r.Elapsed = time.Since(start)
	return r.Result, ctx.Err()
}

func statusOf(err error) Status {
	switch {
	case errors.Is(err, errSteps):
		return StepLimit
	case errors.Is(err, errTime):
		return TimeLimit
	case errors.Is(err, guard.ErrSpendLimit):
		return SpendLimit
	}
	return Failed
}

// lead runs until there is a status, or returns what stopped it.
func (r *run) lead(ctx context.Context) error {
	opening := "Request: " + llm.Quote(r.request)
	if w := r.route(ctx); w != nil {
		r.Routed = true
		observation, err := r.handOff(ctx, w, r.request, nil, "the router was sure")
		if err != nil {
			return err
		}
		if w.Final && len(r.store) == 1 && r.store[0].objection == "" {
			r.answer(r.store)
			return nil
		}
		// This is no made-up tool call, because Gemini refuses one that it has not signed.
		opening += "\nIt has already gone to " + w.Name + ". " + observation
	}
	m := &manager{Team: r.Team, messages: []llm.Message{{Role: llm.User, Content: opening}}}
	for faults := 0; r.Status == ""; {
		choices, err := r.consult(ctx, m)
		if err != nil {
			return err
		}
		if faults++; slices.ContainsFunc(choices, func(c choice) bool { return c.fault == nil }) {
			faults = 0
		} else if faults == maxFaults {
			return fmt.Errorf("the manager made no usable choice in %d tries: %w", maxFaults, choices[0].fault)
		}
		observations := make([]string, len(choices))
		for i, c := range choices {
			if observations[i], err = r.follow(ctx, c); err != nil {
				return err
			}
		}
		m.observe(choices, observations)
	}
	return nil
}

// route returns the worker that the router is sure of. A failing router only costs the saving.
func (r *run) route(ctx context.Context) *Worker {
	if r.Router == nil {
		return nil
	}
	start := time.Now()
	decision, err := r.Router.Route(ctx, r.request)
	hop := Hop{Kind: RouteHop, Agent: routerName, Outcome: managerName, Reason: decision.Reason, Error: decision.Error}
	if decision.Usage != nil {
		hop.Usage = *decision.Usage
	}
	var chosen *Worker
	switch {
	case err != nil:
		hop.Error = err.Error()
	case decision.Status != router.Routed:
	case len(decision.Intents) > 1:
		hop.Reason = "the request needs several workers: " + strings.Join(decision.Intents, ", ")
	case decision.Truncated:
		hop.Reason = "the request is longer than the router reads"
	case r.worker(decision.Intent) == nil:
		hop.Reason = "no worker is named " + decision.Intent
	default:
		chosen, hop.Outcome = r.worker(decision.Intent), decision.Intent
	}
	r.record(hop, start)
	return chosen
}

// consult returns the manager's next choices, with the faults marked.
func (r *run) consult(ctx context.Context, m *manager) (choices []choice, stop error) {
	failure, stop := r.step(ctx, Hop{Kind: ManageHop, Agent: managerName}, func(hop *Hop) (err error) {
		var said string
		choices, said, hop.Bill, err = m.choose(ctx, r.store.ids())
		var tools, reasons, faults []string
		for i, c := range choices {
			if c.fault == nil {
				choices[i].fault = r.vet(c, len(choices))
			}
			if fault := choices[i].fault; fault != nil {
				faults, hop.Output = append(faults, fault.Error()), cmp.Or(string(c.call.Arguments), said)
			}
			tools, reasons = append(tools, c.Tool), append(reasons, c.Reason)
		}
		hop.Outcome, hop.Error = strings.Join(tools, ", "), strings.Join(faults, "; ")
		hop.Reason = cmp.Or(strings.TrimSpace(strings.Join(slices.Compact(reasons), " ")), "no reason was given")
		return err
	})
	if stop == nil && failure != nil {
		stop = fmt.Errorf("the manager failed: %w", failure)
	}
	return choices, stop
}

// vet returns, in words for the manager, what is wrong with one of a reply's choices.
func (r *run) vet(c choice, choices int) error {
	ends := c.Tool == answerTool || c.Tool == declineTool
	switch {
	case !ends && r.worker(c.Tool) == nil:
		var names []string
		for _, w := range r.Workers {
			names = append(names, w.Name)
		}
		return fmt.Errorf("there is no tool %s; the workers are %s", llm.Quote(preview(c.Tool)), strings.Join(names, ", "))
	case ends && choices > 1:
		return fmt.Errorf("call %s alone, once you have seen the results", c.Tool)
	case c.Tool == declineTool:
		return nil
	case ends && len(r.store) == 0:
		return errors.New("you do no work yourself, and no worker has given a result; call a worker, or decline")
	case !ends && strings.TrimSpace(c.Task) == "":
		return errors.New("the task is missing")
	}
	inputs, err := r.store.find(c.Results)
	if done := r.store.repeat(c.Tool, c.Task, inputs); err == nil && done != nil {
		return fmt.Errorf("%s has already done this task, as %s; call answer, or give another task", c.Tool, done.ID)
	}
	return err
}

// follow carries out a choice, and returns what the manager is told of it.
func (r *run) follow(ctx context.Context, c choice) (observation string, stop error) {
	named, _ := r.store.find(c.Results) // vet has checked them
	switch {
	case c.fault != nil:
		return fmt.Sprintf("Not accepted: %v.", c.fault), nil //nolint:nilerr // the manager may mend its mistake
	case c.Tool == declineTool:
		r.answer(r.store.unused())
		r.Status, r.Reason = Declined, "the manager found no worker that could do the request"
	case c.Tool == answerTool && len(named) == 0:
		r.answer(r.store.unused())
	case c.Tool == answerTool:
		r.answer(named)
	default:
		return r.handOff(ctx, r.worker(c.Tool), c.Task, named, cmp.Or(c.Reason, "the manager chose it"))
	}
	r.Note = c.Reason
	return "", nil
}

func (r *run) answer(results store) {
	var texts, objections []string
	for _, result := range results {
		if texts = append(texts, result.Text); result.objection != "" {
			objections = append(objections, result.objection)
		}
	}
	r.Status, r.Answer, r.Reason = Done, strings.Join(texts, "\n\n"), strings.Join(objections, "; ")
	if objections != nil {
		r.Status = Unapproved
	}
}

// step makes one call within the limits, and records it. The call's own error
// is a failure; stop is set when the run must end.
func (r *run) step(ctx context.Context, hop Hop, call func(*Hop) error) (failure, stop error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if r.steps >= cmp.Or(r.MaxSteps, DefaultSteps) {
		return nil, fmt.Errorf("%w: the run took %d steps", errSteps, r.steps)
	}
	r.steps++
	start := time.Now()
	if failure = call(&hop); failure != nil {
		hop.Error = failure.Error()
		if stop = context.Cause(ctx); errors.Is(failure, guard.ErrSpendLimit) {
			stop = failure
		}
	}
	r.record(hop, start)
	return failure, stop
}

func (r *run) record(hop Hop, start time.Time) {
	hop.Elapsed = time.Since(start)
	r.Trace = append(r.Trace, hop)
	r.Usage, r.Cost = r.Usage.Add(hop.Usage), r.Cost+hop.Cost
	if r.OnHop != nil {
		r.OnHop(hop)
	}
}
