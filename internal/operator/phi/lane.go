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
	written flow.Written
	// hasMean tells whether its last result is among those that a span's notes count.
	hasMean bool
}

func (l *lane) isInOpenSpan() bool {
	return l.life.exists || l.window != nil && len(l.window.panes) > 0
}

// A group tells a lane from the others of its record.
type group struct {
	suffix string // of its key
	labels []reduction.Label
	slot   slot
	// next is the lane that came after it last time. It saves --fold most lookups.
	next *lane
}

// lanes holds those of one record.
type lanes struct {
	all    []*lane
	byName map[string]*lane
	// A record without --by and --fold needs no more memory than this.
	only lane
	room [1]*lane
}

// A sheet is what a record did in some time.
type sheet struct {
	tallies []reduction.Tally
	life    life
	// entries has each source's first stay, if spans overlap. One that was carried is a sample of a span that starts here.
	entries []entry
}

type entry struct {
	reduction.Stay
	isSet bool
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
	if o.overlap > 1 {
		s.entries = make([]entry, len(o.sources))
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
	clear(s.entries)
}

func (s *sheet) add(of *source, run *reduction.Run) {
	for _, tally := range s.tallies[of.first:of.end] {
		tally.Add(run)
	}
}

func (s *sheet) noteEntry(of *source, stay *reduction.Stay) {
	if e := &s.entries[of.index]; !e.isSet {
		e.Stay, e.isSet = *stay, true
		e.Value = stay.Value.Clone()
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
		if len(c.all) == 0 {
			c.only.sheet, c.all = o.newSheet(), append(c.room[:0], &c.only)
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
		l = &lane{sheet: o.newSheet(), group: &group{suffix: string(suffix), slot: o.piece.slot}}
		c.all, c.byName[l.suffix] = append(c.all, l), l
	}
	l.labels = append(l.labels[:0], c.labels...)
	if c.before != nil && c.before.group != nil {
		c.before.next = l
	}
	return l
}

// sort orders the lanes by the calendar, and then by their --by values.
func (ls *lanes) sort() {
	slices.SortFunc(ls.all, func(a, b *lane) int {
		return cmp.Or(bytes.Compare(a.slot[:], b.slot[:]), strings.Compare(a.suffix, b.suffix))
	})
}

// drop forgets a lane, which the caller takes out of the track's list.
func (o *reducer) drop(t *track, l *lane) {
	if o.hasLanes {
		delete(t.byName, l.suffix)
	}
	if t.isLive && o.live[t.id].lane == l {
		o.live[t.id].lane = nil
	}
	o.recycle(l.sheet)
	*l = lane{}
}
