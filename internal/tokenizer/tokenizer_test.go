package tokenizer

import (
	"math"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/turnout-router/turnout/internal/limits"
	"pgregory.net/rapid"
)

const tinyWordPiece = `{
 "added_tokens": [{"id": 2, "content": "[SEP]"}, {"id": 8, "content": "<New>", "normalized": true}],
 "normalizer": {"type": "BertNormalizer", "clean_text": true, "handle_chinese_chars": true, "lowercase": true},
 "pre_tokenizer": {"type": "BertPreTokenizer"},
 "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2]},
 "model": {"type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##", "max_input_chars_per_word": 9,
  "vocab": {"[UNK]": 0, "[CLS]": 1, "[SEP]": 2, "a": 3, "ab": 4, "##b": 5, "##c": 6, "\"": 7}}}`

// Its charsmap is a trie with no rules.
const tinyUnigram = `{
 "normalizer": {"type": "Precompiled", "precompiled_charsmap": "BAAAAAAAAAA="},
 "pre_tokenizer": {"type": "Sequence", "pretokenizers": [{"type": "WhitespaceSplit"}, {"type": "Metaspace", "replacement": "▁"}]},
 "post_processor": {"type": "TemplateProcessing", "single": [{"Sequence": {"id": "A"}}, {"SpecialToken": {"id": "</s>"}}],
  "special_tokens": {"</s>": {"ids": [1]}}},
 "model": {"type": "Unigram", "unk_id": 0,
  "vocab": [["<unk>", 0], ["</s>", 0.0], ["\u2581", -1], ["▁a", -2], ["▁ab", -3.5], ["bc", -20e-1], ["c", -0.1E1]]}}`

func replaced(t *testing.T, file, old, with string) string {
	t.Helper()
	if !strings.Contains(file, old) {
		t.Fatalf("the file lacks %s", old)
	}
	return strings.Replace(file, old, with, 1)
}

func TestWorkedCases(t *testing.T) {
	for _, c := range []struct {
		file, text string
		maxTokens  int
		want       []int32
		truncated  bool
	}{
		{tinyWordPiece, `ÁBbc"a`, 9, []int32{1, 4, 5, 6, 7, 3, 2}, false},
		{tinyWordPiece, "abx abbbbbbbbb", 9, []int32{1, 0, 0, 2}, false},
		{tinyWordPiece, "a[SEP]a<NEW>", 9, []int32{1, 3, 2, 3, 8, 2}, false},
		{tinyWordPiece, "a\xffb", 9, []int32{1, 4, 2}, false},
		{tinyWordPiece, "abbc \x00 ", 5, []int32{1, 4, 5, 6, 2}, false},
		{tinyWordPiece, "abbc", 4, []int32{1, 4, 5, 2}, true},
		{tinyWordPiece, "a", math.MinInt, []int32{1, 2}, true},
		{tinyUnigram, "abc", 9, []int32{3, 5, 1}, false}, // -4 beats the greedy cut's -4.5
		{tinyUnigram, "xyzc ab", 9, []int32{2, 0, 6, 4, 1}, false},
		{tinyUnigram, "a\xff", 9, []int32{3, 0, 1}, false},
	} {
		got, truncated := must(Parse([]byte(c.file))).Encode(c.text, c.maxTokens)
		if !slices.Equal(got, c.want) || truncated != c.truncated {
			t.Errorf("Encode(%q, %d) = %v, %v; want %v, %v", c.text, c.maxTokens, got, truncated, c.want, c.truncated)
		}
	}
	if size := must(Parse([]byte(tinyWordPiece))).Size(); size != 9 {
		t.Errorf("Size() = %d, want 9 with the added token", size)
	}
}

func TestScoresRoundAsInTheReference(t *testing.T) {
	// tokenizers 0.23 writes this score back as -3.687284882248024, the next float up.
	r := vocabReader{file: []byte("-3.6872848822480244")}
	if got := r.number(); got != -3.687284882248024 || r.failed {
		t.Errorf("got %v", got)
	}
}

func TestPiecesPerWord(t *testing.T) {
	pieces, words, unknown := must(Parse([]byte(tinyWordPiece))).PiecesPerWord(`abbc "a" 42 📦 где [SEP]`)
	if pieces != 5 || words != 3 || unknown != 1 {
		t.Errorf("got %d pieces, %d words, %d unknown; want 5, 3, 1", pieces, words, unknown)
	}
}

func TestParseRefuses(t *testing.T) {
	for _, c := range []struct{ file, old, with, want string }{
		{tinyWordPiece, `"WordPiece"`, `"BPE"`, `model "BPE" is not supported`},
		{tinyWordPiece, `"BertNormalizer"`, `"NFKC"`, `normalizer "NFKC" is not supported`},
		{tinyWordPiece, `"BertPreTokenizer"`, `"ByteLevel"`, `pre_tokenizer "ByteLevel" is not supported`},
		{tinyWordPiece, `"BertProcessing"`, `"ByteLevel"`, `post_processor "ByteLevel" is not supported`},
		{tinyWordPiece, `"normalized"`, `"single_word"`, `"<New>" is not supported`},
		{tinyWordPiece, `"id": 8`, `"id": 9`, "the vocabulary gives it 8"},
		{tinyWordPiece, `["[CLS]", 1]`, `["[CLS]", 9]`, "post_processor"},
		{tinyWordPiece, `"[UNK]": 0`, `"[unk]": 0`, "unknown token"},
		{tinyWordPiece, `"a": 3`, `"a": -3`, "damaged near byte"},
		{tinyWordPiece, `"vocab"`, `"words"`, `"vocab" is missing`},
		{tinyUnigram, `"unk_id": 0`, `"unk_id": 0, "byte_fallback": true`, "byte_fallback"},
		{tinyUnigram, `"unk_id": 0`, `"unk_id": 7`, "unknown token"},
		{tinyUnigram, `{"type": "WhitespaceSplit"}, `, ``, `pre_tokenizer "Metaspace" is not supported`},
		{tinyUnigram, `"replacement"`, `"prepend_scheme": "first", "replacement"`, "Metaspace"},
		{tinyUnigram, `BAAAAAAAAAA=`, `CAAAAAAAAAA=`, "charsmap is damaged"},
	} {
		if _, err := Parse([]byte(replaced(t, c.file, c.old, c.with))); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("with %s: got the error %v, want %q", c.with, err, c.want)
		}
	}
	for _, file := range []string{tinyWordPiece, tinyUnigram} {
		for size := range len(file) {
			if _, err := Parse([]byte(file[:size])); err == nil {
				t.Errorf("a file cut to %d bytes was accepted", size)
			}
		}
	}
}

