package cli

import (
	"fmt"
	"strings"

	"github.com/rivo/uniseg"
	"github.com/spf13/cobra"

	"github.com/turnout-router/turnout/audit"
	"github.com/turnout-router/turnout/datasets"
	"github.com/turnout-router/turnout/internal/display"
	"github.com/turnout-router/turnout/training"
)

func init() { commands = append(commands, auditCommand) }

func auditCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "audit DATA...", Short: "Find wrong labels, duplicates, overlapping intents and leaks into a test file", Args: needs(1, -1),
		Example: "  turnout audit requests.csv --test test.csv",
	}
	data := a.dataFlags(cmd.Flags())
	testPath := cmd.Flags().String("test", "", "labelled `FILE` to check for rows that repeat DATA")
	show := cmd.Flags().Int("show", 10, "print the first `N` findings of each kind; --json has them all")
	embedder := cmd.Flags().String("embedder", "", embedderHelp)
	baseURL := cmd.Flags().String("base-url", "", baseURLHelp)
	settings := training.Settings{Cached: a.cached, Progress: a.progress.show}
	cmd.Flags().Uint64Var(&settings.Seed, "seed", 0, "seed `N` of the folds")
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		if *show < 1 {
			return usageErrorf("--show is at least 1")
		}
		set, err := a.readExamples(*data, paths...)
		if err != nil {
			return err
		}
		test := new(datasets.Set)
		if data.Split = "test"; *testPath != "" {
			if test, err = a.readExamples(*data, *testPath); err != nil {
				return err
			}
		}
		if settings, err = a.withEmbedder(cmd.Context(), settings, *embedder, *baseURL, set.Examples); err != nil {
			return err
		}
		report, err := audit.Run(cmd.Context(), set.Examples, test.Examples, settings)
		if err != nil {
			return err
		}
		if a.json {
			return a.printJSON(struct {
				*audit.Report
				Sources []datasets.Source `json:"sources"`
			}{report, append(set.Sources, test.Sources...)})
		}
		a.progress.clear()
		_, err = fmt.Fprint(a.stdout, auditScreen(report, *show))
		return err
	}
	return cmd
}

// Below weakAgreement, finding no wrong label says little.
const weakAgreement = 0.7

func auditScreen(r *audit.Report, show int) string {
	var sections []string
	add := func(section string) {
		if section != "" {
			sections = append(sections, section)
		}
	}
	if r.Clean() {
		add(fmt.Sprintf("Nothing found in %s of %s.\n", display.Count(r.Rows, "row"), display.Count(r.Intents, "intent")))
	}
	add(auditSection("Likely wrong labels", "check each, and correct it or leave it", r.Likely(), show, func(s audit.Suspect) []string {
		return []string{fmt.Sprintf("%s  %s, but reads as %s", s.Place(), s.Label, s.Suggested), "  " + excerpt(s.Text)}
	}))
	add(auditSection("Texts under two intents", "keep one label, or join them as a|b", r.Conflicts, show, func(c audit.Repeat) []string {
		first, other := c.Rows[0], c.Dissenter()
		return []string{fmt.Sprintf("%s  %s, but %s at %s", first.Place(), first.Label, other.Label, other.Place()), "  " + excerpt(first.Text)}
	}))
	add(auditSection("Pairs of intents that overlap", "merge them, or add rows that tell them apart", r.Overlaps, show, func(o audit.Overlap) []string {
		return []string{
			fmt.Sprintf("%s and %s: %d of their %d rows read as the other", o.Intents[0], o.Intents[1], len(o.Confused), o.Rows),
			"  " + auditPlaces(o.Confused),
		}
	}))
	add(auditSection("Thin intents", fmt.Sprintf("give each %d distinct texts or more, or correct a misspelt label", audit.EnoughTexts), r.Thin, show, func(t audit.Thin) []string {
		return []string{fmt.Sprintf("%s  %s has %s", t.Place(), t.Intent, display.Count(t.Texts, "distinct text"))}
	}))
	add(auditSection("Repeated texts", "one row of each is enough", r.Duplicates, show, func(d audit.Repeat) []string {
		return []string{auditPlaces(d.Rows), "  " + excerpt(d.Rows[0].Text)}
	}))
	if l := r.Leakage; l != nil {
		add(auditSection("Test rows that repeat a training row", "remove them from one file", l.Leaks, show, func(leak audit.Leak) []string {
			return []string{fmt.Sprintf("%s  repeats %s", leak.Place(), leak.Train.Place()), "  " + excerpt(leak.Text)}
		}) + leakageScores(l))
	}
	if unchecked := r.Rows - r.Scored; unchecked > 0 {
		add(fmt.Sprintf("Not checked for wrong labels: %s, of intents that have no other wording.\n", display.Count(unchecked, "row")))
	}
	if r.Scored > 0 && r.Agreement < weakAgreement {
		add(fmt.Sprintf("Wrong labels can hide here: the best guess matches the label for only %s of held-out rows.\n", display.Percent(r.Agreement)))
	}
	return strings.Join(sections, "\n")
}

// auditSection prints the first findings of one kind under a heading, or nothing if there are none.
func auditSection[T any](heading, advice string, findings []T, show int, lines func(T) []string) string {
	if len(findings) == 0 {
		return ""
	}
	var s strings.Builder
	fmt.Fprintf(&s, "%s (%s): %s\n", heading, display.Number(len(findings)), advice)
	for _, finding := range findings[:min(show, len(findings))] {
		for _, line := range lines(finding) {
			fmt.Fprintln(&s, "  "+display.Line(line))
		}
	}
	if len(findings) > show {
		fmt.Fprintf(&s, "  and %s more: see --show or --json\n", display.Number(len(findings)-show))
	}
	return s.String()
}

func auditPlaces(rows []audit.Row) string {
	places := make([]string, len(rows))
	for i, row := range rows {
		places[i] = row.Place()
	}
	return display.List(places, 3)
}

func leakageScores(l *audit.Leakage) string {
	score := func(s audit.Score) string {
		if s.Accuracy == nil {
			return "unknown (no in-scope row)"
		}
		return fmt.Sprintf("%s of %s", display.Percent(*s.Accuracy), display.Count(s.Rows, "in-scope row"))
	}
	if len(l.Leaks) == 0 {
		return fmt.Sprintf("No test row repeats a training row. Test accuracy: %s.\n", score(l.Before))
	}
	return fmt.Sprintf("  Test accuracy with them: %s; without: %s.\n", score(l.Before), score(l.After))
}

// excerpt quotes as much of a text as fits an indented line.
func excerpt(text string) string {
	const width = display.Columns - 16
	text = strings.Join(strings.Fields(display.Line(text)), " ")
	used := 0
	for letters := uniseg.NewGraphemes(text); letters.Next(); {
		if used += letters.Width(); used > width {
			end, _ := letters.Positions()
			return `"` + text[:end] + `…"`
		}
	}
	return `"` + text + `"`
}
