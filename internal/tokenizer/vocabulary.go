package tokenizer

import (
	"bytes"
	"hash/maphash"
	"math/bits"
)

// maxIDs bounds ids and entries. It is also the mask of an entry's number in a slot.
const maxIDs = 1<<22 - 1

// A vocabulary is a hash table over pieces laid end to end. It builds several
// times faster than a map, in a fraction of the memory, and holds no pointers.
type vocabulary struct {
	text    []byte
	bounds  []uint32  // entry i is text[bounds[i]:bounds[i+1]]
	ids     []int32   // by entry for WordPiece; nil for Unigram, whose ids are the entries
	scores  []float64 // by entry for Unigram
	longest int       // in bytes

	seed maphash.Seed
	// A slot is 0, or an entry's number plus one under the top bits of its hash.
	slots []uint32
}

func (v *vocabulary) len() int { return len(v.bounds) - 1 }

func (v *vocabulary) piece(entry int) []byte { return v.text[v.bounds[entry]:v.bounds[entry+1]] }

// index builds the table. Of two equal pieces the later wins, as in the reference.
func (v *vocabulary) index() {
	v.seed = maphash.MakeSeed()
	v.slots = make([]uint32, 1<<bits.Len(uint(3*v.len())))
	for entry := range v.len() {
		piece := v.piece(entry)
		slot, tag := v.probe(piece)
		*slot = tag | uint32(entry+1)
		v.longest = max(v.longest, len(piece))
	}
}

// probe returns the slot that holds piece, or the empty one where it belongs.
func (v *vocabulary) probe(piece []byte) (slot *uint32, tag uint32) {
	hash := maphash.Bytes(v.seed, piece)
	tag = uint32(hash>>32) &^ maxIDs
	for ; ; hash++ {
		slot = &v.slots[hash&uint64(len(v.slots)-1)]
		if *slot == 0 || *slot&^maxIDs == tag && bytes.Equal(v.piece(int(*slot&maxIDs)-1), piece) {
			return slot, tag
		}
	}
}

// id returns the id of piece, or -1.
func (v *vocabulary) id(piece []byte) int32 {
	slot, _ := v.probe(piece)
	entry := int32(*slot&maxIDs) - 1
	if entry < 0 || v.ids == nil {
		return entry
	}
	return v.ids[entry]
}
