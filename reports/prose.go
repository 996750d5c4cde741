package reports

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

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

func share(f *benchmark.Figure) string {
	if f == nil {
		return "none"
	}
	return display.Percent(f.Value)
}

// headline says what to deploy.
func (r report) headline() string {
	switch m := r.Router(r.Verdict.Deploy); {
	case m.Kind == benchmark.Ladder:
		return fmt.Sprintf("Deploy the ladder: the local model, with %s on the %s of requests that it leaves.", m.LLM, share(m.LLMShare))
	case !m.Kind.Local():
		return fmt.Sprintf("Deploy %s alone, with the %s prompt, if its quality is worth its price.", m.LLM, m.Kind)
	case m.Quality.Answered == 0:
		return "Do not deploy yet: the trained model answered no test row."
	case r.MissesGoal(m):
		return "Do not deploy at this threshold: the trained model misses its precision goal."
	}
	deploy := "Deploy the " + map[bool]string{true: "tuned", false: "trained"}[r.lead.Tuned] + " model"
	if r.Router(r.Verdict.Ladder).Quality != nil {
		deploy += " with no LLM"
	}
	// Abstaining on rows out of scope is no shortfall.
	if inScope := len(r.Rows) - r.Data.OutOfScope; 5*r.lead.Quality.Answered < 3*inScope {
		return fmt.Sprintf("%s, but only with a fallback: it leaves %s of requests unanswered.", deploy, display.Percent(1-r.lead.Quality.Coverage.Value))
	}
	return deploy + "."
}

// verdict follows the headline with its figures and its grounds.
func (r report) verdict() []string {
	m := r.Router(r.Verdict.Deploy)
	figures := fmt.Sprintf("It answers %s of requests, and %s of its answers are right. It takes %s at the median and costs %s.",
		share(m.Quality.Coverage), share(m.Quality.Precision), duration(m.Latency.P50.Value), r.bill(m.Cost))
	return append([]string{figures}, r.grounds()...)
}

func (r report) grounds() (lines []string) {
	if m := r.Router(r.Verdict.Deploy); r.MissesGoal(m) {
		line := fmt.Sprintf("A precision of %s is below the goal of %s.", share(m.Quality.Precision), display.Percent(r.Setup.Goal))
		if p := r.Sweep.Cheapest; p != nil {
			line += fmt.Sprintf(" The model alone meets it on these rows at a threshold of %s, and then answers %s.", padded(p.Threshold), share(p.Coverage))
		}
		lines = append(lines, line+" Train with --traffic to set the threshold on live requests.")
	}
	lines = append(lines, r.ladderLine(), r.savingLine())
	for _, c := range r.Comparisons {
		if other := r.Router(c.Router); other.Kind.Local() && c.MacroF1.Sign() > 0 && c.Precision.Sign() >= 0 {
			lines = append(lines, fmt.Sprintf("On these rows “%s” beats %s by %s points of macro-F1, with no significant loss of precision.", c.Router, r.leadName(), points(c.MacroF1.Value)))
		}
	}
	if r.full {
		lines = append(lines, r.moreLabels())
	}
	return slices.DeleteFunc(lines, func(line string) bool { return line == "" })
}

func (r report) bill(c *benchmark.Cost) string {
	return fmt.Sprintf("%s%s per 1,000, or %s for %s a month", map[bool]string{true: "about "}[c.Estimated],
		Dollars(c.Per1000.Value), Dollars(c.Monthly), display.Count(r.Setup.Volume, "request"))
}

