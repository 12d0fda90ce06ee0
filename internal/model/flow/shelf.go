package flow

import (
	"math/bits"

	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// A Shelf is for an operator that reads lines, passes them on as text, and seldom needs a whole record.
// It takes out of each update the short values that no selector reads, and keeps the latest of each, unparsed.
type Shelf struct {
	uses
	columns []string // the first unread names that were updated
	rows    ByID[row]
	rest    []stream.Attr
	builder Builder
	isShut  bool
}

// A row has a cell for each column. Its sets of columns have a bit for each.
type row struct {
	cells []cell
	// given are those that the operator's record has, and newer those in which that is out of date.
	given, newer uint32
}

type cell struct {
	text   [15]byte
	length uint8
}

// set copies two pieces that may overlap, which is quicker than a call of copy.
func (c *cell) set(text []byte) {
	n := len(text)
	c.length = uint8(n)
	switch {
	case n >= 8:
		*(*[8]byte)(c.text[:]), *(*[8]byte)(c.text[n-8:]) = [8]byte(text), [8]byte(text[n-8:])
	case n >= 4:
		*(*[4]byte)(c.text[:]), *(*[4]byte)(c.text[n-4:]) = [4]byte(text), [4]byte(text[n-4:])
	default:
		c.text[0], c.text[n/2], c.text[n-1] = text[0], text[n/2], text[n-1]
	}
}

const mostColumns = 32

// NewShelf returns the Shelf for an operator that reads some selectors.
func NewShelf(selectors []*record.Selector) *Shelf { return &Shelf{uses: newUses(selectors)} }

// Before is FromStream, with s in between. An event is still spelled as its whole line.
func (s *Shelf) Before(out Sink) stream.Sink { return &fromStream{out, Typer{shelf: s}} }

// Shut lets all values through. It comes before the first record.
func (s *Shelf) Shut() { s.isShut = true }

// Take returns the update that brings a record up to date.
func (s *Shelf) Take(id ID) *Event {
	e := s.builder.Start(0, stream.Update, id, "")
	if int(id) >= len(s.rows) {
		return e
	}
	for r := &s.rows[id]; r.newer != 0; r.newer &= r.newer - 1 {
		column := bits.TrailingZeros32(r.newer)
		c := &r.cells[column]
		s.builder.Add(s.columns[column], value.Of(c.text[:c.length]))
	}
	return e
}

// sift keeps what it can of a line about a record, and returns the other attributes.
// It lets the first update of each through, so that a record has its attributes in the order in which they came.
func (s *Shelf) sift(id ID, line *stream.Event) []stream.Attr {
	if line.Op != stream.Update || s.isShut {
		if int(id) < len(s.rows) {
			s.rows[id].forget(^uint32(0))
		}
		return line.Set
	}
	r := s.rows.At(id)
	for _, name := range line.Unset {
		r.forget(s.of(name).column)
	}
	s.rest = s.rest[:0]
	for i := range line.Set {
		attr := &line.Set[i]
		u := s.of(attr.Name)
		if r.given&u.column != 0 && len(attr.Value) <= len(cell{}.text) {
			r.cells[bits.TrailingZeros32(u.column)].set(attr.Value)
			r.newer |= u.column
			continue
		}
		s.rest = append(s.rest, *attr)
		if u.routes == nil {
			s.noteGiven(r, u)
		}
	}
	return s.rest
}

func (s *Shelf) noteGiven(r *row, u *use) {
	if u.column == 0 && len(s.columns) < mostColumns && u != &s.passing {
		u.column, s.columns = 1<<len(s.columns), append(s.columns, u.name)
	}
	r.given |= u.column
	r.newer &^= u.column
	if missing := bits.Len32(u.column) - len(r.cells); missing > 0 {
		r.cells = append(r.cells, make([]cell, missing)...)
	}
}

func (r *row) forget(columns uint32) {
	r.given &^= columns
	r.newer &^= columns
}
