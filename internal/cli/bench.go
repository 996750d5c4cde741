package cli

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/turnout-router/turnout/benchmark"
	"github.com/turnout-router/turnout/datasets"
	"github.com/turnout-router/turnout/datasets/sample"
	"github.com/turnout-router/turnout/training"
)

func init() { commands = append(commands, benchCommand) }

// benchTestShare of the data is set aside when there is no test file.
const benchTestShare = 0.2

// A bench is one run of the command.
type bench struct {
	*app
	flags    *pflag.FlagSet
	train    *trainFlags
	services *serviceFlags
	settings benchmark.Settings
	// trainingOnly names the flags that --model leaves nothing to do.
	trainingOnly []string

	test, model, recording, baseline  string
	embedders, llms, prompts, reports []string
	tolerance                         float64
}

func benchCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "bench [DATA...]", Short: "Compare rule, embedding and LLM routing on quality, latency and cost",
		Example: "  turnout bench\n  turnout bench requests.csv --llm ollama:smollm2:1.7b --report report.html",
	}
	flags := cmd.Flags()
	b := &bench{app: a, flags: flags, train: a.addTrainFlags(flags)}
	flags.VisitAll(func(f *pflag.Flag) {
		if !slices.Contains([]string{"text-column", "label-column", "encoding", "seed"}, f.Name) {
			b.trainingOnly = append(b.trainingOnly, f.Name)
		}
	})
	b.services = addServiceFlags(flags)
	flags.StringVar(&b.test, "test", "", "labelled `FILE` to score on (default: a fifth of DATA)")
	flags.StringVar(&b.model, "model", "", "score this model `FILE` instead of training one; needs --test")
	flags.StringArrayVar(&b.embedders, "embedder", nil, embedderHelp+"; repeat to compare")
	flags.StringArrayVar(&b.llms, "llm", nil, "measure `L`, ollama:NAME or openai:NAME, alone and in the ladder; repeat to compare")
	flags.StringSliceVar(&b.prompts, "prompts", []string{"plain", "shortlist", "tools"}, "the `ways` to ask each LLM alone, or none")
	flags.IntVar(&b.settings.LLMRows, "llm-rows", 200, "ask LLMs about a random sample of `N` test rows; 0 is all")
	flags.StringVar(&b.recording, "recording", "", "`FILE` that keeps the LLMs' replies (default: in the cache)")
	flags.Float64Var(&b.settings.CPUHour, "cpu-hour", 0.04, "`USD` for an hour of one core")
	flags.IntVar(&b.settings.Volume, "volume", 1_000_000, "`N` requests a month, for the bill")
	flags.StringArrayVar(&b.reports, "report", nil, "write the full report to a .html, .md or .json `FILE`; may be repeated")
	flags.StringVar(&b.baseline, "baseline", "", "exit 3 if this run is significantly worse than the JSON report in `FILE`")
	flags.Float64Var(&b.tolerance, "tolerance", 0, "the fall in a `share` that --baseline puts down to retraining (default: by the number of training rows)")
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		if err := cmp.Or(b.train.check(), b.check(paths), b.checkLLMFlags(), b.checkReports(paths)); err != nil {
			return err
		}
		return b.run(cmd.Context(), paths)
	}
	return cmd
}

