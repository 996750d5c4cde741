package mine

import (
	"cmp"
	"math"
	"slices"

	"github.com/turnout-router/turnout/classifier"
	"github.com/turnout-router/turnout/internal/kernels"
	"github.com/turnout-router/turnout/internal/kernels/dense"
	"github.com/turnout-router/turnout/internal/parallel"
)

const (
	minClusterTexts, maxClusters = 5, 50
	// Groups join while their mean cosine is at least linkShare of that within a typical intent.
	linkShare = 0.8
	// A group is two intents where the mean cosine between its halves is below splitShare of that within each.
	splitShare = 0.75
	// Past maxResemblance a group is as near to a known intent as to itself, and so a part of it.
	maxResemblance = 0.9
	// usualCohesion stands in where the model has no training vectors to measure.
	usualCohesion = 0.4
	// leastCohesion keeps chance likenesses from making clusters where the intents hardly hold together.
	leastCohesion = 0.15
)

// A group is a set of unit vectors, of which only the sum is needed.
type group struct {
	sum  []float32
	size int
}

func (g *group) add(vector []float32) {
	if g.size++; g.sum == nil {
		g.sum = make([]float32, len(vector))
	}
	kernels.Axpy(1, vector, g.sum)
}

func groupOf(members []*candidate) (g group) {
	for _, c := range members {
		g.add(c.vector)
	}
	return g
}

// cohesion is the mean cosine between two members.
func (g group) cohesion() float32 {
	return (kernels.Dot(g.sum, g.sum) - float32(g.size)) / float32(g.size*(g.size-1))
}

// linkage is the mean cosine between a member of each group.
func (g group) linkage(other group) float32 {
	return kernels.Dot(g.sum, other.sum) / float32(g.size*other.size)
}

// typicalCohesion is the median over the intents. Cosines mean different things
// from one embedder to the next, so this is the yardstick for clusters.
func typicalCohesion(known []group) float32 {
	var all []float32
	for _, g := range known {
		if g.size > 2 {
			all = append(all, g.cohesion())
		}
	}
	if all == nil {
		return usualCohesion
	}
	slices.Sort(all)
	return max(all[len(all)/2], leastCohesion)
}

// findClusters returns the groups of requests that hold together about as well as an
// intent does, resemble none, and are not all answered. Large, doubtful and distant groups come first.
func findClusters(pool []*candidate, known []group) [][]*candidate {
	if pool = novel(pool, known); len(pool) < minClusterTexts {
		return nil
	}
	type ranked struct {
		members []*candidate
		worth   float64
	}
	var groups [][]*candidate
	for _, t := range agglomerate(cosines(pool), linkShare*typicalCohesion(known)) {
		groups = appendSplit(groups, pool, t)
	}
	var found []ranked
	for _, members := range groups {
		if len(members) < minClusterTexts || countUnanswered(members) == 0 {
			continue
		}
		g := groupOf(members)
		resemblance, doubt := 0.0, 0.0
		for _, intent := range known {
			resemblance = max(resemblance, float64(g.linkage(intent)/g.cohesion()))
		}
		for _, c := range members {
			doubt += (1 - c.Confidence) / float64(g.size)
		}
		if resemblance < maxResemblance {
			found = append(found, ranked{members, float64(g.size) * math.Pow(doubt, 0.7) * math.Exp(-1.5*resemblance)})
		}
	}
	slices.SortStableFunc(found, func(a, b ranked) int { return cmp.Compare(b.worth, a.worth) })
	var clusters [][]*candidate
	for _, f := range found[:min(len(found), maxClusters)] {
		clusters = append(clusters, f.members)
	}
	return clusters
}

// novel returns the requests that may belong to a new intent. One with a known twin gets that twin's
// sure answers, and shows only in that its requests are nearer to each other than to any training row.
func novel(pool []*candidate, known []group) (kept []*candidate) {
	trainingRows := 0
	for _, g := range known {
		trainingRows += g.size
	}
	// By chance, a request of a known intent has len(pool)/trainingRows such neighbours.
	crowd := 3 + 5*float64(len(pool))/float64(max(trainingRows, 1))
	for i, nearer := range countNearer(pool) {
		if pool[i].doubtful() || float64(nearer) >= crowd {
			kept = append(kept, pool[i])
		}
	}
	return kept
}

// countNearer returns, for each request, how many others are nearer to it than any training row.
func countNearer(pool []*candidate) []int {
	x, counts := matrixOf(pool), make([]int, len(pool))
	parallel.Chunks(x.Rows, 192, func(lo, hi int) {
		similarity := dense.New(hi-lo, x.Rows)
		dense.MulSerial(similarity, 1, x.Slice(lo, hi, 0, x.Cols), false, x, true, 0)
		for i := lo; i < hi; i++ {
			for other, cosine := range similarity.Row(i - lo) {
				if cosine > pool[i].familiarity && other != i {
					counts[i]++
				}
			}
		}
	})
	return counts
}

// appendSplit appends the tree's requests as one group, or as several where it has distinct halves.
func appendSplit(groups [][]*candidate, pool []*candidate, t *tree) [][]*candidate {
	if fork := t.fork(max(minClusterTexts, t.size/4)); fork != nil {
		a, b := groupOf(classifier.Pick(pool, fork.larger.rows())), groupOf(classifier.Pick(pool, fork.smaller.rows()))
		if a.linkage(b) < splitShare*min(a.cohesion(), b.cohesion()) {
			return appendSplit(appendSplit(groups, pool, fork.larger), pool, fork.smaller)
		}
	}
	return append(groups, classifier.Pick(pool, t.rows()))
}
