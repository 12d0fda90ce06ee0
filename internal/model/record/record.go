// Package record holds the live state of records, and reads paths from it
// whatever their partition:
//
//	live := record.Table{}
//	if r := live.Apply(event); r != nil {
//		score, err := r.Get(stream.Path{{Field: "score"}})
//	}
package record

import (
	"fmt"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// A Record is the attributes of one key. It owns their bytes and overwrites
// them in place, so what it returns is valid only until it next changes.
type Record struct {
	deep  int // attributes that are not top-level fields
	Key   string
	attrs []stream.Attr
	index *Positions // only for long records
	// guesses holds, by a cheap hash of a name, where that attribute was last found.
	guesses [64]uint8
}

const longRecord = 48

// Attrs returns the attributes, oldest first.
func (r *Record) Attrs() []stream.Attr { return r.attrs }

// Attr returns the value of the attribute with exactly this name, or nil.
func (r *Record) Attr(name string) []byte {
	if i := r.find(name); i >= 0 {
		return r.attrs[i].Value
	}
	return nil
}

func nameHash(name string) uint {
	if name == "" {
		return 0
	}
	return uint(len(name))*7 + uint(name[0])*5 + uint(name[len(name)-1])*19 + uint(name[len(name)/2])
}

func (r *Record) find(name string) int {
	guess := &r.guesses[nameHash(name)%uint(len(r.guesses))]
	if i := int(*guess); i < len(r.attrs) && r.attrs[i].Name == name {
		return i
	}
	i := r.search(name)
	if i >= 0 {
		*guess = uint8(i)
	}
	return i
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
func (r *Record) Apply(e *stream.Event) {
	if e.Op.IsWhole() {
		r.Replace(e.Set)
	} else {
		r.Update(e.Set, e.Unset)
	}
}

// Replace makes attrs the whole record.
func (r *Record) Replace(attrs []stream.Attr) {
	size := 0
	for _, attr := range attrs {
		size += len(attr.Value)
	}
	*r = Record{Key: r.Key, attrs: make([]stream.Attr, 0, len(attrs))}
	values := make([]byte, 0, size)
	for _, attr := range attrs {
		values = append(values, attr.Value...)
		owned := values[len(values)-len(attr.Value) : len(values) : len(values)]
		if i := r.search(attr.Name); i >= 0 {
			r.attrs[i].Value = owned
		} else {
			r.add(attr.Name, owned)
		}
	}
}

// Borrow is Replace without a copy, for attributes with distinct names. An Update may overwrite them.
func (r *Record) Borrow(key string, attrs []stream.Attr) {
	r.Key, r.attrs, r.index, r.deep = key, attrs, nil, 0
	for i := range attrs {
		if !IsField(attrs[i].Name) {
			r.deep++
		}
	}
}

// Update removes the attributes in unset, then sets those in set.
func (r *Record) Update(set []stream.Attr, unset []string) {
	if len(unset) > 0 {
		r.remove(unset)
	}
	for n := range set {
		attr := &set[n]
		i := r.find(attr.Name)
		if i < 0 {
			r.add(attr.Name, slices.Clone(attr.Value))
		} else if held := &r.attrs[i]; len(held.Value) == len(attr.Value) {
			copy(held.Value, attr.Value)
		} else {
			held.Value = append(held.Value[:0], attr.Value...)
		}
	}
}

func (r *Record) add(name string, owned []byte) {
	r.attrs = append(r.attrs, stream.Attr{Name: name, Value: owned})
	if !IsField(name) {
		r.deep++
	}
	if r.index != nil || len(r.attrs) > longRecord {
		r.index = r.index.Add(len(r.attrs), cap(r.attrs), r.nameAt)
	}
}

func (r *Record) nameAt(i int) string { return r.attrs[i].Name }

func (r *Record) remove(names []string) {
	kept := len(r.attrs)
	for _, name := range names {
		if i := r.search(name); i >= 0 && r.attrs[i].Value != nil {
			r.attrs[i].Value, kept = nil, min(kept, i)
			r.index.Move(name, -1, r.nameAt)
			if !IsField(name) {
				r.deep--
			}
		}
	}
	for _, attr := range r.attrs[kept:] {
		if attr.Value == nil {
			continue
		}
		r.index.Move(attr.Name, kept, r.nameAt)
		r.attrs[kept], kept = attr, kept+1
	}
	clear(r.attrs[kept:])
	r.attrs = r.attrs[:kept]
}

// Diff returns the update that would make attrs the whole record. The names in
// attrs must be distinct. The changes are appended to set[:0].
func (r *Record) Diff(attrs, set []stream.Attr) (changed []stream.Attr, unset []string) {
	changed = set[:0]
	kept, next := 0, 0
	for n := range attrs {
		attr, i := &attrs[n], next // the names usually come in the order that they have
		if i >= len(r.attrs) || r.attrs[i].Name != attr.Name {
			i = r.find(attr.Name)
		}
		if i >= 0 {
			kept, next = kept+1, i+1
		}
		if i < 0 || string(r.attrs[i].Value) != string(attr.Value) && !value.Equal(r.attrs[i].Value, attr.Value) {
			changed = append(changed, *attr)
		}
	}
	if kept == len(r.attrs) {
		return changed, nil
	}
	stays := make([]bool, len(r.attrs))
	for _, attr := range attrs {
		if i := r.find(attr.Name); i >= 0 {
			stays[i] = true
		}
	}
	for i, attr := range r.attrs {
		if !stays[i] {
			unset = append(unset, attr.Name)
		}
	}
	return changed, unset
}

// Value returns the record put together.
func (r *Record) Value() ([]byte, error) { return r.assemble(r.attrs) }

func (r *Record) assemble(attrs []stream.Attr) ([]byte, error) {
	assemble := value.Assemble
	if r.deep == 0 {
		assemble = value.AssembleFields
	}
	whole, err := assemble(attrs)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", r.Key, err)
	}
	return whole, nil
}

// Get returns what stands at path in the record's value, or nil.
func (r *Record) Get(path stream.Path) ([]byte, error) { return r.get(newPlace(path)) }

// Field is Get for a top-level field.
func (r *Record) Field(name string) ([]byte, error) {
	if r.deep == 0 && name != "" && stream.BareNameLen(name) == len(name) {
		return r.Attr(name), nil
	}
	return r.Get(stream.Path{{Field: name}})
}

func (r *Record) get(at *place) ([]byte, error) {
	if len(at.path) == 0 {
		return r.Value()
	}
	if r.deep == 0 && len(at.path) == 1 {
		i := r.find(at.top)
		if i < 0 {
			return nil, nil
		}
		at.top = r.attrs[i].Name // the same text, at the address that the next record likely has too
		return r.attrs[i].Value, nil
	}
	if r.deep == 0 {
		return value.Get(r.Attr(at.top), at.path[1:]), nil
	}
	isRelevant := func(attr stream.Attr) bool { return affects(attr.Name, at.name) }
	first := slices.IndexFunc(r.attrs, isRelevant)
	if first < 0 {
		return nil, nil
	} else if r.attrs[first].Name == at.name && !slices.ContainsFunc(r.attrs[first+1:], isRelevant) {
		return r.attrs[first].Value, nil
	}
	var relevant []stream.Attr
	for _, attr := range r.attrs[first:] {
		if isRelevant(attr) {
			relevant = append(relevant, attr)
		}
	}
	whole, err := r.assemble(relevant)
	return value.Get(whole, at.path), err
}

// IsByField reports whether every attribute is a top-level field.
func (r *Record) IsByField() bool { return r.deep == 0 }

// Fields returns the record as one attribute per top-level field.
func (r *Record) Fields() ([]stream.Attr, error) {
	if r.deep == 0 {
		return r.attrs, nil
	}
	fields, deep := make([]stream.Attr, 0, len(r.attrs)), make([]stream.Attr, 0, r.deep)
	for _, attr := range r.attrs {
		if IsField(attr.Name) {
			fields = append(fields, attr)
			continue
		}
		if top := TopField(attr.Name); top == "" || r.search(top) >= 0 { // it may change a field
			whole, err := r.Value()
			return Fields(whole), err
		}
		deep = append(deep, attr)
	}
	rest, err := r.assemble(deep)
	return append(fields, Fields(rest)...), err
}

// Fields splits an object into one attribute per field. Any other value is one
// attribute with the empty name.
func Fields(whole []byte) []stream.Attr {
	if value.KindOf(whole) != value.Object {
		return []stream.Attr{{Value: whole}}
	}
	if len(whole) > value.MaxListed {
		attrs := make([]stream.Attr, 0, value.Count(whole))
		for step, field := range value.Distinct(whole) {
			attrs = append(attrs, stream.Attr{Name: strings.Clone(stream.Path{step}.String()), Value: field})
		}
		return attrs
	}
	members := value.Members(whole)
	attrs := make([]stream.Attr, len(members))
	for i, member := range members {
		attrs[i] = stream.Attr{Name: stream.Path{member.Step}.String(), Value: member.Value}
	}
	return attrs
}

// IsField reports whether an attribute's name is a single top-level field.
func IsField(name string) bool {
	if strings.HasPrefix(name, `["`) {
		return TopField(name) == name
	}
	for i := range len(name) {
		if name[i] == '.' || name[i] == '[' {
			return false
		}
	}
	return name != ""
}

// TopField returns the part of an attribute's name that is its first step. It
// is empty if that is not a field.
func TopField(name string) string {
	step, end, err := stream.ScanStep(name, 0, true)
	if err != nil || step.Position != 0 {
		return ""
	}
	return name[:end]
}

// A Table holds the live records by key.
type Table map[string]*Record

// Apply takes in any event. It returns the record that the event is about, as
// it now is or as it last was, or nil if there is none.
func (t Table) Apply(e *stream.Event) *Record {
	if !e.Op.HasKey() {
		return nil
	}
	r := t[e.Key]
	switch {
	case r == nil && !e.Op.IsWhole():
		return nil
	case e.Op == stream.Delete:
		delete(t, e.Key)
		return r
	case r == nil:
		r = &Record{Key: e.Key}
		t[e.Key] = r
	}
	r.Apply(e)
	return r
}