func (b *bench) check(paths []string) error {
	idle := slices.IndexFunc(b.trainingOnly, b.flags.Changed)
	switch {
	case b.model != "" && b.test == "":
		return usageErrorf("--model needs --test, with rows that the model was not trained on")
	case b.model != "" && idle >= 0 && len(paths) == 0:
		return usageErrorf("--%s is for training, and --model is already trained", b.trainingOnly[idle])
	case b.model != "" && b.tune:
		return usageErrorf("--tune is for training, and --model is already trained")
	case b.model != "" && len(b.embedders) > 1:
		return usageErrorf("--model has one embedder: leave out --model to compare several")
	case b.model == "" && b.test != "" && len(paths) == 0:
		return usageErrorf("--test needs DATA to train on, or --model")
	case !(b.settings.CPUHour >= 0) || math.IsInf(b.settings.CPUHour, 0):
		return usageErrorf("--cpu-hour is an amount of at least 0, such as 0.04")
	case b.settings.Volume < 1 || b.settings.LLMRows < 0:
		return usageErrorf("--volume is at least 1, and --llm-rows at least 0")
	case !(b.tolerance >= 0 && b.tolerance < 1):
		return usageErrorf("--tolerance is a share of at least 0 and below 1, such as 0.02")
	}
	for _, names := range [][]string{b.embedders, b.llms} {
		for i, name := range names {
			if slices.Contains(names[:i], name) {
				return usageErrorf("%s is named twice", name)
			}
		}
	}
	return nil
}

func (b *bench) run(ctx context.Context, paths []string) error {
	// What can fail at once comes before the training.
	baseline, err := b.readBaseline()
	if err != nil {
		return err
	}
	trained, err := b.readData(paths)
	if err != nil {
		return err
	}
	if err := b.openLLMs(ctx); err != nil {
		return err
	}
	if err := b.lineUp(ctx, trained); err != nil {
		return err
	}
	s := b.settings
	s.Seed, s.Progress = trained.Seed, b.progress.show
	s.Slices, s.Curves = b.json || len(b.reports) > 0, len(b.reports) > 0
	result, err := b.measure(ctx, s)
	if err != nil {
		return err
	}
	if b.test != "" {
		result.Data.TestFile = filepath.Base(b.test)
	}
	if baseline != nil {
		if !b.flags.Changed("tolerance") {
			b.tolerance = benchmark.RetrainingNoise(baseline.Data.TrainRows)
		}
		if err := result.CheckAgainst(baseline, b.tolerance); err != nil {
			return fmt.Errorf("%s: %w", b.baseline, err)
		}
	}
	return cmp.Or(b.deliver(result), gateFailure(result), llmFailure(result))
}

// readData fills in the training and test rows, and returns how to train.
func (b *bench) readData(paths []string) (training.Settings, error) {
	s, err := b.trainSettings(b.train)
	if err != nil {
		return s, err
	}
	set := &datasets.Set{}
	if len(paths) > 0 {
		if set, err = b.readExamples(*b.train.data, paths...); err != nil {
			return s, err
		}
	} else if b.model == "" {
		if set = sample.Set(); b.train.intents == "" {
			s.Intents = sample.Intents()
		}
		b.say("%s", set.Sources[0])
	}
	if b.test == "" {
		b.settings.Train, b.settings.Test = datasets.Split(set.Examples, benchTestShare, s.Seed)
		if err := training.CheckData(set.Examples, s.Intents); err != nil || len(b.settings.Test) > 0 {
			return s, err
		}
		return s, fmt.Errorf("%s has too few distinct rows to set any aside: add rows, or give --test", paths[0])
	}
	options := *b.train.data
	options.Split = "test"
	test, err := b.readExamples(options, b.test)
	if err == nil {
		b.settings.Train, b.settings.Test = set.Examples, test.Examples
	}
	return s, err
}

// lineUp loads or trains the local routers.
func (b *bench) lineUp(ctx context.Context, s training.Settings) error {
	examples, names := b.settings.Train, b.embedders
	if len(names) == 0 {
		names = []string{""}
	}
	if b.model != "" {
		r, err := b.loadRouter(ctx, b.model, names[0], b.services.baseURL)
		if err == nil {
			b.settings.Entries, err = benchmark.Beside(ctx, r, examples, s)
		}
		return err
	}
	var each []training.Settings
	for _, name := range names {
		s, err := b.withEmbedder(ctx, s, name, b.services.baseURL, examples)
		if err != nil {
			return err
		}
		each = append(each, s)
	}
	var err error
	b.settings.Entries, err = benchmark.LineUp(ctx, examples, each)
	return err
}
