package reports

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/turnout-router/turnout/benchmark"
	"github.com/turnout-router/turnout/internal/display"
)

func (r report) subject() string {
	d := r.Data
	test := "split off the same data"
	if d.TestFile != "" {
		test = "of " + d.TestFile
	}
	return fmt.Sprintf("Trained on %s of %s, in %s. Tested on %s %s, %s out of scope.", display.Count(d.TrainRows, "row"), cmp.Or(display.List(d.TrainFiles, 3), "data"),
		display.Count(d.Intents, "intent"), display.Count(len(r.Rows), "row"), test, display.Number(d.OutOfScope))
}

// llmNotes says what was replayed, what failed, and what was left unmeasured.
func (r report) llmNotes() (notes []string) {
	if len(r.Calls) == 0 {
		return []string{"~ is estimated from the real prompts. With no --llm, an LLM's quality and latency were not measured."}
	}
	for _, c := range r.Calls {
		note := fmt.Sprintf("%s: %s made for %s, %s of them failed.", c.LLM, display.Count(c.Made, "call"), Dollars(c.Spent), display.Number(c.Failed))
		if c.Replayed > 0 {
			note += fmt.Sprintf(" %s replayed from the recording, with the original time and tokens.", display.Count(c.Replayed, "call"))
		}
		if c.LastError != "" {
			note += " The last failure: " + clip(c.LastError, 300)
		}
		notes = append(notes, note)
	}
	why := map[benchmark.Stop]string{
		benchmark.SpendLimit: "--max-spend was reached", benchmark.ServiceDown: "the service kept failing", benchmark.NoRecording: "replies could not be recorded",
	}
	for _, m := range r.Routers {
		if m.Quality != nil && m.Quality.Failed > 0 {
			notes = append(notes, fmt.Sprintf("%s: no valid answer on %s of %s, which count as misses.", m.Name, display.Number(m.Quality.Failed), display.Count(m.Quality.Rows, "row")))
		}
		if why[m.Stop] != "" {
			notes = append(notes, fmt.Sprintf("%s: %s left unmeasured, as %s. A rerun resumes.", m.Name, display.Count(m.Unmeasured, "row"), why[m.Stop]))
		}
	}
	return notes
}

// warnings are the facts that change how the figures read.
func (r report) warnings() (lines []string) {
	d := r.Data
	if d.Overlap > 0 {
		line := fmt.Sprintf("Overlap with the training rows: %s of %s.", display.Number(d.Overlap), display.Count(len(r.Rows), "test row"))
		if d.FreshAccuracy != nil {
			line += fmt.Sprintf(" On the others the model's accuracy is %s.", share(d.FreshAccuracy))
		}
		lines = append(lines, line)
	}
	if len(d.Unknown) > 0 {
		lines = append(lines, fmt.Sprintf("Training never saw %s of the test rows, which every router must miss: %s.", display.Count(len(d.Unknown), "intent"), display.List(d.Unknown, 5)))
	}
	for _, m := range r.Routers {
		if m.Kind == benchmark.Tuned && !m.Tuned {
			lines = append(lines, fmt.Sprintf("Tuning did not help on held-out training rows, so “%s” kept the frozen encoder.", m.Name))
		}
	}
	if d.OutOfScope == 0 {
		lines = append(lines, "No test row is out of scope, so precision on live traffic may be lower.")
	}
	return lines
}

// method says how the figures were taken.
func (r report) method() []string {
	s := r.Setup
	model := fmt.Sprintf("The router “%s” has rules only.", r.Lead)
	if r.lead.Embedder != "" {
		model = fmt.Sprintf("The router “%s” is the %s head on %s.", r.Lead, cmp.Or(r.lead.Head, "static"), r.lead.Embedder)
	}
	if rules := r.Router(string(benchmark.Rules)); rules != nil && len(r.Rules) == 0 {
		model += " No rule was given with --intents, and the training rows yield none."
	} else if rules != nil {
		model += fmt.Sprintf(" The rule router has %s, %s, and no threshold.", display.Count(len(r.Rules), "rule"), either(r.Rules[0].Derived, "derived from the training rows", "as written"))
	}
	lines := []string{model, fmt.Sprintf("Cost is CPU time at $%s a core-hour on %s, plus tokens at $%s in and $%s out per million%s. Latency is uncached, one text at a time, on %s.",
		padded(s.CPUHour), s.CPU, padded(s.Price.Input), padded(s.Price.Output), either(s.PriceAssumed, " (assumed; set --price)", ""), display.Count(s.Threads, "thread"))}
	if slices.ContainsFunc(r.Routers, func(m *benchmark.Measurement) bool { return m.Remote }) {
		lines = append(lines, "A service embeds the texts. Its compute or fee is not in these costs, which are therefore too low.")
	}
	if len(r.Calls) > 0 {
		lines = append(lines, "An LLM's cost is its tokens at that price. The compute of a server that you run yourself is not measured.")
	}
	if r.full {
		lines = append(lines, "The plain prompt lists every intent with its description. The shortlist prompt has the model's best few intents and the nearest examples. "+
			"The tools prompt offers every intent as a function. The ladder is the model, with the shortlist prompt for the requests that it leaves.",
			fmt.Sprintf("Run on %s with seed %d.", s.Date, s.Seed))
	} else {
		lines = append(lines, "Shares are in percent; ± is the wider side of the 95% interval.")
	}
	return lines
}
