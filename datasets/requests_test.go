package datasets

import (
	"fmt"
	"io"
	"iter"
	"regexp"
	"strings"
	"testing"
)

func describeRequest(r Request) string {
	text := r.Text
	if r.TooLong {
		text = "(too long)"
	}
	if r.ID != nil {
		text += " #" + string(r.ID)
	}
	if r.Labelled {
		text += "=" + Label(r.Intents)
	}
	return text
}

func TestRequests(t *testing.T) {
	long := strings.Repeat("word, ", rowBytes/4)
	for _, c := range []struct{ name, content, want string }{
		{"commas.txt", "hi, my bag\nwell, no\n\nok, thanks", "hi, my bag / well, no /  / ok, thanks"},
		{"commas.csv", "hi, my bag\nwell, please\nok, please\n", "hi, my bag / well, please / ok, please"},
		{"tight.txt", "你好,请问\n好的,谢谢\n不对,再见\n", "你好,请问 / 好的,谢谢 / 不对,再见"},
		{"first-like-a-header.txt", "question, please\nhi, there\n", "question, please / hi, there"},
		{"first-like-a-name.txt", "message\nhi\n", "message / hi"},
		{"quotes.txt", "\"hi\n[urgent] help\"\n", `"hi / [urgent] help"`},
		{"pasted.txt", "hi\n## intent: a\n__label__a b\nnlu:\n- c\n", "hi / ## intent: a / __label__a b / nlu: / - c"},
		{"brackets.txt", "[urgent] help\n{name}\n", "[urgent] help / {name}"},
		{"one-column.csv", "text\n\"a, \"\"b\"\"\"\n\nc, d\n", `a, "b" /  / c, d`},
		{"ids.csv", "id,query,type\n007,a,chat\n\n8,,chat\n", `a #"007" /  #"8"`},
		{"labelled.tsv", "text\tintent\na\tx\nb\t\nc\tnone\n", "a=x / b / c=oos"},
		{"no-header.csv", body, bodyRead},
		{"own-names.csv", "when,said\n2025-01-02,my bag is lost\n2025-01-03,are you open\n", "my bag is lost / are you open"},
		{"ids.jsonl", "{\"id\": 12345678901234567890, \"text\": \"a\"}\n\n{\"text\": null, \"id\": \"b\"}\n", `a #12345678901234567890 /  #"b"`},
		{"decisions.jsonl", `{"text": "a", "intent": "x", "intents": ["x"], "guess": "x", "rung": "rule"}`, "a"},
		{"strings.json", `["a", "b"]`, "a / b"},
		{"piped-json", "{\"data\": [\n{\"text\": \"a\"},\n{\"text\": \"b\"}]}", "a / b"},
		{"piped-minified", `{"data": [{"text": "a", "context": "` + long + `"}, {"text": "b"}]}`, "a / b"},
		{"joined.csv", "text,label\na,x\ntext,label\nb,y\n", "a=x / b=y"},
		{"empty.csv", "", ""},
		{"long.txt", long + "\nb\n", "(too long) / b"},
		{"long.csv", "id,text\n1,\"" + long + "\"\n2,b\n", `(too long) #"1" / b #"2"`},
		{"long-unquoted.csv", "text,label\n" + long + ",x\nb,y\n", "(too long) / b=y"},
		{"long-lines.csv", "id,text\n1,\"Dear sir\n" + strings.Repeat("a line\nor, two\n", rowBytes/8) + "\"\n2,b\n", `(too long) #"1" / b #"2"`},
		{"long.jsonl", `{"id": 1, "text": "` + long + "\"}\n{\"id\": 2, \"text\": \"b\"}\n", "(too long) #1 / b #2"},
	} {
		var got []string
		reader := NewRequestReader(Options{}, writeFile(t, c.name, c.content))
		for r, err := range reader.All() {
			if err != nil {
				t.Errorf("%s: %v", c.name, err)
			}
			got = append(got, describeRequest(r))
		}
		if all := strings.Join(got, " / "); all != c.want || reader.Source().Rows != len(got) {
			t.Errorf("%s: got %.200q (%v), want %q", c.name, all, reader.Source(), c.want)
		}
	}
}

