package tokenizer

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// fileSpec is a tokenizer.json less its vocabulary, padding and truncation.
type fileSpec struct {
	AddedTokens   []addedToken      `json:"added_tokens"`
	Normalizer    normalizerSpec    `json:"normalizer"`
	PreTokenizer  preTokenizerSpec  `json:"pre_tokenizer"`
	Model         modelSpec         `json:"model"`
	PostProcessor postProcessorSpec `json:"post_processor"`
}

// Parse reads a tokenizer.json and keeps no reference to it. The file's padding and
// truncation are ignored. Any other setting that is not implemented is an error.
func Parse(file []byte) (*Tokenizer, error) {
	t, err := parse(file)
	if err != nil {
		return nil, fmt.Errorf("tokenizer.json: %w", err)
	}
	return t, nil
}

func parse(file []byte) (*Tokenizer, error) {
	vocab, rest, err := cutVocabulary(file)
	if err != nil {
		return nil, err
	}
	var spec fileSpec
	if err := json.Unmarshal(rest, &spec); err != nil {
		return nil, err
	}
	vocab.index()
	t := new(Tokenizer)
	if err := cmp.Or(t.setModel(spec.Model, vocab), t.setNormalizer(spec.Normalizer), t.setPreTokenizer(spec.PreTokenizer)); err != nil {
		return nil, err
	}
	return t, cmp.Or(t.setAddedTokens(spec.AddedTokens, vocab), t.setSpecialTokens(spec.PostProcessor))
}

func unsupported(part, kind, supported string) error {
	return fmt.Errorf("the %s %q is not supported, only %s", part, cmp.Or(kind, "null"), supported)
}

type modelSpec struct {
	Type         string `json:"type"`
	UnknownToken string `json:"unk_token"`
	Prefix       string `json:"continuing_subword_prefix"`
	MaxChars     *int   `json:"max_input_chars_per_word"`
	UnknownID    *int32 `json:"unk_id"`
	ByteFallback bool   `json:"byte_fallback"`
}

func (t *Tokenizer) setModel(spec modelSpec, vocab *vocabulary) error {
	if spec.Type == "" { // old files leave it to be inferred
		switch {
		case vocab.scores != nil:
			spec.Type = "Unigram"
		case spec.MaxChars != nil:
			spec.Type = "WordPiece"
		default:
			spec.Type = "BPE"
		}
	}
	switch spec.Type {
	case "WordPiece":
		t.unknown = vocab.id([]byte(spec.UnknownToken))
		if vocab.ids == nil || spec.MaxChars == nil || t.unknown < 0 {
			return errors.New("the WordPiece model lacks its ids, max_input_chars_per_word or unknown token")
		}
		t.model = &wordPiece{vocab: vocab, prefix: spec.Prefix, maxChars: *spec.MaxChars, unknown: t.unknown}
		t.size = int(slices.Max(vocab.ids)) + 1
	case "Unigram":
		if spec.ByteFallback {
			return errors.New("byte_fallback is not supported")
		}
		if spec.UnknownID == nil || *spec.UnknownID < 0 || int(*spec.UnknownID) >= len(vocab.scores) {
			return errors.New("the Unigram model lacks its scores or unknown token")
		}
		t.unknown, t.size = *spec.UnknownID, vocab.len()
		t.model = newUnigram(vocab, t.unknown)
	default:
		return unsupported("model", spec.Type, "WordPiece and Unigram")
	}
	return nil
}

type normalizerSpec struct {
	Type         string `json:"type"`
	Clean        bool   `json:"clean_text"`
	Chinese      bool   `json:"handle_chinese_chars"`
	StripAccents *bool  `json:"strip_accents"`
	Lowercase    bool   `json:"lowercase"`
	CharsMap     []byte `json:"precompiled_charsmap"`
}

func (t *Tokenizer) setNormalizer(spec normalizerSpec) (err error) {
	switch spec.Type {
	case "BertNormalizer":
		t.normalizer = bertNormalizer{
			clean: spec.Clean, padIdeographs: spec.Chinese, lowercase: spec.Lowercase,
			stripAccents: *cmp.Or(spec.StripAccents, &spec.Lowercase),
		}
	case "Precompiled":
		t.normalizer, err = parseCharsMap(spec.CharsMap)
	default:
		err = unsupported("normalizer", spec.Type, "BertNormalizer and Precompiled")
	}
	return err
}

