package mine

import (
	"math"
	"slices"
	"testing"

	"github.com/turnout-router/turnout/router"
)

// copies returns requests at an angle in a plane, so that the cosine between two is that of their difference.
func copies(n int, text string, degrees float64, status router.Status, familiarity float32) (pool []*candidate) {
	sin, cos := math.Sincos(degrees * math.Pi / 180)
	for range n {
		c := &candidate{Pick{Text: text, Status: status}, []float32{float32(cos), float32(sin), 0}, familiarity}
		if status == router.Routed {
			c.Confidence = 0.95
		}
		pool = append(pool, c)
	}
	return pool
}

// farIntent has 100 rows with a cohesion of (5050 − 100) / 9900 = 0.5, at right angles to the plane.
var farIntent = []group{{sum: []float32{0, 0, float32(math.Sqrt(5050))}, size: 100}}

func sizesOf(clusters [][]*candidate) (sizes []int) {
	for _, members := range clusters {
		sizes = append(sizes, len(members))
	}
	return sizes
}

func TestTwoTightGroupsAreTwoClustersUnlessTheyAreClose(t *testing.T) {
	// Both pairs join, as their cosines are above 0.8 × 0.5. Only cos 60° is below 0.75.
	for degrees, want := range map[float64][]int{60: {8, 6}, 30: {14}} {
		pool := slices.Concat(copies(6, "tax", 0, router.Unsure, 0), copies(8, "income", degrees, router.Unsure, 0))
		if got := sizesOf(findClusters(pool, farIntent)); !slices.Equal(got, want) {
			t.Errorf("%v° apart: clusters of %v, want %v", degrees, got, want)
		}
	}
}

func TestSureAnswersJoinAClusterOnlyWhereTrainingIsFurtherAway(t *testing.T) {
	unanswered := copies(1, "unanswered", 0, router.Unsure, 0)
	if got := sizesOf(findClusters(slices.Concat(unanswered, copies(6, "twin", 10, router.Routed, 0.7)), farIntent)); !slices.Equal(got, []int{7}) {
		t.Errorf("far from training: clusters of %v", got)
	}
	if got := findClusters(slices.Concat(unanswered, copies(6, "known", 10, router.Routed, 1.01)), farIntent); got != nil {
		t.Errorf("near to training: clusters of %v", sizesOf(got))
	}
	if got := findClusters(copies(7, "all answered", 10, router.Routed, 0.7), farIntent); got != nil {
		t.Errorf("all answered: clusters of %v", sizesOf(got))
	}
}
