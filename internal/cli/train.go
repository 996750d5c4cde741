package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/turnout-router/turnout/audit"
	"github.com/turnout-router/turnout/datasets"
	"github.com/turnout-router/turnout/internal/display"
	"github.com/turnout-router/turnout/router"
	"github.com/turnout-router/turnout/router/model"
	"github.com/turnout-router/turnout/training"
)

func init() { commands = append(commands, trainCommand) }

// trainFlags are the flags that train and bench share, but for --embedder and --base-url.
type trainFlags struct {
	data             *datasets.Options
	settings         training.Settings
	intents, traffic string
	tune             *bool
}

const embedderHelp = "`E` is a hub name, a folder, ollama:NAME, openai:NAME or ngram (default: chosen from the data)"

func (a *app) addTrainFlags(flags *pflag.FlagSet) *trainFlags {
	f := &trainFlags{data: a.dataFlags(flags), settings: training.Defaults(nil), tune: &a.tune}
	s := &f.settings
	s.Cached, s.Progress = a.cached, a.progress.show
	flags.StringVar(&s.Head, "head", s.Head, "auto, centroid, logistic or kernel")
	flags.StringVar(&f.intents, "intents", "", "YAML `FILE` with descriptions, keywords, patterns and examples")
	flags.Float64Var(&s.Precision, "precision", s.Precision, "the `share` of answers that should be right")
	flags.Float64Var(&s.OOSShare, "oos-share", s.OOSShare, "the `share` of live requests assumed to belong to no intent")
	flags.StringVar(&f.traffic, "traffic", "", "`FILE` with a random sample of live requests; labels certify the precision")
	flags.StringSliceVar(&s.Rungs, "rungs", nil, "the local `rungs` that may answer (default rule,static,embedding)")
	flags.BoolVar(f.tune, "tune", false, "fine-tune the in-process encoder, and keep it if that helps")
	flags.BoolVar(&s.NoExamples, "no-examples", false, "keep the training texts out of the model file")
	flags.Uint64Var(&s.Seed, "seed", 0, "seed `N` of the folds and samples")
	return f
}

// check finds a wrong call before anything is read.
func (f *trainFlags) check() error {
	if err := f.settings.Check(); err != nil {
		return exitError{exitUsage, err}
	}
	if *f.tune && f.settings.Rungs != nil && !slices.Contains(f.settings.Rungs, router.EmbeddingRung) {
		return usageErrorf("--tune needs the embedding rung")
	}
	return nil
}

// trainSettings reads the files that the flags name. The embedder is left for withEmbedder.
func (a *app) trainSettings(f *trainFlags) (s training.Settings, err error) {
	s = f.settings
	if f.intents != "" {
		if s.Intents, err = datasets.ReadIntents(f.intents); err != nil {
			return s, err
		}
	}
	if f.traffic != "" {
		var source datasets.Source
		if s.Traffic, source, err = a.readRequests(*f.data, f.traffic); err != nil {
			return s, err
		}
		if source.Mined {
			return s, fmt.Errorf("%s holds rows that `turnout mine` picked, which are no random sample: train on them as DATA, and give --traffic other rows", f.traffic)
		}
		if len(s.Traffic) == 0 {
			return s, fmt.Errorf("%s holds no requests", f.traffic)
		}
	}
	return s, nil
}

// withEmbedder completes the settings with the embedder that a flag names, or that suits the examples.
func (a *app) withEmbedder(ctx context.Context, s training.Settings, name, baseURL string, examples []datasets.Example) (training.Settings, error) {
	// Data that cannot train is not worth a download.
	err := training.CheckData(examples, s.Intents)
	switch texts := datasets.Texts(examples); {
	case err != nil || !s.NeedsEmbedder():
	case !a.tune:
		s.Embedder, err = a.embedder(ctx, name, baseURL, texts)
	default:
		if s.Tune, err = a.tunable(ctx, name, texts); err == nil {
			s.Embedder = s.Tune.Frozen()
		}
	}
	return s, err
}

// trainResult is the output of `train --json`.
type trainResult struct {
	*training.Summary
	Sources []datasets.Source `json:"sources"`
	// Finding is the worst that `turnout audit` would report.
	Finding string `json:"finding,omitempty"`
	// Model is the file's path, and empty when none was written.
	Model      string         `json:"model"`
	ModelBytes int64          `json:"model_bytes"`
	HoldsTexts bool           `json:"holds_texts"`
	Changes    []intentChange `json:"changes,omitempty"`
}

func trainCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "train DATA...", Short: "Train a router from labelled requests", Args: needs(1, -1),
		Example: "  turnout train requests.csv -o support.turnout --precision 0.95",
	}
	flags := a.addTrainFlags(cmd.Flags())
	output := cmd.Flags().StringP("output", "o", "model.turnout", "the model `FILE` to write")
	embedder := cmd.Flags().String("embedder", "", embedderHelp)
	baseURL := cmd.Flags().String("base-url", "", baseURLHelp)
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		if err := cmp.Or(flags.check(), checkOutput(*output, append(paths, flags.intents, flags.traffic)...)); err != nil {
			return err
		}
		set, err := a.readExamples(*flags.data, paths...)
		if err != nil {
			return err
		}
		settings, err := a.trainSettings(flags)
		if err != nil {
			return err
		}
		if settings, err = a.withEmbedder(cmd.Context(), settings, *embedder, *baseURL, set.Examples); err != nil {
			return err
		}
		r, summary, err := training.Train(cmd.Context(), set.Examples, settings)
		if err != nil {
			return err
		}
		result := trainResult{Summary: summary, Sources: set.Sources, Finding: audit.Headline(set.Examples, r.Intents(), summary.HeldOut)}
		if !summary.Reached && cmd.Flags().Changed("precision") {
			return cmp.Or(a.printTraining(result), unreached(summary))
		}
		if err := result.save(r.Model(), *output); err != nil {
			return err
		}
		return a.printTraining(result)
	}
	return cmd
}

func unreached(s *training.Summary) error {
	best := "the data supports " + display.Percent(s.Precision)
	if s.Accuracy == nil {
		best = "no row could be held out to measure it"
	} else if s.Coverage == 0 {
		best = "no held-out row gets a confident answer"
	}
	return exitError{exitGate, fmt.Errorf("--precision %v cannot be reached: %s. No model was written; lower the goal or add examples", s.Goal, best)}
}

func (r *trainResult) save(m *model.Model, path string) error {
	if old, err := model.Read(path); err == nil {
		r.Changes = intentChanges(old.Intents, m.Intents)
	}
	if err := m.Save(path); err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	r.Model, r.ModelBytes, r.HoldsTexts = path, info.Size(), len(m.Examples) > 0
	return nil
}
