package ledger

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/model/partition"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// Rules returns the class's rules.
func (c *Class) Rules() partition.Rules { return c.rules }

// Split returns a value's attributes under the given rules, if the record is within the limits.
func Split(rules partition.Rules, key string, whole []byte) ([]stream.Attr, error) {
	attrs, err := rules.Split(key, whole)
	if err != nil {
		return nil, err
	}
	return attrs, checkSize(key, attrs)
}

// IsSmall reports whether a record is so far within the limits that splitting it by field cannot fail.
func IsSmall(key string, whole []byte) bool { return len(key)+len(whole) <= 64<<10 }

// checkSize makes sure that a record will also fit on one line of a checkpoint.
func checkSize(key string, attrs []stream.Attr) error {
	const outline = 128 // the rest of a state line, at most
	if 6*len(key)+outline+sizeBound(attrs) <= stream.MaxLine {
		return nil
	}
	line, err := stream.AppendLine(nil, &stream.Event{Op: stream.State, Key: key, Set: attrs})
	if err == nil && len(line)+outline > stream.MaxLine {
		err = fmt.Errorf("the record %.80s is at the limit of 64 MiB; split it into several records", key)
	}
	return err
}

func sizeBound(attrs []stream.Attr) (size int) {
	for _, attr := range attrs {
		size += 2*len(attr.Name) + len(attr.Value) + 4
	}
	return size
}

// Put makes whole a record's value.
func (c *Class) Put(t stream.Time, key string, whole []byte) error {
	if c.byField && IsSmall(key, whole) {
		if old := c.Record(key); old != nil && c.findChanges(old, whole) {
			return c.writeChanged(t, key)
		}
		return c.PutSplit(t, key, c.layout.fields(whole))
	}
	attrs, err := Split(c.rules, key, whole)
	if err != nil {
		return err
	}
	return c.PutSplit(t, key, attrs)
}

// Changes returns the fields in which an object differs from a record, if it has just the record's, in their order.
// They last until the next write.
func (c *Class) Changes(old *record.Record, whole []byte) (changed []stream.Attr, ok bool) {
	ok = c.findChanges(old, whole)
	return c.changed, ok
}

// findChanges fills c.changed, if an object has just the fields of a record, in their order. Most
// have, and most values are the same as before, so that it is enough to compare the text.
func (c *Class) findChanges(old *record.Record, whole []byte) bool {
	attrs := old.Attrs()
	if whole[0] != '{' || !old.IsByField() {
		return false
	}
	c.changed = c.changed[:0]
	at := 1
	for i := range attrs {
		name, held := attrs[i].Name, attrs[i].Value
		start := at + len(name) + len(`"":`)
		if start >= len(whole) || name[0] == '[' || string(whole[at+1:start-2]) != name || whole[start-2] != '"' {
			return false
		}
		end := start + len(held)
		if end >= len(whole) || whole[end] != ',' && whole[end] != '}' || string(whole[start:end]) != string(held) {
			end = jsontext.Skip(whole, start)
			if v := whole[start:end:end]; !value.Equal(held, v) {
				c.changed = append(c.changed, stream.Attr{Name: name, Value: v})
			}
		}
		at = end + 1
	}
	return at == len(whole)
}

func (c *Class) writeChanged(t stream.Time, key string) error {
	if len(c.changed) == 0 {
		return nil
	}
	return c.write(stream.Event{Time: t, Op: stream.Update, Key: key, Set: c.changed})
}

// Patch sets the fields of an object in a record, and leaves the others. Under the usual rules, its cost does not grow with the record.
func (c *Class) Patch(t stream.Time, key string, fields []byte) error {
	if c.Has(key) {
		if done, err := c.UpdateFields(&stream.Event{Time: t, Key: key, Set: c.layout.fields(fields)}); done || err != nil {
			return err
		}
	}
	old, err := c.Value(key)
	if err != nil {
		return err
	}
	return c.Put(t, key, value.Merge(old, fields))
}

// PutSplit is Put for a value that Split has split by the class's rules.
func (c *Class) PutSplit(t stream.Time, key string, attrs []stream.Attr) error {
	old := c.Record(key)
	if old == nil {
		if err := c.checkShard(key); err != nil {
			return err
		}
	}
	if delta, ok := c.differ.Delta(t, key, old, attrs); ok {
		return c.write(delta)
	}
	return nil
}

// Holds reports whether PutSplit would change nothing.
func (c *Class) Holds(key string, attrs []stream.Attr) bool {
	_, differs := c.differ.Delta(0, key, c.Record(key), attrs)
	return !differs
}

// Delete removes a live record.
func (c *Class) Delete(t stream.Time, key string) error {
	if err := c.write(stream.Event{Time: t, Op: stream.Delete, Key: key}); err != nil {
		return err
	}
	delete(c.Notes.Seen, key)
	return nil
}

// UpdateFields applies an update that sets whole top-level fields of a live record,
// without putting the record together. It does nothing, and reports so, if the
// update or the class's rules are of any other kind.
func (c *Class) UpdateFields(e *stream.Event) (done bool, err error) {
	r := c.Record(e.Key)
	if !c.byField || len(e.Unset) > 0 || !r.IsByField() {
		return false, nil
	}
	c.changed = c.changed[:0]
	grown := false
	for i, attr := range e.Set {
		repeated := len(e.Set) > 64 || slices.ContainsFunc(e.Set[:i], func(other stream.Attr) bool { return other.Name == attr.Name })
		if repeated || !record.IsField(attr.Name) || isTooDeep(attr.Value) {
			return false, nil
		}
		if held := r.Attr(attr.Name); !value.Equal(held, attr.Value) {
			c.changed, grown = append(c.changed, attr), grown || len(attr.Value) > len(held)
		}
	}
	if grown && !c.staysWithin(e.Key, c.changed, stream.MaxLine/2-6*len(e.Key)) {
		return false, nil
	}
	return true, c.writeChanged(e.Time, e.Key)
}

// isTooDeep reports whether a field's value might take its record past the limit of nesting.
func isTooDeep(v []byte) bool {
	return len(v) >= 2*stream.MaxDepth && v[0] != '"' && bytes.Count(v, []byte("["))+bytes.Count(v, []byte("{")) >= stream.MaxDepth
}

// SetRules splits the class by other rules from now on. No value changes.
// The records in skip are about to be replaced or deleted, and are left alone.
func (c *Class) SetRules(t stream.Time, rules partition.Rules, skip func(key string) bool) error {
	if slices.Equal(rules.Strings(), c.Meta.Rules) {
		return nil
	}
	c.rules, c.byField, c.Meta.Rules = rules, rules.ByField(c.Name), rules.Strings()
	for _, key := range c.Keys() {
		if skip(key) {
			continue
		}
		whole, err := c.Value(key)
		if err != nil {
			return err
		}
		if err := c.Put(t, key, whole); err != nil {
			return err
		}
	}
	return nil
}