type endless byte

func (e endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = byte(e)
	}
	return len(p), nil
}

func TestHugeLineTakesLittleMemory(t *testing.T) {
	in := io.MultiReader(strings.NewReader("a\n"), io.LimitReader(endless('x'), 50<<20), strings.NewReader("\nb\n"))
	var got []string
	used := allocated(func() {
		for r, err := range Requests(Options{Stdin: in}, "-") {
			got = append(got, fmt.Sprint(r.Line, r.TooLong, err))
		}
	})
	if all := strings.Join(got, " / "); all != "1 false <nil> / 2 true <nil> / 3 false <nil>" {
		t.Error(all)
	}
	if used > 20 {
		t.Errorf("allocated %d MB", used)
	}
}

func TestRowsBeforeABadLineAreKept(t *testing.T) {
	piped := func(content string) iter.Seq2[Request, error] {
		return Requests(Options{Stdin: strings.NewReader(content)}, "-")
	}
	const record = `{"text": "a"}` + "\n"
	for i, c := range []struct {
		requests iter.Seq2[Request, error]
		rows     int
		says     string
	}{
		{Lines(strings.NewReader("a\nb\ncaf\xe9\nd\n")), 2, "^stdin:3: this is not UTF-8.*--input -$"},
		{piped("a\nb\ncaf\xe9\nd\n"), 2, "^stdin:3: this is not UTF-8"},
		{piped("text,id\na,1\ncaf\xe9,2\nd,3\n"), 1, "^stdin:3: this is not UTF-8"},
		{piped("text\na\n\"oops\n" + strings.Repeat("a line of text\n", rowBytes/8)), 1, "^stdin:3: a quote mark opens a cell"},
		{piped(record + record + "{\"text\": \n" + record), 2, "^stdin:3: "},
		{piped(strings.Repeat(record, 5000) + "oops\n" + record), 5000, "^stdin:5001: "},
	} {
		var rows int
		var last error
		for _, last = range c.requests {
			if last == nil {
				rows++
			}
		}
		if rows != c.rows || !regexp.MustCompile(c.says).MatchString(fmt.Sprint(last)) {
			t.Errorf("case %d gave %d rows and %v", i, rows, last)
		}
	}
}

// Each line is written only after the one before was yielded, so reading ahead would hang.
func TestLinesDoesNotReadAhead(t *testing.T) {
	r, w := io.Pipe()
	want := []string{"a", "", "b, c"}
	next := make(chan string, 1)
	go func() {
		for text := range next {
			fmt.Fprintln(w, text)
		}
		_ = w.Close()
	}()
	next <- want[0]
	count := 0
	for request, err := range Lines(r) {
		if err != nil || request.Text != want[count] {
			t.Fatalf("got %+v, %v", request, err)
		}
		if count++; count < len(want) {
			next <- want[count]
		} else {
			close(next)
		}
	}
	if count != len(want) {
		t.Errorf("got %d lines", count)
	}
}

func BenchmarkRequests(b *testing.B) {
	const rows = 200_000
	for name, content := range map[string]string{
		"a.txt":   strings.Repeat("hello, where is the parcel that I ordered?\n", rows),
		"a.csv":   "id,text,label\n" + strings.Repeat("17,\"hello, where is the parcel that I ordered?\",track\n", rows),
		"a.jsonl": strings.Repeat(`{"id": 17, "text": "hello, where is the parcel that I ordered?"}`+"\n", rows),
	} {
		b.Run(name, func(b *testing.B) {
			path := writeFile(b, name, content)
			for b.Loop() {
				for _, err := range Requests(Options{}, path) {
					if err != nil {
						b.Fatal(err)
					}
				}
			}
			b.ReportMetric(rows*float64(b.N)/b.Elapsed().Seconds(), "rows/s")
		})
	}
}
