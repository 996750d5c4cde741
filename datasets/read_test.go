package datasets

import (
	"archive/zip"
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/turnout-router/turnout/internal/limits"
)

func writeFile(t testing.TB, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

const (
	body     = "where is my bag,track\nis it sent yet,track\nshut on sunday?,hours\nwhen do you open,hours\n"
	bodyRead = "where is my bag=track / is it sent yet=track / shut on sunday?=hours / when do you open=hours"
)

func utf16(text string) string {
	encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

// readCases give the examples that a file holds, and a part of what its Source must say.
var readCases = []struct {
	name, content string
	opts          Options
	want, says    string
}{
	{name: "no-header.csv", content: body, want: bodyRead, says: "no header"},
	{name: "german.csv", content: "Äußerung;Absicht\n" + strings.ReplaceAll(body, ",", ";"), want: bodyRead},
	{name: "japanese.csv", content: "発話,意図\n" + body, want: bodyRead},
	{name: "georgian.csv", content: "ტექსტი,განზრახვა\n" + body, want: bodyRead},
	{name: "finnish.csv", content: "Lause,Tarkoitus\n" + body, want: bodyRead},
	{name: "finnish-by-name.csv", content: "lause,tarkoitus\n" + body, opts: Options{TextColumn: "lause"}, want: bodyRead},
	{name: "lone-first.csv", content: "hi,greet\n" + body, opts: Options{TextColumn: "1"}, want: "hi=greet / " + bodyRead},
	{name: "pandas-numbers.csv", content: "0,1\n" + body, want: bodyRead},
	{name: "long-names.csv", content: "Customer Message,True Intent\n" + body, want: bodyRead},
	{name: "title.csv", content: "Export of May 3, 2025\n\ntext,label\n" + body, want: bodyRead, says: "above the header"},
	{name: "title-no-header.csv", content: "My examples\n" + body, want: bodyRead, says: "1 row with no label (line 1)"},
	{name: "sep.csv", content: "sep=;\ntext;label\na, b;x\n", want: "a, b=x"},
	{name: "utf16.txt", content: utf16("text\tlabel\r\nпривет\tgreet\r\n"), want: "привет=greet"},
	{name: "mac.csv", content: strings.ReplaceAll("text,label\n"+body, "\n", "\r"), want: bodyRead},
	{name: "cyrillic.csv", content: "text,label\n\xe4\xe0,yes\n", opts: Options{Encoding: "windows-1251"}, want: "да=yes"},
	{name: "short.csv", content: "hi,greet\nhey,greet\nbye,leave\nciao,leave\n", want: "hi=greet / hey=greet / bye=leave / ciao=leave"},
	{name: "chinese.csv", content: "问候,你好\n问候,早上好\n退款,我要退款\n退款,退钱\n", want: "你好=问候 / 早上好=问候 / 我要退款=退款 / 退钱=退款"},
	{name: "intent-like-a-header.csv", content: "help,question\nwhy so,question\nbye,leave\nso long,leave\n", want: "help=question / why so=question / bye=leave / so long=leave"},
	{name: "text-like-a-header.csv", content: "label,text\nsms,text\nsms,write to mum\n", want: "text=sms / write to mum=sms"},
	{name: "one-each.csv", content: "where is my bag today,track\nwhen do you open,hours\n", want: "where is my bag today=track / when do you open=hours"},
	{name: "numbers.csv", content: "1,my bag,0\n2,your hours,1\n3,a parcel,0\n4,open now,1\n", want: "my bag=0 / your hours=1 / a parcel=0 / open now=1"},
	{name: "floats.csv", content: "text,label\na,7\nb,7.0\nc,7\n", want: "a=7 / b=7 / c=7"},
	{name: "rasa-version", content: "version: \"3.1\"\nnlu:\n- intent: x\n  examples: |\n    - a\n", want: "a=x"},
	{name: "coarse.csv", content: "text,label,category\na,0,shop\nb,1,shop\n", want: "a=0 / b=1", says: `"category" is not used`},
	{name: "bitext.csv", content: "flags,instruction,category,intent,response\nB,stop it,ORDER,cancel,Sure\n", want: "stop it=cancel"},
	{name: "predicted.csv", content: "query,predicted_intent,label\na,x,y\n", want: "a=y"},
	{name: "split.csv", content: "text,label,split\na,x,train\nb,x,test\nc,y,dev\nd,y,\n", want: "a=x / d=y", says: "left out 2 rows"},
	{name: "split-test.csv", content: "text,label,part\na,x,Train\nb,x,Test\n", opts: Options{Split: "test"}, want: "b=x"},
	{name: "only-test.csv", content: "text,label,split\na,x,test\n", want: "a=x"},
	{name: "oos.csv", content: "text,label\na,None\nb,OUT_OF_SCOPE\nc,No_Match\nd,oos\ne,y | x|y\n", want: "a=oos / b=oos / c=oos / d=oos / e=x|y"},
	{name: "spellings.csv", content: "text,label\na,café\nb, Cafe\u0301\u00a0\nc,café\n", want: "a=café / b=café / c=café", says: `read "Café" as "café"`},
	{name: "lists.csv", content: "text,labels\na,\"['x', 'y']\"\nb,[]\nc,x\nd,y\ne,\"y, x\"\n", want: "a=x|y / b=oos / c=x / d=y / e=x|y"},
	{name: "gaps.csv", content: "text,label\na,x\n,x\nb,\nc\nd,NaN\n", want: "a=x", says: "3 rows with no label (lines 4, 5, 6); skipped 1 row with no text (line 3)"},
	{name: "long.csv", content: "text,label\n" + strings.Repeat("a", limits.TextBytes+1) + ",x\nb,y\n", want: "b=y", says: "1 row past the size limit"},
	{name: "two-files.csv", content: "text,label\na,x\n\ufefftext,label\nb,y\n", want: "a=x / b=y", says: "repeating the header (line 3)"},
	{name: "stray-quote.csv", content: "text,label\n\"oops,x\nb,y\n\"c, d\",y\n", want: `"oops=x / b=y / c, d=y`},
	{name: "stray-quote.tsv", content: "text\tlabel\n\"oops\tx\nmy 27\"\ty\n", want: `"oops=x / my 27"=y`},
	{name: "backslashes.csv", content: "text,label\n\"say \\\"hi\\\", ok\",x\n", want: `say "hi", ok=x`},
	{name: "two-lines.csv", content: "text,label\r\n\"Hi,\r\nthere\",x\r\n", want: "Hi,\nthere=x"},
	{name: "typed.csv", content: "text,label\nHi, you there,x\nb,x\n", want: "Hi, you there=x / b=x", says: "unquoted separator"},
	{name: "typed-trailing.csv", content: strings.ReplaceAll(body+"well, is it sent,track\n", "\n", ",\n"), want: bodyRead + " / well, is it sent=track"},
	{name: "table.md", content: "| text | label |\n|---|---|\n| a b | x |\n", want: "a b=x"},
	{name: "map.json", content: `{"x": ["a", "b"], "y": ["c"]}`, want: "a=x / b=x / c=y"},
	{name: "map.yaml", content: "intents:\n  no:\n    - a\n  007:\n    - 'b'\n    - Look: c\n", want: "a=no / b=007 / Look: c=007"},
	{name: "columns.json", content: `{"text": {"0": "a", "1": "b"}, "label": {"0": "x", "1": "y"}}`, want: "a=x / b=y"},
	{name: "splits.json", content: `{"test": [["a a", "x"]], "train": [["b b", "x"], ["c c", "x"]], "oos_train": [["d d", "oos"]]}`, want: "b b=x / c c=x / d d=oos", says: "left out 1 row"},
	{name: "nested.jsonl", content: `{"request": {"text": "a"}, "intent": {"name": "x", "confidence": 1}}`, want: "a=x"},
	{name: "chat.jsonl", content: `{"messages": [{"role": "user", "content": "a"}, {"role": "assistant", "content": "b"}], "label": "x"}`, want: "a=x"},
	{name: "jq.json", content: "{\n \"text\": \"a\",\n \"label\": \"x\"\n}\n{\n \"text\": \"b\",\n \"label\": null\n}\n", want: "a=x", says: "no label (line 5)"},
	{name: "own-keys.json", content: `{"rows": [{"q": "a", "k": "x"}]}`, opts: Options{TextColumn: "q", LabelColumn: "k"}, want: "a=x"},
	{name: "intents.yaml", content: "intents:\n  x:\n    patterns: ['^a+']\n    examples: [a]\n  y:\n    patterns: [b]\n", want: "a=x"},
	{name: "rasa", content: "nlu:\n- intent: x\n  examples: |\n    - a [b](c)\n- synonym: s\n  examples: |\n    - t\n", want: "a b=x"},
	{name: "labels-last.txt", content: "a b __label__x\n__label__y c __label__x d\n", want: "a b=x / c d=x|y"},
	{name: "by-id.json", content: `{"0": {"text": "a", "label": "x"}, "1": {"text": "b", "label": null}}`, want: "a=x", says: "1 row with no label"},
	{name: "sheet.json", content: `{"values": [["label", "text"], ["x", "a"], ["y", "b"]]}`, want: "a=x / b=y"},
	{name: "sheet.jsonl", content: "[\"text\", \"label\"]\n[\"a\", \"x\"]\n", want: "a=x"},
	{name: "piped-json", content: "[{\"text\": \"a\", \"label\": \"x\"},\n{\"text\": \"b\", \"label\": \"y\"}]", want: "a=x / b=y"},
	{name: "trains.yaml", content: "book_train: [a]\nhotel: [b]\n", want: "a=book_train / b=hotel"},
	{name: "split-maps.json", content: `{"test": {"x": ["a"], "y": ["b"]}, "train": {"x": ["c"], "y": ["d"]}}`, want: "c=x / d=y", says: "left out 2 rows"},
	{name: "split-groups.json", content: `[{"intent": "x", "split": "test", "examples": ["a"]}, {"intent": "x", "split": "train", "examples": ["b"]}]`, want: "b=x"},
	{name: "split-lists.json", content: `[{"intent": "x", "test_examples": ["a"], "train_examples": ["b"]}]`, want: "b=x", says: "left out 1 row"},
	{name: "dialogue.jsonl", content: `{"name": "d1", "utterances": [{"text": "a", "intent": "x"}, {"text": "b", "intent": "y"}]}`, want: "a=x / b=y"},
	{name: "moods.json", content: `[{"intent": "x", "examples": [{"text": "a", "label": "angry"}]}]`, want: "a=x"},
	{name: "flagged-group.json", content: `[{"code": "x", "name": "Nice", "examples": ["a"]}]`, opts: Options{LabelColumn: "code"}, want: "a=x"},
	{name: "marks.jsonl", content: `{"text": "a", "labels": [0, 1, 1]}` + "\n" + `{"text": "b", "labels": [0, 0, 0]}`, want: "a=1|2 / b=oos"},
	{name: "number-lists.csv", content: "text,labels\na,\"[0, 2]\"\nb,[1]\nc,[1. 0. 0.]\nd,[urgent]\n", want: "a=0|2 / b=1 / c=0 / d=[urgent]"},
	{name: "joined-case.csv", content: "text,label\na,x\nb,y\nc,\"X, y\"\n", want: "a=x / b=y / c=x|y"},
	{name: "errors.csv", content: "text,label\na,x\nb,#REF!\nc,#NAME?\n", want: "a=x", says: "2 rows with no label"},
	{name: "is-test.csv", content: "text,label,is_test\na,x,False\nb,x,True\n", want: "a=x", says: "left out 1 row"},
	{name: "other-splits.csv", content: "text,label,split\na,x,train\nb,x,calibration\nc,x,test2\n", want: "a=x", says: "left out 2 rows"},
	{name: "sources.csv", content: "text,label,dataset\na,x,train tickets\nb,x,mail\n", want: "a=x / b=x"},
	{name: "few-packed.csv", content: "intent,examples\nx,a|b\ny,c\nz,d\n", want: "a=x / b=x / c=y / d=z"},
	{name: "fasttext.txt", content: "__label__y __label__x a b\nno label\n", want: "a b=x|y", says: "no label (line 2)"},
}

func TestRead(t *testing.T) {
	for _, c := range readCases {
		t.Run(c.name, func(t *testing.T) {
			set := mustRead(t, c.opts, writeFile(t, c.name, c.content))
			if got := strings.Join(pairs(set.Examples), " / "); got != c.want || !strings.Contains(set.Sources[0].String(), c.says) {
				t.Errorf("got %q (%v)\nwant %q (%s)", got, set.Sources[0], c.want, c.says)
			}
		})
	}
}

func TestReadRefuses(t *testing.T) {
	bomb := "a0: &a0 [x, x]\n"
	for i := range 40 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	var many strings.Builder
	for i := range limits.Intents + 1 {
		fmt.Fprintf(&many, "a,i%d\n", i)
	}
	for _, c := range []struct{ name, content, says string }{
		{"empty.csv", "", "no rows"},
		{"texts.csv", "text\nhello there\nbye now\n", "no label column"},
		{"faq.csv", "question,answer\nhi,Hello\nhey,Hello\n", "--label-column"},
		{"faq-no-header.csv", "hi there,We open at nine.\nhey you,We open at nine.\nbye now,See you soon.\n", "--label-column"},
		{"ids.csv", "text,intent_id\na,1\nb,1\n", "--label-column"},
		{"two-labels.csv", "text,label,label\na,x,y\n", "--label-column"},
		{"two-texts.csv", "query,message,label\na,b,x\n", "--text-column"},
		{"header-or-not.csv", "hi,greet\n" + body, `:1: "hi", "greet" could be a header`},
		{"plain-first-label.csv", "hi,greet\na b,x_y\nc d,x_y\n", "could be a header"},
		{"third-cell.csv", "text,label\na,x\nb,x,y\n", ":3: this row has 3 cells"},
		{"latin.csv", "text,label\na,x\ncaf\xe9,x\n", ":3: this is not UTF-8"},
		{"bare-utf16.csv", utf16("text,label\na,x\n")[2:], "--encoding utf-16le"},
		{"no-train.csv", "text,label,split\na,x,test\nb,x,dev\n", `no "train" rows`},
		{"decisions.jsonl", `{"text": "a", "intent": "x", "guess": "x", "rung": "rule"}`, "router's own answers"},
		{"cut.json", "[\n{\"text\": \"a\",", ":2: this is not valid JSON"},
		{"bad.jsonl", "{\"text\": \"a\", \"label\": \"x\"}\n{oops}\n", ":2: this is not valid JSON"},
		{"deep.json", strings.Repeat("[", 100) + strings.Repeat("]", 100), "nested deeper"},
		{"deeper.json", strings.Repeat("[", 100_000), "nested deeper"},
		{"deep.yaml", strings.Repeat("[", 100) + strings.Repeat("]", 100), "nested deeper"},
		{"deeper.yaml", strings.Repeat("[", 100_000), "nested deeper"},
		{"bomb.yaml", bomb, "alias"},
		{"many.csv", "text,label\n" + many.String(), "limit of 5,000"},
		{"number-sign.yaml", "x:\n- order #12 is late\ny:\n- b\n", `:2: YAML reads "#12 is late" as a comment`},
		{"large.yaml", strings.Repeat("#", 32<<20+1), "limit of 32 MiB"},
		{"packed.csv", "intent,examples\n" + packedRows(), "more rows than the limit"},
		{"cut.xlsx", "PK\x03\x04oops", "damaged"},
		{"cut.parquet", "PAR1\x15oops", "damaged"},
		{"bomb.xlsx", hugeArchive(t), "unpacked, the data is larger"},
	} {
		if _, err := Read(Options{}, writeFile(t, c.name, c.content)); err == nil || !strings.Contains(err.Error(), c.says) ||
			!strings.Contains(err.Error(), c.name) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%s: got %v, want one line with %q", c.name, err, c.says)
		}
	}
}

// packedRows holds more examples than the limit, the first of them with no label.
func packedRows() string {
	var rows strings.Builder
	rows.WriteString(",a|b\n")
	for i := range 101 {
		fmt.Fprintf(&rows, "i%d,%s\n", i, strings.Repeat("a|", limits.Rows/100))
	}
	return rows.String()
}

func hugeArchive(t *testing.T) string {
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	if _, err := archive.CreateRaw(&zip.FileHeader{Name: "xl/a", UncompressedSize64: 2 * limits.FileBytes}); err != nil {
		t.Fatal(err)
	}
	if err := archive.Close(); err != nil {
		t.Fatal(err)
	}
	return data.String()
}

func TestReadJoinsFiles(t *testing.T) {
	first := writeFile(t, "a.csv", "text,label\n\"a\nb\",refund\nc,refund\n")
	set := mustRead(t, Options{Stdin: strings.NewReader("\n" + `{"text": "d", "label": "Refund"}`)}, first, "-")
	var got []string
	for _, e := range set.Examples {
		got = append(got, fmt.Sprint(filepath.Base(e.File), e.Line, e.Intents))
	}
	if want := []string{"a.csv2 [refund]", "a.csv4 [refund]", "stdin2 [refund]"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
