package phi

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/operator/reduction"
	"github.com/deltapipe/deltapipe/stream"
)

// A lane gathers the time in which a record had one value of --by and of --fold. It becomes one result.
type lane struct {
	// sheet is that of the current step.
	sheet
	window *window // only if spans overlap
	// group is nil without --by and --fold.
	*group
	written *flow.Written
	// hasMean tells whether its last result is among those that a span's notes count.
	hasMean bool
}

// sibling returns the next lane of its record, or nil.
func (l *lane) sibling() *lane {
	if l.group == nil {
		return nil
	}
	return l.older
}

func (l *lane) key(t *track) string {
	if l.written != nil {
		return l.written.Key
	}
	return t.key + l.suffix
}

// A group tells a lane from the others of its record.
type group struct {
	suffix string // of its key
	labels []reduction.Label
	slot   slot
	// next is the lane that came after it last time. It saves --fold most lookups.
	next *lane
	// older is the next in its record's list.
	older *lane
}

// lanes holds those of one record.
type lanes struct {
	first  *lane // of a list
	byName map[string]*lane
	// A record without --by and --fold needs no more memory than this.
	only lane
}

// A sheet is what a record did in some time.
type sheet struct {
	tallies []reduction.Tally
	life    life
}

// A life is the observed time for which a record existed.
type life struct {
	exists bool
	lived  stream.Time
	// born and until bound its first unbroken part.
	born, until stream.Time
}

func (l *life) extend(later life) {
	switch {
	case !l.exists:
		*l = later
		return
	case later.exists && later.born == l.until:
		l.until = later.until
	}
	l.lived += later.lived
}

func (o *reducer) newSheet() (s sheet) {
	if n := len(o.spare); n > 0 {
		s, o.spare = o.spare[n-1], o.spare[:n-1]
		return s
	}
	s.tallies = make([]reduction.Tally, 0, len(o.isBag))
	for _, of := range o.sources {
		s.tallies = of.AppendStates(s.tallies)
	}
	return s
}

func (o *reducer) recycle(s sheet) {
	if !o.isFinal {
		s.reset()
		o.spare = append(o.spare, s)
	}
}

func (s *sheet) reset() {
	for _, tally := range s.tallies {
		tally.Reset()
	}
	s.life = life{}
}

func (s *sheet) add(of *source, run *reduction.Run) {
	for _, tally := range s.tallies[of.first:of.end] {
		tally.Add(run)
	}
}

// laneOf returns the lane to which a record's time now goes.
func (o *reducer) laneOf(c *cursor) *lane {
	if c.lane == nil {
		c.lane = o.findLane(c)
		c.before = c.lane
	}
	return c.lane
}

func (o *reducer) findLane(c *cursor) *lane {
	if !o.hasLanes {
		if c.first == nil {
			c.only.sheet, c.first = o.newSheet(), &c.only
		}
		return &c.only
	}
	if before := c.before; before != nil && before.group != nil && o.by == nil {
		if l := before.next; l != nil && l.group != nil && l.slot == o.piece.slot {
			return l
		}
	}
	var room [64]byte
	suffix := room[:0]
	for i := range c.labels {
		suffix = c.labels[i].AppendID(suffix)
	}
	suffix = o.fold.appendID(suffix, o.piece.slot)
	l := c.byName[string(suffix)]
	if l == nil {
		if c.byName == nil {
			c.byName = map[string]*lane{}
		}
		l = &lane{sheet: o.newSheet(), group: &group{suffix: string(suffix), slot: o.piece.slot, older: c.first}}
		c.first, c.byName[l.suffix] = l, l
	}
	l.labels = append(l.labels[:0], c.labels...)
	if c.before != nil && c.before.group != nil {
		c.before.next = l
	}
	return l
}

func (ls *lanes) isInOpenSpan() bool {
	for l := ls.first; l != nil; l = l.sibling() {
		if l.life.exists || l.window != nil && len(l.window.panes) > 0 {
			return true
		}
	}
	return false
}

// appendSorted appends the lanes by the calendar, and then by their --by values.
func (ls *lanes) appendSorted(dst []*lane) []*lane {
	for l := ls.first; l != nil; l = l.sibling() {
		dst = append(dst, l)
	}
	slices.SortFunc(dst, func(a, b *lane) int {
		return cmp.Or(bytes.Compare(a.slot[:], b.slot[:]), strings.Compare(a.suffix, b.suffix))
	})
	return dst
}

// drop forgets a lane. If it is one of several, the caller takes it out of their list.
func (o *reducer) drop(t *track, l *lane) {
	if o.hasLanes {
		delete(t.byName, l.suffix)
	} else {
		t.first = nil
	}
	if t.isLive && o.live[t.id].lane == l {
		o.live[t.id].lane = nil
	}
	o.recycle(l.sheet)
	*l = lane{}
}
