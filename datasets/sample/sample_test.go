package sample

import (
	"slices"
	"testing"

	"github.com/turnout-router/turnout/datasets"
)

func TestSampleIsVariedAndDescribed(t *testing.T) {
	set := Set()
	if s := set.Sources[0]; s.Rows != 600 || s.Intents != 15 || s.OutOfScope != 60 {
		t.Errorf("read %v", s)
	}
	if groups := slices.Max(datasets.NearDuplicates(datasets.Texts(set.Examples))) + 1; groups != 600 {
		t.Errorf("%d rows are near-duplicates", 600-groups)
	}
	var described []string
	for _, intent := range Intents() {
		if intent.Description != "" {
			described = append(described, intent.Name)
		}
	}
	if slices.Sort(described); !slices.Equal(described, datasets.IntentNames(Examples())) {
		t.Errorf("intents.yaml describes %q", described)
	}
}
