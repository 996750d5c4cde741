package export

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/turnout-router/turnout/classifier"
	"github.com/turnout-router/turnout/embedding/ngram"
	"github.com/turnout-router/turnout/export/internal/onnx"
	"github.com/turnout-router/turnout/internal/ngrams"
)

// hashes is the number of hash values. They are held in Int64, where no step overflows.
const hashes = 1 << 32

func hashStep(h onnx.Value, v any) onnx.Value {
	return h.Add(v).Mul(ngrams.Multiplier).Op("BitwiseAnd", hashes-1)
}

// powers returns what a code point is multiplied by in a hash, by its distance from the word's end.
func powers(count int) []int64 {
	list, power := make([]int64, count+1), uint32(1)
	for i := 1; i <= count; i++ {
		power *= ngrams.Multiplier
		list[i] = int64(power)
	}
	return list
}

// grams holds the distinct n-grams of all texts, in the order of the texts.
type grams struct {
	texts, hash, row onnx.Value
	// half is twice the row, plus one for a run of characters.
	half onnx.Value
}

// folded returns each text's words with one space before, between and after them, end to end.
func (c characters) folded() (runes, row onnx.Value) {
	g := c.points.Graph()
	inWord := property(c, func(k class) bool { return k.inWord }).And(c.column.Below(ngrams.MaxRunes))
	// Each text gets two more places, for the spaces at its ends.
	size, place := c.points.Size(0).Add(c.texts.Mul(2)), c.points.Size(0).Range().Add(c.row.Mul(2)).Add(1)
	runes = g.Fill(onnx.Int64, ' ', size).Op("ScatterElements", place, c.lower().Only(inWord, ' '))
	lengths := c.total(c.column.AtLeast(0)).Add(2)
	opens := g.Fill(onnx.Int64, 1, c.texts).Group("add", lengths.Running().Sub(lengths), size)
	kept := runes.Above(' ').Or(runes.Shift(1, ' ').Above(' ')).Or(opens.Above(0))
	return runes.Keep(kept), opens.Running().Sub(1).Keep(kept)
}

// hashGrams mirrors ngrams.Hashes.
func hashGrams(c characters) grams {
	runes, row := c.folded()
	var keys []onnx.Value
	add := func(hash, half, valid onnx.Value) { keys = append(keys, half.Mul(hashes).Add(hash).Keep(valid)) }

	// A space closes a word, which is empty at the start of a text.
	space := runes.Equal(' ')
	ends, word := space.Places().At(0), space.Running().Sub(space.To(onnx.Int64))
	factors := onnx.Const(runes.Graph(), powers(ngrams.MaxRunes)).At(ends.At(word).Sub(runes.Size(0).Range()))
	words := runes.Mul(factors).Op("BitwiseAnd", hashes-1).Group("add", word, ends.Size(0)).Op("BitwiseAnd", hashes-1)
	filled, half := space.At(ends.Sub(1)).Not(), row.At(ends).Mul(2)
	add(hashStep(words, ngrams.WordMark), half, filled)
	add(hashStep(hashStep(hashStep(words.Shift(1, 0), ngrams.PairMark), words), ngrams.PairMark), half, filled.And(filled.Shift(1, 0)))

	run := hashStep(runes, 0)
	for length := int64(ngrams.MinRun); length <= ngrams.MaxRun; length++ {
		run = hashStep(run, runes.Shift(1-length, 0))
		add(run, row.Mul(2).Add(1), row.Shift(1-length, -1).Equal(row))
	}
	distinct := onnx.Concat(0, keys...).Op("Unique")
	half = distinct.Div(hashes)
	return grams{texts: c.texts, hash: distinct.Op("BitwiseAnd", hashes-1), row: half.Div(2), half: half}
}

// vectors mirrors ngram.Vector.
func (n grams) vectors() onnx.Value {
	const dim = 1 << ngram.Bits
	start := make([]float32, dim)
	start[0] = 0.5
	signs := n.hash.Div(hashes/dim/2).Op("BitwiseAnd", 1).Mul(-2).Add(1).To(onnx.Float)
	counts := signs.Group("add", n.row.Mul(dim).Add(n.hash.Div(hashes/dim)), n.texts.Mul(dim))
	return normalize(counts.Reshape(-1, dim).Add(onnx.Const(n.hash.Graph(), start)))
}

// sparse is a classifier.Sparse in each row, padded with weights of zero.
type sparse struct{ index, value onnx.Value }

// weigh mirrors Vocabulary.Vector.
func (n grams) weigh(v *classifier.Vocabulary) sparse {
	g := n.hash.Graph()
	index, known := find(n.hash, v.Hashes)
	idf := onnx.Const(g, append(slices.Clone(v.IDF), v.UnknownIDF)).At(index.Only(known, len(v.IDF)))
	lengths := idf.Mul(idf).Group("add", n.half, n.texts.Mul(2)).Mul(2).Op("Sqrt")
	row := n.row.Keep(known)
	rank, counts := ranks(row, n.texts)
	width := counts.Reduce("Max").Op("Max", 1)
	spread := func(items onnx.Value) onnx.Value {
		return items.Keep(known).Group("add", row.Mul(width).Add(rank), n.texts.Mul(width)).Reshape(-1, width)
	}
	return sparse{spread(index), spread(idf.Div(lengths.At(n.half)))}
}

// find returns each hash's position in the list, and whether it is there. A
// hash's high bits lead to a short stretch of the sorted list, which is bisected.
func find(hash onnx.Value, list []uint32) (position, found onnx.Value) {
	g, order := hash.Graph(), make([]int32, len(list))
	for i := range order {
		order[i] = int32(i)
	}
	slices.SortFunc(order, func(a, b int32) int { return cmp.Compare(list[a], list[b]) })
	buckets := 1 << bits.Len(uint(len(list)))
	sorted, starts, longest := make([]int64, len(list)), make([]int32, buckets+1), int32(0)
	for i, at := range order {
		sorted[i] = int64(list[at])
		starts[1+sorted[i]/int64(hashes/buckets)]++
	}
	for i := range buckets {
		longest = max(longest, starts[i+1])
		starts[i+1] += starts[i]
	}
	reach := 1 << bits.Len(uint(longest))
	table := onnx.Const(g, append(sorted, slices.Repeat([]int64{hashes}, reach)...))
	at := onnx.Const(g, starts).At(hash.Div(hashes / buckets)).To(onnx.Int64)
	for step := reach / 2; step > 0; step /= 2 {
		at = at.Add(table.At(at.Add(step - 1)).Below(hash).To(onnx.Int64).Mul(step))
	}
	return onnx.Const(g, append(order, 0)).At(at).To(onnx.Int64), table.At(at).Equal(hash)
}
