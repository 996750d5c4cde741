package cli

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/pflag"

	"github.com/turnout-router/turnout/datasets"
	"github.com/turnout-router/turnout/internal/display"
	"github.com/turnout-router/turnout/internal/limits"
)

// dataFlags adds the flags that settle how a file is read.
func (a *app) dataFlags(flags *pflag.FlagSet) *datasets.Options {
	options := &datasets.Options{Stdin: a.stdin}
	flags.StringVar(&options.TextColumn, "text-column", "", "`NAME` or number of the column with the requests")
	flags.StringVar(&options.LabelColumn, "label-column", "", "`NAME` or number of the column with the intents")
	flags.StringVar(&options.Encoding, "encoding", "", "`NAME` of the files' encoding, such as windows-1252 (default UTF-8)")
	return options
}

// readExamples reads labelled files, and says what it read.
func (a *app) readExamples(options datasets.Options, paths ...string) (*datasets.Set, error) {
	a.progress.show("Reading", 0, 1)
	set, err := datasets.Read(options, paths...)
	if err != nil {
		return nil, err
	}
	for _, source := range set.Sources {
		a.say("%s", source)
	}
	return set, nil
}

// readRequests reads a file of traffic whole, and says what it read.
func (a *app) readRequests(options datasets.Options, path string) ([]datasets.Request, datasets.Source, error) {
	reader := datasets.NewRequestReader(options, path)
	var requests []datasets.Request
	for request, err := range reader.All() {
		if err == nil && len(requests) == limits.Rows {
			err = fmt.Errorf("%s has more than the limit of %s: use a random sample", path, display.Count(limits.Rows, "row"))
		}
		if err != nil {
			return nil, datasets.Source{}, err
		}
		requests = append(requests, request)
	}
	a.say("%s", reader.Source())
	return requests, reader.Source(), nil
}

// checkOutput refuses, before any long work, an output that cannot be written or would replace an input.
func checkOutput(output string, inputs ...string) error {
	if info, err := os.Stat(filepath.Dir(output)); err != nil || !info.IsDir() {
		return fmt.Errorf("cannot write %s: there is no folder %s", output, filepath.Dir(output))
	}
	target, err := os.Stat(output)
	if err == nil && target.IsDir() {
		return usageErrorf("%s is a folder: name a file", output)
	}
	for _, input := range inputs {
		if source, failure := os.Stat(input); err == nil && failure == nil && os.SameFile(source, target) {
			return usageErrorf("the output %s would replace an input: name another file", output)
		}
	}
	return nil
}
