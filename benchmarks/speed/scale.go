//go:build unix

package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/turnout-router/turnout/datasets"
)

// scale trains on made-up sets of two sizes, and streams two long files.
func scale() {
	fmt.Print("\n| Work | Seconds | Peak MB |\n| --- | ---: | ---: |\n")
	for _, rows := range []int{10_000, 100_000} {
		elapsed, megabytes := train(write("large.csv", madeUp(rows, 500)))
		fmt.Printf("| train, %d rows in 500 intents | %.1f | %.0f |\n", rows, elapsed, megabytes)
	}
	train(data("banking77/train"))
	test := read(data("banking77/test"))
	for _, rows := range []int{100_000, 1_000_000} {
		elapsed, megabytes := run(turnout("route", modelFile(), "--input", write("stream.csv", slices.Repeat(test, 1+rows/len(test))[:rows])))
		fmt.Printf("| route --input, %d rows | %.1f | %.0f |\n", rows, elapsed, megabytes)
	}
}

// madeUp crosses clinc150's intents with topics, so that an intent is a kind of request about one thing.
func madeUp(rows, intents int) []datasets.Example {
	byIntent := map[string][]string{}
	source := read(data("clinc150/train"))
	for _, e := range source {
		byIntent[datasets.Label(e.Intents)] = append(byIntent[datasets.Label(e.Intents)], e.Text)
	}
	names, random := datasets.IntentNames(source), rand.New(rand.NewPCG(1, 1))
	topics := [][]string{{"office", "work", "business", "company"}, {"family", "mother", "kids", "brother"}, {"holiday", "trip", "vacation", "journey"}, {"school", "college", "class", "campus"}}
	forms := []string{"for my", "about the", "regarding our", "because of that", "before this", "after your"}
	examples := make([]datasets.Example, rows)
	for i := range examples {
		name, topic := names[i%intents%len(names)], topics[i%intents/len(names)]
		words := []string{byIntent[name][random.IntN(len(byIntent[name]))], forms[random.IntN(len(forms))], topic[random.IntN(len(topic))]}
		examples[i] = datasets.Example{Text: strings.Join(words, " "), Intents: []string{name + "_" + topic[0]}}
	}
	return examples
}
