package export

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/turnout-router/turnout/embedding/encoder"
	"github.com/turnout-router/turnout/internal/tokenizer"
)

// A frame is what surrounds a text's own tokens.
type frame struct {
	// before and after count the special tokens.
	before, after int
	// prefix holds the tokens that the graph puts between those before and the text.
	prefix []int32
}

// exportTokenizer returns a tokenizer.json that, with the graph's frame, does all that Encoder.Tokenize does.
func exportTokenizer(e *encoder.Encoder) (file []byte, f frame, err error) {
	p := e.Parameters()
	t, err := tokenizer.Parse(p.TokenizerJSON)
	if err != nil {
		return nil, f, err
	}
	special, _ := t.Encode("", p.Config.MaxTokens)
	word, _ := t.Encode("a", p.Config.MaxTokens)
	for f.before < len(special) && special[f.before] == word[f.before] {
		f.before++
	}
	f.after = len(special) - f.before

	type object = map[string]any
	var normalizers []any
	// Prepend would repeat the prefix after a special token in the text, so it
	// is only for a prefix that runs into the first word.
	if strings.HasSuffix(p.Prefix, " ") {
		framed := e.Tokenize("").IDs
		f.prefix = framed[f.before : len(framed)-f.after]
	} else if p.Prefix != "" {
		normalizers = append(normalizers, object{"type": "Prepend", "prepend": p.Prefix})
	}
	var spec map[string]json.RawMessage
	if err := json.Unmarshal(p.TokenizerJSON, &spec); err != nil {
		return nil, f, err
	}
	changed := object{}
	for key, value := range spec {
		changed[key] = value
	}
	if p.Lowercase {
		// Go lowers İ to a plain i, and does so before special tokens are looked for.
		normalizers = append(normalizers, object{"type": "Replace", "pattern": object{"String": "İ"}, "content": "i"}, object{"type": "Lowercase"})
		added := []object{}
		if listed := spec["added_tokens"]; listed != nil {
			if err := json.Unmarshal(listed, &added); err != nil {
				return nil, f, err
			}
		}
		changed["added_tokens"] = slices.DeleteFunc(added, func(token object) bool {
			content, _ := token["content"].(string)
			return token["normalized"] != true && content != strings.ToLower(content)
		})
	}
	if normalizers != nil {
		changed["normalizer"] = object{"type": "Sequence", "normalizers": append(normalizers, spec["normalizer"])}
	}
	changed["padding"] = nil
	changed["truncation"] = object{"direction": "Right", "max_length": p.Config.MaxTokens, "strategy": "LongestFirst", "stride": 0}
	file, err = json.Marshal(changed)
	return file, f, err
}
