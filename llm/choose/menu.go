package choose

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A menu is a question with the labels under which the model sees its answers.
type menu struct {
	Question
	// labels has one entry for each option, then one for "none".
	labels []string
}

// toolName is what every service accepts as the name of a function.
var toolName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]{0,63}$`)

func newMenu(q Question) menu {
	taken := make(map[string]bool, len(q.Options))
	for _, o := range q.Options {
		taken[strings.ToLower(o.Name)] = true
	}
	unused := func(label string) string {
		for taken[label] {
			label += "_"
		}
		return label
	}
	labels := make([]string, 0, len(q.Options)+1)
	for i, o := range q.Options {
		label := strings.ToValidUTF8(o.Name, "\uFFFD")
		if q.AsTools && !toolName.MatchString(label) {
			label = unused("intent_" + strconv.Itoa(i+1))
		}
		labels = append(labels, label)
	}
	none := "none"
	if taken[none] {
		none = unused("none_of_these")
	}
	return menu{q, append(labels, none)}
}

func (m menu) none() string { return m.labels[len(m.Options)] }

// find returns the place of a label, or -1. A server that ignores the schema
// lets letter case and spaces slip, which is accepted where only one label fits.
func (m menu) find(label string) int {
	if i := slices.Index(m.labels, label); i >= 0 {
		return i
	}
	alike := func(l string) bool { return strings.EqualFold(l, strings.TrimSpace(label)) }
	i := slices.IndexFunc(m.labels, alike)
	if slices.ContainsFunc(m.labels[i+1:], alike) {
		return -1
	}
	return i
}

// answerTo returns the right answer to an example, or nil if the model could not give it.
func (m menu) answerTo(e Example) []string {
	if len(e.Intents) == 0 {
		return []string{m.none()}
	}
	if len(e.Intents) > 1 && !m.Several {
		return nil
	}
	var labels []string
	for _, intent := range e.Intents {
		i := slices.IndexFunc(m.Options, func(o Option) bool { return o.Name == intent })
		if i < 0 {
			return nil
		}
		labels = append(labels, m.labels[i])
	}
	return labels
}
