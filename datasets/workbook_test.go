package datasets

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"
)

// workbook writes the sheets, lets change alter them, and gives the file as standard input.
func workbook(t *testing.T, sheets map[string][][]any, change func(*excelize.File) error) Options {
	book := excelize.NewFile()
	for sheet, rows := range sheets {
		_, _ = book.NewSheet(sheet)
		for i, cells := range rows {
			if err := book.SetSheetRow(sheet, fmt.Sprint("A", i+1), &cells); err != nil {
				t.Fatal(err)
			}
		}
	}
	if err := change(book); err != nil {
		t.Fatal(err)
	}
	data, err := book.WriteToBuffer()
	if err != nil {
		t.Fatal(err)
	}
	return Options{Stdin: data}
}

func TestReadWorkbook(t *testing.T) {
	set := mustRead(t, workbook(t, map[string][][]any{
		"Sheet1": {{"Read me first"}},
		"Test":   {{"text", "label"}, {"held out", "x"}},
		"Train":  {{"Our intents"}, {}, {"Intent", "Utterance"}, {"x", "a"}, {nil, 42}, {"y", "b"}, {}, {nil, "not yet labelled"}},
	}, func(book *excelize.File) error {
		chart := &excelize.Chart{Type: excelize.Col, Series: []excelize.ChartSeries{{Values: "Train!$B$5:$B$5"}}}
		return errors.Join(book.MergeCell("Train", "A4", "A5"), book.MergeCell("Train", "A7", "A8"), book.AddChartSheet("Chart", chart))
	}), "-")
	if got := pairs(set.Examples); !slices.Equal(got, []string{"a=x", "42=x", "b=y"}) || set.Examples[2].Line != 6 ||
		!strings.Contains(set.Sources[0].String(), `read sheet "Train" and left out`) {
		t.Errorf("got %q from %v", got, set.Sources[0])
	}
}

func TestTrafficInOneColumnOfAWorkbook(t *testing.T) {
	for _, above := range [][][]any{nil, {{"Message"}}, {{"Export of May"}, {}, {"text"}}} {
		rows := slices.Concat(above, [][]any{{"hi"}, {}, {"my bag"}})
		var got []string
		for r, err := range Requests(workbook(t, map[string][][]any{"Sheet1": rows}, func(*excelize.File) error { return nil }), "-") {
			got = append(got, fmt.Sprint(r.Text, err))
		}
		if all := strings.Join(got, " / "); all != "hi<nil> / <nil> / my bag<nil>" {
			t.Errorf("under %v got %q", above, all)
		}
	}
}

func TestDamagedWorkbookIsRefused(t *testing.T) {
	const sheet = "xl/worksheets/sheet1.xml"
	changed := func(old, with string) string {
		files := workbookFiles(t)
		files[sheet] = strings.Replace(files[sheet], old, with, 1)
		return zipOf(t, files)
	}
	for name, content := range map[string]string{
		"a wrong checksum":    strings.Replace(zipOf(t, workbookFiles(t)), "<t>b</t>", "<t>c</t>", 1),
		"a control character": changed(`<row r="4"`, "\v"+`<row r="4"`),
		"deep nesting":        changed(`<row r="4"`, strings.Repeat("<a>", 100)+`<row r="4"`),
	} {
		if _, err := Read(Options{Stdin: strings.NewReader(content)}, "-"); err == nil || !strings.Contains(err.Error(), "damaged") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
