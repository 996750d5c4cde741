package export

import (
	"github.com/turnout-router/turnout/export/internal/onnx"
	"github.com/turnout-router/turnout/router/model"
)

// findCuts mirrors the router's search for cuts. For each text it returns
// MaxCuts pairs, in code points: the left side's end and the right side's start, or zeros.
func findCuts(c characters, conjunctions []string) onnx.Value {
	g, index, bytes := c.points.Graph(), c.points.Size(0).Range(), c.bytes()
	stop := property(c, func(k class) bool { return k.stop })
	inField := property(c, func(k class) bool { return !k.space || k.wideStop })
	closes := property(c, func(k class) bool { return k.space || k.wideStop })
	opens := inField.And(closes.Shift(1, 1).Or(c.column.Equal(0)))

	// From here on a vector has an item for each field, after one for what precedes the first.
	first, field := onnx.Concat(0, g.Ints(0), opens.Places().At(0)), opens.Running()
	fields := first.Size(0)
	end := index.Add(1).Only(inField, 0).Group("max", field, fields)
	wordEnd := index.Add(1).Only(inField.And(stop.Not()), 0).Group("max", field, fields)
	offsets := onnx.Concat(0, g.Ints(0), bytes.Running())

	// A word is compared with the conjunctions by a sum of some 50 bits.
	factors, sums := powers(model.MaxConjunction), []int64{-1}
	for _, word := range conjunctions {
		var sum int64
		for i, r := range []rune(word) {
			sum += int64(r) * factors[min(i+1, model.MaxConjunction)]
		}
		sums = append(sums, sum)
	}
	place := index.Sub(first.At(field)).Add(1).Only(index.Below(wordEnd.At(field)), 0)
	sum := c.lower().Mul(onnx.Const(g, factors).At(place.Unless(place.Above(model.MaxConjunction), 0))).Group("add", field, fields)
	short := offsets.At(wordEnd).Sub(offsets.At(first)).Below(model.MaxConjunction + 1)
	joins := sum.Axis(1).Equal(onnx.Const(g, sums)).Count().Above(0).And(short)

	// A cut lies between two neighbours among the other words.
	right := wordEnd.Above(0).And(joins.Not()).Places().At(0)
	left := right.Shift(1, 0)
	row, leftEnd, rightStart := c.row.At(first.At(right)), end.At(left), first.At(right)
	sizes := c.total(bytes)
	textEnd := sizes.Running()
	cut := right.Sub(left).Above(1).Or(wordEnd.At(left).Below(leftEnd)).
		And(offsets.At(leftEnd).Sub(textEnd.Sub(sizes).At(row)).AtLeast(model.MinSide)).
		And(textEnd.At(row).Sub(offsets.At(rightStart)).AtLeast(model.MinSide))
	row, last := row.Keep(cut), leftEnd.Keep(cut).Sub(1)
	rank, _ := ranks(row, c.texts)
	kept := rank.Below(model.MaxCuts)
	spread := func(columns onnx.Value) onnx.Value {
		slots := row.Mul(model.MaxCuts).Add(rank).Keep(kept)
		return columns.Keep(kept).Group("add", slots, c.texts.Mul(model.MaxCuts)).Reshape(-1, model.MaxCuts, 1)
	}
	// A side does not keep the line break that ends it.
	ends := c.column.At(last).Add(c.points.At(last).Equal('\n').Not().To(onnx.Int64))
	return onnx.Concat(2, spread(ends), spread(c.column.At(rightStart.Keep(cut))))
}
