package overview

import (
	"cmp"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/stream"
)

// A change is a time, and the rest of the page's entry for it.
type change struct {
	time stream.Time
	text string
}

// size is at least what the entry takes, with a time of up to 12 digits.
func (c change) size() int { return len(c.text) + len("[123456789012,],") }

// A series is the changes of one field of one record, or of the whole record.
type series struct {
	subject *subject
	field   *field // nil for the whole record
	count   int
	latest  []change // those still held, oldest first
}

// A shelf holds the latest changes of every series, as many of each as there is room for.
// So a rare change is kept for the whole window, however busy the other fields are.
type shelf struct {
	room, size int
	stocked    []*series // those that hold any
	// depth is how many changes a series may keep, if hasDropped.
	depth      int
	hasDropped bool
}

func (s *shelf) add(to *subject, f *field, c change) {
	own := to.seriesOf(f)
	if own == nil {
		own = &series{subject: to, field: f}
		to.series = append(to.series, own)
	}
	if len(own.latest) == 0 {
		s.stocked = append(s.stocked, own)
	}
	own.count++
	own.latest = append(own.latest, c)
	s.size += c.size()
	if s.size > 3*s.room {
		s.trim(s.room)
	}
}

// trim drops changes until the rest fit. It keeps the same number of each series, and one more of those that changed last.
func (s *shelf) trim(room int) {
	var layers []int // the size of the latest change of every series, of the one before, and so on
	for _, own := range s.stocked {
		layers = append(layers, make([]int, max(0, len(own.latest)-len(layers)))...)
		for i, c := range own.latest {
			layers[len(own.latest)-1-i] += c.size()
		}
	}
	depth := 0
	for s.size = 0; depth < len(layers) && s.size+layers[depth] <= room; depth++ {
		s.size += layers[depth]
	}
	if depth == len(layers) {
		return
	}
	if !s.hasDropped || depth < s.depth {
		s.depth, s.hasDropped = depth, true
	}
	deeper := slices.DeleteFunc(slices.Clone(s.stocked), func(own *series) bool { return len(own.latest) <= depth })
	next := func(own *series) change { return own.latest[len(own.latest)-1-depth] }
	slices.SortStableFunc(deeper, func(a, b *series) int {
		return cmp.Or(cmp.Compare(next(b).time, next(a).time), strings.Compare(a.subject.key, b.subject.key))
	})
	isFull := false
	for _, own := range deeper {
		kept := depth
		isFull = isFull || s.size+next(own).size() > room
		if !isFull {
			s.size += next(own).size()
			kept++
		}
		own.keep(kept)
	}
	s.stocked = slices.DeleteFunc(s.stocked, func(own *series) bool { return len(own.latest) == 0 })
}

// keep drops all but the latest changes. With its removal goes what is known of a record that is gone.
func (s *series) keep(n int) {
	s.latest = slices.Delete(s.latest, 0, len(s.latest)-n)
	if n > 0 {
		return
	}
	s.latest = nil
	if s.field == nil && s.subject.isGone {
		s.subject.value = nil
	}
}
