package tau

import (
	"cmp"
	"container/heap"

	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/stream"
)

// A source is one class's log, at its next line.
type source struct {
	*db.Cursor
	class string
	next  stream.Time // db.NoMore at the end of the view
	rank  int         // among the lines of one time
}

func (src *source) peek() (err error) {
	src.next, _, err = src.Peek()
	return err
}

// byNext is a heap with the source of the earliest line first.
type byNext []*source

func (h byNext) Len() int { return len(h) }
func (h byNext) Less(i, j int) bool {
	return cmp.Or(cmp.Compare(h[i].next, h[j].next), h[i].rank-h[j].rank) < 0
}
func (h byNext) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *byNext) Push(src any) { *h = append(*h, src.(*source)) }

func (h *byNext) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

// merge takes the sources' lines before to in time order, and at one time class by class.
// take moves one source past at least one line, and no line from until on.
func merge(sources []*source, to stream.Time, take func(src *source, until stream.Time) error) error {
	var waiting byNext
	for _, src := range sources {
		if err := src.peek(); err != nil {
			return err
		}
		heap.Push(&waiting, src)
	}
	for len(waiting) > 0 && waiting[0].next < to {
		first, until := waiting[0], to
		for _, other := range waiting[1:min(3, len(waiting))] { // the second earliest is one of these
			if other.rank < first.rank {
				until = min(until, other.next)
			} else {
				until = min(until, other.next+1)
			}
		}
		if err := take(first, until); err != nil {
			return err
		}
		if err := first.peek(); err != nil {
			return err
		}
		heap.Fix(&waiting, 0)
	}
	return nil
}
