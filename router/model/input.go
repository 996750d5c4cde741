package model

import (
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/turnout-router/turnout/classifier"
	"github.com/turnout-router/turnout/embedding/encoder"
	"github.com/turnout-router/turnout/embedding/ngram"
	"github.com/turnout-router/turnout/internal/kernels"
	"github.com/turnout-router/turnout/rules"
)

// Clean returns a text as every rung reads it, in training and in routing:
// valid UTF-8 in composed form, with no white space at its ends.
func Clean(text string) string {
	return norm.NFC.String(strings.TrimSpace(strings.ToValidUTF8(text, "\uFFFD")))
}

// Tokenize splits a text for the in-process encoder. A model with none needs no tokens.
func (m *Model) Tokenize(text string) encoder.Tokens {
	if m.Encoder == nil {
		return encoder.Tokens{}
	}
	return m.Encoder.Tokenize(text)
}

// StaticVector returns the unit vector that the static rung reads: the mean of
// the encoder's embedding layer or, with no encoder, the ngram embedder's vector.
// It may use the room in buffer, which can be nil.
func (m *Model) StaticVector(buffer []float32, text string, tokens encoder.Tokens) []float32 {
	if m.Encoder == nil {
		return ngram.Vector(text).Values
	}
	hidden := m.Encoder.Parameters().Config.Hidden
	vector := slices.Grow(buffer[:0], hidden)[:hidden]
	m.Encoder.Static(vector, tokens)
	kernels.Normalize(vector)
	return vector
}

// RuleVerdict returns the most confident of the matching rules, given by
// position, or -1 when there is none or they disagree on the intent.
func RuleVerdict(list []Rule, matches []int) int {
	best := -1
	for _, i := range matches {
		if list[i].Intent != list[matches[0]].Intent {
			return -1
		}
		if best < 0 || list[i].Confidence > list[best].Confidence {
			best = i
		}
	}
	return best
}

// CompileRules prepares the rules for matching.
func CompileRules(list []Rule) (*rules.Set, error) {
	plain := make([]rules.Rule, len(list))
	for i, rule := range list {
		plain[i] = rule.Rule
	}
	return rules.Compile(plain)
}

// Noise marks a text whose share of known n-grams, and whose familiarity to a rung, are both below these.
type Noise struct {
	Known       float32 `json:"known"`
	Familiarity float32 `json:"familiarity"`
}

// NoiseConfidence is the most that noise gets. It is below any trained threshold.
const NoiseConfidence = 0.2

// Judge returns the rung's verdict on a text, and whether the text is noise, which calibration never saw.
func (r *Rung) Judge(ngrams classifier.Sparse, scores classifier.Scores) (verdict classifier.Verdict, noise bool) {
	verdict = r.Calibration.Judge(scores)
	if noise = scores.Familiarity < r.Noise.Familiarity && ngrams.Known() < r.Noise.Known; noise {
		verdict.Confidence, verdict.InScope = min(verdict.Confidence, NoiseConfidence), min(verdict.InScope, NoiseConfidence)
	}
	return verdict, noise
}
