package delegate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/turnout-router/turnout/llm"
)

// maxReturns is how often a result goes back to its worker with findings.
const maxReturns = 3

// handOff has a task done and reviewed, and returns what the manager is told of it.
func (r *run) handOff(ctx context.Context, w *Worker, text string, inputs store, reason string) (observation string, stop error) {
	task := Task{Request: r.request, Text: text}
	made := &result{Input: Input{ID: r.store.nextID(), Worker: w.Name}, task: text, inputs: inputs}
	for _, input := range inputs {
		task.Inputs = append(task.Inputs, input.Input)
		// Passing through a worker with no reviewer does not clear an objection.
		made.objection = cmp.Or(made.objection, input.objection)
	}
	failure, stop := r.work(ctx, w, task, made, reason)
	if stop != nil {
		return "", stop
	}
	if failure != nil {
		return w.Name + " failed: " + llm.Quote(preview(failure.Error())), nil
	}
	r.store = append(r.store, made)
	if w.Reviewer != nil {
		stop = r.review(ctx, w, task, made)
	}
	return made.observation(), stop
}

// work sets the result's text, unless the worker fails.
func (r *run) work(ctx context.Context, w *Worker, task Task, made *result, reason string) (failure, stop error) {
	return r.step(ctx, Hop{Kind: WorkHop, Agent: w.Name, Reason: reason, Task: task.Text, Inputs: made.inputs.ids()}, func(hop *Hop) error {
		output, err := w.Work(ctx, task)
		if hop.Output, hop.Bill = output.Text, output.Bill; err != nil {
			return err
		}
		if strings.TrimSpace(output.Text) == "" {
			return errors.New("the result is empty")
		}
		made.Text, hop.Outcome = output.Text, made.ID
		return nil
	})
}

// review goes between reviewer and worker. The result keeps an objection unless its last text was approved.
func (r *run) review(ctx context.Context, w *Worker, task Task, made *result) error {
	object := func(why string) {
		made.objection = fmt.Sprintf("%s did not approve %s of %s: %s", w.Reviewer.Name, made.ID, w.Name, why)
	}
	for returns := 0; ; returns++ {
		task.Draft, task.Findings = made.Text, ""
		var verdict Verdict
		failure, stop := r.step(ctx, Hop{Kind: ReviewHop, Agent: w.Reviewer.Name}, func(hop *Hop) (err error) {
			verdict, err = w.Reviewer.Review(ctx, task)
			verdict.Findings = cmp.Or(verdict.Findings, "no findings were given")
			if hop.Bill, hop.Reason = verdict.Bill, "every result of "+w.Name+" is reviewed"; err != nil {
				return err
			}
			if hop.Outcome, hop.Reason = "rejected", verdict.Findings; verdict.Approved {
				hop.Outcome = "approved"
			}
			return nil
		})
		if err := cmp.Or(stop, failure); err != nil {
			object("the review failed: " + err.Error())
			return stop
		}
		if verdict.Approved {
			made.objection, made.approved = "", true
			return nil
		}
		if object(verdict.Findings); returns == maxReturns {
			return nil
		}
		task.Findings = verdict.Findings
		reason := fmt.Sprintf("sent back by %s, %d of %d times", w.Reviewer.Name, returns+1, maxReturns)
		if failure, stop := r.work(ctx, w, task, made, reason); cmp.Or(stop, failure) != nil {
			return stop
		}
	}
}
