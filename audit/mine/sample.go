package mine

import (
	"cmp"
	"context"
	"crypto/sha256"
	"iter"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/turnout-router/turnout/audit/internal/wording"
	"github.com/turnout-router/turnout/datasets"
	"github.com/turnout-router/turnout/router/model"
)

// maxSampleBytes bounds a sample of long texts.
const maxSampleBytes = 32 << 20

// A sampler keeps distinct texts in bounded memory. Each row draws a lot, and the
// texts with the lowest lots stay, so a frequent text is likelier to.
type sampler struct {
	random  *rand.Rand
	entries map[[sha256.Size]byte]*entry
	bytes   int
	// cutoff is the lowest lot that has been turned away.
	cutoff float64
}

type entry struct {
	candidate
	lot float64
}

func newSampler(seed uint64) *sampler {
	return &sampler{random: rand.New(rand.NewPCG(seed, 3)), entries: map[[sha256.Size]byte]*entry{}, cutoff: 1}
}

func (s *sampler) add(text string, line int) {
	key, lot := sha256.Sum256([]byte(wording.Key(text))), s.random.Float64()
	if e := s.entries[key]; e != nil {
		e.Count, e.lot = e.Count+1, min(e.lot, lot)
	} else if lot < s.cutoff {
		s.entries[key] = &entry{candidate{Pick: Pick{Text: strings.Clone(text), Line: line, Count: 1}}, lot}
		if s.bytes += len(text); len(s.entries) > 2*maxSample || s.bytes > 2*maxSampleBytes {
			s.trim()
		}
	}
}

// trim drops the texts past the bounds, and returns the others by lot.
func (s *sampler) trim() (kept []*candidate) {
	s.bytes = 0
	for _, e := range slices.SortedFunc(maps.Values(s.entries), func(a, b *entry) int { return cmp.Compare(a.lot, b.lot) }) {
		if len(kept) == maxSample || s.bytes+len(e.Text) > maxSampleBytes {
			s.cutoff = e.lot
			break
		}
		kept, s.bytes = append(kept, &e.candidate), s.bytes+len(e.Text)
	}
	maps.DeleteFunc(s.entries, func(_ [sha256.Size]byte, e *entry) bool { return e.lot >= s.cutoff })
	return kept
}

// draw counts the rows, and returns a sample of the new texts in random order.
func (r *Result) draw(ctx context.Context, m *model.Model, requests iter.Seq2[datasets.Request, error], s Settings) ([]*candidate, error) {
	texts := newSampler(s.Seed)
	for q, err := range requests {
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		if r.Rows++; r.Rows%4096 == 1 {
			s.Progress("Reading", r.Rows, 0)
		}
		switch text := model.Clean(q.Text); {
		case q.TooLong || text == "":
			r.Invalid++
		case m.TrainedOn(text):
			r.TrainedOn++
		default:
			texts.add(q.Text, q.Line)
		}
	}
	sample := texts.trim()
	r.Sampled = texts.cutoff < 1
	return sample, nil
}
