package encoder

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/turnout-router/turnout/embedding/encoder/bert"
)

// The E5 models were trained with a prefix that none of their settings states.
const e5Prefix = "query: "

var (
	e5Name = regexp.MustCompile(`(?i)\be5[-_](small|base|large)`)
	// cardName finds a model card's own name, and not the models that its text mentions.
	cardName = regexp.MustCompile(`(?m)^model-index:\s+- name: .*`)
	// e5SmallGains start the embedding norm of e5-small-v2, whose config.json does not name it.
	e5SmallGains = []float32{0.591796875, 0.565917969, 0.628417969, 0.623046875}
)

// isE5 recognises an E5 model even in a renamed folder.
func isE5(dir, name string, w *bert.Weights) bool {
	var config struct {
		Origin string `json:"_name_or_path"`
	}
	// Neither the key nor the card has to be there.
	_ = bert.ReadOptional(dir, bert.ConfigFile, &config)
	card, _ := os.ReadFile(filepath.Join(dir, "README.md"))
	return slices.ContainsFunc([]string{name, config.Origin, string(cardName.Find(card))}, e5Name.MatchString) ||
		slices.Equal(w.EmbeddingNorm.Gain[:len(e5SmallGains)], e5SmallGains)
}
