package mine

import (
	"slices"

	"github.com/turnout-router/turnout/internal/kernels/dense"
)

// A tree is one row, or two groups of rows that were joined.
type tree struct {
	row, size       int
	larger, smaller *tree
}

func join(a, b *tree) *tree {
	if a.size < b.size {
		a, b = b, a
	}
	return &tree{size: a.size + b.size, larger: a, smaller: b}
}

// rows returns the tree's rows in ascending order.
func (t *tree) rows() (rows []int) {
	for open := []*tree{t}; len(open) > 0; open = open[1:] {
		if t := open[0]; t.size == 1 {
			rows = append(rows, t.row)
		} else {
			open = append(open, t.larger, t.smaller)
		}
	}
	slices.Sort(rows)
	return rows
}

// fork returns the last join of two groups that have at least so many rows each, or nil.
func (t *tree) fork(least int) *tree {
	for ; t.size >= 2*least; t = t.larger {
		if t.smaller.size >= least {
			return t
		}
	}
	return nil
}

// agglomerate joins groups for as long as the mean similarity between two is at
// least the given one: average linkage, by nearest-neighbour chains. It overwrites the matrix.
func agglomerate(similarity dense.Matrix, least float32) (groups []*tree) {
	const closed = -2 // below any cosine
	members := make([]*tree, similarity.Rows)
	for i := range members {
		members[i], similarity.Row(i)[i] = &tree{row: i, size: 1}, closed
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
				groups, members[a], chain = append(groups, members[a]), nil, chain[:len(chain)-1]
			case b != previous:
				chain = append(chain, b)
			default:
				share := float32(members[a].size) / float32(members[a].size+members[b].size)
				members[b], members[a], chain = join(members[a], members[b]), nil, chain[:len(chain)-2]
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
