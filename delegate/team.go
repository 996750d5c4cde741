// Package delegate runs one pattern: a manager that does no work itself hands
// tasks to workers, whose results can be reviewed, and a router takes the first
// hop when it is sure. What a model writes is only ever passed on as text.
package delegate

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/turnout-router/turnout/llm"
	"github.com/turnout-router/turnout/router"
)

// The limits of a Team that sets none.
const (
	DefaultSteps   = 30
	DefaultTimeout = 10 * time.Minute
)

// A Team can run many requests at once, if its functions can.
//
// To cap spending, wrap its models in llm/guard with one shared Budget.
type Team struct {
	Manager Model
	Workers []Worker
	// Router, if set, has workers' names as its intents. A request that it routes
	// to exactly one worker goes there without a call to the manager.
	Router *router.Router
	// MaxSteps is the most calls of the manager, workers and reviewers in one run.
	MaxSteps int
	// Timeout ends the context that models and functions are given.
	Timeout time.Duration
	// OnHop, if set, is told of each hop as it ends.
	OnHop func(Hop)
}

// A Worker is a tool of the manager.
type Worker struct {
	Name string
	// Description tells the manager what to hand to this worker.
	Description string
	// Work is any function, or the Work method of a Model.
	Work     func(context.Context, Task) (Output, error)
	Reviewer *Reviewer
	// Final makes a good result of a routed first hop the answer, so that the
	// manager is never called. Otherwise the manager sees it and may go on.
	Final bool
}

// A Reviewer sees every result of its worker before the manager does.
type Reviewer struct {
	Name string
	// Review is any function, or the Review method of a Model. The result is the task's Draft.
	Review func(context.Context, Task) (Verdict, error)
}

// A Task is all that a worker or reviewer is told.
type Task struct {
	// Request is what the user asked, and Text is this worker's part of it.
	Request, Text string
	// Inputs are the earlier results that the manager named, in full.
	Inputs []Input
	// Draft is the result under review, and Findings are why it came back.
	Draft, Findings string
}

// An Input is an earlier result of the run.
type Input struct{ ID, Worker, Text string }

// A Bill is what a call took. A function that calls no model leaves it empty.
type Bill struct {
	Usage llm.Usage `json:"usage"`
	// Cost is in US dollars.
	Cost float64 `json:"cost"`
}

// An Output is a worker's result. Its Bill counts even beside an error.
type Output struct {
	Text string
	Bill
}

// A Verdict is a reviewer's judgement. Its Bill counts even beside an error.
type Verdict struct {
	Approved bool
	Findings string
	Bill
}

// toolName is what every service accepts as the name of a function.
var toolName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]{0,63}$`)

// CheckName reports a name that a worker or reviewer cannot have.
func CheckName(name string) error {
	if !toolName.MatchString(name) {
		return fmt.Errorf("%q cannot name a tool: use up to 64 of a-z, A-Z, 0-9, _ and -, with a letter first", name)
	}
	if slices.Contains([]string{answerTool, declineTool, managerName, routerName}, strings.ToLower(name)) {
		return fmt.Errorf("the name %q is reserved: choose another", name)
	}
	return nil
}

func (t *Team) check() error {
	if t.Manager.Chat == nil || len(t.Workers) == 0 {
		return errors.New("a team needs a manager with a Chat, and at least one worker")
	}
	for i, w := range t.Workers {
		switch err := CheckName(w.Name); {
		case err != nil:
			return err
		case t.worker(w.Name) != &t.Workers[i]:
			return fmt.Errorf("two workers are named %q", w.Name)
		case w.Work == nil || w.Reviewer != nil && w.Reviewer.Review == nil:
			return fmt.Errorf("worker %q or its reviewer has no function", w.Name)
		}
	}
	return nil
}

// worker returns nil for a name that no worker has.
func (t *Team) worker(name string) *Worker {
	if i := slices.IndexFunc(t.Workers, func(w Worker) bool { return w.Name == name }); i >= 0 {
		return &t.Workers[i]
	}
	return nil
}
