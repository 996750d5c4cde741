package export

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/turnout-router/turnout/export/internal/onnx"
	"github.com/turnout-router/turnout/internal/display"
	"github.com/turnout-router/turnout/router"
	"github.com/turnout-router/turnout/router/model"
)

var evidence = map[string]string{
	model.Assumed:   "not verified: it was solved on held-out training rows",
	model.Estimated: "estimated on traffic without labels",
	model.Certified: "certified on labelled traffic, for the Go router",
}

// card returns the model card. It leaves out descriptions, which are training text, and file names.
func card(m *model.Model, vectors testVectors) []byte {
	var page bytes.Buffer
	row := func(cells ...string) { fmt.Fprintf(&page, "| %s |\n", strings.Join(cells, " | ")) }
	page.WriteString("# Intent router\n\nExported by turnout. It gives a request its intents, or abstains. " +
		"turnout's docs/export.md says how to call it.\n\n| | |\n| --- | --- |\n")
	embedder := code(m.Embedder.String())
	switch {
	case takesVectors(m):
		embedder += ", which the caller must ask"
	case m.Origin.Tuned:
		embedder += ", tuned; its licence applies to these weights"
	case m.Encoder != nil:
		embedder += "; its licence applies to these weights"
	}
	row("Embedder", embedder)
	row("Trained on", fmt.Sprintf("%s with SHA-256 %s, seed %d", display.Count(m.Origin.Rows, "row"), code(m.Origin.Digest), m.Origin.Seed))
	row("Scripts", code(strings.Join(m.Scripts, ", "))+"; the heads refuse a text that is mostly in others")
	row("Goal", fmt.Sprintf("%s of answers right, %s", display.Percent(m.Origin.Goal), evidence[m.Origin.Evidence]))
	row("Assumed out of scope", display.Percent(m.Origin.OOSShare))
	row("Threshold", fmt.Sprintf("%.4f", m.Threshold))
	row("Operator set", fmt.Sprint(onnx.Opset))

	page.WriteString("\n## Rungs\n\n| Rung | Decides by | Test vectors |\n| --- | --- | --- |\n")
	tried := map[string]int{}
	for _, c := range vectors.Cases {
		if c.Decision.Rung != nil {
			tried[*c.Decision.Rung]++
		}
	}
	if len(m.Rules) > 0 {
		row(router.RuleRung, display.Count(len(m.Rules), "rule"), fmt.Sprint(tried[router.RuleRung]))
	}
	for i, r := range []*model.Rung{m.Static, m.Embedding} {
		if name := rungs[1+i]; r.Answers() {
			row(name, fmt.Sprintf("a %s head, from a confidence of %.4f", code(r.Kind), max(r.Floor, m.Threshold)), fmt.Sprint(tried[name]))
		}
	}

	page.WriteString("\n## Intents\n\nF1 is of the best guess on held-out training rows.\n\n| Intent | Rows | F1 |\n| --- | --- | --- |\n")
	for _, intent := range m.Intents {
		f1 := "not validated"
		if intent.F1 != nil {
			f1 = fmt.Sprintf("%.2f", *intent.F1)
		}
		row(code(intent.Name), display.Number(intent.Rows), f1)
	}
	page.WriteString("\n## Privacy\n\nThe folder holds no training text. It does hold vectors and n-gram hashes of the " +
		"training rows, against which a guess at a row can be tested.\n")
	return page.Bytes()
}

// code keeps a user's text from acting as Markdown or HTML in a table.
func code(text string) string {
	return "`" + strings.NewReplacer("`", "'", "|", "¦").Replace(display.Line(text)) + "`"
}
