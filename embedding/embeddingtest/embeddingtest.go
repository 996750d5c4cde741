// Package embeddingtest holds the conformance test that every embedder must pass.
package embeddingtest

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/turnout-router/turnout/embedding"
)

// texts holds pairs that share both meaning and words, so that a lexical embedder
// finds them alike too, followed by texts with no partner.
var texts = []string{
	"I forgot my password and cannot log in", "how do I reset a forgotten password to log in",
	"when will my parcel be delivered", "has my parcel been delivered yet",
	"please refund the money for this order", "I want a refund of my money",
	"ok", "?!", "Где мой заказ? 我的订单 📦", "  two\r\nlines\tand a tab ",
}

const pairs = 3

// remoteTolerance is how far apart a service may put two vectors of one text, since
// its arithmetic can vary with the batch. A local embedder must repeat itself exactly.
const remoteTolerance = 0.01

// Run checks what embedding.Embedder promises. It embeds about a hundred texts.
func Run(t *testing.T, e embedding.Embedder) {
	t.Helper()
	s := &suite{embedder: e, identity: e.Identity()}
	if s.identity.Backend == "" || s.identity.Name == "" || s.identity.Dim <= 0 {
		t.Fatalf("the identity %+v lacks a back end, name or dimension", s.identity)
	}
	for _, text := range texts {
		alone := s.embed(t, text)
		if alone == nil {
			t.FailNow()
		}
		if alone[0].Truncated {
			t.Errorf("the short text %q is reported as truncated", text)
		}
		s.alone = append(s.alone, slices.Clone(alone[0].Values))
	}
	t.Run("order and batch independence", s.batches)
	t.Run("concurrent calls", s.concurrent)
	t.Run("vectors belong to the caller", s.ownership)
	t.Run("similar texts are closer", s.similarity)
	t.Run("over-long text", s.overLong)
	t.Run("blank text", s.blank)
	t.Run("no texts", func(t *testing.T) { s.embed(t) })
	t.Run("cancelled context", s.cancelled)
	if after := e.Identity(); after != s.identity {
		t.Errorf("the identity changed from %+v to %+v", s.identity, after)
	}
}

type suite struct {
	embedder embedding.Embedder
	identity embedding.Identity
	alone    [][]float32 // the vector of each of texts from a call of its own
}

// embed checks the count, dimension and length of the vectors. It returns nil after a failure.
func (s *suite) embed(t *testing.T, batch ...string) []embedding.Vector {
	t.Helper()
	given := slices.Clone(batch)
	vectors, err := s.embedder.Embed(t.Context(), given)
	if err != nil || len(vectors) != len(batch) {
		t.Errorf("%d texts gave %d vectors and the error %v", len(batch), len(vectors), err)
		return nil
	}
	if !slices.Equal(given, batch) {
		t.Error("Embed changed the caller's texts")
	}
	for i, vector := range vectors {
		length := distance(vector.Values, make([]float32, len(vector.Values)))
		if unit := math.Abs(length-1) < 1e-4; !unit || len(vector.Values) != s.identity.Dim {
			t.Errorf("%.40q has %d values and length %g, want %d and 1", batch[i], len(vector.Values), length, s.identity.Dim)
			return nil
		}
	}
	return vectors
}

// matchesAlone embeds a batch and compares each of texts in it with its vector when alone.
func (s *suite) matchesAlone(t *testing.T, batch ...string) []embedding.Vector {
	t.Helper()
	vectors := s.embed(t, batch...)
	for i, vector := range vectors {
		known := slices.Index(texts, batch[i])
		if known < 0 {
			continue
		}
		if d := distance(vector.Values, s.alone[known]); d > remoteTolerance || d > 0 && !s.identity.Remote() {
			t.Errorf("%q at place %d of %d is %g away from its vector when alone", batch[i], i, len(batch), d)
		}
		if vector.Truncated {
			t.Errorf("%q at place %d of %d is reported as truncated", batch[i], i, len(batch))
		}
	}
	return vectors
}

func (s *suite) batches(t *testing.T) {
	backwards := slices.Clone(texts)
	slices.Reverse(backwards)
	s.matchesAlone(t, texts...)
	s.matchesAlone(t, slices.Concat(backwards, texts[:3], texts[:3])...)
}

func (s *suite) concurrent(t *testing.T) {
	var calls sync.WaitGroup
	for i := range len(texts) - 2 {
		calls.Go(func() {
			s.matchesAlone(t, texts[i:i+3]...)
			s.matchesAlone(t, texts[i])
		})
	}
	calls.Wait()
}

func (s *suite) ownership(t *testing.T) {
	vectors := s.embed(t, texts[0], texts[0], texts[1])
	if vectors == nil {
		return
	}
	kept := slices.Clone(vectors[1].Values)
	clear(vectors[0].Values[:cap(vectors[0].Values)])
	s.matchesAlone(t, texts[2], texts[3], texts[0])
	if !slices.Equal(vectors[1].Values, kept) {
		t.Error("a vector shares memory with its neighbour or with a later call")
	}
}

func (s *suite) similarity(t *testing.T) {
	for i := range 2 * pairs {
		partner := i ^ 1
		for other := range texts {
			if other != i && other != partner && distance(s.alone[i], s.alone[other]) <= distance(s.alone[i], s.alone[partner]) {
				t.Errorf("%q is no closer to %q than to %q", texts[i], texts[partner], texts[other])
			}
		}
	}
}

func (s *suite) overLong(t *testing.T) {
	long := strings.Repeat(texts[0]+" and ", 400)
	vectors := s.matchesAlone(t, texts[2], long, texts[4])
	if vectors != nil && distance(vectors[1].Values, s.alone[0]) >= distance(vectors[1].Values, s.alone[2]) {
		t.Errorf("%q repeated is no closer to itself than to %q", texts[0], texts[2])
	}
}

func (s *suite) blank(t *testing.T) {
	for _, batch := range [][]string{{""}, {" \t\r\n"}, {"\u00a0\u3000"}, {texts[0], "", texts[1]}} {
		if _, err := s.embedder.Embed(t.Context(), batch); !errors.Is(err, embedding.ErrBlank) {
			t.Errorf("%q gave the error %v, want ErrBlank", batch, err)
		}
	}
}

func (s *suite) cancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := s.embedder.Embed(ctx, texts); !errors.Is(err, context.Canceled) {
		t.Errorf("got the error %v, want context.Canceled", err)
	}
}

func distance(a, b []float32) float64 {
	var sum float64
	for i := range a {
		d := float64(a[i]) - float64(b[i])
		sum += d * d
	}
	return math.Sqrt(sum)
}
