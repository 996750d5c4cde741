package delegate

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/turnout-router/turnout/llm"
)

// inlineBytes is the longest result that the manager is shown whole.
const inlineBytes = 1000

// A result is a worker's text, kept for the run.
type result struct {
	Input
	task     string
	inputs   store
	approved bool
	// objection says why the result is unapproved, and is empty if it is not.
	objection string
}

// observation passes a small result by value, and a large one by reference.
func (r *result) observation() string {
	text := "Result " + r.ID
	switch {
	case r.objection != "":
		text += " is unapproved (" + llm.Quote(preview(r.objection)) + "), and"
	case r.approved:
		text += " passed its review, and"
	}
	if len(r.Text) <= inlineBytes {
		return text + " is: " + llm.Quote(r.Text)
	}
	return fmt.Sprintf("%s is stored: pass on its ID. It has %d bytes and begins: %s", text, len(r.Text), llm.Quote(preview(r.Text)))
}

// A store is results in order.
type store []*result

func (s store) nextID() string { return "r" + strconv.Itoa(len(s)+1) }

func (s store) ids() (ids []string) {
	for _, r := range s {
		ids = append(ids, r.ID)
	}
	return ids
}

// find returns each named result once.
func (s store) find(ids []string) (found store, err error) {
	known := s.ids()
	for _, id := range ids {
		i := slices.Index(known, id)
		if i < 0 {
			return nil, fmt.Errorf("there is no result %s; results may only hold IDs from the list %v", llm.Quote(preview(id)), known)
		}
		if !slices.Contains(found, s[i]) {
			found = append(found, s[i])
		}
	}
	return found, nil
}

// repeat returns the result that the same handoff has already given, or nil.
func (s store) repeat(worker, task string, inputs store) *result {
	for _, r := range s {
		if r.Worker == worker && r.task == task && slices.Equal(r.inputs, inputs) {
			return r
		}
	}
	return nil
}

// unused returns the results that no later one was built on.
func (s store) unused() store {
	return slices.DeleteFunc(slices.Clone(s), func(r *result) bool {
		return slices.ContainsFunc(s, func(later *result) bool { return slices.Contains(later.inputs, r) })
	})
}
