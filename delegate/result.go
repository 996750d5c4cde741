package delegate

import "time"

// Status says how a run ended.
type Status string

// Only Done means that the answer is whole and passed its reviews.
const (
	Done Status = "done"
	// Unapproved means that the answer holds a result that failed its review, or an unreviewed one built on such a result.
	Unapproved Status = "unapproved"
	// Declined means that the manager found no worker that could do the request.
	Declined   Status = "declined"
	StepLimit  Status = "step_limit"
	TimeLimit  Status = "time_limit"
	SpendLimit Status = "spend_limit"
	// Failed means that the manager's service failed, the manager made no usable choice, or the caller cancelled.
	Failed Status = "error"
)

// A Result is the outcome of a run, and the output of `turnout delegate --json`.
type Result struct {
	// Version is that of the JSON format.
	Version int    `json:"version"`
	Status  Status `json:"status"`
	// Reason says why the status is not Done.
	Reason string `json:"reason,omitempty"`
	// Answer is workers' results word for word. A run that was stopped gives those that it had.
	Answer string `json:"answer"`
	// Note is the manager's closing remark, which nobody reviewed.
	Note string `json:"note,omitempty"`
	// Routed reports that the router made the first hop.
	Routed bool `json:"routed"`
	Bill
	Elapsed time.Duration `json:"elapsed_ns"`
	Trace   []Hop         `json:"trace"`
}

// The kinds of Hop.
const (
	RouteHop  = "route"
	ManageHop = "manage"
	WorkHop   = "work"
	ReviewHop = "review"
)

// A Hop is one call of the router, the manager, a worker or a reviewer.
type Hop struct {
	Kind  string `json:"kind"`
	Agent string `json:"agent"`
	// Outcome is whom the router or the manager chose, the ID of a worker's
	// result, or a reviewer's "approved" or "rejected".
	Outcome string `json:"outcome,omitempty"`
	// Reason is what the router observed, why a worker was called, or the
	// findings. Where a model gave it, it can be false.
	Reason string `json:"reason"`
	// Task and Inputs are what a worker was handed.
	Task   string   `json:"task,omitempty"`
	Inputs []string `json:"inputs,omitempty"`
	// Output is a worker's text, or a reply of the manager that was not accepted.
	Output string `json:"output,omitempty"`
	Error  string `json:"error,omitempty"`
	Bill
	Elapsed time.Duration `json:"elapsed_ns"`
}
