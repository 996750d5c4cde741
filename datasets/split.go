package datasets

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
)

// Folds gives each example a fold in [0, k). Each intent is spread evenly over
// the folds, and the examples of one group, as NearDuplicates numbers them, share a fold.
func Folds(examples []Example, groups []int, k int, seed uint64) []int {
	k = max(k, 1)
	strata, sizes := stratify(examples)
	members := shuffledGroups(groups, seed)
	// Large groups go first, while small ones are left to even things out.
	slices.SortStableFunc(members, func(a, b []int) int {
		return cmp.Or(len(b)-len(a), strata[a[0]]-strata[b[0]])
	})
	folds := make([]int, len(examples))
	held, totals := make([]int, len(sizes)*k), make([]int, k)
	for _, group := range members {
		own := held[strata[group[0]]*k:]
		best := 0
		for fold := range k {
			if cmp.Or(own[fold]-own[best], totals[fold]-totals[best]) < 0 {
				best = fold
			}
		}
		for _, i := range group {
			folds[i] = best
			held[strata[i]*k+best]++
			totals[best]++
		}
	}
	return folds
}

// Split sets aside about testShare of each intent's examples. Near-duplicates
// stay on one side, every intent keeps a training row, and the order is kept.
func Split(examples []Example, testShare float64, seed uint64) (train, test []Example) {
	strata, sizes := stratify(examples)
	wanted := make([]int, len(sizes))
	owed := 0.0 // rounding is carried over, or many thin intents would give no test row
	for s, size := range sizes {
		owed += float64(testShare * float64(size))
		wanted[s] = int(math.Round(owed))
		owed -= float64(wanted[s])
	}
	left := countIntents(examples)
	inTest := make([]bool, len(examples))
	move := func(group []int, step int) (keepsAll bool) {
		keepsAll = true
		for _, i := range group {
			inTest[i] = step > 0
			wanted[strata[i]] -= step
			for _, intent := range examples[i].Intents {
				left[intent] -= step
				keepsAll = keepsAll && left[intent] > 0
			}
		}
		return keepsAll
	}
	for _, group := range shuffledGroups(NearDuplicates(Texts(examples)), seed) {
		if 2*wanted[strata[group[0]]] >= len(group) && !move(group, 1) {
			move(group, -1)
		}
	}
	for i, example := range examples {
		if inTest[i] {
			test = append(test, example)
		} else {
			train = append(train, example)
		}
	}
	return train, test
}

// stratify numbers each example by its rarest intent, and counts the examples of each number.
func stratify(examples []Example) (strata, sizes []int) {
	counts := countIntents(examples)
	numbers := map[string]int{}
	strata = make([]int, len(examples))
	for i, example := range examples {
		rarest := OutOfScope
		if len(example.Intents) > 0 {
			rarest = slices.MinFunc(example.Intents, func(a, b string) int { return counts[a] - counts[b] })
		}
		if _, known := numbers[rarest]; !known {
			numbers[rarest] = len(sizes)
			sizes = append(sizes, 0)
		}
		strata[i] = numbers[rarest]
		sizes[strata[i]]++
	}
	return strata, sizes
}

// shuffledGroups lists the indices in each group, the groups in random order.
func shuffledGroups(groups []int, seed uint64) (members [][]int) {
	places := make(map[int]int, len(groups))
	for i, group := range groups {
		if _, known := places[group]; !known {
			places[group] = len(members)
			members = append(members, nil)
		}
		members[places[group]] = append(members[places[group]], i)
	}
	rand.New(rand.NewPCG(seed, 0)).Shuffle(len(members), func(i, j int) {
		members[i], members[j] = members[j], members[i]
	})
	return members
}
