package server

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/turnout-router/turnout/datasets"
)

func logRequests(t *testing.T, path string, texts []string) {
	log, err := OpenRequestLog(path)
	must(t, err)
	start(t, Options{Log: log}).askAll(append(slices.Clone(texts), " ")...).expect(t, 200)
	must(t, log.Close())
}

func TestLogReadsBackAsUnlabelledTraffic(t *testing.T) {
	many := append(sampleTexts(), "two\nlines, \"quoted\"")
	for name, texts := range map[string][]string{"a.jsonl": many, "a.log": many, "one.jsonl": {sureText}, "one": {sureText}} {
		path := filepath.Join(t.TempDir(), name)
		logRequests(t, path, texts)
		reader := datasets.NewRequestReader(datasets.Options{}, path)
		var got []string
		for request, err := range reader.All() {
			must(t, err)
			if got = append(got, request.Text); request.Labelled {
				t.Fatalf("%s: %+v has a label", name, request)
			}
		}
		if !slices.Equal(got, texts) || reader.Source().Mined {
			t.Errorf("%s: read %d of %d texts from %+v", name, len(got), len(texts), reader.Source())
		}
		if set, err := datasets.Read(datasets.Options{}, path); err == nil {
			t.Errorf("%s would train as %v", name, set.Sources)
		}
	}
}

func TestLogIsPrivateAndContinues(t *testing.T) {
	path := filepath.Join(t.TempDir(), "requests.jsonl")
	must(t, os.WriteFile(path, []byte(logLineStart+"cut short"), 0o644))
	logRequests(t, path, []string{sureText})
	data, err := os.ReadFile(path)
	must(t, err)
	if !strings.HasPrefix(string(data), logLineStart+"cut short\n"+logLineStart) {
		t.Errorf("got %s", data)
	}
	if info, _ := os.Stat(path); runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the mode is %v", info.Mode())
	}
	must(t, os.WriteFile(path, []byte("text,label\nhi,greet\n"), 0o600))
	if _, err := OpenRequestLog(path); err == nil {
		t.Error("a data file was taken for a log")
	}
}

func TestBrokenLogWarnsOnceAndStopsNothing(t *testing.T) {
	log, err := OpenRequestLog(filepath.Join(t.TempDir(), "requests.jsonl"))
	must(t, err)
	must(t, log.Close())
	var warnings atomic.Int64
	s := start(t, Options{Log: log, Say: func(string, ...any) { warnings.Add(1) }})
	s.ask(sureText).expect(t, 200)
	s.ask(sureText).expect(t, 200)
	if failures := s.metric("turnout_request_log_failures_total"); warnings.Load() != 1 || failures != 2 {
		t.Errorf("%d warnings of %v failures", warnings.Load(), failures)
	}
}
