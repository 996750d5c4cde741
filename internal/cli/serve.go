package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/turnout-router/turnout/router"
	"github.com/turnout-router/turnout/server"
)

func init() { commands = append(commands, serveCommand) }

const serveTokenVar = "TURNOUT_TOKEN"

type serveFlags struct {
	options                     server.Options
	services                    *serviceFlags
	address, llm, embedder, log string
	mcp, explain                bool
	watch                       time.Duration
}

func serveCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "serve MODEL", Short: "Decide requests over HTTP, or as an MCP tool", Args: needs(1, 1),
		Long: "Decide requests over HTTP, or as an MCP tool.\n\nThe model is reloaded when its file changes, and on SIGHUP.\n" +
			"An address other than loopback needs a bearer token in " + serveTokenVar + ".",
		Example: "  turnout serve model.turnout\n  curl localhost:8080/v1/route --json '{\"text\": \"where is my parcel\"}'",
	}
	flags := cmd.Flags()
	f := &serveFlags{services: addServiceFlags(flags)}
	flags.StringVar(&f.address, "addr", "127.0.0.1:8080", "`HOST:PORT` to listen on; port 0 takes a free one")
	flags.BoolVar(&f.mcp, "mcp", false, "speak MCP on standard input and output, in place of HTTP")
	flags.StringVar(&f.llm, "llm", "", "ask `L`, ollama:NAME or openai:NAME, about what no local rung takes")
	flags.StringVar(&f.embedder, "embedder", "", modelEmbedderHelp)
	flags.BoolVar(&f.explain, "explain", false, "add a trace to every decision, which shows callers the training examples")
	flags.StringVar(&f.log, "log-requests", "", "append each request's text to `FILE`, as JSON Lines")
	flags.IntVar(&f.options.Queue, "queue", server.DefaultQueue, "refuse requests once `N` are in hand")
	flags.DurationVar(&f.watch, "watch", time.Second, "how often to look for a changed model file; 0 for never")
	flags.DurationVar(&f.options.Drain, "drain", 0, "how long to go on serving, though not ready, once told to stop")
	cmd.MarkFlagsMutuallyExclusive("mcp", "addr")
	cmd.MarkFlagsMutuallyExclusive("mcp", "drain")
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return a.serve(cmd.Context(), args[0], f) }
	return cmd
}

func (a *app) serve(ctx context.Context, path string, f *serveFlags) error {
	if f.options.Queue < 1 || f.watch < 0 || f.options.Drain < 0 {
		return usageErrorf("--queue is at least 1, and --watch and --drain are at least 0")
	}
	f.options.Token = strings.TrimSpace(os.Getenv(serveTokenVar))
	var listener *net.TCPListener
	if !f.mcp {
		var err error
		if listener, err = listenForServe(f.address, f.options.Token); err != nil {
			return err
		}
		defer func() { _ = listener.Close() }()
	}
	hangups, watch := make(chan os.Signal, 1), watchFile(path)
	signal.Notify(hangups, syscall.SIGHUP)
	defer signal.Stop(hangups)
	s, err := a.newServer(ctx, path, f)
	if err != nil {
		return err
	}
	var reloader sync.WaitGroup
	defer reloader.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	reloader.Go(func() { reloadWhenAsked(ctx, s, hangups, watch, f.watch) })

	if f.mcp {
		a.say("Serving %s over MCP on standard input and output", path)
		return s.ServeMCP(ctx, a.stdin, a.stdout)
	}
	url := "http://" + listener.Addr().String()
	a.say("Serving %s on %s", path, url)
	if a.json {
		if err := json.NewEncoder(a.stdout).Encode(map[string]string{"url": url}); err != nil {
			return err
		}
	}
	if err = s.Serve(ctx, listener); err != nil && ctx.Err() != nil {
		a.say("Warning: %v", err) // After a signal, the command's error reads only "interrupted".
	}
	return err
}

func listenForServe(address, token string) (*net.TCPListener, error) {
	if _, _, err := net.SplitHostPort(address); err != nil {
		return nil, usageErrorf("--addr takes HOST:PORT, such as 127.0.0.1:8080, not %q", address)
	}
	listener, err := server.Listen(address, token)
	switch {
	case errors.Is(err, server.ErrNeedsToken):
		return nil, usageErrorf("other machines could reach %s: set %s to a long random secret, or listen on 127.0.0.1", address, serveTokenVar)
	case err != nil:
		return nil, fmt.Errorf("%w: choose another address with --addr", err)
	}
	return listener, nil
}

func (a *app) newServer(ctx context.Context, path string, f *serveFlags) (_ *server.Server, err error) {
	options := f.options
	options.Say, options.Version = a.say, buildVersion()
	var routerOptions []router.Option
	if f.explain {
		routerOptions = append(routerOptions, router.WithTrace())
	}
	options.Load = func(ctx context.Context) (*router.Router, error) {
		return a.loadRouter(ctx, path, f.embedder, f.services.baseURL, routerOptions...)
	}
	if f.llm != "" {
		if options.LLM, err = f.services.chat(ctx, f.llm); err != nil {
			return nil, err
		}
		options.Price = f.services.options.Price
	}
	if f.log != "" {
		if err := checkOutput(f.log, path); err != nil {
			return nil, err
		}
		if options.Log, err = server.OpenRequestLog(f.log); err != nil {
			return nil, err
		}
		a.cleanups = append(a.cleanups, options.Log.Close)
	}
	return server.New(ctx, options)
}
