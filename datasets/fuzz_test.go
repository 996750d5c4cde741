package datasets

import (
	"archive/zip"
	"bytes"
	"io"
	"maps"
	"os"
	"path/filepath"
	"runtime/metrics"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/xuri/excelize/v2"
)

// allocated returns the MiB that run takes from the heap, freed or not.
func allocated(run func()) uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	before := sample[0].Value.Uint64()
	run()
	metrics.Read(sample)
	return (sample[0].Value.Uint64() - before) >> 20
}

var fuzzOptions = []Options{{}, {TextColumn: "1"}, {LabelColumn: "header"}, {TextColumn: "text", LabelColumn: "2+3"}, {Split: "test"}}

// checkReading reads a file as examples and as traffic. It may be refused, but
// never gives a malformed row, an error of several lines or a large allocation.
func checkReading(t *testing.T, path, content string, choice uint8) {
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = os.Remove(path) }() // overwriting a file is far slower
	opts := fuzzOptions[int(choice)%len(fuzzOptions)]
	used := allocated(func() {
		set, err := Read(opts, path)
		if err != nil && strings.Contains(err.Error(), "\n") {
			t.Errorf("an error of several lines: %q", err)
		}
		for i := 0; err == nil && i < len(set.Examples); i++ {
			if e := set.Examples[i]; e.Text == "" || e.Line < 1 || !slices.IsSorted(e.Intents) || slices.Contains(e.Intents, OutOfScope) {
				t.Errorf("malformed example %+v", e)
			}
		}
		for r, err := range Requests(opts, path) {
			if err == nil && r.Line < 1 {
				t.Errorf("malformed request %+v", r)
			}
		}
	})
	if used > 512 && len(content) < 1<<16 {
		t.Errorf("%d bytes took %d MiB", len(content), used)
	}
}

// fuzzText starts from the test cases that have one of the extensions.
func fuzzText(f *testing.F, extensions []string, seeds ...string) {
	for _, c := range readCases {
		if i := slices.Index(extensions, filepath.Ext(c.name)); i >= 0 && len(c.content) < 1000 {
			f.Add(c.content, uint8(i), uint8(0))
		}
	}
	for i, seed := range seeds {
		f.Add(seed, uint8(i), uint8(0))
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, content string, extension, choice uint8) {
		checkReading(t, filepath.Join(dir, "data"+extensions[int(extension)%len(extensions)]), content, choice)
	})
}

func FuzzDelimited(f *testing.F) {
	fuzzText(f, []string{".csv", ".tsv"}, "intent,examples\nx,a|b\ny,c|d\n", "text\tx\ty\na b\t1\t0\nc d\t0\t1\n", "id,text\n1,\"a\nb\"\n")
}

func FuzzJSON(f *testing.F) {
	fuzzText(f, []string{".json", ".jsonl"},
		`{"intents": [{"tag": "x", "patterns": ["a\u00e9"], "responses": ["b"]}], "utterances": [{"text": "a", "intent": "x"}]}`,
		"{\"id\": 1, \"text\": \"a\", \"label\": [\"x\"]}\n[\"b\", \"y\"]\n")
}

func FuzzYAML(f *testing.F) {
	fuzzText(f, []string{".yaml"},
		"nlu:\n- intent: x\n  examples: |\n    - a [b]{\"entity\": \"c\"}\n- intent: y\n  examples:\n  - text: |\n      d\n",
		"base: &b {label: x}\nrows:\n- {<<: *b, text: a}\n---\nrows:\n- {text: b, label: y}\n")
}

// FuzzLines covers Rasa Markdown, fastText, plain lines and the telling of a format by its content.
func FuzzLines(f *testing.F) {
	fuzzText(f, []string{".md", ".txt", ""},
		"<!-- a\nb -->\n## intent: x\n- a [b](c:d) <!-- e -->\n## synonym:s\n* t\n", "hi, there\n\n\"well\r\n", "text\nhello\n")
}

func FuzzIntents(f *testing.F) {
	f.Add("intents:\n  x:\n    description: d\n    keywords: [a, b c]\n    patterns: ['^a+']\n    examples: |\n      - e\n  oos:\n    examples: [f]\n")
	f.Add("- name: x\n  keywords: &k\n  - a\n- intent: y\n  examples: *k\n")
	f.Fuzz(func(t *testing.T, content string) {
		intents, err := ParseIntents("intents.yaml", strings.NewReader(content))
		if err == nil && (len(intents) == 0 || slices.ContainsFunc(intents, func(i Intent) bool { return i.Name == "" })) {
			t.Errorf("got %+v and no error", intents)
		}
	})
}

