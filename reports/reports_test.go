package reports

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/rivo/uniseg"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"pgregory.net/rapid"

	"github.com/turnout-router/turnout/benchmark"
	"github.com/turnout-router/turnout/internal/display"
	"github.com/turnout-router/turnout/internal/limits"
)

// version1 is a run on part of the bundled sample with a scripted LLM, in format version 1. It is never regenerated.
func version1(t testing.TB) ([]byte, *benchmark.Result) {
	t.Helper()
	data, err := os.ReadFile("testdata/v1.json")
	if err != nil {
		t.Fatal(err)
	}
	r, err := ReadJSON(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	return data, r
}

func render(t interface{ Fatal(...any) }, format func(io.Writer, *benchmark.Result) error, r *benchmark.Result) string {
	var out strings.Builder
	if err := format(&out, r); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// checkHolds checks that every field of old is in now with the same value. Fields may be added.
func checkHolds(t *testing.T, path string, old, now any) {
	switch old := old.(type) {
	case map[string]any:
		now, _ := now.(map[string]any)
		for key, value := range old {
			checkHolds(t, path+"."+key, value, now[key])
		}
	case []any:
		now, _ := now.([]any)
		if len(now) != len(old) {
			t.Fatalf("%s has %d items, not %d", path, len(now), len(old))
		}
		for i := range old {
			checkHolds(t, fmt.Sprintf("%s[%d]", path, i), old[i], now[i])
		}
	default:
		if !reflect.DeepEqual(old, now) {
			t.Errorf("%s is %v, not %v", path, now, old)
		}
	}
}

func TestVersion1Opens(t *testing.T) {
	data, r := version1(t)
	var old, now any
	if json.Unmarshal(data, &old) != nil || json.Unmarshal([]byte(render(t, JSON, r)), &now) != nil {
		t.Fatal("not JSON")
	}
	checkHolds(t, "report", old, now)

	// As a baseline, its decisions give the figures that it states.
	_, baseline := version1(t)
	if err := r.CheckAgainst(baseline, 0); err != nil || !r.Gate.Passed || len(r.Gate.Flips) > 0 || len(r.Gate.Checks) != 7 {
		t.Fatalf("against itself: %+v, %v", r.Gate, err)
	}
	for _, c := range r.Gate.Checks {
		q := r.Router(c.Router).Quality
		if stated := map[string]*benchmark.Figure{"macro_f1": q.MacroF1, "precision": q.Precision, "coverage": q.Coverage}[c.Metric]; stated != nil && points(stated.Value) != points(c.Before) {
			t.Errorf("%+v was %v", c, stated.Value)
		}
	}
}

func TestReadJSONRefuses(t *testing.T) {
	data, _ := version1(t)
	for input, want := range map[string]string{
		string(data[:len(data)/2]): "not a whole",
		"[]":                       "not a whole",
		strings.Replace(string(data), `"version":1`, `"version":2`, 1): "upgrade turnout",
		strings.Replace(string(data), `"row":0`, `"row":9999`, 1):      "not a whole",
	} {
		if _, err := ReadJSON(strings.NewReader(input)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// Windows PowerShell's > writes UTF-16, and some editors add a byte order mark.
func TestReadJSONAsWindowsSavesIt(t *testing.T) {
	data, want := version1(t)
	for _, saved := range []encoding.Encoding{unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)} {
		if got, err := ReadJSON(transform.NewReader(bytes.NewReader(data), saved.NewEncoder())); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%v: %v", saved, err)
		}
	}
}

func TestOversizedReportIsRefusedUnread(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "large.json"))
	if err != nil || file.Truncate(limits.FileBytes+1) != nil {
		t.Fatal("no file", err)
	}
	defer file.Close()
	_, err = ReadJSON(file)
	if read, _ := file.Seek(0, io.SeekCurrent); !errors.Is(err, errTooLarge) || read > 0 {
		t.Errorf("got %v after %d bytes", err, read)
	}
}

func FuzzReadJSON(f *testing.F) {
	_, r := version1(f)
	f.Add([]byte(`{"format":"turnout-bench","version":1,"routers":[null]}`))
	f.Add([]byte(`{"format":"turnout-bench","version":1,"lead":"m","rows":[{"text":"a","intents":["x"]}],
		"routers":[{"name":"m","kind":"model","quality":{},"cost":{},"decisions":[{"row":0,"status":"routed","intents":["x"]}]}]}`))
	// This one shares a row with the run, and has a ladder and another embedder, so that every check is reached.
	row, _ := json.Marshal(r.Rows[0])
	const decided = `"quality":{},"cost":{"cpu_seconds":1},"decisions":[{"row":0,"status":"unsure","usage":{"calls":1,"input_tokens":9}}]`
	f.Add(fmt.Appendf(nil, `{"format":"turnout-bench","version":1,"lead":"m","setup":{"cpu":%q,"threads":%d},"rows":[%s],"verdict":{"ladder":"l"},
		"routers":[{"name":"m","kind":"model",%s},{"name":"l","kind":"ladder",%[4]s}]}`, r.Setup.CPU, r.Setup.Threads, row, decided))
	f.Fuzz(func(t *testing.T, data []byte) {
		if old, err := ReadJSON(bytes.NewReader(data)); err == nil && r.CheckAgainst(old, 0) == nil {
			render(t, Terminal, r)
			render(t, JSON, r)
		}
	})
}

// renamed puts the user's text in every place that can hold some.
func renamed(t testing.TB, words string) *benchmark.Result {
	data, _ := version1(t)
	quoted, _ := json.Marshal(words)
	inner := string(quoted[1 : len(quoted)-1])
	r, err := ReadJSON(strings.NewReader(strings.NewReplacer(
		"ollama:", inner, "_order", inner, "_item", inner, ".csv", inner, `"text":"`, `"text":"`+inner, `"LLM `, `"LLM `+inner, `"keyword":"`, `"keyword":"`+inner,
	).Replace(string(data))))
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestTerminalFits(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"оченьдлинноеслово", "漢字", " ", "\n", "\x1b[31m", "\t", "x", "👩‍👩‍👧", "\u202e", "é"})
	rapid.Check(t, func(rt *rapid.T) {
		r := renamed(t, strings.Join(rapid.SliceOfN(pieces, 0, 40).Draw(rt, "name"), ""))
		for line := range strings.Lines(render(rt, Terminal, r)) {
			if line = strings.TrimSuffix(line, "\n"); uniseg.StringWidth(line) > display.Columns || display.Line(line) != line {
				rt.Fatalf("%d columns: %q", uniseg.StringWidth(line), line)
			}
		}
	})
}

