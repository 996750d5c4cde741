package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/turnout-router/turnout/audit/mine"
	"github.com/turnout-router/turnout/datasets"
	"github.com/turnout-router/turnout/internal/atomicfile"
	"github.com/turnout-router/turnout/internal/display"
)

func init() { commands = append(commands, mineCommand) }

// mineResult is the output of `mine --json`.
type mineResult struct {
	*mine.Result
	Source datasets.Source `json:"source"`
	// Sheet is the path that -o named.
	Sheet string `json:"sheet,omitempty"`
}

func mineCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "mine MODEL TRAFFIC", Short: "Pick the requests of a log most worth labelling, and find new intents", Args: needs(2, 2),
		Example: "  turnout mine model.turnout requests.log -n 200 -o sheet.csv",
	}
	data, settings := a.dataFlags(cmd.Flags()), mine.Settings{Progress: a.progress.show}
	cmd.Flags().IntVarP(&settings.Count, "count", "n", 100, "pick `N` requests")
	cmd.Flags().Uint64Var(&settings.Seed, "seed", 0, "seed `N` of the sample of a large log")
	output := cmd.Flags().StringP("output", "o", "", "write the sheet to this new CSV `FILE` (default: standard output)")
	blank := cmd.Flags().Bool("blank", false, "leave the labels empty, so that only rows that someone labels can train")
	embedder := cmd.Flags().String("embedder", "", modelEmbedderHelp)
	baseURL := cmd.Flags().String("base-url", "", baseURLHelp)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if settings.Count < 1 || settings.Count > mine.MaxCount {
			return usageErrorf("--count is from 1 to %s", display.Number(mine.MaxCount))
		}
		if *output != "" {
			if err := cmp.Or(checkOutput(*output, args...), checkNewSheet(*output)); err != nil {
				return err
			}
		}
		ctx := cmd.Context()
		r, err := a.loadRouter(ctx, args[0], *embedder, *baseURL)
		if err != nil {
			return err
		}
		if m := r.Model(); m.Embedder.Remote() && m.Embedding != nil {
			if settings.Embedder, err = a.embedder(ctx, cmp.Or(*embedder, m.Embedder.String()), *baseURL, nil); err != nil {
				return err
			}
		}
		reader := datasets.NewRequestReader(*data, args[1])
		result, err := mine.Run(ctx, r, reader.All(), settings)
		if err != nil {
			return err
		}
		if result.Rows == result.Invalid {
			return fmt.Errorf("%s holds no requests", reader.Source().Path)
		}
		a.say("%s", reader.Source())
		return a.printMining(mineResult{result, reader.Source(), *output}, *blank)
	}
	return cmd
}

// checkNewSheet refuses to replace a file, which may hold hours of labelling, and a name that train would misread.
func checkNewSheet(path string) error {
	if _, err := os.Lstat(path); err == nil {
		return fmt.Errorf("%s exists and may hold someone's labels: name another file, or delete it first", path)
	}
	if extension := strings.ToLower(filepath.Ext(path)); extension != ".csv" && extension != "" {
		return usageErrorf("the sheet is CSV, which every spreadsheet opens: end its name in .csv, not %s", extension)
	}
	return nil
}

func (a *app) printMining(r mineResult, blank bool) (err error) {
	a.progress.clear()
	writeSheet := func(w io.Writer) error { return r.WriteSheet(w, blank) }
	summary := a.stdout
	switch {
	case len(r.Picks) == 0:
		if r.Sheet == "" {
			summary = a.stderr
		}
		r.Sheet = ""
	case r.Sheet != "":
		// The file may have appeared while mining ran.
		if err = checkNewSheet(r.Sheet); err == nil {
			err = atomicfile.Write(r.Sheet, writeSheet)
		}
	case !a.json:
		summary, err = a.stderr, writeSheet(a.stdout)
	}
	if err != nil {
		return err
	}
	if a.json {
		return a.printJSON(r)
	}
	_, err = fmt.Fprint(summary, miningScreen(r, blank))
	return err
}

func miningScreen(r mineResult, blank bool) string {
	const shownClusters, shownSamples = 8, 3
	var s screen
	s.add("Read", "%s; left out %s that the model was trained on and %s blank or too long", display.Count(r.Rows, "row"), display.Number(r.TrainedOn), display.Number(r.Invalid))
	if r.Texts == 0 {
		s.add("Picked", "nothing, as no request is new to the model")
		return s.String()
	}
	routed := display.Count(r.Texts, "distinct text")
	if r.Sampled {
		routed = "a sample of " + routed
	}
	s.add("Routed", "%s, of which %s got no answer (%s)", routed, display.Number(r.Unanswered), display.Percent(float64(r.Unanswered)/float64(r.Texts)))
	clusters := []string{"none that looks like a new intent"}
	if len(r.Clusters) > 0 {
		clusters = []string{fmt.Sprintf("%d that may be new intents, the likeliest first", len(r.Clusters))}
	}
	for _, c := range r.Clusters[:min(len(r.Clusters), shownClusters)] {
		clusters = append(clusters, fmt.Sprintf("%d. %s (%s, %s unanswered)", c.ID, strings.Join(c.Words, ", "), display.Count(c.Size, "text"), display.Number(c.Unanswered)))
		for _, text := range c.Samples[:shownSamples] {
			clusters = append(clusters, "- "+excerpt(text))
		}
	}
	if more := len(r.Clusters) - shownClusters; more > 0 {
		clusters = append(clusters, fmt.Sprintf("and %d more: see --json", more))
	}
	s.list("Clusters", clusters)
	s.add("Picked", "%s, in %s", display.Count(len(r.Picks), "request"), cmp.Or(r.Sheet, "the sheet on standard output"))
	next := "correct the label column, and delete the rows that you do not check: the labels are the model's guesses, and many are wrong."
	if blank {
		next = "fill in the label column; rows left empty are skipped."
	}
	s.add("Next", "%s Then: turnout train DATA %s", next, cmp.Or(r.Sheet, "SHEET"))
	return s.String()
}
