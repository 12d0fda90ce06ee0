package flow

import (
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// A Snapshot is a Sink that keeps the live records, to write them as a checkpoint. It allocates
// in large pieces and frees nothing, so it is for a bounded stream. The zero value is ready to use.
type Snapshot struct {
	records ByID[Record] // one that is not live has no key
	created []ID
	attrs   []Attr // room for those of the next whole records
	text    []byte
}

// Take applies an event.
func (s *Snapshot) Take(e *Event) error {
	switch {
	case e.Op == stream.Update:
		s.records[e.ID].Apply(e)
	case e.Op == stream.Delete:
		s.records[e.ID].Key = ""
	case e.Op.IsWhole():
		r := s.records.At(e.ID)
		if cap(r.attrs) == 0 && len(e.Set) <= longRecord {
			r.attrs = s.carve(e)
		}
		r.Key, s.created = e.Key, append(s.created, e.ID)
		r.Apply(e)
	}
	return nil
}

// carve returns empty attributes with room for those of a whole record, and for their text.
func (s *Snapshot) carve(e *Event) []Attr {
	const someAttrs, someText = 1 << 10, 32 << 10
	if len(s.attrs) < len(e.Set) {
		s.attrs = make([]Attr, someAttrs)
	}
	attrs := s.attrs[:len(e.Set):len(e.Set)]
	s.attrs = s.attrs[len(e.Set):]
	for i := range attrs {
		if v := e.Set[i].Last(); v.Kind() >= value.String && v.Size() <= someText/8 {
			if len(s.text) < v.Size() {
				s.text = make([]byte, someText)
			}
			attrs[i].Value, s.text = value.WithRoom(s.text[:v.Size()]), s.text[v.Size():]
		}
	}
	return attrs[:0]
}

// Write gives a sink a state line for each record, and empties s. They are in key order, unless the sink ignores that.
// isAll tells that no other lines will follow.
func (s *Snapshot) Write(t stream.Time, isAll bool, out Sink) error {
	slices.Sort(s.created)
	live := slices.DeleteFunc(slices.Compact(s.created), func(id ID) bool { return s.records[id].Key == "" })
	s.created = nil
	if !IgnoresOrder(out) {
		SortByKey(live, func(id ID) string { return s.records[id].Key })
	}
	var builder Builder
	for _, id := range live {
		r := &s.records[id]
		e := builder.Whole(t, stream.State, id, r.Key, r.attrs)
		e.IsOnly = isAll
		if err := out.Take(e); err != nil {
			return err
		}
		*r = Record{}
	}
	return nil
}
