package model

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/turnout-router/turnout/classifier"
	"github.com/turnout-router/turnout/embedding"
	"github.com/turnout-router/turnout/embedding/encoder"
	"github.com/turnout-router/turnout/embedding/ngram"
	"github.com/turnout-router/turnout/internal/atomicfile"
	"github.com/turnout-router/turnout/internal/limits"
	"github.com/turnout-router/turnout/internal/tensors"
)

const (
	format  = "turnout"
	version = 1
)

// Save writes the model file. After a failure, a file that was there is unchanged.
func (m *Model) Save(path string) error { return atomicfile.Write(path, m.Write) }

// Write writes the model file's bytes.
func (m *Model) Write(w io.Writer) error {
	manifest, err := json.Marshal(m)
	if err != nil {
		return err
	}
	set := tensors.Set{"fingerprints": tensors.Of(m.Fingerprints)}
	if m.Vocabulary != nil {
		set.Include("vocabulary.", m.Vocabulary.Tensors())
	}
	if m.Encoder != nil {
		set.Include("encoder.", m.Encoder.Tensors())
	}
	if m.Probe != nil {
		set["probe"] = tensors.Of(m.Probe)
	}
	set.Include("static.", m.Static.tensors())
	set.Include("embedding.", m.Embedding.tensors())
	set.Include("examples.", exampleTensors(m.Examples))
	return set.Write(w, map[string]string{
		"format": format, "version": strconv.Itoa(version), "manifest": string(manifest), "checksum": checksum(string(manifest), set),
	})
}

func (r *Rung) tensors() tensors.Set {
	if r == nil {
		return nil
	}
	set := r.Head.Tensors()
	set.Include("", r.Space.Tensors())
	return set
}

// checksum guards against damage, not forgery, so a CRC is enough and keeps loading quick.
func checksum(manifest string, set tensors.Set) string {
	h := crc32.NewIEEE()
	fmt.Fprint(h, manifest)
	for _, name := range slices.Sorted(maps.Keys(set)) {
		fmt.Fprintf(h, "\n%s %v %v\n", name, set[name].Type, set[name].Shape)
		_, _ = h.Write(set[name].Data)
	}
	return fmt.Sprintf("%08x", h.Sum32())
}

// Read opens a model file. It is read whole, so replacing it later is safe.
func Read(path string) (*Model, error) {
	if info, err := os.Stat(path); err == nil && info.Size() > limits.ModelBytes {
		return nil, fmt.Errorf("%s is larger than the 2 GiB that a model file may have", path)
	}
	data, err := tensors.ReadFile(path)
	if err != nil {
		return nil, err
	}
	m, err := parse(data, true)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return m, nil
}

// Parse reads a model file's bytes, which the model keeps using: they must not change.
func Parse(data []byte) (*Model, error) { return parse(data, false) }

// parse may rearrange bytes that it owns.
func parse(data []byte, owned bool) (*Model, error) {
	set, metadata, err := tensors.Parse(data)
	if err != nil || metadata["format"] != format {
		return nil, errors.New("not a turnout model file, or cut short; `turnout train` writes one")
	}
	if metadata["version"] != strconv.Itoa(version) {
		return nil, fmt.Errorf("the model file has format version %q and this turnout reads %d; upgrade turnout", metadata["version"], version)
	}
	if owned {
		set.Align(data)
	}
	m := &Model{}
	if metadata["checksum"] != checksum(metadata["manifest"], set) {
		err = errors.New("wrong checksum")
	} else if err = json.Unmarshal([]byte(metadata["manifest"]), m); err == nil {
		err = m.load(set)
	}
	if err != nil {
		return nil, fmt.Errorf("the model file is damaged (%w); copy it again or retrain", err)
	}
	return m, nil
}

