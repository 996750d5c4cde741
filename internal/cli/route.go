package cli

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"runtime/debug"

	"github.com/spf13/cobra"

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
		if len(texts) == 1 && filepath.Ext(texts[0]) != "" {
			if info, err := os.Stat(texts[0]); err == nil && info.Mode().IsRegular() {
				a.say("%s is routed as a text; to route the requests in that file, pass it as --input", texts[0])
			}
		}
		// The model is most of the heap and holds no pointers, so collecting often is cheap and keeps the process small.
		defer debug.SetGCPercent(debug.SetGCPercent(10))
		var options []router.Option
		batch := 256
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
		s := &routing{app: a, router: r, batch: batch, out: bufio.NewWriterSize(a.stdout, 64<<10)}
		data.Stdin = bufio.NewReaderSize(beforeRead{a.stdin, func() error { return s.flush(ctx) }}, 64<<10)
		switch {
		case len(texts) > 0:
			return s.run(ctx, argumentRequests(texts))
		case *input == "":
			return s.run(ctx, datasets.Lines(data.Stdin))
		}
		reader := datasets.NewRequestReader(*data, *input)
		if err = s.run(ctx, reader.All()); err == nil {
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

// beforeRead runs a function before each read, which may block.
type beforeRead struct {
	io.Reader
	do func() error
}

func (b beforeRead) Read(p []byte) (int, error) {
	if err := b.do(); err != nil {
		return 0, err
	}
	return b.Reader.Read(p)
}

// A routing answers rows in batches. A batch ends when it is full or the input
// has to be waited for, so a typed line is answered at once and a file at the bulk rate.
type routing struct {
	*app
	router  *router.Router
	batch   int
	out     *bufio.Writer
	pending []datasets.Request

	rows, failed int
	lastFailure  string
	// err is what stopped the output.
	err error
}

func (s *routing) run(ctx context.Context, requests iter.Seq2[datasets.Request, error]) error {
	// A read cannot be interrupted, so it is left behind when the context ends.
	done := make(chan error, 1)
	go func() { done <- s.answer(ctx, requests) }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *routing) answer(ctx context.Context, requests iter.Seq2[datasets.Request, error]) error {
	for request, err := range requests {
		if err != nil {
			return cmp.Or(s.flush(ctx), err)
		}
		if s.pending = append(s.pending, request); len(s.pending) == s.batch && s.flush(ctx) != nil {
			break
		}
	}
	if s.flush(ctx) == nil && s.failed > 0 {
		return fmt.Errorf("%s failed, the last with: %s", display.Count(s.failed, "request"), s.lastFailure)
	}
	return s.err
}

func (s *routing) flush(ctx context.Context) error {
	if len(s.pending) == 0 || s.err != nil {
		return s.err
	}
	decisions, err := decideRows(ctx, s.router, s.pending)
	for _, d := range decisions {
		if d.Status == router.Failed {
			s.failed, s.lastFailure = s.failed+1, d.Error
		}
	}
	s.err, s.pending = cmp.Or(err, s.printDecisions(s.out, decisions), s.out.Flush()), s.pending[:0]
	if s.rows += len(decisions); len(decisions) == s.batch && !isTerminal(s.stdout) {
		s.progress.show("Routing", s.rows, 0)
	}
	return s.err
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
