package db

import (
	"github.com/deltapipe/deltapipe/internal/base/orderedmap"
	"github.com/deltapipe/deltapipe/internal/history/column"
	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/stream"
)

// VersionAt returns a record's version after all its deltas up to and including t, or 0 if it is not live.
//
// A record starts above every one that was deleted before it. So unless the checkpoint gives
// its version, the records that were deleted since the checkpoint are replayed along with it.
func (v *View) VersionAt(key string, t stream.Time) (int64, error) {
	class, _ := stream.SplitKey(key)
	if v.Class(class) == nil {
		return 0, nil
	}
	version, created, err := v.replayVersion(key, t, OfKeys(key))
	if err != nil || !created || version == 0 {
		return version, err
	}
	deleted, err := v.deletedBy(class, t)
	if err != nil || deleted.Len() == 0 {
		return version, err
	}
	deleted.Add(key)
	version, _, err = v.replayVersion(key, t, &Scan{Selection: column.Selection{Key: func(key []byte) column.Interest {
		if deleted.Get(string(key)) != nil { // which is safe while the scan decodes nothing ahead
			return column.Everything
		}
		return column.Nothing
	}}})
	return version, err
}

// replayVersion returns the version that a scan's lines give a record, and whether one of them creates it.
func (v *View) replayVersion(key string, t stream.Time, scan *Scan) (version int64, created bool, err error) {
	class, _ := stream.SplitKey(key)
	state, err := ledger.NewClass(class, &ledger.Meta{}, nil)
	if err != nil {
		return 0, false, err
	}
	scan.To, scan.NoValues = new(t+1), true
	_, err = v.replay(class, t+1, scan, func(e *stream.Event) {
		created = created || e.Op == stream.Create && e.Key == key
		state.Replay(&stream.Event{Op: e.Op, Key: e.Key, Extra: e.Extra})
	})
	return state.Version(key), created, err
}

// deletedBy returns the keys that were deleted between the last checkpoint and t.
func (v *View) deletedBy(class string, t stream.Time) (*orderedmap.Table[struct{}], error) {
	deleted := &orderedmap.Table[struct{}]{}
	scan := &Scan{Selection: column.Selection{To: new(t + 1), OnlyDeletes: true, Unordered: true}}
	_, err := v.replay(class, t+1, scan, func(e *stream.Event) { deleted.Add(e.Key) })
	return deleted, err
}
