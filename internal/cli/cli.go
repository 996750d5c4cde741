// Package cli is the command line. It alone knows flags and terminals, resolves
// names such as "ollama:NAME", and downloads.
package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/turnout-router/turnout/embedding/cache"
	"github.com/turnout-router/turnout/internal/display"
)

// Exit codes.
const (
	exitFailure     = 1
	exitUsage       = 2
	exitGate        = 3
	exitInterrupted = 130
)

// commands holds a constructor for each command; its file adds it.
var commands []func(*app) *cobra.Command

// version is set by the release build.
var version string

// An app is one run of the program.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	json           bool
	threads        int
	tune           bool

	progress progress
	cache    func() *cache.Cache
	// cleanups run in reverse order when the command ends.
	cleanups []func() error
}

// An exitError ends the program with its own code.
type exitError struct {
	code int
	error
}

func usageErrorf(format string, args ...any) error {
	return exitError{exitUsage, fmt.Errorf(format, args...)}
}

// Main runs the program and returns its exit code.
func Main(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// A second signal then ends the program at once.
	context.AfterFunc(ctx, stop)
	return run(ctx, args, os.Stdin, os.Stdout, os.Stderr)
}

func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	a := &app{stdin: stdin, stdout: stdout, stderr: stderr, progress: progress{out: stderr}}
	a.cache = sync.OnceValue(a.openCache)
	root, started := a.root()
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	cmd, err := root.ExecuteContextC(ctx)
	a.progress.clear()
	for _, cleanup := range slices.Backward(a.cleanups) {
		if failure := cleanup(); err == nil {
			err = failure
		}
	}
	code := exitFailure
	switch exit, own := errors.AsType[exitError](err); {
	case err == nil:
		return 0
	case ctx.Err() != nil:
		code, err = exitInterrupted, errors.New("interrupted")
	case own:
		code = exit.code
	case !*started:
		code = exitUsage
	}
	if code == exitUsage {
		err = fmt.Errorf("%w (see %s --help)", err, cmd.CommandPath())
	}
	fmt.Fprintln(stderr, "turnout:", strings.Join(strings.Fields(display.Line(err.Error())), " "))
	return code
}

// root also returns a flag that is set once the arguments have been accepted.
func (a *app) root() (*cobra.Command, *bool) {
	started := false
	root := &cobra.Command{
		Use:           "turnout",
		Short:         "Route requests to intents without paying an LLM for each one",
		Version:       buildVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			if err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups()); err != nil {
				return err
			}
			if a.threads < 0 || a.threads > 1024 {
				return errors.New("--threads is from 1 to 1024")
			}
			runtime.GOMAXPROCS(a.threads)
			started = true
			return nil
		},
	}
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print results as JSON")
	root.PersistentFlags().IntVar(&a.threads, "threads", 0, "use at most `N` threads (default: all cores)")
	for _, command := range commands {
		root.AddCommand(command(a))
	}
	return root, &started
}

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}

// needs accepts from least to most arguments, or any number past least when most is negative.
func needs(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || most >= 0 && len(args) > most {
			return fmt.Errorf("wrong number of arguments: the form is `turnout %s`", cmd.Use)
		}
		return nil
	}
}

// say prints a line of progress or a warning.
func (a *app) say(format string, args ...any) {
	a.progress.say(display.Line(fmt.Sprintf(format, args...)))
}

func (a *app) printJSON(value any) error {
	a.progress.clear()
	encoder := json.NewEncoder(a.stdout)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}
