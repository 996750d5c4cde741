package benchmark

import (
	"context"
	"math/rand/v2"
	"slices"
	"unicode"

	"github.com/turnout-router/turnout/classifier"
)

// sliceRows bounds each slice.
const sliceRows = 300

// Slices shows how a local router does on harder versions of sampled test rows.
type Slices struct {
	// Typos is the accuracy with slips of the keyboard, and TypoChange what they did to it.
	TypoRows   int         `json:"typo_rows"`
	Typos      *Figure     `json:"typos"`
	TypoChange *Difference `json:"typo_change"`
	// Of requests joined from two rows, Whole came back with all their intents and Abstained with none.
	CompoundRows int     `json:"compound_rows"`
	Whole        *Figure `json:"compound_whole"`
	Abstained    *Figure `json:"compound_abstained"`
}

// inScopeSample returns up to n rows in scope, at random.
func (b *run) inScopeSample(n int) []int {
	rows := filter(b.order, func(row int) bool { return len(b.result.Rows[row].Intents) > 0 })
	return rows[:min(n, len(rows))]
}

func (b *run) measureSlices(ctx context.Context) error {
	random, sample := b.random(2), b.inScopeSample(sliceRows)
	rows := classifier.Pick(b.result.Rows, sample)
	typos := each(rows, func(row Row) Row { return Row{mistype(row.Text, random), row.Intents} })
	var compounds []Row
	for i, first := range rows {
		second := rows[(i+1)%len(rows)]
		intents := slices.Compact(slices.Sorted(slices.Values(slices.Concat(first.Intents, second.Intents))))
		if len(intents) == len(first.Intents)+len(second.Intents) {
			compounds = append(compounds, Row{join(first.Text, second.Text), intents})
		}
	}
	for _, l := range b.locals {
		trials, err := b.try(ctx, "Trying harder rows on "+l.Name, l.bulk, slices.Concat(typos, compounds))
		if err != nil {
			return err
		}
		mistyped, joined := trials[:len(typos)], trials[len(typos):]
		l.Slices = &Slices{
			len(typos), accuracyOf(mistyped), accuracyGain(mistyped, classifier.Pick(l.trials, sample)),
			len(joined), shareOf(joined, trial.right), shareOf(joined, func(t trial) bool { return !t.answered() }),
		}
	}
	return nil
}

// join uses punctuation, which needs no knowledge of the language.
func join(first, second string) string {
	if runes := []rune(first); len(runes) > 0 && unicode.IsPunct(runes[len(runes)-1]) {
		return first + " " + second
	}
	return first + ", " + second
}

// mistype drops, doubles or swaps a letter, once for every twenty letters or part of that.
func mistype(text string, random *rand.Rand) string {
	runes := []rune(text)
	var places []int
	for i := 1; i < len(runes); i++ {
		if unicode.IsLetter(runes[i-1]) && unicode.IsLetter(runes[i]) {
			places = append(places, i)
		}
	}
	// Going from the end keeps the earlier places where they are.
	for _, stretch := range slices.Backward(slices.Collect(slices.Chunk(places, 20))) {
		switch at, slip := stretch[random.IntN(len(stretch))], random.IntN(3); {
		case slip == 0:
			runes = slices.Insert(runes, at, runes[at])
		case slip == 1 && runes[at-1] != runes[at]:
			runes[at-1], runes[at] = runes[at], runes[at-1]
		default:
			runes = slices.Delete(runes, at, at+1)
		}
	}
	return string(runes)
}
