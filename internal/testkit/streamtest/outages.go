package streamtest

import (
	"slices"

	"pgregory.net/rapid"

	"github.com/deltapipe/deltapipe/stream"
)

// WithOutages returns a history of Player and Game records with marks of unobserved time, each of which changes something.
func WithOutages(t *rapid.T, events []*stream.Event) (marked []*stream.Event) {
	sets := []stream.Unobserved{nil, nil, {"Game"}, {"Player"}, {stream.EveryClass, "Game", "Player"}}
	var current stream.Unobserved
	for i, e := range events {
		if i > 0 && e.Time > events[i-1].Time && rapid.IntRange(0, 2).Draw(t, "marks") == 2 {
			if next := rapid.SampledFrom(sets).Draw(t, "unobserved"); !slices.Equal(next, current) {
				last := events[i-1].Time
				current = next
				marked = append(marked, next.Mark(last+(e.Time-last)/2*stream.Time(rapid.IntRange(0, 1).Draw(t, "halfway"))))
			}
		}
		marked = append(marked, e)
	}
	return marked
}