// checkLimit requires that a limit only drops the tail, and that ids are below Size.
func checkLimit(t interface{ Fatalf(string, ...any) }, tokenizer *Tokenizer, text string, maxTokens int) {
	whole, _ := tokenizer.Encode(text, math.MaxInt)
	if slices.ContainsFunc(whole, func(id int32) bool { return id < 0 || int(id) >= tokenizer.Size() }) {
		t.Fatalf("%+q has an id outside the vocabulary: %v", text, whole)
	}
	want := whole
	if room := max(maxTokens, len(tokenizer.before)+len(tokenizer.after)); len(whole) > room {
		want = slices.Concat(whole[:room-len(tokenizer.after)], tokenizer.after)
	}
	if got, truncated := tokenizer.Encode(text, maxTokens); !slices.Equal(got, want) || truncated != (len(want) < len(whole)) {
		t.Fatalf("Encode(%+q, %d) = %v, %v; want %v", text, maxTokens, got, truncated, want)
	}
}

func TestLimitOnlyDropsTheTail(t *testing.T) {
	texts := rapid.SampledFrom(shuffledTexts(500))
	for _, name := range []string{mpnet, multilingual} {
		tokenizer := must(Parse(modelFile(t, name)))
		rapid.Check(t, func(t *rapid.T) {
			checkLimit(t, tokenizer, texts.Draw(t, "text")+rapid.String().Draw(t, "tail"), rapid.IntRange(0, 200).Draw(t, "limit"))
		})
	}
}

func TestConcurrentUse(t *testing.T) {
	tokenizer, fixture := must(Parse(modelFile(t, english))), golden()
	var calls sync.WaitGroup
	for i, text := range fixture.Texts {
		calls.Go(func() {
			for range 200 {
				tokenizer.PiecesPerWord(text)
				if got, _ := tokenizer.Encode(text, 512); !slices.Equal(got, fixture.IDs[english][i]) {
					t.Errorf("%+q gave %v", text, got)
					return
				}
			}
		})
	}
	calls.Wait()
}

func FuzzEncode(f *testing.F) {
	tokenizers := []*Tokenizer{must(Parse(modelFile(f, mpnet))), must(Parse(modelFile(f, multilingual)))}
	for _, text := range append(golden().Texts, "\xff\xc3 \xed\xa0\x80<mask>\xe2\x96") {
		f.Add(text, 7)
	}
	f.Fuzz(func(t *testing.T, text string, maxTokens int) {
		for _, tokenizer := range tokenizers {
			checkLimit(t, tokenizer, text, maxTokens)
		}
	})
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(tinyWordPiece), "Ábc[SEP] <new>")
	f.Add([]byte(tinyUnigram), "abc ▁x")
	f.Fuzz(func(t *testing.T, file []byte, text string) {
		if tokenizer, err := Parse(file); err == nil {
			checkLimit(t, tokenizer, text, 4)
		}
	})
}

func FuzzCharsMap(f *testing.F) {
	// One rule, from "\x01" to "é".
	f.Add([]byte("\x0c\x00\x00\x00\x00\x00\x00\x00\x01\x0d\x00\x00\x00\x00\x00\x80é\x00"), "a\x01\u0301")
	f.Fuzz(func(t *testing.T, data []byte, text string) {
		tokenizer := must(Parse([]byte(tinyUnigram)))
		var err error
		if tokenizer.normalizer, err = parseCharsMap(data); err == nil {
			checkLimit(t, tokenizer, text, 4)
		}
	})
}

func BenchmarkParse(b *testing.B) {
	for _, name := range []string{english, multilingual} {
		b.Run(name, func(b *testing.B) {
			file := modelFile(b, name)
			b.ReportAllocs()
			for b.Loop() {
				must(Parse(file))
			}
		})
	}
}

func BenchmarkEncode(b *testing.B) {
	fill := func(unit string) string { return strings.Repeat(unit, limits.TextBytes/len(unit)) }
	for _, name := range []string{english, multilingual} {
		tokenizer := must(Parse(modelFile(b, name)))
		for _, c := range [][2]string{
			{"ascii", "I ordered a new card last week, why hasn't it arrived yet?"},
			{"russian", "Я заказал новую карту неделю назад, почему её ещё нет?"},
			{"long", fill("many short words ")},
			{"one word", fill("a")},
			{"marks", fill("\U0001d16d\U0001d165")},
			{"flags", fill("\U0001f1e9")},
			{"new marks", fill("\u0897")},
			{"brackets", fill("<[")},
		} {
			b.Run(name+"/"+c[0], func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					tokenizer.Encode(c[1], 256)
				}
			})
		}
	}
}