func TestMarkdownKeepsTextAsText(t *testing.T) {
	const words = "a|b\n# <img src=x> [c](http://d) `e` *f* @g"
	out := render(t, Markdown, renamed(t, words))
	if want := "a\\|b \\# \\<img src=x\\> \\[c\\](http:\u2060//d) \\`e\\` \\*f\\* @\u2060g"; !strings.Contains(out, want) || strings.Count(out, "<img") != strings.Count(out, `\<img`) {
		t.Errorf("no %q in:\n%s", want, out)
	}
	columns := 0
	for line := range strings.Lines(out) {
		bars := strings.Count(line, "|") - strings.Count(line, `\|`)
		if columns > 0 && bars > 0 && bars != columns {
			t.Errorf("a row has %d bars, and the one before %d: %s", bars, columns, line)
		}
		columns = bars
	}
}

func TestHeadline(t *testing.T) {
	for want, change := range map[string]func(*benchmark.Result, *benchmark.Quality){
		"Deploy the trained model with no LLM.": func(*benchmark.Result, *benchmark.Quality) {},
		"only with a fallback":                  func(_ *benchmark.Result, q *benchmark.Quality) { q.Answered = 2 },
		"Do not deploy yet":                     func(_ *benchmark.Result, q *benchmark.Quality) { q.Answered = 0 },
		"misses its precision goal":             func(_ *benchmark.Result, q *benchmark.Quality) { q.Precision.High = 0.5 },
		"Deploy the ladder":                     func(r *benchmark.Result, _ *benchmark.Quality) { r.Verdict.Deploy = "ladder" },
		"alone, with the plain prompt":          func(r *benchmark.Result, _ *benchmark.Quality) { r.Verdict.Deploy = "LLM plain" },
	} {
		_, r := version1(t)
		q := r.Router(r.Lead).Quality
		r.Verdict.Deploy, q.Answered, q.Precision.High = r.Lead, q.Rows, 1
		if change(r, q); !strings.Contains(newReport(r, false).headline(), want) {
			t.Errorf("%q lacks %q", newReport(r, false).headline(), want)
		}
	}
}

func TestVerdictClaimsNoMoreThanTheFigures(t *testing.T) {
	for _, c := range []struct {
		change     func(*benchmark.Measurement)
		want, lack string
	}{
		{func(m *benchmark.Measurement) { m.Quality.Answered, m.Quality.Precision = 0, nil }, "It takes", "answers are right"},
		{func(m *benchmark.Measurement) {
			m.Quality.Answered, m.Quality.Precision = 3, &benchmark.Figure{Value: 2.0 / 3, Low: 0.21, High: 0.94}
		}, "66.7% is below the goal of 90.0%, but on 3 answers that may be chance", "--traffic"},
		{func(m *benchmark.Measurement) {
			m.Quality.Answered, m.Quality.Precision = 1, &benchmark.Figure{Value: 1, Low: 0.207, High: 1}
		}, "On 1 answer the goal of 90.0% precision is not proven: it could be as low as 20.7%", "below the goal"},
		{func(m *benchmark.Measurement) { m.Remote = true }, "cheaper before the embedding service's own cost", "a month. The model alone"},
	} {
		_, r := version1(t)
		r.Verdict.Deploy, r.Setup.Goal = r.Lead, 0.9
		c.change(r.Router(r.Lead))
		if got := strings.Join(newReport(r, false).verdict(), " "); !strings.Contains(got, c.want) || strings.Contains(got, c.lack) {
			t.Errorf("want %q and no %q in: %s", c.want, c.lack, got)
		}
	}
}

func TestNumbers(t *testing.T) {
	for got, want := range map[string]string{
		Dollars(0): "$0", Dollars(3e-8): "<$0.000001", Dollars(0.0000524): "$0.000052", Dollars(0.0996): "$0.10", Dollars(12345.6): "$12,346",
		duration(1.44e-6): "1.4 µs", duration(0.000999): "1 ms", duration(0.0123): "12 ms", duration(2.46): "2.5 s",
		byCost.of(0.97): "about as dear", bySpeed.of(1.04): "about as fast", bySpeed.of(0.9): "1.1 times slower",
		byCost.of(0.25): "4 times dearer", bySpeed.of(12678): "13,000 times faster", signedPoints(-1e-9): "+0.0",
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