func zipOf(t testing.TB, files map[string]string) string {
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		file, err := archive.CreateHeader(&zip.FileHeader{Name: name})
		if err != nil {
			t.Skip(err)
		}
		_, _ = io.WriteString(file, files[name])
	}
	if err := archive.Close(); err != nil {
		t.Fatal(err)
	}
	return data.String()
}

// fuzzArchive changes one member at a time, as the checksums would refuse nearly any change to the whole.
func fuzzArchive(f *testing.F, archives ...map[string]string) {
	for i, files := range archives {
		for name, content := range files {
			if !strings.Contains(name, "theme") && !strings.HasPrefix(name, "docProps") {
				f.Add(uint8(i), name, content, uint8(0))
			}
		}
		f.Add(uint8(i), "", zipOf(f, files), uint8(0))
	}
	path := filepath.Join(f.TempDir(), "data")
	f.Fuzz(func(t *testing.T, archive uint8, name, content string, choice uint8) {
		if name != "" {
			files := maps.Clone(archives[int(archive)%len(archives)])
			files[name] = content
			content = zipOf(t, files)
		}
		checkReading(t, path, content, choice)
	})
}

func FuzzFolder(f *testing.F) {
	fuzzArchive(f, map[string]string{
		"bot/intents/x.json":             `{"name": "x", "fallbackIntent": false}`,
		"bot/intents/x_usersays_en.json": `[{"data": [{"text": "a "}, {"text": "b"}]}]`,
	}, map[string]string{"train/seq.in": "a b\nc\n", "train/label": "x\ny\n"})
}

// workbookFiles returns the members of a small workbook with a merged label, a number and a date.
func workbookFiles(t testing.TB) map[string]string {
	book := excelize.NewFile()
	for cell, row := range map[string][]any{"A1": {"label", "text"}, "A2": {"x", "a", 45000.5}, "A3": {nil, 42, true}, "A4": {"y", "b"}} {
		_ = book.SetSheetRow("Sheet1", cell, &row)
	}
	_ = book.MergeCell("Sheet1", "A2", "A3")
	style, _ := book.NewStyle(&excelize.Style{CustomNumFmt: new("yyyy-mm-dd hh:mm;0.00%")})
	_ = book.SetCellStyle("Sheet1", "C2", "C2", style)
	data, err := book.WriteToBuffer()
	if err != nil {
		t.Fatal(err)
	}
	archive, err := zip.NewReader(bytes.NewReader(data.Bytes()), int64(data.Len()))
	if err != nil {
		t.Fatal(err)
	}
	files := map[string]string{}
	for _, member := range archive.File {
		if !strings.Contains(member.Name, "theme") {
			file, _ := member.Open()
			content, _ := io.ReadAll(file)
			files[member.Name] = string(content)
		}
	}
	return files
}

func FuzzWorkbook(f *testing.F) { fuzzArchive(f, workbookFiles(f)) }

func FuzzParquet(f *testing.F) {
	type record struct {
		Text  string   `parquet:"text"`
		Label int64    `parquet:"label,optional"`
		Tags  []string `parquet:"tags,list"`
		Split string   `parquet:"split,dict"`
	}
	names := parquet.KeyValueMetadata("huggingface", `{"info": {"features": {"label": {"names": ["x", "y"]}}}}`)
	for _, option := range []parquet.WriterOption{
		parquet.DataPageVersion(1), parquet.DataPageVersion(2), parquet.Compression(&parquet.Snappy), parquet.Compression(&parquet.Zstd),
		parquet.Compression(&parquet.Lz4Raw), parquet.Compression(&parquet.Gzip),
	} {
		var data bytes.Buffer
		if err := parquet.Write(&data, []record{{"a", 1, []string{"x", "y"}, "train"}, {"b", 0, nil, "test"}}, names, option); err != nil {
			f.Fatal(err)
		}
		f.Add(data.String())
	}
	for _, name := range []string{"none", "lz4"} {
		f.Add(arrowFile(f, name))
	}
	path := filepath.Join(f.TempDir(), "data")
	f.Fuzz(func(t *testing.T, content string) { checkReading(t, path, content, 0) })
}
