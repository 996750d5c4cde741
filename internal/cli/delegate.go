package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/turnout-router/turnout/delegate"
	"github.com/turnout-router/turnout/delegate/teamfile"
	"github.com/turnout-router/turnout/internal/display"
)

func init() { commands = append(commands, delegateCommand) }

func delegateCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "delegate TEAM.yaml REQUEST", Short: "Have a manager hand a request to a team of workers", Args: needs(2, 2),
		Example: `  turnout delegate examples/teams/coder.yaml "Write a function that adds two numbers"`,
	}
	flags := cmd.Flags()
	team := &delegate.Team{OnHop: a.sayHop}
	models := &teamModels{app: a, services: addServiceFlags(flags)}
	flags.StringVar(&models.override, "llm", "", "use `L`, ollama:NAME or openai:NAME, in place of every agent's model")
	flags.IntVar(&team.MaxSteps, "max-steps", delegate.DefaultSteps, "stop after `N` calls of the manager, workers and reviewers")
	flags.DurationVar(&team.Timeout, "timeout", delegate.DefaultTimeout, "stop the run after this long")
	embedder := flags.String("embedder", "", embedderHelp)
	noRouter := flags.Bool("no-router", false, "leave the first hop to the manager too")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, path, request := cmd.Context(), args[0], args[1]
		if team.MaxSteps < 1 || team.Timeout <= 0 {
			return usageErrorf("--max-steps and --timeout must be above 0")
		}
		if err := delegate.CheckRequest(request); err != nil {
			return exitError{exitUsage, err}
		}
		file, err := teamfile.Read(path)
		if err != nil {
			return err
		}
		if err := models.staff(ctx, team, path, file); err != nil {
			return err
		}
		if !*noRouter {
			if team.Router, err = a.firstHopRouter(ctx, file, *embedder, models.services.baseURL); err != nil {
				return fmt.Errorf("cannot train the router of the first hop (--no-router runs without it): %w", err)
			}
		}
		a.progress.show("Delegating", 0, 0)
		result, err := team.Run(ctx, request)
		if result.Status == "" {
			return err
		}
		return cmp.Or(a.printDelegation(result), err, delegationError(result))
	}
	return cmd
}

func (a *app) sayHop(hop delegate.Hop) {
	line := hop.Agent
	if hop.Outcome != "" {
		line += " -> " + hop.Outcome
	}
	if hop.Error != "" {
		a.say("%s failed: %.300s", line, hop.Error)
	} else {
		a.say("%s: %.200s", line, hop.Reason)
	}
	a.progress.show("Delegating", 0, 0)
}

func (a *app) printDelegation(r delegate.Result) error {
	if a.json {
		return a.printJSON(r)
	}
	a.say("Status %s: %s, %s in and %s out, $%.4f, %v", r.Status, display.Count(r.Usage.Calls, "call"),
		display.Count(r.Usage.InputTokens, "token"), display.Number(r.Usage.OutputTokens), r.Cost, r.Elapsed.Round(100*time.Millisecond))
	if r.Answer == "" {
		return nil
	}
	// The answer keeps its lines and tabs, but cannot steer the terminal.
	var text strings.Builder
	for line := range strings.Lines(r.Answer) {
		cells := strings.Split(strings.TrimRight(line, "\r\n"), "\t")
		for i, cell := range cells {
			cells[i] = display.Line(cell)
		}
		text.WriteString(strings.Join(cells, "\t") + "\n")
	}
	_, err := fmt.Fprint(a.stdout, text.String())
	return err
}

func delegationError(r delegate.Result) error {
	switch r.Status {
	case delegate.Done:
		return nil
	case delegate.Unapproved:
		return exitError{exitGate, fmt.Errorf("the answer is unapproved: %s", r.Reason)}
	case delegate.StepLimit:
		return fmt.Errorf("%s; raise --max-steps to go on", r.Reason)
	case delegate.TimeLimit:
		return fmt.Errorf("%s; raise --timeout to go on", r.Reason)
	}
	return errors.New(r.Reason)
}
