package db

import (
	"fmt"
	"sync"

	"github.com/deltapipe/deltapipe/internal/history/column"
	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/stream"
)

// A Scan says what a reader wants of the logs, so that the rest need not be read.
// The zero value wants every delta. Its cursors must all be used from one goroutine.
type Scan struct {
	// Selection may be narrowed on the way. Blocks that are already being decoded stay as they were.
	column.Selection
	// Gate, if set, lets the scan leave out the updates of records that cannot match a condition.
	Gate *Gate
	// Ahead is how many blocks each cursor decodes on other cores, beyond the one that is needed.
	Ahead int

	decoder  *stream.Decoder // large, so the cursors share it
	verdicts map[string]bool // of Attr
	narrowed stream.Event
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
	info := v.Class(class)
	if pruned := info.Pruned; pruned != nil && t <= pruned.Through {
		return nil, nil, fmt.Errorf("the history of class %s up to %v was pruned; ask about a later time, such as %v", class, pruned.Through, pruned.Before)
	}
	meta := info.Meta
	state, err := ledger.NewClass(class, &meta, nil)
	if err != nil {
		return nil, nil, err
	}
	cursor, err := v.replay(state, t, scan)
	return cursor, state, err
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

var decoders = sync.Pool{New: func() any { return &stream.Decoder{} }}

// replay brings state up to just before t.
func (v *View) replay(state *ledger.Class, t stream.Time, scan *Scan) (c *Cursor, err error) {
	c = &Cursor{view: v, class: state.Name, scan: scan}
	if c.number, err = v.segmentBefore(state.Name, t); err != nil {
		return nil, err
	}
	if scan.decoder == nil {
		scan.decoder = decoders.Get().(*stream.Decoder)
		defer func() { decoders.Put(scan.decoder); scan.decoder = nil }()
	}
	for {
		next, op, err := c.Peek()
		if err != nil || next == NoMore || next >= t && op > stream.State {
			return c, err
		}
		if e, err := c.Next(); err != nil {
			return nil, err
		} else if e != nil {
			state.Replay(e)
		}
	}
}
