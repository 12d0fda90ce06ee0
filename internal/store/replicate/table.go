package replicate

import (
	"encoding/binary"
	"iter"
	"maps"
	"slices"
	"strings"
	"unsafe"

	"github.com/cespare/xxhash/v2"

	"github.com/deltapipe/deltapipe/internal/model/header"
	"github.com/deltapipe/deltapipe/internal/model/ignore"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/stream"
)

// A table has what the stream and the state say of each key. Most records of a
// resumed stream are never looked at again, so they are kept packed.
type table struct {
	begin   *stream.Event
	entries map[string]*entry
	// order has the entries as they came, which is far quicker to walk than the map, and some that are removed.
	order   []*entry
	classes map[string]bool        // those of the stream, less those that the run leaves out
	ignored map[string]*ignore.Set // by class, what the history does not store
	buffer  []byte
}

type entry struct {
	key string
	// packed is each attribute's name and value, each after its length.
	packed  string
	updated *record.Record // in place of packed
	last    writeEntry

	// named is set if the stream had the record, and exists if it still has.
	named, exists bool
	listed        bool // the store had the key when the last plan was made
	absent        bool // the store lacked it just now, so a write need not read first
	removed       bool
	wasLost       bool // it has had to be written again
}

func newTable() *table {
	return &table{entries: map[string]*entry{}, classes: map[string]bool{}, ignored: map[string]*ignore.Set{}}
}

func (t *table) readBegin(begin *stream.Event, o Options) (err error) {
	t.begin = begin.Clone()
	for _, class := range header.Texts(begin.Field(header.Empty)) {
		if o.Covers(class) {
			t.classes[class] = true
		}
	}
	for class, paths := range header.ByClass(begin, header.Ignored) {
		if t.ignored[class], err = ignore.Parse(header.Texts(paths)); err != nil {
			return err
		}
	}
	return nil
}

func (t *table) endsSnapshot(e *stream.Event) bool {
	return e.Op == stream.End || t.begin.Live() && header.IsPresent(e)
}

// take returns the entry that an event changes, or nil.
func (t *table) take(event *stream.Event, o Options) *entry {
	class := classOf(event.Key)
	if !event.Op.HasKey() || !o.Covers(class) {
		return nil
	}
	if event.Op.IsWhole() {
		e := t.entry(event.Key)
		t.buffer = pack(t.buffer[:0], event.Set)
		e.packed, e.updated, e.named, e.exists = string(t.buffer), nil, true, true
		t.classes[class] = true
		return e
	}
	e := t.entries[event.Key]
	switch {
	case e == nil || !e.exists:
		return nil
	case event.Op == stream.Delete:
		e.packed, e.updated, e.exists = "", nil, false
	default:
		e.updated, e.packed = e.record(), ""
		e.updated.Update(event.Set, event.Unset)
	}
	return e
}

// entry returns a key's entry, and adds it if there is none.
func (t *table) entry(key string) *entry {
	e := t.entries[key]
	if e == nil {
		e = &entry{key: key}
		t.entries[key], t.order = e, append(t.order, e)
	}
	return e
}

func (t *table) remove(e *entry) {
	e.removed = true
	delete(t.entries, e.key)
	if len(t.order) > 2*len(t.entries) {
		t.order = slices.Collect(t.all())
	}
}

// all visits the entries, which may be removed meanwhile.
func (t *table) all() iter.Seq[*entry] {
	return func(yield func(*entry) bool) {
		for _, e := range t.order {
			if !e.removed && !yield(e) {
				return
			}
		}
	}
}

// covered returns the classes that the stream speaks for. Only a name, and no pattern, can add one of which it has no record.
func (t *table) covered(o Options) []string {
	present := o.Classes.Among(slices.Collect(maps.Keys(t.classes)))
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(present, o.Classes.Names()))))
}

func classOf(key string) string {
	class, _ := stream.SplitKey(key)
	return class
}

func keysOf(entries []*entry) []string {
	keys := make([]string, len(entries))
	for i, e := range entries {
		keys[i] = e.key
	}
	return keys
}

func byKey(a, b *entry) int { return strings.Compare(a.key, b.key) }

func pack(dst []byte, attrs []stream.Attr) []byte {
	for i := range attrs {
		dst = append(binary.AppendUvarint(dst, uint64(len(attrs[i].Name))), attrs[i].Name...)
		dst = append(binary.AppendUvarint(dst, uint64(len(attrs[i].Value))), attrs[i].Value...)
	}
	return dst
}

// attrs appends the record's attributes to dst. Their values must not be changed.
func (e *entry) attrs(dst []stream.Attr) []stream.Attr {
	if e.updated != nil {
		return append(dst, e.updated.Attrs()...)
	}
	packed, at := unsafe.Slice(unsafe.StringData(e.packed), len(e.packed)), 0
	next := func() (start, end int) {
		length, size := binary.Uvarint(packed[at:])
		at += size + int(length)
		return at - int(length), at
	}
	for at < len(packed) {
		start, end := next()
		name := e.packed[start:end]
		start, end = next()
		dst = append(dst, stream.Attr{Name: name, Value: packed[start:end:end]})
	}
	return dst
}

// size is about that of the record in bytes.
func (e *entry) size() int {
	size := len(e.packed)
	if e.updated != nil {
		for _, attr := range e.updated.Attrs() {
			size += len(attr.Name) + len(attr.Value)
		}
	}
	return size
}

// record returns the stream's record, or nil if it has none.
func (e *entry) record() *record.Record {
	if e.updated != nil || !e.exists {
		return e.updated
	}
	return store.NewRecord(e.key, e.attrs(make([]stream.Attr, 0, 16)))
}

func (e *entry) digest() uint64 { return digestOf(e.attrs(make([]stream.Attr, 0, 16))) }

// digestOf is a sum, because a checkpoint may list the attributes in another
// order than the deltas left them. Each term is a product, so that two
// attributes cannot swap values unnoticed.
func digestOf(attrs []stream.Attr) (sum uint64) {
	for _, attr := range attrs {
		sum += (xxhash.Sum64String(attr.Name) | 1) * xxhash.Sum64(attr.Value)
	}
	return sum
}
