package cli

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/turnout-router/turnout/datasets"
	"github.com/turnout-router/turnout/internal/display"
	"github.com/turnout-router/turnout/router"
)

func init() { commands = append(commands, routeCommand) }

func routeCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "route MODEL [TEXT...]", Short: "Decide requests: those given, a file's, or each line of standard input", Args: needs(1, -1),
		Example: `  turnout route model.turnout "where is my parcel"`,
	}
	data, services := a.dataFlags(cmd.Flags()), addServiceFlags(cmd.Flags())
	input := cmd.Flags().String("input", "", "`FILE` of requests: a table with a text column, or plain lines")
	llmName := cmd.Flags().String("llm", "", "ask `L`, ollama:NAME or openai:NAME, about what no local rung takes")
	embedder := cmd.Flags().String("embedder", "", modelEmbedderHelp)
	explain := cmd.Flags().Bool("explain", false, "show each rung's candidate and the nearest training examples")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, texts := cmd.Context(), args[1:]
		if *input != "" && len(texts) > 0 {
			return usageErrorf("give texts or --input, not both")
		}
		// The model is most of the heap and holds no pointers, so collecting often is cheap and keeps the process small.
		defer debug.SetGCPercent(debug.SetGCPercent(30))
		var options []router.Option
		batch := 1024
		if *explain {
			options = append(options, router.WithTrace())
		}
		if *llmName != "" {
			chat, err := services.chat(ctx, *llmName)
			if err != nil {
				return err
			}
			// A slow rung should not hold back many finished rows.
			options, batch = append(options, router.WithLLM(chat)), 16
		}
		r, err := a.loadRouter(ctx, args[0], *embedder, services.baseURL, options...)
		if err != nil {
			return err
		}
		switch {
		case len(texts) > 0:
			return a.route(ctx, r, argumentRequests(texts), batch)
		case *input == "":
			return a.route(ctx, r, datasets.Lines(a.stdin), batch)
		}
		reader := datasets.NewRequestReader(*data, *input)
		if err = a.route(ctx, r, reader.All(), batch); err == nil {
			a.say("%s", reader.Source())
		}
		return err
	}
	return cmd
}

func argumentRequests(texts []string) iter.Seq2[datasets.Request, error] {
	return func(yield func(datasets.Request, error) bool) {
		for _, text := range texts {
			if !yield(datasets.Request{Text: text}, nil) {
				return
			}
		}
	}
}

// route reads, decides and prints at the same time. A batch is whatever has
// arrived, so a typed line is answered at once and a file at the bulk rate.
func (a *app) route(ctx context.Context, r *router.Router, requests iter.Seq2[datasets.Request, error], batch int) error {
	stages, ctx := errgroup.WithContext(ctx)
	arrived, decided := make(chan datasets.Request, batch), make(chan []router.Decision, 1)
	var readErr error
	// A read cannot be interrupted, so nothing waits for this goroutine.
	go func() {
		defer close(arrived)
		for request, err := range requests {
			if readErr = err; err != nil || !send(ctx, arrived, request) {
				return
			}
		}
	}()
	stages.Go(func() error {
		defer close(decided)
		for {
			rows := gather(ctx, arrived, batch)
			if len(rows) == 0 {
				return ctx.Err()
			}
			decisions, err := decideRows(ctx, r, rows)
			if err != nil || !send(ctx, decided, decisions) {
				return cmp.Or(err, ctx.Err())
			}
		}
	})
	failed, lastFailure := 0, ""
	stages.Go(func() error {
		out, rows := bufio.NewWriterSize(a.stdout, 64<<10), 0
		for decisions := range decided {
			for _, d := range decisions {
				if d.Status == router.Failed {
					failed, lastFailure = failed+1, d.Error
				}
			}
			if err := cmp.Or(a.printDecisions(out, decisions), out.Flush()); err != nil {
				return err
			}
			if rows += len(decisions); rows > batch && !isTerminal(a.stdout) {
				a.progress.show("Routing", rows, 0)
			}
		}
		return nil
	})
	if err := stages.Wait(); err != nil {
		return err
	}
	if readErr == nil && failed > 0 {
		return fmt.Errorf("%s failed, the last with: %s", display.Count(failed, "request"), lastFailure)
	}
	return readErr
}

func send[T any](ctx context.Context, to chan<- T, item T) bool {
	select {
	case to <- item:
		return true
	case <-ctx.Done():
		return false
	}
}

// gather waits for one request, and adds those that have already arrived.
func gather(ctx context.Context, arrived <-chan datasets.Request, most int) (rows []datasets.Request) {
	for len(rows) == 0 || len(rows) < most && len(arrived) > 0 {
		select {
		case row, open := <-arrived:
			if !open {
				return rows
			}
			rows = append(rows, row)
		case <-ctx.Done():
			return nil
		}
	}
	return rows
}

func decideRows(ctx context.Context, r *router.Router, rows []datasets.Request) ([]router.Decision, error) {
	texts := make([]string, len(rows))
	for i, row := range rows {
		if !row.TooLong {
			texts[i] = row.Text
		}
	}
	decisions, err := r.RouteAll(ctx, texts)
	for i := range decisions {
		if rows[i].TooLong {
			decisions[i] = router.Oversized(rows[i].Text)
		}
		decisions[i].ID = rows[i].ID
	}
	return decisions, err
}

func (a *app) printDecisions(out io.Writer, decisions []router.Decision) error {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	for _, d := range decisions {
		if !a.json {
			printDecision(out, d)
		} else if err := encoder.Encode(d); err != nil {
			return err
		}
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
