package sigma

import (
	"container/list"

	"github.com/deltapipe/deltapipe/stream"
)

// deadlines holds the spells that wait to be shown, and finds the earliest in constant time.
//
// Spells mostly come in the order in which they are due, and then one sorted list is enough. With a
// calendar duration they may not: a month from 31 January at 01:00 ends before a month from the 30th
// at 23:00. Such a spell goes into a further list, and there are never more than a few.
type deadlines struct{ lists []*list.List }

func (d *deadlines) add(s *spell) {
	for i := 0; s.list == nil; i++ {
		if i == len(d.lists) {
			d.lists = append(d.lists, list.New())
		}
		if last := d.lists[i].Back(); last == nil || last.Value.(*spell).due <= s.due {
			s.list, s.place = d.lists[i], d.lists[i].PushBack(s)
		}
	}
}

func (d *deadlines) remove(s *spell) {
	s.list.Remove(s.place)
	s.list, s.place = nil, nil
}

// first returns the earliest spell that is due by t, or nil.
func (d *deadlines) first(t stream.Time) (first *spell) {
	for _, l := range d.lists {
		if front := l.Front(); front != nil && front.Value.(*spell).due <= t {
			first = front.Value.(*spell)
			t = first.due
		}
	}
	return first
}
