package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/turnout-router/turnout/benchmark"
	"github.com/turnout-router/turnout/internal/atomicfile"
	"github.com/turnout-router/turnout/internal/display"
	"github.com/turnout-router/turnout/reports"
)

// reportFormat returns the writer that a file's name asks for, or nil.
func reportFormat(path string) func(io.Writer, *benchmark.Result) error {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".html", ".htm":
		return reports.HTML
	case ".md", ".markdown":
		return reports.Markdown
	case ".json":
		return reports.JSON
	}
	return nil
}

// checkReports counts the baseline as an input: a failing run that replaced it would pass the next time.
func (b *bench) checkReports(paths []string) error {
	inputs := append([]string{b.test, b.model, b.baseline, b.recording, b.train.intents, b.train.traffic}, paths...)
	for _, path := range b.reports {
		if reportFormat(path) == nil {
			return usageErrorf("--report takes a file that ends in .html, .md or .json, not %q", path)
		}
		if filepath.Clean(path) == filepath.Clean(b.recording) {
			return usageErrorf("the report %s would replace the recording: name another file", path)
		}
		if err := checkOutput(path, inputs...); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) readBaseline() (*benchmark.Result, error) {
	if b.baseline == "" {
		return nil, nil
	}
	file, err := os.Open(b.baseline)
	if err != nil {
		return nil, fmt.Errorf("%w: write a baseline with --report FILE.json", err)
	}
	defer file.Close()
	old, err := reports.ReadJSON(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", b.baseline, err)
	}
	return old, nil
}

// deliver writes the files first, since a closed pipe ends the program. One output's failure costs no other.
func (b *bench) deliver(result *benchmark.Result) (failure error) {
	var written []string
	for _, path := range b.reports {
		err := atomicfile.Write(path, func(w io.Writer) error { return reportFormat(path)(w, result) })
		if failure = cmp.Or(failure, err); err == nil {
			written = append(written, path)
		}
	}
	for _, path := range written {
		b.say("Wrote %s, which quotes test rows", path)
	}
	b.progress.clear()
	if b.json {
		return cmp.Or(failure, reports.JSON(b.stdout, result))
	}
	return cmp.Or(failure, reports.Terminal(b.stdout, result))
}

func gateFailure(result *benchmark.Result) error {
	if result.Gate == nil || result.Gate.Passed {
		return nil
	}
	var worse []string
	for _, c := range result.Gate.Checks {
		if c.Failed {
			worse = append(worse, c.Metric+" of "+c.Router)
		}
	}
	return exitError{exitGate, fmt.Errorf("significantly worse than the baseline: %s", display.List(worse, 6))}
}
