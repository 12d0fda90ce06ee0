package replicate

import (
	"encoding/binary"
	"errors"
	"maps"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/stream"
)

// mostUnindexed bounds the bytes of records that may have been replaced by later ones.
const mostUnindexed = 64 << 20

// A snapshot takes in a stream until it is known which records the stream has:
// up to its end, or the first tick of a live one. Most records of a resumed
// stream are never looked at again, so they are kept packed.
type snapshot struct {
	scope Scope
	items map[string]*item
	// list has the items as they came, which is far quicker to walk than the map.
	// Its last ones are not in the map until index is called.
	list           []*item
	unindexedBytes int
	classes        map[string]bool // those of the stream
	live           bool
	read           position
	buffer         []byte
}

// An item is what the stream and the state say of one key.
type item struct {
	key string
	// packed is each attribute's name and value, each after its length.
	packed string
	record *record.Record // in place of packed, once it has been updated
	digest uint64         // of the record, once the snapshot is whole
	// named is set if the stream had the record, and exists if it still has.
	named, exists bool
	memo          memo
}

func newSnapshot(scope Scope) *snapshot {
	return &snapshot{scope: scope, items: map[string]*item{}, classes: map[string]bool{}}
}

// readSnapshot leaves the rest of a live stream unread.
func readSnapshot(scope Scope, feed func(stream.Sink) error) (*snapshot, error) {
	s, enough := newSnapshot(scope), errors.New("the snapshot is whole")
	err := feed(stream.SinkFunc(func(e *stream.Event) error {
		if s.take(e) {
			return enough
		}
		return nil
	}))
	if errors.Is(err, enough) {
		return s, nil
	} else if err == nil {
		err = stream.ErrCutShort
	}
	return nil, err
}

// take reports whether e comes after the snapshot, which is then whole.
func (s *snapshot) take(e *stream.Event) (whole bool) {
	switch {
	case e.Op.HasKey():
		s.apply(e)
	case e.Op == stream.Begin:
		s.live = e.Live()
	case e.Op == stream.End || e.Op == stream.Tick && s.live:
		s.index()
		for _, it := range s.list {
			if it.record != nil {
				it.digest = digest(it.record.Attrs())
			}
		}
		return true
	}
	s.read = position{s.read.lines + 1, e.Time}
	return false
}

func (s *snapshot) apply(e *stream.Event) {
	class, _ := stream.SplitKey(e.Key)
	if !s.scope.Covers(class) {
		return
	}
	if e.Op.IsWhole() {
		if !s.classes[class] {
			s.classes[class] = true
		}
		s.buffer = pack(s.buffer[:0], e.Set)
		s.list = append(s.list, &item{key: e.Key, packed: string(s.buffer), digest: digest(e.Set), named: true, exists: true})
		if s.unindexedBytes += len(e.Key) + len(s.buffer); s.unindexedBytes > mostUnindexed {
			s.index()
		}
		return
	}
	s.index()
	switch it := s.items[e.Key]; {
	case it == nil || !it.exists:
	case e.Op == stream.Delete:
		*it = item{key: it.key, named: true}
	default:
		it.unpack().Update(e.Set, e.Unset)
	}
}

// index enters the latest items in the map, where each replaces any earlier one
// of its key. Putting that off lets the map be made in the right size.
func (s *snapshot) index() {
	indexed := len(s.items)
	if indexed == 0 {
		s.items = make(map[string]*item, len(s.list))
	}
	kept := s.list[:indexed]
	for _, it := range s.list[indexed:] {
		if earlier := s.items[it.key]; earlier != nil {
			*earlier = *it
		} else {
			s.items[it.key], kept = it, append(kept, it)
		}
	}
	clear(s.list[len(kept):])
	s.list, s.unindexedBytes = kept, 0
}

// item returns a key's item, and adds it if the stream lacks the key.
func (s *snapshot) item(key []byte) *item {
	it := s.items[string(key)]
	if it == nil {
		it = &item{key: string(key)}
		s.items[it.key], s.list = it, append(s.list, it)
	}
	return it
}

// keys returns the keys of the items that pass a test, in order.
func (s *snapshot) keys(test func(key string, it *item) bool) (keys []string) {
	for _, it := range s.list {
		if test(it.key, it) {
			keys = append(keys, it.key)
		}
	}
	slices.Sort(keys)
	return keys
}

// covered returns the classes that a mirror makes equal to the stream.
func (s *snapshot) covered() []string {
	if len(s.scope.Classes) > 0 {
		return slices.Compact(slices.Sorted(slices.Values(s.scope.Classes)))
	}
	return slices.Sorted(maps.Keys(s.classes))
}

func pack(dst []byte, attrs []stream.Attr) []byte {
	for i := range attrs {
		dst = append(binary.AppendUvarint(dst, uint64(len(attrs[i].Name))), attrs[i].Name...)
		dst = append(binary.AppendUvarint(dst, uint64(len(attrs[i].Value))), attrs[i].Value...)
	}
	return dst
}

// cutPacked returns the first name or value in packed, and what follows it.
func cutPacked(packed string) (first, rest string) {
	length, size := binary.Uvarint([]byte(packed[:min(len(packed), binary.MaxVarintLen32)]))
	return packed[size : size+int(length)], packed[size+int(length):]
}

// unpack returns the item's record, or nil if the stream has none.
func (it *item) unpack() *record.Record {
	if it.exists && it.record == nil {
		attrs := make([]stream.Attr, 0, 16)
		for rest := it.packed; rest != ""; {
			var name, v string
			name, rest = cutPacked(rest)
			v, rest = cutPacked(rest)
			attrs = append(attrs, stream.Attr{Name: name, Value: []byte(v)})
		}
		it.record, it.packed = store.NewRecord(it.key, attrs), ""
	}
	return it.record
}

// digest is a sum, because a checkpoint may list the attributes in another
// order than the deltas left them. Each term is a product, so that two
// attributes cannot swap values unnoticed.
func digest(attrs []stream.Attr) (sum uint64) {
	for i := range attrs {
		sum += (xxhash.Sum64String(attrs[i].Name) | 1) * xxhash.Sum64(attrs[i].Value)
	}
	return sum
}
