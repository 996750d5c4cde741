package mine

import (
	"cmp"
	"slices"

	"github.com/turnout-router/turnout/classifier"
	"github.com/turnout-router/turnout/internal/kernels"
	"github.com/turnout-router/turnout/internal/kernels/dense"
)

const (
	minClusterTexts, minUnanswered = 5, 2
	maxClusters                    = 20
	// Groups join while their mean cosine is at least linkShare of that within a typical intent.
	linkShare = 0.8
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

// findClusters returns the groups of requests that hold together about as well as
// an intent does, and resemble none. Large, doubtful and distant groups come first.
func findClusters(pool []*candidate, known []group) [][]*candidate {
	if len(pool) < minClusterTexts {
		return nil
	}
	type ranked struct {
		members []*candidate
		worth   float32
	}
	var found []ranked
	typical := typicalCohesion(known)
	for _, rows := range agglomerate(cosines(pool), linkShare*typical) {
		members := classifier.Pick(pool, rows)
		if len(members) < minClusterTexts || countUnanswered(members) < minUnanswered {
			continue
		}
		g := groupOf(members)
		var resemblance, doubt float32
		for _, intent := range known {
			resemblance = max(resemblance, g.linkage(intent)/g.cohesion())
		}
		for _, c := range members {
			doubt += float32(1-c.Confidence) / float32(g.size)
		}
		if resemblance < maxResemblance {
			found = append(found, ranked{members, float32(g.size) * doubt * doubt * (1.1 - resemblance)})
		}
	}
	slices.SortStableFunc(found, func(a, b ranked) int { return cmp.Compare(b.worth, a.worth) })
	var clusters [][]*candidate
	for _, f := range found[:min(len(found), maxClusters)] {
		clusters = append(clusters, f.members)
	}
	return clusters
}

// agglomerate joins groups for as long as the mean similarity between two is at
// least the given one: average linkage, by nearest-neighbour chains. It overwrites the matrix.
func agglomerate(similarity dense.Matrix, least float32) (groups [][]int) {
	const closed = -2 // below any cosine
	members := make([][]int, similarity.Rows)
	for i := range members {
		members[i], similarity.Row(i)[i] = []int{i}, closed
	}
	// nearest prefers the chain's previous link among equals, or the chain could go round.
	nearest := func(a, previous int) (best int, most float32) {
		best, most = previous, closed
		if previous >= 0 {
			most = similarity.Row(a)[previous]
		}
		for b, s := range similarity.Row(a) {
			if s > most && members[b] != nil {
				best, most = b, s
			}
		}
		return best, most
	}
	for start := range members {
		var chain []int
		for members[start] != nil {
			if len(chain) == 0 {
				chain = append(chain, start)
			}
			a, previous := chain[len(chain)-1], -1
			if len(chain) > 1 {
				previous = chain[len(chain)-2]
			}
			switch b, most := nearest(a, previous); {
			case b < 0 || most < least: // Joining others only averages similarities, so none will ever reach it.
				slices.Sort(members[a])
				groups, members[a], chain = append(groups, members[a]), nil, chain[:len(chain)-1]
			case b != previous:
				chain = append(chain, b)
			default:
				share := float32(len(members[a])) / float32(len(members[a])+len(members[b]))
				members[b], members[a], chain = append(members[b], members[a]...), nil, chain[:len(chain)-2]
				from, into := similarity.Row(a), similarity.Row(b)
				for other := range into {
					if other != b && members[other] != nil {
						into[other] += share * (from[other] - into[other])
						similarity.Row(other)[b] = into[other]
					}
				}
			}
		}
	}
	return groups
}
