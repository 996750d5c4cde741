// Package model holds the trained parts of a router and reads and writes the
// model file, which docs/model-file.md describes. Training, export and
// benchmarking use it. A service that only routes needs package router alone,
// whose API is the stable one.
package model

import (
	"hash/fnv"
	"slices"

	"github.com/turnout-router/turnout/classifier"
	"github.com/turnout-router/turnout/embedding"
	"github.com/turnout-router/turnout/embedding/encoder"
	"github.com/turnout-router/turnout/rules"
)

// A Model is everything that a router decides by. Its JSON form is the file's manifest.
type Model struct {
	Intents []Intent `json:"intents"`
	// Threshold is the confidence that any rung needs in order to answer.
	Threshold float64 `json:"threshold"`
	Rules     []Rule  `json:"rules"`
	// Static also finds where a request may join two, so it is here even where
	// it never answers. A multi-label model has none.
	Static    *Rung `json:"static,omitempty"`
	Embedding *Rung `json:"embedding,omitempty"`
	// Embedder is zero for a model that has only rules.
	Embedder embedding.Identity `json:"embedder,omitzero"`
	// Scripts names the writing systems of the training texts, as ScriptOf does.
	Scripts []string `json:"scripts"`
	// Conjunctions are the words at which a compound request may be cut.
	Conjunctions []string `json:"conjunctions"`
	Origin       Origin   `json:"origin"`

	Vocabulary *classifier.Vocabulary `json:"-"`
	// Encoder is set when the embedder runs in process.
	Encoder *encoder.Encoder `json:"-"`
	// Probe is a remote embedder's vector of ProbeText.
	Probe []float32 `json:"-"`
	// Examples has an item for each landmark of the embedding rung, or none at all.
	Examples []Example `json:"-"`
	// Fingerprints holds the Fingerprint of every training text, in ascending order.
	Fingerprints []uint32 `json:"-"`
}

// ProbeText is embedded again at run time, to notice a service that has changed its model.
const ProbeText = "Where is my order? I paid for it 12 days ago."

// An Intent is one of the model's answers.
type Intent struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	Rows        int    `json:"rows"`
	// F1 is of the best guess on held-out training rows. It is nil where none could be held out.
	F1 *float64 `json:"f1"`
}

// A Rule answers with its own fixed confidence.
type Rule struct {
	rules.Rule
	Confidence float64 `json:"confidence"`
}

// A Rung is a head with its calibration.
type Rung struct {
	// Kind names the way that the head was fitted.
	Kind        string                 `json:"kind"`
	Calibration classifier.Calibration `json:"calibration"`
	// Floor is the confidence below which the rung never answers, whatever the threshold.
	Floor float64 `json:"floor"`
	Noise Noise   `json:"noise"`

	Space classifier.Space `json:"-"`
	Head  *classifier.Head `json:"-"`
}

// Never is the Floor of a rung that does not answer.
const Never = 2

// Answers reports whether there is such a rung and it may answer.
func (r *Rung) Answers() bool { return r != nil && r.Floor < Never }

// An Example is a training text. With no intents it is out of scope.
type Example struct {
	Text    string
	Intents []int
}

// Kinds of evidence for a threshold.
const (
	Assumed   = "assumed"
	Estimated = "estimated"
	Certified = "certified"
)

// Origin says what a model was trained from, and for what goal.
type Origin struct {
	// Files holds base names only.
	Files []string `json:"files"`
	Rows  int      `json:"rows"`
	// Digest is the SHA-256 of the training rows.
	Digest   string  `json:"digest"`
	Seed     uint64  `json:"seed"`
	Tuned    bool    `json:"tuned"`
	Goal     float64 `json:"goal"`
	OOSShare float64 `json:"oos_share"`
	Evidence string  `json:"evidence"`
}

// MultiLabel reports whether the model was trained on rows with several intents.
func (m *Model) MultiLabel() bool { return m.Embedding != nil && m.Embedding.Calibration.Cut != nil }

// IntentNames returns the names of the intents, which are sorted.
func (m *Model) IntentNames() []string {
	names := make([]string, len(m.Intents))
	for i, intent := range m.Intents {
		names[i] = intent.Name
	}
	return names
}

// Fingerprint hashes a text's words, ignoring letter case and punctuation.
func Fingerprint(text string) uint32 {
	h := fnv.New32a()
	_, _ = h.Write([]byte(rules.Words(text)))
	return h.Sum32()
}

// TrainedOn reports whether the text was a training row, but for letter case and punctuation.
func (m *Model) TrainedOn(text string) bool {
	_, found := slices.BinarySearch(m.Fingerprints, Fingerprint(text))
	return found
}
