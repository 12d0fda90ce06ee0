package omega

import (
	"math"
	"slices"
)

// A group is the rows with the same --by values.
type group struct {
	label string
	// rows are in order, but for those that have left since. arrivals are yet to be put among them.
	rows, arrivals []*row
	// reserve has, in no order, rows that come after all of those. Each knows its place there.
	reserve []*row
	lasting
	isStale bool
}

// sort merges the arrivals into the rows, so that a few changes do not cost a whole sort.
// It draws on the reserve only if there would be fewer rows than are needed.
func (g *group) sort(needed int, compare func(a, b *row) int) {
	g.rows = slices.DeleteFunc(g.rows, func(r *row) bool { return r.group != g || r.isArriving })
	if len(g.reserve) > 0 {
		g.arrivals = slices.DeleteFunc(g.arrivals, func(r *row) bool {
			isLate := len(g.rows) == 0 || compare(r, g.rows[len(g.rows)-1]) > 0
			if isLate {
				g.shelve(r)
			}
			return isLate
		})
	}
	if len(g.rows)+len(g.arrivals) < needed {
		g.arrivals, g.reserve = append(g.arrivals, g.reserve...), g.reserve[:0]
	}
	stay, arrivals := g.rows, g.arrivals
	slices.SortFunc(arrivals, compare)
	g.rows, g.arrivals = append(stay, arrivals...), arrivals[:0]
	for i, r := range slices.Backward(arrivals) {
		place, _ := slices.BinarySearchFunc(stay, r, compare)
		copy(g.rows[place+i+1:], stay[place:])
		g.rows[place+i], stay = r, stay[:place]
		r.isArriving, r.isInReserve = false, false
	}
}

// trim moves the rows far beyond the needed ones to the reserve. The more stay, the rarer is a whole sort.
func (g *group) trim(needed int) {
	spare := int(math.Sqrt(float64(len(g.rows) + len(g.reserve))))
	for len(g.rows)-spare > needed {
		g.shelve(g.rows[len(g.rows)-1])
		g.rows = g.rows[:len(g.rows)-1]
	}
}

func (g *group) shelve(r *row) {
	r.isArriving, r.isShown, r.isInReserve, r.shelf = false, false, true, len(g.reserve)
	g.reserve = append(g.reserve, r)
}

func (g *group) unshelve(r *row) {
	last := g.reserve[len(g.reserve)-1]
	g.reserve[r.shelf], last.shelf, r.isInReserve = last, r.shelf, false
	g.reserve = g.reserve[:len(g.reserve)-1]
}
