package operator

import (
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/header"
	"github.com/deltapipe/deltapipe/stream"
)

// Gaps are the parts of a span that its results leave out, in order.
type Gaps []Gap

// A Gap is a time in which some classes were unobserved.
type Gap struct {
	From       header.Time       `json:"from"`
	To         header.Time       `json:"to"`
	Unobserved stream.Unobserved `json:"unobserved"`
}

// With appends a gap, unless it is empty or only prolongs the last.
func (g Gaps) With(gap Gap) Gaps {
	switch last := len(g) - 1; {
	case gap.From >= gap.To || len(gap.Unobserved) == 0:
	case last >= 0 && g[last].To == gap.From && slices.Equal(g[last].Unobserved, gap.Unobserved):
		g[last].To = gap.To
	default:
		return append(g, gap)
	}
	return g
}

func (g Gaps) union(other Gaps) (both Gaps) {
	var edges []header.Time
	for _, gap := range slices.Concat(g, other) {
		edges = append(edges, gap.From, gap.To)
	}
	slices.Sort(edges)
	for i := 1; i < len(edges); i++ {
		classes := slices.Concat(g.advance(edges[i-1]), other.advance(edges[i-1]))
		slices.Sort(classes)
		both = both.With(Gap{edges[i-1], edges[i], slices.Compact(classes)})
	}
	return both
}

// advance drops the gaps that are over at t, and returns what is unobserved then.
func (g *Gaps) advance(t header.Time) stream.Unobserved {
	for len(*g) > 0 && (*g)[0].To <= t {
		*g = (*g)[1:]
	}
	if len(*g) == 0 || t < (*g)[0].From {
		return nil
	}
	return (*g)[0].Unobserved
}