func (m *Model) load(set tensors.Set) (err error) {
	if err := m.checkManifest(); err != nil {
		return err
	}
	if m.Fingerprints, err = tensors.Get[uint32](set, "fingerprints", tensors.Any); err != nil {
		return err
	}
	if m.Static == nil && m.Embedding == nil {
		return nil
	}
	if err := m.loadEmbedder(set); err != nil {
		return err
	}
	if m.Vocabulary, err = classifier.LoadVocabulary(set.Under("vocabulary.")); err != nil {
		return err
	}
	staticDim := ngram.Embedder{}.Identity().Dim
	if m.Encoder != nil {
		staticDim = m.Encoder.Parameters().Config.Hidden
	}
	if err := cmp.Or(m.loadRung(m.Static, set.Under("static."), staticDim), m.loadRung(m.Embedding, set.Under("embedding."), m.Embedder.Dim)); err != nil {
		return err
	}
	if m.Embedding == nil {
		return nil
	}
	landmarks, _ := m.Embedding.Head.Landmarks.Dims()
	m.Examples, err = loadExamples(set.Under("examples."), landmarks, len(m.Intents))
	return err
}

func (m *Model) checkManifest() error {
	names := m.IntentNames()
	if len(names) < 2 || len(names) > limits.Intents || !slices.IsSorted(names) {
		return errors.New("bad list of intents")
	}
	if m.Static != nil && !m.Static.Answers() && m.Embedding == nil {
		return errors.New("no head may answer")
	}
	for _, rule := range m.Rules {
		if _, known := slices.BinarySearch(names, rule.Intent); !known {
			return fmt.Errorf("a rule names the unknown intent %q", rule.Intent)
		}
	}
	return nil
}

func (m *Model) loadEmbedder(set tensors.Set) (err error) {
	switch {
	case m.Embedder.Backend == embedding.Encoder:
		if m.Encoder, err = encoder.Load(set.Under("encoder.")); err == nil && m.Encoder.Identity() != m.Embedder {
			err = errors.New("the encoder is not the one that the manifest names")
		}
	case m.Embedder.Remote() && m.Embedder.Dim > 0:
		m.Probe, err = tensors.Get[float32](set, "probe", m.Embedder.Dim)
	case m.Embedder != (ngram.Embedder{}).Identity():
		err = fmt.Errorf("unknown embedder %q", m.Embedder)
	}
	return err
}

func (m *Model) loadRung(r *Rung, set tensors.Set, dim int) (err error) {
	if r == nil {
		return nil
	}
	if r.Space, err = classifier.LoadSpace(set, dim); err != nil {
		return err
	}
	r.Head, err = classifier.LoadHead(set, r.Space.Dim(), len(m.Vocabulary.Hashes), len(m.Intents))
	return err
}

func exampleTensors(examples []Example) tensors.Set {
	if len(examples) == 0 {
		return nil
	}
	var texts strings.Builder
	var intents, ends []int32
	for _, e := range examples {
		texts.WriteString(e.Text)
		for _, intent := range e.Intents {
			intents = append(intents, int32(intent))
		}
		ends = append(ends, int32(texts.Len()), int32(len(intents)))
	}
	return tensors.Set{"texts": tensors.Of([]byte(texts.String())), "intents": tensors.Of(intents), "ends": tensors.Of(ends, len(examples), 2)}
}

func loadExamples(set tensors.Set, count, intentCount int) ([]Example, error) {
	if len(set) == 0 {
		return nil, nil
	}
	bytes, err1 := tensors.Get[byte](set, "texts", tensors.Any)
	stored, err2 := tensors.Get[int32](set, "intents", tensors.Any)
	ends, err3 := tensors.Get[int32](set, "ends", count, 2)
	if err := cmp.Or(err1, err2, err3); err != nil {
		return nil, err
	}
	texts, intents := unsafe.String(unsafe.SliceData(bytes), len(bytes)), make([]int, len(stored))
	for i, intent := range stored {
		if intents[i] = int(intent); intent < 0 || int(intent) >= intentCount {
			return nil, errors.New("an example has an unknown intent")
		}
	}
	examples := make([]Example, count)
	var textAt, intentAt int
	for i := range examples {
		textEnd, intentEnd := int(ends[2*i]), int(ends[2*i+1])
		if textEnd < textAt || textEnd > len(texts) || intentEnd < intentAt || intentEnd > len(intents) {
			return nil, errors.New("an example lies outside its tensor")
		}
		examples[i] = Example{texts[textAt:textEnd], intents[intentAt:intentEnd:intentEnd]}
		textAt, intentAt = textEnd, intentEnd
	}
	return examples, nil
}
