package cli

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/turnout-router/turnout/datasets"
	"github.com/turnout-router/turnout/internal/display"
	"github.com/turnout-router/turnout/internal/parallel"
	"github.com/turnout-router/turnout/router"
)

// printDecisions formats on all threads, or the others would wait.
func (a *app) printDecisions(out io.Writer, decisions []router.Decision) error {
	const chunk = 64
	parts := make([]bytes.Buffer, (len(decisions)+chunk-1)/chunk)
	errs := make([]error, len(parts))
	parallel.Chunks(len(decisions), chunk, func(lo, hi int) { errs[lo/chunk] = a.formatDecisions(&parts[lo/chunk], decisions[lo:hi]) })
	for i := range parts {
		if _, err := parts[i].WriteTo(out); err != nil || errs[i] != nil {
			return cmp.Or(err, errs[i])
		}
	}
	return nil
}

func (a *app) formatDecisions(out *bytes.Buffer, decisions []router.Decision) error {
	const usualLine = 512
	out.Grow(usualLine * len(decisions))
	for _, d := range decisions {
		if !a.json {
			printDecision(out, d)
			continue
		}
		line, err := d.MarshalJSON() // An encoder would only parse this line again.
		if err != nil {
			return err
		}
		out.Write(line)
	}
	return nil
}

// printDecision writes tab-separated fields: status, intents, confidence, rung and text.
func printDecision(out io.Writer, d router.Decision) {
	intents, confidence := "-", "-"
	if d.Status == router.Routed {
		intents = strings.Join(d.Intents, "|")
	} else if d.Guess != "" {
		intents = "(" + d.Guess + "?)"
	}
	if d.Rung != "" && d.Rung != router.LLMRung {
		confidence = fmt.Sprintf("%.2f", d.Confidence)
	}
	fmt.Fprintf(out, "%s\t%s\t%s\t%s\t%s\n", d.Status, display.Line(intents), confidence, cmp.Or(d.Rung, "-"), display.Line(d.Text))
	if d.Trace == nil {
		return
	}
	detail := func(format string, args ...any) { fmt.Fprintln(out, "  "+display.Line(fmt.Sprintf(format, args...))) }
	detail("%s", d.Reason)
	for _, step := range d.Trace.Rungs {
		detail("%-9s  %.3f against a threshold of %.3f  %s", step.Rung, step.Confidence, step.Threshold, strings.Join(step.Intents, "|"))
	}
	for _, e := range d.Trace.Nearest[:min(len(d.Trace.Nearest), 5)] {
		detail("%-9s  %.3f  %s: %s", "near", e.Similarity, datasets.Label(e.Intents), e.Text)
	}
	if d.Trace.SelfReport != "" {
		detail("the LLM's own account, which can be false: %s", d.Trace.SelfReport)
	}
}
