package ledger

import (
	"maps"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/deltapipe/deltapipe/internal/model/record"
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

// HashOf returns the hash of a path, up to the first array.
func HashOf(path stream.Path) (hash PathHash) {
	for i := 0; i < len(path) && path[i].Position == 0; i++ {
		hash = hash.Field(path[i].Field)
	}
	return hash
}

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

// HasEvents reports whether events have fed the class, or the one that it is a copy of.
func (m *Meta) HasEvents() bool { return m.Events.AtLast > 0 || m.Repeats != nil }

// RepeatAllBut notes that from one time through another only some paths show each event.
func (m *Meta) RepeatAllBut(shown []string, from, through stream.Time) {
	m.Repeats = m.CopyRepeats()
	hidden := []string{""}
	if len(shown) > 0 {
		hidden = slices.DeleteFunc(Innermost(m), func(name string) bool { return slices.Contains(shown, name) })
	}
	for _, name := range hidden {
		path, _ := stream.ParsePath(name) // no path is the whole record
		m.Repeats.Add(HashOf(path), from)
		m.Repeats.Add(HashOf(path), through)
	}
}

// Innermost returns the known paths of some classes that have no other inside them, in order.
func Innermost(classes ...*Meta) []string {
	var names []string
	for _, m := range classes {
		names = slices.Concat(names, m.Names.All(), m.Nested.All())
	}
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return slices.ContainsFunc(names, func(inner string) bool { return inner != name && record.Covers(name, inner) })
	})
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