func (r report) ladderLine() string {
	ladder := r.Router(r.Verdict.Ladder)
	at := slices.IndexFunc(r.Comparisons, func(c benchmark.Comparison) bool { return c.Router == ladder.Name })
	switch {
	case ladder.LLM == "":
		return fmt.Sprintf("Sending the other %s to an LLM would cost %s. Whether that helps was not measured: add --llm.", share(ladder.LLMShare), r.bill(ladder.Cost))
	case at < 0:
		return "The ladder could not be measured, so whether " + ladder.LLM + " helps is not known."
	}
	c := r.Comparisons[at]
	line := fmt.Sprintf("Sending %s of requests to %s costs %s. Against the model alone, on %s, the ladder has %s",
		share(ladder.LLMShare), ladder.LLM, r.bill(ladder.Cost), display.Count(c.Rows, "row"), gain(c.MacroF1, "macro-F1"))
	if c.Precision.Sign() != 0 {
		line += " and " + gain(c.Precision, "precision")
	}
	if ladder.Quality.Failed > 0 {
		line += fmt.Sprintf(", with %s failed", display.Count(ladder.Quality.Failed, "row"))
	}
	if r.MissesGoal(ladder) {
		line += ". It misses the precision goal"
	}
	for _, rung := range r.Rungs {
		if does := map[string]string{benchmark.Earns: "beats", benchmark.Harms: "does worse than", benchmark.Unproven: "is not shown to beat"}[rung.Earns]; rung.LLM == ladder.LLM && does != "" {
			line += fmt.Sprintf(". On the %s that reach it, the LLM %s the classifier's own guess", display.Count(rung.Rows, "row"), does)
		}
	}
	return line + "."
}

func gain(d *benchmark.Difference, metric string) string {
	if d == nil {
		return "no measurable " + metric
	}
	doubt := map[bool]string{true: ", so it may be chance"}[d.Sign() == 0]
	return fmt.Sprintf("%s points of %s (%s to %s%s)", signedPoints(d.Value), metric, signedPoints(d.Low), signedPoints(d.High), doubt)
}

func factor(times float64, more, less string) string {
	if times < 1 {
		times, more = 1/times, less
	}
	if times < 10 {
		return digits(times) + " times " + more
	}
	return display.Number(int(rough(times))) + " times " + more
}

func (r report) savingLine() string {
	if len(r.Verdict.Savings) == 0 {
		return ""
	}
	alone := r.Router(r.Verdict.Savings[0].Against)
	line := fmt.Sprintf("%s alone, with the %s prompt, costs %s.", cmp.Or(alone.LLM, "An LLM"), alone.Kind, r.bill(alone.Cost))
	for _, s := range r.Verdict.Savings {
		var parts []string
		if s.TimesCheaper != nil {
			parts = append(parts, factor(*s.TimesCheaper, "cheaper", "dearer"))
		}
		if s.TimesFaster != nil {
			parts = append(parts, factor(*s.TimesFaster, "faster", "slower")+" at the median")
		}
		if s.MacroF1 != nil {
			parts = append(parts, "at "+gain(s.MacroF1, "macro-F1"))
		}
		if parts != nil {
			line += fmt.Sprintf(" The %s is %s.", map[bool]string{true: "model alone", false: "ladder"}[s.Router == r.Lead], strings.Join(parts, ", "))
		}
	}
	return line
}

func (r report) moreLabels() string {
	if r.Curves == nil || r.Curves.LastGain == nil || len(r.Curves.Learning) < 2 {
		return ""
	}
	last, answer := r.Curves.Learning[len(r.Curves.Learning)-2:], "There is no proof that more labels would help"
	if r.Curves.LastGain.Sign() > 0 {
		answer = "More labels would probably help"
	}
	return fmt.Sprintf("%s: going from %s to %s brought %s.", answer, display.Number(last[0].TrainRows), display.Count(last[1].TrainRows, "training row"), gain(r.Curves.LastGain, "accuracy"))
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
		model += fmt.Sprintf(" The rule router has %s, %s, and no threshold.", display.Count(len(r.Rules), "rule"), map[bool]string{true: "derived from the training rows", false: "as written"}[r.Rules[0].Derived])
	}
	lines := []string{model, fmt.Sprintf("Cost is CPU time at $%s a core-hour on %s, plus tokens at $%s in and $%s out per million%s. Latency is uncached, one text at a time, on %s.",
		padded(s.CPUHour), s.CPU, padded(s.Price.Input), padded(s.Price.Output), map[bool]string{true: " (assumed; set --price)"}[s.PriceAssumed], display.Count(s.Threads, "thread"))}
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
