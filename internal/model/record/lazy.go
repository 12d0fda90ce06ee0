package record

import (
	"math/bits"
	"slices"

	"github.com/deltapipe/deltapipe/stream"
)

// A Lazy is a record that changes far more often than it is read whole, as in
// sigma and phi. Short values wait in a row of cells, which an update reaches
// with no search and few cache misses. Only its Columns can change or read it.
type Lazy struct {
	// held has a bit for each cell that has its attribute's value, and waiting for each that record lacks.
	held, waiting uint32
	cells         []cell
	record        Record
}

type cell struct {
	text   [15]byte
	length uint8
}

// NewLazy returns a record without attributes.
func NewLazy(key string) Lazy { return Lazy{record: Record{Key: key}} }

// Key returns the record's key.
func (l *Lazy) Key() string { return l.record.Key }

// Columns gives the first names that a stream updates a cell in each Lazy.
type Columns struct {
	watch   *Watch
	names   []string
	watched uint32 // the columns that the watch's selectors read
	recent  [1 << 12]column
}

const mostColumns = 32

type column struct {
	name    string
	bit     uint32 // 0 for a name that has no cell
	index   uint8
	watched bool
}

// NewColumns returns the Columns for an operator that reads watch's selectors.
func NewColumns(watch *Watch) *Columns { return &Columns{watch: watch} }

func (c *Columns) slot(name string) *column {
	return &c.recent[hashAddress(name)%uint64(len(c.recent))]
}

func (c *Columns) find(name string) *column {
	found := c.slot(name)
	if !identical(found.name, name) || name == "" {
		*found = c.assign(name)
	}
	return found
}

func (c *Columns) assign(name string) column {
	assigned := column{name: name, watched: c.watch.affected(name)}
	i := slices.Index(c.names, name)
	if i < 0 && len(c.names) == mostColumns {
		return assigned
	} else if i < 0 {
		i, c.names = len(c.names), append(c.names, name)
	}
	if assigned.index, assigned.bit = uint8(i), 1<<i; assigned.watched {
		c.watched |= assigned.bit
	}
	return assigned
}

// Apply takes in an event about l, and reports whether it may change what the selectors read.
func (c *Columns) Apply(l *Lazy, e *stream.Event) (touched bool) {
	if e.Op != stream.Update || len(e.Unset) > 0 {
		c.ApplyUnwatched(l, e)
		return c.watch.Touched(e)
	}
	for set := e.Set; len(set) > 0; set = set[1:] {
		n, changed := c.fill(l, set)
		touched = touched || changed&c.watched != 0
		if set = set[n:]; len(set) == 0 {
			break
		}
		col := c.find(set[0].Name)
		l.setAtOnce(col, set[:1])
		touched = touched || col.watched
	}
	return touched
}

// ApplyUnwatched takes in an event about l without showing it to the watch.
func (c *Columns) ApplyUnwatched(l *Lazy, e *stream.Event) {
	c.Whole(l).Apply(e)
	l.held = 0
}

// fill puts values in their cells until one has none. It makes no call, not
// even to copy, which lets the compiler keep the loop in registers.
func (c *Columns) fill(l *Lazy, set []stream.Attr) (n int, changed uint32) {
	for ; n < len(set); n++ {
		name, v := set[n].Name, set[n].Value
		col := c.slot(name)
		if !identical(col.name, name) || l.held&col.bit == 0 || len(v) > len(cell{}.text) {
			break
		}
		to := &l.cells[col.index]
		switch to.length = uint8(len(v)); { // the pieces overlap
		case len(v) >= 8:
			*(*[8]byte)(to.text[:]), *(*[8]byte)(to.text[len(v)-8:]) = [8]byte(v), [8]byte(v[len(v)-8:])
		case len(v) >= 4:
			*(*[4]byte)(to.text[:]), *(*[4]byte)(to.text[len(v)-4:]) = [4]byte(v), [4]byte(v[len(v)-4:])
		case len(v) >= 1:
			to.text[0], to.text[len(v)/2], to.text[len(v)-1] = v[0], v[len(v)/2], v[len(v)-1]
		}
		changed |= col.bit
	}
	l.waiting |= changed
	return n, changed
}

func (c *cell) value() []byte { return c.text[:c.length:c.length] }

// setAtOnce takes each attribute's first update, so that attributes keep the order in which they came.
func (l *Lazy) setAtOnce(col *column, one []stream.Attr) {
	l.record.Update(one, nil)
	l.held, l.waiting = l.held&^col.bit, l.waiting&^col.bit
	if col.bit != 0 && len(one[0].Value) <= len(cell{}.text) {
		l.cells = append(l.cells, make([]cell, max(0, int(col.index)+1-len(l.cells)))...)
		to := &l.cells[col.index]
		to.length = uint8(copy(to.text[:], one[0].Value))
		l.held |= col.bit
	}
}

// Whole returns the record as it now is.
func (c *Columns) Whole(l *Lazy) *Record { return c.settle(l, l.waiting) }

// Watched returns a record that is right in what the selectors read.
func (c *Columns) Watched(l *Lazy) *Record { return c.settle(l, l.waiting&c.watched) }

func (c *Columns) settle(l *Lazy, due uint32) *Record {
	for l.waiting &^= due; due != 0; due &= due - 1 {
		i := bits.TrailingZeros32(due)
		l.record.Update([]stream.Attr{{Name: c.names[i], Value: l.cells[i].value()}}, nil)
	}
	return &l.record
}

// Locate is Selector.Locate, for one of the watch's selectors.
func (c *Columns) Locate(l *Lazy, s *Selector) ([]byte, stream.Path, error) {
	if len(s.places) > 0 && l.record.IsByField() {
		if col := c.find(s.places[0].name); l.held&col.bit != 0 {
			s.matched = true
			return l.cells[col.index].value(), s.places[0].path, nil
		}
	}
	return s.Locate(c.Watched(l))
}
