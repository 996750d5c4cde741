package reports

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/turnout-router/turnout/benchmark"
	"github.com/turnout-router/turnout/internal/display"
)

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
	deploy := "Deploy the " + either(r.lead.Tuned, "tuned", "trained") + " model"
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
	figures := fmt.Sprintf("It takes %s at the median and costs %s.", duration(m.Latency.P50.Value), r.bill(m))
	if m.Quality.Answered > 0 {
		figures = fmt.Sprintf("It answers %s of requests, and %s of its answers are right. %s", share(m.Quality.Coverage), share(m.Quality.Precision), figures)
	}
	return append([]string{figures}, r.grounds()...)
}

func (r report) grounds() (lines []string) {
	if m := r.Router(r.Verdict.Deploy); r.MissesGoal(m) {
		line := fmt.Sprintf("A precision of %s is below the goal of %s.", share(m.Quality.Precision), display.Percent(r.Setup.Goal))
		if p := r.Sweep.Cheapest; p != nil {
			line += fmt.Sprintf(" The model alone meets it on these rows at a threshold of %s, and then answers %s.", padded(p.Threshold), share(p.Coverage))
		}
		lines = append(lines, line+" Train with --traffic to set the threshold on live requests.")
	} else if p := m.Quality.Precision; p != nil && p.Value < r.Setup.Goal {
		lines = append(lines, fmt.Sprintf("A precision of %s is below the goal of %s, but on %s that may be chance: test on more rows.",
			share(p), display.Percent(r.Setup.Goal), display.Count(m.Quality.Answered, "answer")))
	} else if p != nil && p.Low < r.Setup.Goal {
		lines = append(lines, fmt.Sprintf("On %s the goal of %s precision is not proven: it could be as low as %s.",
			display.Count(m.Quality.Answered, "answer"), display.Percent(r.Setup.Goal), display.Percent(p.Low)))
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

// unpriced follows the cost of a router whose embedder is a service.
const unpriced = " before the embedding service's own cost"

func (r report) bill(m *benchmark.Measurement) string {
	return fmt.Sprintf("%s%s per 1,000, or %s for %s a month%s", either(m.Cost.Estimated, "about ", ""),
		Dollars(m.Cost.Per1000.Value), Dollars(m.Cost.Monthly), display.Count(r.Setup.Volume, "request"), either(m.Remote, unpriced, ""))
}

func (r report) ladderLine() string {
	ladder := r.Router(r.Verdict.Ladder)
	at := slices.IndexFunc(r.Comparisons, func(c benchmark.Comparison) bool { return c.Router == ladder.Name })
	switch {
	case ladder.LLM == "" && ladder.LLMShare.Value == 0:
		return "The model leaves none of these requests to an LLM."
	case ladder.LLM == "":
		return fmt.Sprintf("Sending the other %s to an LLM would cost %s. Whether that helps was not measured: add --llm.", share(ladder.LLMShare), r.bill(ladder))
	case at < 0:
		return "The ladder could not be measured, so whether " + ladder.LLM + " helps is not known."
	}
	c := r.Comparisons[at]
	line := fmt.Sprintf("Sending %s of requests to %s costs %s. Against the model alone, on %s, the ladder has %s",
		share(ladder.LLMShare), ladder.LLM, r.bill(ladder), display.Count(c.Rows, "row"), gain(c.MacroF1, "macro-F1"))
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

func (r report) savingLine() string {
	if len(r.Verdict.Savings) == 0 {
		return ""
	}
	alone := r.Router(r.Verdict.Savings[0].Against)
	line := fmt.Sprintf("%s alone, with the %s prompt, costs %s.", cmp.Or(alone.LLM, "An LLM"), alone.Kind, r.bill(alone))
	for _, s := range r.Verdict.Savings {
		var parts []string
		if s.TimesCheaper != nil {
			parts = append(parts, byCost.of(*s.TimesCheaper)+either(r.Router(s.Router).Remote, unpriced, ""))
		}
		if s.TimesFaster != nil {
			parts = append(parts, bySpeed.of(*s.TimesFaster)+" at the median")
		}
		if s.MacroF1 != nil {
			parts = append(parts, "at "+gain(s.MacroF1, "macro-F1"))
		}
		if parts != nil {
			line += fmt.Sprintf(" The %s is %s.", either(s.Router == r.Lead, "model alone", "ladder"), strings.Join(parts, ", "))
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