type preTokenizerSpec struct {
	Type           string             `json:"type"`
	Steps          []preTokenizerSpec `json:"pretokenizers"`
	Replacement    string             `json:"replacement"`
	AddPrefixSpace *bool              `json:"add_prefix_space"`
	PrependScheme  string             `json:"prepend_scheme"`
	Split          *bool              `json:"split"`
}

func (t *Tokenizer) setPreTokenizer(spec preTokenizerSpec) error {
	kind := spec.Type
	if kind == "Sequence" {
		var kinds []string
		for _, step := range spec.Steps {
			kinds, spec = append(kinds, step.Type), step
		}
		kind = strings.Join(kinds, "+")
	}
	switch kind {
	case "BertPreTokenizer":
		t.isolatePunctuation = true
	case "WhitespaceSplit+Metaspace":
		off := func(flag *bool) bool { return flag != nil && !*flag }
		if off(spec.AddPrefixSpace) || off(spec.Split) || cmp.Or(spec.PrependScheme, "always") != "always" ||
			utf8.RuneCountInString(spec.Replacement) != 1 {
			return errors.New("a Metaspace that does not mark and split every word is not supported")
		}
		t.wordMark = []byte(spec.Replacement)
	default:
		return unsupported("pre_tokenizer", kind, "BertPreTokenizer and WhitespaceSplit+Metaspace")
	}
	return nil
}

func (t *Tokenizer) setAddedTokens(tokens []addedToken, vocab *vocabulary) error {
	next := int32(vocab.len())
	for _, token := range tokens {
		// The reference numbers the tokens itself, whatever the file says.
		id := vocab.id([]byte(token.Content))
		if id < 0 {
			id = next
			next++
		}
		if id != token.ID {
			return fmt.Errorf("the added token %q has id %d, but the vocabulary gives it %d", token.Content, token.ID, id)
		}
		name, set := token.Content, &t.rawTokens
		if token.Normalized {
			content, _ := t.normalizer.normalize(nil, token.Content)
			token.Content, set = string(content), &t.normalizedTokens
		}
		if token.SingleWord || token.Content == "" || strings.ContainsFunc(token.Content, unicode.IsSpace) {
			return fmt.Errorf("the added token %q is not supported: it is single_word, empty or holds white space", name)
		}
		set.add(&token)
		t.size = max(t.size, int(id)+1)
	}
	return nil
}

type postProcessorSpec struct {
	Type   string `json:"type"`
	Single []struct {
		SpecialToken, Sequence *struct{ ID string }
	} `json:"single"`
	SpecialTokens map[string]struct{ IDs []int32 } `json:"special_tokens"`
	// CLS and SEP are pairs of a token and its id.
	CLS [2]json.RawMessage `json:"cls"`
	SEP [2]json.RawMessage `json:"sep"`
}

func (t *Tokenizer) setSpecialTokens(spec postProcessorSpec) error {
	damaged := errors.New("the post_processor does not put one text between known tokens")
	switch spec.Type {
	case "BertProcessing", "RobertaProcessing":
		t.before, t.after = []int32{-1}, []int32{-1}
		if json.Unmarshal(spec.CLS[1], &t.before[0]) != nil || json.Unmarshal(spec.SEP[1], &t.after[0]) != nil {
			return damaged
		}
	case "TemplateProcessing":
		side := &t.before
		for _, item := range spec.Single {
			switch {
			case item.Sequence != nil && item.Sequence.ID == "A" && side == &t.before:
				side = &t.after
			case item.SpecialToken != nil && len(spec.SpecialTokens[item.SpecialToken.ID].IDs) == 1:
				*side = append(*side, spec.SpecialTokens[item.SpecialToken.ID].IDs[0])
			default:
				return damaged
			}
		}
		if side != &t.after {
			return damaged
		}
	default:
		return unsupported("post_processor", spec.Type, "TemplateProcessing, BertProcessing and RobertaProcessing")
	}
	if slices.ContainsFunc(slices.Concat(t.before, t.after), func(id int32) bool { return id < 0 || int(id) >= t.size }) {
		return damaged
	}
	return nil
}
