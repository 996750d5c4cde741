// Package sample holds a small data set for trying turnout: requests to a shop's
// support bot. The texts and labels are model-written, not real traffic.
package sample

import (
	"bytes"
	_ "embed" // for the two files

	"github.com/turnout-router/turnout/datasets"
)

// Name is the File of each example.
const Name = "sample.csv"

var (
	//go:embed sample.csv
	examplesCSV []byte
	//go:embed intents.yaml
	intentsYAML []byte
)

// Set returns the examples with their Source.
func Set() *datasets.Set {
	set, err := datasets.Read(datasets.Options{Stdin: bytes.NewReader(examplesCSV)}, "-")
	if err != nil {
		panic(err)
	}
	for i := range set.Examples {
		set.Examples[i].File = Name
	}
	set.Sources[0].Path = Name
	set.Sources[0].Notes = []string{"the bundled sample, model-written"}
	return set
}

// Examples returns 600 labelled requests: 36 for each of 15 intents, and 60 out of scope.
func Examples() []datasets.Example { return Set().Examples }

// Intents returns each intent's description and rules.
func Intents() []datasets.Intent {
	intents, err := datasets.ParseIntents("intents.yaml", bytes.NewReader(intentsYAML))
	if err != nil {
		panic(err)
	}
	return intents
}
