package phi

import (
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/header"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/stream"
)

// gapsIn returns the unobserved parts of a span, less those that its mark tells of.
func (o *reducer) gapsIn(span stretch, throughout stream.Unobserved) (gaps operator.Gaps) {
	if o.overlap > 1 { // the next phi takes a result to hold for one step only
		return nil
	}
	add := func(from, to stream.Time, classes stream.Unobserved) {
		if !slices.Equal(classes, throughout) {
			gaps = gaps.With(operator.Gap{From: header.Time(from), To: header.Time(to), Unobserved: classes})
		}
	}
	add(span.start, span.known, stream.Unobserved{stream.EveryClass})
	for i, m := range o.marks {
		to := span.end
		if i+1 < len(o.marks) {
			to = o.marks[i+1].at
		}
		add(max(m.at, span.known), to, m.Unobserved)
	}
	return gaps
}

// inherited is what an earlier phi's span line tells of the time until its next.
type inherited struct {
	// edges are the starts and ends of its gaps that are still to come, and inGap the classes of the one at hand.
	edges []edge
	inGap stream.Unobserved
	// blurred are the classes whose step into this span may hold growth from unobserved time.
	blurred stream.Unobserved
}

type edge struct {
	at         stream.Time
	unobserved stream.Unobserved
}

// inherit takes in a span line, once the time before it is reduced.
func (o *reducer) inherit(start stream.Time, gaps []operator.Gap) error {
	next := inherited{blurred: o.current().Unobserved}
	last := start
	for _, gap := range gaps {
		if from, to := stream.Time(gap.From), stream.Time(gap.To); last <= from && from < to {
			next.edges, last = append(next.edges, edge{from, gap.Unobserved}, edge{to, nil}), to
			next.blurred = either(next.blurred, gap.Unobserved)
		}
	}
	o.inherited = next
	for _, c := range o.classes {
		if next.blurred.Has(c.name) {
			c.resumed = start
		}
	}
	return o.reobserve(start)
}

// passEdges takes those before a time in the current piece.
func (o *reducer) passEdges(until stream.Time) error {
	for len(o.edges) > 0 && o.edges[0].at < until {
		next := o.edges[0]
		o.emptyTotals(next.at)
		o.edges, o.inGap = o.edges[1:], next.unobserved
		if err := o.reobserve(next.at); err != nil {
			return err
		}
	}
	o.emptyTotals(until)
	return nil
}

func either(a, b stream.Unobserved) stream.Unobserved {
	if len(b) == 0 {
		return a
	}
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}
