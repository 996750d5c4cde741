package reports

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/turnout-router/turnout/benchmark"
	"github.com/turnout-router/turnout/datasets"
	"github.com/turnout-router/turnout/internal/display"
	"github.com/turnout-router/turnout/router"
)

// analyses are the sections that only the files have. Lists keep their first rows.
func (r report) analyses(mostRows int) []section {
	var sections []section
	for _, f := range r.Frontiers {
		sections = append(sections, r.sweep(f))
	}
	sections = append(sections, r.comparisons(), r.details(), r.slices())
	sections = append(sections, r.curves()...)
	sections = append(sections, r.rules().cut(mostRows), r.confusions(), r.intents(), r.mistakes().cut(mostRows))
	return slices.DeleteFunc(sections, func(s section) bool { return len(s.Table.Rows) == 0 })
}

func (r report) comparisons() section {
	t := newTable("Router", "Rows", "Accuracy", "Macro-F1", "Precision", "Coverage")
	for _, c := range r.Comparisons {
		t.add(false, text(c.Router), whole(c.Rows), change(c.Accuracy), change(c.MacroF1), change(c.Precision), change(c.Coverage))
	}
	return section{Title: "Differences from " + r.leadName(), Table: t, Intro: "In points, by a paired test on the same rows. A star marks a difference that chance is unlikely to explain."}
}

func (r report) details() section {
	t := newTable("Router", "Rows", "Failed", "Micro-F1", "Out of scope refused", "Out-of-scope AUROC", "Calibration error", "CPU time", "Tokens in, out")
	for _, m := range r.Routers {
		if q := m.Quality; q != nil {
			cpu, tokens := blank, blank
			if m.Cost.CPUSeconds > 0 {
				cpu = number(m.Cost.CPUSeconds, duration(m.Cost.CPUSeconds))
			}
			if m.LLM != "" {
				tokens = number(m.Cost.InputTokens, fmt.Sprintf("%.0f, %.0f", m.Cost.InputTokens, m.Cost.OutputTokens))
			}
			t.add(false, text(m.Name), whole(q.Rows), whole(q.Failed), percent(q.MicroF1), percent(q.Refused), percent(q.AUROC), percent(q.ECE), cpu, tokens)
		}
	}
	return section{Title: "Out of scope, confidence and resources", Table: t.withoutBlankColumns(), Intro: fmt.Sprintf(
		"The test rows include %s out of scope. AUROC is how often a request in scope has a higher confidence than one outside it. "+
			"Calibration error is the mean gap between confidence and the share that is right. Resources are for one request.", display.Number(r.Data.OutOfScope))}
}

func (r report) slices() section {
	s := section{Title: "Typos and compound requests", Table: newTable("Router", "Accuracy with typos", "Change", "Compound: whole", "Compound: abstained")}
	for _, m := range r.Routers {
		if hard := m.Slices; hard != nil {
			s.Table.add(m == r.lead, text(m.Name), percent(hard.Typos), change(hard.TypoChange), percent(hard.Whole), percent(hard.Abstained))
			s.Intro = fmt.Sprintf("Made from the test rows: %s with a slip in every twenty letters, and %s that join two rows of different intents. "+
				"A compound request that neither comes back whole nor is abstained on got a partial or wrong answer.", display.Count(hard.TypoRows, "request"), display.Number(hard.CompoundRows))
		}
	}
	return s
}

func (r report) curves() []section {
	if r.Curves == nil {
		return nil
	}
	list := func(curve []benchmark.CurvePoint) *table {
		t := newTable("Training rows", "Intents", "Accuracy")
		for _, p := range curve {
			t.add(false, whole(p.TrainRows), whole(p.Intents), percent(p.Accuracy))
		}
		return t
	}
	return []section{
		{Title: "Learning curve", Intro: r.moreLabels(), Table: list(r.Curves.Learning), charted: true},
		{Title: "Accuracy as intents are added", Intro: "Each model is trained and tested on a random part of the intents.", Table: list(r.Curves.Intents), charted: true},
	}
}

func (r report) rules() section {
	t := newTable("Rule", "Intent", "Matched", "Precision", "Shadowed", "Mostly by")
	t.ID = "rules"
	for _, rule := range r.Rules {
		by := blank
		if rule.ShadowedBy != nil {
			by = text(fmt.Sprintf("%s of %s", rule.ShadowedBy, rule.ShadowedBy.Intent))
		}
		if rule.Matched > 0 {
			t.add(false, text(rule.String()), text(rule.Intent), whole(rule.Matched), percent(rule.Precision), whole(rule.Shadowed), by)
		}
	}
	return section{Title: "Rules", Table: t.withoutBlankColumns(), Intro: fmt.Sprintf("%s of %s matched a test row; those with the most errors come first. "+
		"A rule is shadowed on a row that another rule decided, or blocked by naming another intent.", display.Number(len(t.Rows)), display.Count(len(r.Rules), "rule"))}
}

func (r report) confusions() section {
	t := newTable("Label", "Taken for", "Rows")
	t.ID = "confusions"
	for _, c := range r.Confusions {
		t.add(false, text(c.Label), text(c.Guess), whole(c.Rows))
	}
	return section{Title: confusionsTitle, Table: t}
}

const confusionsTitle = "Most confused pairs"

func (r report) intents() section {
	t := newTable("Intent", "Rows", "F1", "Precision", "Recall")
	t.ID = "intents"
	for _, s := range r.Intents {
		t.add(false, text(s.Intent), whole(s.Rows), number(s.F1, points(s.F1)), percent(s.Precision), percent(s.Recall))
	}
	return section{Title: "By intent", Intro: "The decisions of " + r.leadName() + ", the worst intent first.", Table: t}
}

// mistakes puts wrong answers before abstentions, and the surest first.
func (r report) mistakes() section {
	t := newTable("Request", "Label", "Decision", "Confidence", "Rung")
	t.ID = "mistakes"
	wrong := slices.DeleteFunc(slices.Clone(r.lead.Decisions), func(o benchmark.Outcome) bool { return o.Right(r.Rows[o.Row]) })
	slices.SortStableFunc(wrong, func(a, b benchmark.Outcome) int {
		return cmp.Or(min(len(b.Intents), 1)-min(len(a.Intents), 1), cmp.Compare(b.Confidence, a.Confidence))
	})
	for _, o := range wrong {
		t.add(false, r.request(r.Rows[o.Row]), label(r.Rows[o.Row]), decision(o), number(o.Confidence, fmt.Sprintf("%.2f", o.Confidence)), text(o.Rung))
	}
	return section{Title: "Mistakes", Table: t, Intro: "The wrong answers of " + r.leadName() + ", the surest first, then the requests in scope on which it abstained."}
}

func (r report) request(row benchmark.Row) cell {
	return text(clip(row.Text, either(r.full, 500, 60)))
}

func clip(s string, most int) string {
	if runes := []rune(s); len(runes) > most {
		return string(runes[:most-1]) + "…"
	}
	return s
}

func label(row benchmark.Row) cell { return text(datasets.Label(row.Intents)) }

func decision(o benchmark.Outcome) cell {
	switch {
	case o.Status == router.Routed:
		return text(datasets.Label(o.Intents))
	case o.Guess != "":
		return text(fmt.Sprintf("%s (%s?)", o.Status, o.Guess))
	}
	return text(string(o.Status))
}
