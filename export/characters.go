package export

import (
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/turnout-router/turnout/export/internal/onnx"
	"github.com/turnout-router/turnout/internal/ngrams"
	"github.com/turnout-router/turnout/router/model"
)

// A class is all that a decision needs to know of a code point. The graph
// carries Go's own Unicode tables, so the caller's version of them plays no part.
type class struct {
	// toLower is added to the code point to put it in lower case.
	toLower                       rune
	bytes                         int
	script                        string
	inWord, space, stop, wideStop bool
}

func classify(r rune) class {
	wide := strings.ContainsRune(model.WideStops, r)
	return class{
		toLower: unicode.ToLower(r) - r, bytes: utf8.RuneLen(r), script: model.ScriptOf(r), inWord: ngrams.Fold(r) != ' ',
		space: unicode.IsSpace(r), stop: wide || strings.ContainsRune(model.Stops, r), wideStop: wide,
	}
}

const pageSize = 128

// A classTable gives code point r the class classes[pages[pageOf[r/pageSize]][r%pageSize]].
type classTable struct {
	classes       []class
	pageOf, pages []int32
}

var unicodeTable = sync.OnceValue(func() (t classTable) {
	classNumbers, pageNumbers := map[class]int32{}, map[[pageSize]int32]int32{}
	for first := rune(0); first <= unicode.MaxRune; first += pageSize {
		var page [pageSize]int32
		for i := range page {
			c := classify(first + rune(i))
			number, known := classNumbers[c]
			if !known {
				number = int32(len(t.classes))
				classNumbers[c], t.classes = number, append(t.classes, c)
			}
			page[i] = number
		}
		if _, known := pageNumbers[page]; !known {
			pageNumbers[page], t.pages = int32(len(pageNumbers)), append(t.pages, page[:]...)
		}
		t.pageOf = append(t.pageOf, pageNumbers[page])
	}
	return t
})

// characters holds the code points of all texts, end to end.
type characters struct {
	// texts is the number of texts. The others have an item for each code point.
	texts, points, row, column, classes onnx.Value
}

func readCharacters(padded onnx.Value) characters {
	g, table, present := padded.Graph(), unicodeTable(), padded.AtLeast(0)
	places := present.Places()
	c := characters{texts: padded.Size(0), points: padded.Keep(present).To(onnx.Int64), row: places.At(0), column: places.At(1)}
	page := onnx.Const(g, table.pageOf).At(c.points.Div(pageSize)).To(onnx.Int64)
	c.classes = onnx.Const(g, table.pages).At(page.Mul(pageSize).Add(c.points.Op("Mod", pageSize)))
	return c
}

// property returns a property of each character.
func property[E int64 | bool](c characters, of func(class) E) onnx.Value {
	var values []E
	for _, k := range unicodeTable().classes {
		values = append(values, of(k))
	}
	return onnx.Const(c.points.Graph(), values).At(c.classes)
}

func (c characters) lower() onnx.Value {
	return c.points.Add(property(c, func(k class) int64 { return int64(k.toLower) }))
}

func (c characters) bytes() onnx.Value {
	return property(c, func(k class) int64 { return int64(k.bytes) })
}

// total adds up, for each text, a number or a truth of each character.
func (c characters) total(v onnx.Value) onnx.Value {
	return v.To(onnx.Int64).Group("add", c.row, c.texts)
}

// foreign mirrors Model.ForeignScript.
func (c characters) foreign(m *model.Model) onnx.Value {
	vote := func(script string) int64 {
		if slices.Contains(m.Scripts, script) {
			return -1
		}
		return 1
	}
	read := c.column.Below(ngrams.MaxRunes)
	has := func(test func(script string) bool) onnx.Value {
		return c.total(property(c, func(k class) bool { return test(k.script) }).And(read)).Above(0)
	}
	isLetter := func(script string) bool { return script != "" && script != model.Digits && script != model.Symbols }
	lead := c.points.Graph().Fill(onnx.Int64, int(vote(model.Punctuation)), c.texts)
	for _, other := range []string{model.Symbols, model.Digits} {
		lead = lead.Unless(has(func(script string) bool { return script == other }), int(vote(other)))
	}
	letters := property(c, func(k class) int64 {
		if !isLetter(k.script) {
			return 0
		}
		return vote(k.script)
	})
	return lead.Unless(has(isLetter), c.total(letters.Only(read, 0))).Above(0)
}

// ranks numbers items from zero within their rows, which ascend, and also counts each row's items.
func ranks(row, rows onnx.Value) (rank, counts onnx.Value) {
	counts = row.Graph().Fill(onnx.Int64, 1, row.Size(0)).Group("add", row, rows)
	return row.Size(0).Range().Sub(counts.Running().Sub(counts).At(row)), counts
}
