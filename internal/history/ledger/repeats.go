package ledger

import (
	"maps"

	"github.com/cespare/xxhash/v2"

	"github.com/deltapipe/deltapipe/stream"
)

// Repeats tells for which paths a class's changes do not show each of its events: one repeated a value, or was replaced
// in its own instant. It has the first and last such time. It is nil if no events were stored since it was first kept.
type Repeats map[PathHash][2]stream.Time

// A PathHash stands for a path and all that is inside it, since a name can be a secret.
type PathHash uint32

// WholeRecord is the hash of the empty path.
const WholeRecord PathHash = 0

const mostRepeats = 1000

// Field returns the hash of a path's field.
func (h PathHash) Field(name string) PathHash { return h*31 + PathHash(xxhash.Sum64String(name)) }

// Add notes a time of a path, or of the whole record if there are too many paths.
func (r Repeats) Add(path PathHash, t stream.Time) {
	times, found := r[path]
	switch {
	case found:
		r[path] = [2]stream.Time{min(times[0], t), max(times[1], t)}
	case len(r) < mostRepeats || path == WholeRecord:
		r[path] = [2]stream.Time{t, t}
	default:
		r.Add(WholeRecord, t)
	}
}

// CopyRepeats returns Repeats that may be added to. Events that were stored without them may have repeated anything.
func (m *Meta) CopyRepeats() Repeats {
	r := Repeats{}
	maps.Copy(r, m.Repeats)
	if m.Repeats == nil && m.Events.AtLast > 0 {
		r[WholeRecord] = [2]stream.Time{m.First, m.Events.Last}
	}
	return r
}

// Hide reports whether an event from one time up to another may have left no trace at a path. Arrays are not looked into.
func (r Repeats) Hide(path stream.Path, from, to stream.Time) bool {
	hash := WholeRecord
	for i := 0; ; i++ {
		if times, found := r[hash]; found && times[0] < to && times[1] >= from {
			return true
		}
		if i == len(path) || path[i].Position != 0 {
			return i < len(path)
		}
		hash = hash.Field(path[i].Field)
	}
}
