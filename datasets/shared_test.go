package datasets

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/turnout-router/turnout/internal/testenv"
)

// pairs writes each example as "text=label".
func pairs(examples []Example) (all []string) {
	for _, example := range examples {
		all = append(all, example.Text+"="+Label(example.Intents))
	}
	return all
}

func mustRead(t testing.TB, opts Options, paths ...string) *Set {
	t.Helper()
	set, err := Read(opts, paths...)
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func TestReadsEveryLookAlike(t *testing.T) {
	dir := testenv.Shared(t, "inputs")
	want := slices.Sorted(slices.Values(pairs(mustRead(t, Options{}, filepath.Join(dir, "expected.csv")).Examples)))
	if len(want) != 12 {
		t.Fatalf("expected.csv has %d rows, want 12", len(want))
	}
	// These are refused with a message that names the flag, and then read with it.
	ambiguous := map[string]struct {
		flag string
		opts Options
	}{
		"windows-1252.csv":       {"--encoding", Options{Encoding: "windows-1252"}},
		"column-per-intent.csv":  {"--label-column header", Options{LabelColumn: "header"}},
		"semicolon-scenario.csv": {"--label-column scenario+intent", Options{TextColumn: "answer_from_user", LabelColumn: "scenario+intent"}},
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		if entry.Name() == "README.md" {
			continue
		}
		t.Run(entry.Name(), func(t *testing.T) {
			path := filepath.Join(dir, entry.Name())
			doubt, is := ambiguous[entry.Name()]
			if _, err := Read(Options{}, path); is && (err == nil || !strings.Contains(err.Error(), doubt.flag)) {
				t.Errorf("got %v, want a message that names %s", err, doubt.flag)
			}
			set := mustRead(t, doubt.opts, path)
			if got := slices.Sorted(slices.Values(pairs(set.Examples))); !slices.Equal(got, want) {
				t.Errorf("%v\ngot  %q\nwant %q", set.Sources, got, want)
			}
			t.Log(set.Sources[0])
		})
	}
}

// The counts are those that the data sets' publishers give.
func TestReadsPublicData(t *testing.T) {
	for name, want := range map[string][3]int{
		"banking77/train.csv":         {10003, 77, 0},
		"banking77/test.csv":          {3080, 77, 0},
		"clinc150/train.csv":          {15100, 150, 100},
		"clinc150/test.csv":           {5500, 150, 1000},
		"hint3-sofmattress/train.csv": {328, 21, 0},
		"hint3-curekart/train.csv":    {600, 28, 0},
		"ru-chatbot/train.csv":        {5563, 79, 0},
	} {
		source := mustRead(t, Options{}, testenv.Shared(t, "data/"+name)).Sources[0]
		if got := [3]int{source.Rows, source.Intents, source.OutOfScope}; got != want || source.Notes != nil {
			t.Errorf("%v, want %v and no notes", source, want)
		}
	}
}

func TestGroupsStaySmallOnPublicData(t *testing.T) {
	for _, name := range []string{"banking77", "clinc150", "ru-chatbot"} {
		examples := mustRead(t, Options{}, testenv.Shared(t, "data/"+name+"/train.csv")).Examples
		sizes := make([]int, len(examples))
		groups := NearDuplicates(Texts(examples))
		for _, group := range groups {
			sizes[group]++
		}
		t.Logf("%s: %d rows, %d groups, the largest of %d", name, len(examples), slices.Max(groups)+1, slices.Max(sizes))
		if slices.Max(sizes) > 30 || slices.Max(groups) < len(examples)*8/10 {
			t.Errorf("%s: the groups are too large", name)
		}
	}
}
