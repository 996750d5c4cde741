package classifier

import (
	"cmp"
	"errors"
	"math"
	"math/bits"
	"slices"

	"github.com/turnout-router/turnout/internal/kernels"
	"github.com/turnout-router/turnout/internal/ngrams"
	"github.com/turnout-router/turnout/internal/tensors"
)

// Sparse is a text's TF-IDF vector over a Vocabulary. N-grams that the
// vocabulary lacks count in its length, so unfamiliar text scores low.
type Sparse struct {
	Index []int32
	Value []float32
}

// Known returns the share of the text's weight that the vocabulary holds.
func (s Sparse) Known() float32 { return kernels.Dot(s.Value, s.Value) }

// A Vocabulary holds the n-grams of the training texts, the commonest first.
type Vocabulary struct {
	Hashes []uint32
	IDF    []float32
	// UnknownIDF is the weight of any other n-gram.
	UnknownIDF float32

	slots []slot // open addressing on the hash's high bits
	shift int
}

type slot struct {
	hash     uint32
	position int32 // plus one, so that zero is an empty slot
}

// weightBudget bounds n-grams times intents, and so the size of a head's n-gram table.
const weightBudget = 12 << 20

// vocabularySize returns the most n-grams that are kept. Past ampleNgrams, rarer ones
// add no accuracy on held-out rows, so they are kept only while their table is small.
func vocabularySize(intents int) int {
	const ampleNgrams, smallTable = 16_384, 2560 << 10
	return min(max(ampleNgrams, smallTable/padded(intents)), weightBudget/padded(intents))
}

// FitVocabulary keeps the n-grams found in at least two texts. Those found
// once make heads larger and, on held-out rows, no more accurate.
func FitVocabulary(texts []string, intents int) *Vocabulary {
	counts := map[uint32]int32{}
	for _, text := range texts {
		ngrams.Hashes(text, func(words, runs []uint32) {
			for _, h := range slices.Concat(words, runs) {
				counts[h]++
			}
		})
	}
	type counted struct {
		hash  uint32
		texts int32
	}
	var kept []counted
	for hash, count := range counts {
		if count > 1 {
			kept = append(kept, counted{hash, count})
		}
	}
	slices.SortFunc(kept, func(a, b counted) int { return cmp.Or(cmp.Compare(b.texts, a.texts), cmp.Compare(a.hash, b.hash)) })
	idf := func(count int32) float32 { return float32(math.Log(float64(1+len(texts))/float64(1+count)) + 1) }
	v := &Vocabulary{UnknownIDF: idf(0)}
	for _, k := range kept[:min(len(kept), vocabularySize(intents))] {
		v.Hashes, v.IDF = append(v.Hashes, k.hash), append(v.IDF, idf(k.texts))
	}
	v.index()
	return v
}

func (v *Vocabulary) index() {
	width := bits.Len(uint(len(v.Hashes))) + 1
	v.slots, v.shift = make([]slot, 1<<width), 32-width
	for i, h := range v.Hashes {
		*v.find(h) = slot{h, int32(i + 1)}
	}
}

// find returns the hash's slot, or the empty one where it belongs.
func (v *Vocabulary) find(hash uint32) *slot {
	for at := int(hash >> v.shift); ; at = (at + 1) & (len(v.slots) - 1) {
		if s := &v.slots[at]; s.position == 0 || s.hash == hash {
			return s
		}
	}
}

// Vector returns the text's n-grams, each counted once. Words and runs of characters weigh half each.
func (v *Vocabulary) Vector(text string) (s Sparse) {
	ngrams.Hashes(text, func(words, runs []uint32) {
		size := len(words) + len(runs)
		s = Sparse{make([]int32, 0, size), make([]float32, 0, size)}
		v.appendHalf(&s, words)
		v.appendHalf(&s, runs)
	})
	return s
}

func (v *Vocabulary) appendHalf(s *Sparse, hashes []uint32) {
	start := len(s.Index)
	for _, h := range hashes {
		if at := v.find(h).position - 1; at >= 0 {
			s.Index, s.Value = append(s.Index, at), append(s.Value, v.IDF[at])
		}
	}
	if known := s.Value[start:]; len(known) > 0 {
		squares := kernels.Dot(known, known) + float32(len(hashes)-len(known))*v.UnknownIDF*v.UnknownIDF
		kernels.Scale(float32(1/math.Sqrt(2*float64(squares))), known)
	}
}

// Tensors returns the vocabulary in its stored form.
func (v *Vocabulary) Tensors() tensors.Set {
	return tensors.Set{"hashes": tensors.Of(v.Hashes), "idf": tensors.Of(v.IDF), "unknown_idf": tensors.Of([]float32{v.UnknownIDF})}
}

// LoadVocabulary is the inverse of Tensors.
func LoadVocabulary(set tensors.Set) (*Vocabulary, error) {
	hashes, err1 := tensors.Get[uint32](set, "hashes", tensors.Any)
	idf, err2 := tensors.Get[float32](set, "idf", len(hashes))
	unknown, err3 := tensors.Get[float32](set, "unknown_idf", 1)
	if err := cmp.Or(err1, err2, err3); err != nil {
		return nil, err
	}
	if len(hashes) > weightBudget/kernels.Lanes {
		return nil, errors.New("too many n-grams")
	}
	v := &Vocabulary{Hashes: hashes, IDF: idf, UnknownIDF: unknown[0]}
	v.index()
	return v, nil
}
