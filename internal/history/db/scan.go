package db

import (
	"fmt"
	"io"

	"github.com/deltapipe/deltapipe/internal/history/column"
	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/history/segment"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/stream"
)

// A Scan says what a reader wants of the logs, so that the rest need not be read.
// The zero value wants every delta. Its cursors must all be used from one goroutine.
type Scan struct {
	// Selection may be narrowed on the way. Blocks that are already being decoded stay as they were.
	column.Selection
	// Gate, if set, lets the scan leave out the updates of records that cannot match a condition.
	Gate *Gate
	// TextFrom, if set, promises that the deltas from that time on are taken only with AppendLines.
	TextFrom *stream.Time
	// Ahead is how many blocks each cursor decodes on other cores, beyond the one that is needed.
	Ahead int
	// Room, if set, is about how many bytes of a decoded block each cursor may hold.
	Room int

	decoder  *stream.Decoder // large, so the cursors share it
	verdicts map[string]bool // of Attr
	narrowed stream.Event
}

// wantsAsText reports whether a block of deltas should be decoded as text.
// That spells all its values, which does not pay if the scan ends early in it.
func (s *Scan) wantsAsText(b segment.Placed) bool {
	return s.TextFrom != nil && b.First >= *s.TextFrom && (s.To == nil || *s.To-b.First > (b.Last-b.First)/4)
}

// OfKeys returns the scan of some records.
func OfKeys(keys ...string) *Scan {
	interests := map[string]column.Interest{}
	for _, key := range keys {
		interests[key] = column.Everything
	}
	return &Scan{Selection: column.Selection{Key: func(key []byte) column.Interest { return interests[string(key)] }}}
}

// Seek returns what a scan sees of a class just before t, and a cursor at its first line from t on.
// The records' versions are right only if the scan leaves nothing out, and keeps the order.
func (v *View) Seek(class string, t stream.Time, scan *Scan) (*Cursor, *ledger.Class, error) {
	meta := v.Class(class).Meta
	state, err := ledger.NewClass(class, &meta, nil)
	if err != nil {
		return nil, nil, err
	}
	cursor, err := v.replay(class, t, scan, state.Replay)
	return cursor, state, err
}

// Restore is Seek for a reader of events. It gives a sink those that lead to the state, from a checkpoint on.
func (v *View) Restore(class string, t stream.Time, scan *Scan, typer *flow.Typer, sink flow.Sink) (*Cursor, error) {
	c, err := v.cursorBefore(class, t, scan)
	for err == nil {
		var next stream.Time
		var op stream.Op
		// A state line from t on is a Gate's, which the reader needs in its place.
		if next, op, err = c.Peek(); err != nil || next == NoMore || next >= t && op != stream.Begin {
			break
		}
		if next < t {
			err = c.Each(t, typer, sink)
		} else { // the first checkpoint is empty, and is dated like the first delta
			c.current.skip()
		}
	}
	return c, err
}

// StateAt returns what a scan sees of a class after all its deltas up to and including t. It cannot be edited.
func (v *View) StateAt(class string, t stream.Time, scan *Scan) (*ledger.Class, error) {
	if v.Class(class) == nil {
		return ledger.NewClass(class, &ledger.Meta{}, nil)
	}
	bounded := *scan
	bounded.To = new(t + 1)
	_, state, err := v.Seek(class, t+1, &bounded)
	return state, err
}

// ValuesAt is StateAt for a reader that needs no versions, which lets it leave out many updates.
func (v *View) ValuesAt(class string, t stream.Time, scan *Scan) (*ledger.Class, error) {
	quick := *scan
	quick.Unordered = true
	return v.StateAt(class, t, &quick)
}

// DeltasFrom returns a cursor at a class's first delta from t on, and decodes little that is before it.
func (v *View) DeltasFrom(class string, t stream.Time, scan *Scan) (*Cursor, error) {
	c, err := v.cursorBefore(class, t, scan)
	if err != nil {
		return nil, err
	}
	seg, err := v.Segment(class, c.number)
	if err != nil {
		return nil, err
	}
	seg.Close()
	c.offset = seg.Checkpoint
	for _, b := range seg.Placed() {
		if b.Offset == c.offset && b.Offset < seg.Length && b.Encoding != "" && b.Last < t {
			c.offset += b.Text
		}
	}
	for {
		if next, _, err := c.Peek(); err != nil || next >= t {
			return c, err
		}
		c.current.skip()
	}
}

// Sample tells a planner how many and how busy a class's records are, by one block from the middle of its log.
// It returns zeros if it cannot tell, and leaves any damage for the reader to report.
func (v *View) Sample(class string) (lines, keys int) {
	seg, err := v.Segment(class, (v.Class(class).Oldest+v.Class(class).Newest())/2)
	if err != nil {
		return 0, 0
	}
	defer seg.Close()
	return sample(seg)
}

func sample(seg *segment.Reader) (lines, keys int) {
	for _, b := range seg.Placed() {
		if b.Offset >= seg.Checkpoint && b.Encoding == column.Columns {
			return column.Count(io.NewSectionReader(seg.File, b.Position, b.Packed))
		}
	}
	return 0, 0
}

// cursorBefore returns a cursor at a checkpoint that is older than t.
func (v *View) cursorBefore(class string, t stream.Time, scan *Scan) (*Cursor, error) {
	if pruned := v.Class(class).Pruned; pruned != nil && t <= pruned.Through {
		return nil, fmt.Errorf("the history of class %s up to %v was pruned; ask about a later time, such as %v", class, pruned.Through, max(pruned.Through+1, pruned.Before))
	}
	return &Cursor{view: v, class: class, scan: scan, number: v.Class(class).SegmentBefore(t)}, nil
}

// Everything returns a cursor at the oldest checkpoint that a class still has.
func (v *View) Everything(class string, scan *Scan) *Cursor {
	return &Cursor{view: v, class: class, scan: scan, number: v.Class(class).Oldest}
}

// replay passes on the lines from a checkpoint up to just before t.
func (v *View) replay(class string, t stream.Time, scan *Scan, take func(*stream.Event)) (*Cursor, error) {
	c, err := v.cursorBefore(class, t, scan)
	if err != nil {
		return nil, err
	}
	if scan.decoder == nil {
		scan.decoder = segment.Decoders.Get().(*stream.Decoder)
		defer func() { segment.Decoders.Put(scan.decoder); scan.decoder = nil }()
	}
	for {
		next, op, err := c.Peek()
		if err != nil || next == NoMore || next >= t && op > stream.State {
			return c, err
		}
		if e, err := c.Next(); err != nil {
			return nil, err
		} else if e != nil {
			take(e)
		}
	}
}
