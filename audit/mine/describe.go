package mine

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/turnout-router/turnout/internal/kernels"
	"github.com/turnout-router/turnout/rules"
)

// A Cluster is requests, at least one of them unanswered, that look like one new intent.
type Cluster struct {
	// ID counts from 1.
	ID int `json:"id"`
	// Size counts the distinct texts, and Requests the rows that have them.
	Size     int `json:"size"`
	Requests int `json:"requests"`
	// Unanswered counts the texts that got no answer. The others got a neighbouring intent.
	Unanswered int `json:"unanswered"`
	// Words are common in the cluster and rare in the rest of the log.
	Words []string `json:"words"`
	// Samples are the most typical texts, and Lines has each text's first line in the log.
	Samples []string `json:"samples"`
	Lines   []int    `json:"lines"`
}

// shown is how many words and samples describe a cluster.
const shown = 5

// describeClusters also marks each member with its cluster's ID, and puts the most typical first.
func describeClusters(clusters [][]*candidate, log []*candidate) []Cluster {
	described := make([]Cluster, len(clusters))
	inClusters, inLog := countWords(slices.Concat(clusters...), nil), map[string]int{}
	if len(clusters) > 0 {
		inLog = countWords(log, inClusters)
	}
	for i, members := range clusters {
		d := Cluster{ID: i + 1, Size: len(members), Unanswered: countUnanswered(members), Words: tellingWords(countWords(members, nil), len(members), inLog, len(log))}
		sum := groupOf(members).sum
		slices.SortStableFunc(members, func(a, b *candidate) int {
			return cmp.Compare(kernels.Dot(b.vector, sum), kernels.Dot(a.vector, sum))
		})
		for _, c := range members {
			c.Cluster, d.Requests, d.Lines = d.ID, d.Requests+c.Count, append(d.Lines, c.Line)
			if len(d.Samples) < shown {
				d.Samples = append(d.Samples, c.Text)
			}
		}
		slices.Sort(d.Lines)
		described[i] = d
	}
	return described
}

// countWords counts the texts that have each word: of any word, or only of those wanted.
func countWords(texts []*candidate, wanted map[string]int) map[string]int {
	counts := map[string]int{}
	for _, c := range texts {
		words := strings.Fields(rules.Words(c.Text))
		slices.Sort(words)
		for _, word := range slices.Compact(words) {
			if wanted == nil || wanted[word] > 0 {
				counts[word]++
			}
		}
	}
	return counts
}

// tellingWords ranks words by their part in the divergence of the cluster from the rest of the log.
func tellingWords(inCluster map[string]int, size int, inLog map[string]int, logSize int) []string {
	telling := map[string]float64{}
	for word, count := range inCluster {
		inside, outside := float64(count)/float64(size), float64(inLog[word]-count+1)/float64(logSize)
		if count > 1 && inside > max(3*outside, 0.15) {
			telling[word] = inside * math.Log(inside/outside)
		}
	}
	words := slices.SortedFunc(maps.Keys(telling), func(a, b string) int {
		return cmp.Or(cmp.Compare(telling[b], telling[a]), cmp.Compare(a, b))
	})
	return append([]string{}, words[:min(len(words), shown)]...)
}
