package flow

import (
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// An Attr is a name with a value.
type Attr struct {
	Name  string
	Value value.Value
}

// AppendTyped appends attributes of a line to dst. They may share their memory.
func AppendTyped(dst []Attr, attrs []stream.Attr) []Attr {
	for _, attr := range attrs {
		dst = append(dst, Attr{attr.Name, value.Of(attr.Value)})
	}
	return dst
}

// A Record is the attributes of one key. It owns their text and overwrites it
// in place, so what it returns is valid only until it next changes.
type Record struct {
	Key   string
	attrs []Attr
	index *record.Positions // only for long records
	traits
}

// traits are what a Table has found out about a record's names.
type traits struct {
	// tangled is set if some selector's value is put together from several attributes.
	tangled bool
	// lacks has a bit for each of the first selectors that no attribute affects.
	lacks uint32
}

const longRecord = 48

// Attrs returns the attributes, oldest first.
func (r *Record) Attrs() []Attr { return r.attrs }

// Attr returns the value of the attribute with exactly this name.
func (r *Record) Attr(name string) value.Value {
	if i := r.search(name); i >= 0 {
		return r.attrs[i].Value
	}
	return value.Value{}
}

// find is search, given where the name was last found. The records of a class mostly agree on that.
func (r *Record) find(name string, guess *int) int {
	if i := *guess; uint(i) < uint(len(r.attrs)) && identical(r.attrs[i].Name, name) {
		return i
	}
	return r.findAnew(name, guess)
}

func (r *Record) findAnew(name string, guess *int) int {
	if next := *guess + 1; uint(next) < uint(len(r.attrs)) && identical(r.attrs[next].Name, name) { // an update has left one out
		*guess = next
		return next
	}
	if i := *guess; uint(i) >= uint(len(r.attrs)) || r.attrs[i].Name != name {
		*guess = r.search(name)
	}
	return *guess
}

func (r *Record) search(name string) int {
	if r.index != nil {
		return r.index.Find(name, r.nameAt)
	}
	for i := range r.attrs {
		if r.attrs[i].Name == name {
			return i
		}
	}
	return -1
}

// Apply takes in a state, create or update.
func (r *Record) Apply(e *Event) {
	fields := e.Set
	if e.Op.IsWhole() {
		fields = r.keepAlike(fields)
	} else if len(e.Unset) > 0 {
		r.remove(e.Unset)
	}
	guess := 0
	for i := range fields {
		r.set(fields[i].Name, fields[i].Last(), &guess)
		guess++
	}
}

// keepAlike sets the first attributes, as long as they have the names of the first fields, and removes the others.
// It returns the fields that are left. No name can be repeated among the first, so they need no search.
func (r *Record) keepAlike(fields []Field) (rest []Field) {
	n := 0
	for ; n < min(len(fields), len(r.attrs), longRecord) && identical(r.attrs[n].Name, fields[n].Name); n++ {
		r.attrs[n].Value.Set(fields[n].Last())
	}
	r.attrs, r.index = slices.Grow(r.attrs[:n], len(fields)-n), nil
	return fields[n:]
}

// empty removes every attribute, and makes room for some. The next ones reuse the memory of their text.
func (r *Record) empty(room int) {
	r.attrs, r.index = slices.Grow(r.attrs[:0], room), nil
}

// set reports whether the attribute is new.
func (r *Record) set(name string, v value.Value, guess *int) bool {
	if i := r.find(name, guess); i >= 0 {
		r.attrs[i].Value.Set(v)
		return false
	}
	r.add(name, v)
	return true
}

// add takes a name that r lacks.
func (r *Record) add(name string, v value.Value) {
	r.attrs = slices.Grow(r.attrs, 1)[:len(r.attrs)+1]
	added := &r.attrs[len(r.attrs)-1]
	added.Name = name
	added.Value.Set(v)
	if r.index != nil || len(r.attrs) > longRecord {
		r.index = r.index.Add(len(r.attrs), cap(r.attrs), r.nameAt)
	}
}

func (r *Record) nameAt(i int) string { return r.attrs[i].Name }

func (r *Record) remove(names []string) {
	kept := len(r.attrs)
	for _, name := range names {
		if i := r.search(name); i >= 0 {
			r.attrs[i].Value, kept = value.Value{}, min(kept, i)
			r.index.Move(name, -1, r.nameAt)
		}
	}
	for _, attr := range r.attrs[kept:] {
		if attr.Value.Kind() != value.Absent {
			r.index.Move(attr.Name, kept, r.nameAt)
			r.attrs[kept] = attr
			kept++
		}
	}
	clear(r.attrs[kept:])
	r.attrs = r.attrs[:kept]
}

// MayHave is a quick test of whether any attribute bears on a top-level field, given as a spelled path.
func (r *Record) MayHave(field string) bool {
	return slices.ContainsFunc(r.attrs, func(attr Attr) bool { return attr.Name == "" || record.Covers(field, attr.Name) })
}

// Has reports whether r has a top-level field.
func (r *Record) Has(field stream.Path) bool {
	if !r.MayHave(field.String()) {
		return false
	}
	v, _ := r.Spelled(&Scratch{}).Get(field) // whoever reads all of r finds what is wrong with it
	return v != nil
}

// Without appends r's attributes to dst, less the places that match the patterns, as record.Record.Without does.
func (r *Record) Without(dst []Attr, patterns, written []stream.Path) ([]Attr, error) {
	var few [8]string
	removed := few[:0]
	for _, pattern := range patterns {
		if len(pattern) == 1 && pattern[0].Position == 0 {
			removed = append(removed, pattern.String())
		}
	}
	isDeep := func(attr Attr) bool { return !record.IsField(attr.Name) }
	if len(removed) < len(patterns) || len(patterns)+len(written) > 0 && slices.ContainsFunc(r.attrs, isDeep) {
		attrs, err := r.Spelled(&Scratch{}).Without(nil, patterns, written)
		return AppendTyped(dst, attrs), err
	}
	for _, attr := range r.attrs {
		if !slices.Contains(removed, attr.Name) {
			dst = append(dst, attr)
		}
	}
	return dst, nil
}

// A Scratch is the memory for a record as text. The zero value is ready to use.
type Scratch struct {
	record record.Record
	attrs  []stream.Attr
	text   []byte
}

// Spelled returns r with its values as text, for reading. It is valid until r changes or s is used again.
func (r *Record) Spelled(s *Scratch) *record.Record { return s.Spell(r.Key, r.attrs) }

// Spell is Record.Spelled for attributes with distinct names.
func (s *Scratch) Spell(key string, attrs []Attr) *record.Record {
	s.attrs, s.text = s.attrs[:0], s.text[:0]
	for i := range attrs {
		s.attrs = append(s.attrs, stream.Attr{Name: attrs[i].Name, Value: spell(attrs[i].Value, &s.text)})
	}
	s.record.Borrow(key, s.attrs)
	return &s.record
}
