package advise

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// A version is a record's canonical value, held by top-level field so that a
// change costs only the fields that it touches. A value without fields is held
// whole, under the empty name.
type version struct {
	key    string
	fields map[string]value.Member // by the field's name as a path
	size   int                     // of the value
	isNew  bool
}

// A change is to one of a version's fields. before or after may be absent.
type change struct {
	name          string
	step          stream.Step
	before, after []byte
}

// alone returns the record's value as if the changed field were its only one.
func (c change) alone() []byte {
	if c.name == "" {
		return c.after
	}
	return value.Join(value.Object, []value.Member{{Step: c.step, Value: c.after}})
}

func (v *version) value() []byte {
	if whole, ok := v.fields[""]; ok {
		return whole.Value
	}
	return value.Canonical(value.Join(value.Object, slices.Collect(maps.Values(v.fields))))
}

// advance makes fields the whole version, and returns what that changed.
func (v *version) advance(fields []stream.Attr) (changes []change) {
	if len(fields) == 0 {
		fields = []stream.Attr{{Value: []byte("{}")}}
	}
	for _, field := range fields {
		held, known := v.fields[field.Name]
		if bytes.Equal(held.Value, field.Value) {
			continue
		}
		if !known {
			held.Step, _, _ = stream.ScanStep(field.Name, 0, true) // the empty name has no step
		}
		if after := bytes.Clone(value.Canonical(field.Value)); !bytes.Equal(held.Value, after) {
			changes = append(changes, change{field.Name, held.Step, held.Value, after})
			v.fields[field.Name] = value.Member{Step: held.Step, Value: after}
		}
	}
	if len(v.fields) > len(fields) {
		gone := maps.Clone(v.fields)
		for _, field := range fields {
			delete(gone, field.Name)
		}
		for name, held := range gone {
			changes = append(changes, change{name, held.Step, held.Value, nil})
			delete(v.fields, name)
		}
	}
	slices.SortFunc(changes, func(a, b change) int { return strings.Compare(a.name, b.name) })
	for _, c := range changes {
		v.size += c.bytesFor(c.after) - c.bytesFor(c.before)
	}
	return changes
}

// bytesFor returns what the field adds to a value, beyond the first byte.
func (c change) bytesFor(field []byte) int {
	if c.after = field; field == nil {
		return 0
	}
	return len(c.alone()) - 1
}

// versions is a Sink that turns deltas into the versions that each record goes
// through, so that nothing after it can see the input's partition.
type versions struct {
	changed func(v *version, changes []change) error
	// lastSeen gets each record's value at its deletion, or at the end.
	lastSeen func(key string, last []byte, deleted bool)

	live    record.Table
	current map[string]*version
}

func newVersions(changed func(*version, []change) error, lastSeen func(key string, last []byte, deleted bool)) *versions {
	return &versions{changed, lastSeen, record.Table{}, map[string]*version{}}
}

func (vs *versions) Write(e *stream.Event) error {
	if e.Op == stream.End {
		for _, key := range slices.Sorted(maps.Keys(vs.current)) {
			vs.lastSeen(key, vs.current[key].value(), false)
		}
	}
	r := vs.live.Apply(e)
	if r == nil {
		return nil
	}
	v := vs.current[r.Key]
	if e.Op == stream.Delete {
		vs.lastSeen(r.Key, v.value(), true)
		delete(vs.current, r.Key)
		return nil
	}
	isNew := v == nil
	if isNew {
		v = &version{key: r.Key, fields: map[string]value.Member{}, size: 1}
		vs.current[r.Key] = v
	}
	fields, err := r.Fields()
	if err != nil {
		return err
	}
	changes := v.advance(fields)
	if v.isNew = isNew; changes == nil {
		return nil
	}
	return vs.changed(v, changes)
}
