package ledger

import (
	"encoding/binary"
	"iter"
	"slices"

	"github.com/deltapipe/deltapipe/internal/base/orderedmap"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/stream"
)

// An entry is a live record. It starts packed, which takes a quarter of the memory.
// Updates are quicker once it is unpacked, so the first records to get one stay that way.
type entry struct {
	version int64
	// packed is the number of the record's shape, and then each value after its length, as varints.
	packed   []byte
	unpacked *unpacked
}

type unpacked struct {
	record.Record
	weight int // what it has taken of mostUnpacked
	bound  int // at least its sizeBound
}

const (
	// A record with more attributes or bytes than these gains little by packing, and is slow to repack.
	mostPackedAttrs = 256
	mostPackedBytes = 32 << 10
	// These count attributes. Names can be ids, so shapes may never repeat.
	mostUnpacked = 1 << 19
	mostInShapes = 1 << 18
)

// live holds the records of a class.
type live struct {
	entries orderedmap.Table[entry]
	weight  int // of the records that were unpacked for speed

	shapes    [][]string // lists of attribute names
	numbers   map[string]int
	lastShape int
	inShapes  int

	borrowed record.Record
	attrs    []stream.Attr
	buffer   []byte
}

// Len returns the number of live records.
func (l *live) Len() int { return l.entries.Len() }

// Has reports whether a key is live.
func (l *live) Has(key string) bool { return l.entries.Get(key) != nil }

// Version returns a record's version, or 0 if it is not live. It grows with each delta. A new record
// starts above every deleted one of its class, so that a key never has the same version twice.
func (l *live) Version(key string) int64 {
	if e := l.entries.Get(key); e != nil {
		return e.version
	}
	return 0
}

// Record returns a live record, or nil. It must not be changed, and is valid until the class is next used.
func (l *live) Record(key string) *record.Record {
	if e := l.entries.Get(key); e != nil {
		return l.open(key, e)
	}
	return nil
}

// Value returns a live record's value, or nil.
func (l *live) Value(key string) ([]byte, error) {
	if r := l.Record(key); r != nil {
		return r.Value()
	}
	return nil, nil
}

// All yields the live keys, in no particular order.
func (l *live) All() iter.Seq[string] {
	return func(yield func(string) bool) {
		for key := range l.entries.All() {
			if !yield(key) {
				return
			}
		}
	}
}

// Keys returns the live keys, in order.
func (l *live) Keys() []string {
	keys := slices.AppendSeq(make([]string, 0, l.Len()), l.All())
	slices.Sort(keys)
	return keys
}

func (l *live) open(key string, e *entry) *record.Record {
	if e.unpacked != nil {
		return &e.unpacked.Record
	}
	shape, at := binary.Uvarint(e.packed)
	packed, names := e.packed, l.shapes[shape]
	l.attrs = slices.Grow(l.attrs[:0], len(names))[:len(names)]
	for i, name := range names {
		size, n := binary.Uvarint(packed[at:])
		end := at + n + int(size)
		l.attrs[i].Name, l.attrs[i].Value, at = name, packed[at+n:end:end], end
	}
	l.borrowed.Borrow(key, l.attrs)
	return &l.borrowed
}

// apply takes in a state, create or update.
func (l *live) apply(e *entry, event *stream.Event) {
	if e.unpacked != nil {
		e.unpacked.Apply(event)
		e.unpacked.bound += sizeBound(event.Set)
		return
	}
	attrs, weight := event.Set, 0
	if event.Op == stream.Update {
		if l.weight >= mostUnpacked && len(event.Unset) == 0 && l.overwrite(e, attrs) {
			return
		}
		r := l.open(event.Key, e)
		r.Apply(event)
		if attrs = r.Attrs(); l.weight < mostUnpacked {
			weight = len(attrs) + 4 // a Record itself takes as much as four
		}
	}
	if weight == 0 && l.pack(e, attrs) {
		return
	}
	e.packed, e.unpacked = nil, &unpacked{record.Record{Key: event.Key}, weight, sizeBound(attrs)}
	e.unpacked.Replace(attrs)
	l.weight += weight
}

// overwrite sets attributes of a packed record for as long as they come in its order, and each
// takes the room of the value before. It reports whether that was all of them.
func (l *live) overwrite(e *entry, set []stream.Attr) bool {
	shape, at := binary.Uvarint(e.packed)
	for _, name := range l.shapes[shape] {
		size, n := binary.Uvarint(e.packed[at:])
		if len(set) > 0 && len(set[0].Value) == int(size) && set[0].Name == name {
			copy(e.packed[at+n:], set[0].Value)
			set = set[1:]
		}
		at += n + int(size)
	}
	return len(set) == 0
}

// staysWithin reports whether a live record's sizeBound stays within a limit if it gains some attributes. It seldom needs to measure the record.
func (l *live) staysWithin(key string, attrs []stream.Attr, limit int) bool {
	u, room := l.entries.Get(key).unpacked, limit-sizeBound(attrs)
	if u == nil {
		return mostPackedBytes <= room
	}
	if u.bound > room {
		u.bound = sizeBound(u.Attrs())
	}
	return u.bound <= room
}

func (l *live) remove(key string, e *entry) {
	if e.unpacked != nil {
		l.weight -= e.unpacked.weight
	}
	l.entries.Delete(key)
}

// pack reports whether it could make attrs the entry's. They may lie in its own memory.
func (l *live) pack(e *entry, attrs []stream.Attr) bool {
	if len(attrs) > mostPackedAttrs || sizeBound(attrs) > mostPackedBytes || !l.findShape(attrs) {
		return false
	}
	packed := binary.AppendUvarint(l.buffer[:0], uint64(l.lastShape))
	for i := range attrs {
		packed = append(binary.AppendUvarint(packed, uint64(len(attrs[i].Value))), attrs[i].Value...)
	}
	if len(packed) > cap(e.packed) {
		e.packed = nil // append would double it
	}
	l.buffer, e.packed = packed, append(e.packed[:0], packed...)
	return true
}

// findShape makes lastShape that of attrs, unless there is no room for it or a name is repeated.
func (l *live) findShape(attrs []stream.Attr) bool {
	if len(l.shapes) > 0 && haveNames(attrs, l.shapes[l.lastShape]) {
		return true
	}
	l.buffer = l.buffer[:0]
	for _, attr := range attrs {
		l.buffer = append(append(l.buffer, attr.Name...), 0) // which a name cannot hold unescaped
	}
	if number, known := l.numbers[string(l.buffer)]; known {
		l.lastShape = number
		return true
	}
	if l.inShapes >= mostInShapes {
		return false
	}
	names := make([]string, len(attrs))
	for i, attr := range attrs {
		if names[i] = attr.Name; slices.Contains(names[:i], attr.Name) {
			return false
		}
	}
	if l.numbers == nil {
		l.numbers = map[string]int{}
	}
	l.lastShape, l.shapes, l.inShapes = len(l.shapes), append(l.shapes, names), l.inShapes+len(names)
	l.numbers[string(l.buffer)] = l.lastShape
	return true
}

func haveNames(attrs []stream.Attr, names []string) bool {
	if len(attrs) != len(names) {
		return false
	}
	for i, name := range names {
		if attrs[i].Name != name {
			return false
		}
	}
	return true
}
