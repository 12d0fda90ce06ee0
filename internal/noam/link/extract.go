package link

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/partition"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// ExtractOptions say what the extracted records look like.
type ExtractOptions struct {
	Class string
	// ID is read from each element, and stands in for its position. It may be nil.
	ID *record.Selector
	// ParentField, unless it is empty, is added to hold the parent's key.
	ParentField string
}

// An Extract makes a record of each value at a place, and leaves a reference there.
type Extract struct {
	ExtractOptions
	place *Place
	out   stream.Sink
	warn  fault.Warn

	parents      record.Table
	children     map[string]map[string]Found // by parent, and then by their own keys
	parentMirror *record.Mirror
	childMirror  *record.Mirror
	own          ownKeys
}

// NewExtract returns an Extract that writes to out.
func NewExtract(place *Place, options ExtractOptions, out stream.Sink, warn fault.Warn) (*Extract, error) {
	if options.Class == place.Class {
		return nil, fault.Usage("the new records need another --class than %s, their parent's", place.Class)
	}
	if options.ID != nil && options.ID.IsKeyPart() {
		return nil, fault.Usage("an element has no %s yet; give --id a path in the element", options.ID.Text)
	}
	childMirror := record.NewMirror(out)
	return &Extract{
		ExtractOptions: options, place: place, out: out, warn: warn,
		parents: record.Table{}, children: map[string]map[string]Found{},
		parentMirror: record.NewMirror(out), childMirror: childMirror,
		own: ownKeys{options.Class, childMirror.Live, map[string]bool{}},
	}, fault.CheckClass(options.Class)
}

func (x *Extract) Write(e *stream.Event) error {
	if err := x.place.Check(e, x.warn); err != nil {
		return err
	}
	if !e.Op.HasKey() {
		return x.out.Write(x.own.observedAs(x.place.Class, e))
	}
	if !x.place.Covers(e.Key) {
		if err := x.own.seeInput(e); err != nil {
			return err
		}
		return x.own.pass(e, x.out)
	}
	r := x.parents.Apply(e)
	if r == nil {
		return nil
	}
	if e.Op == stream.Delete {
		if err := x.parentMirror.Delete(e.Time, e.Key); err != nil {
			return err
		}
		return x.keepOnly(e, nil)
	}
	if done, err := x.place.bypass(e, r, x.parentMirror, x.out); done {
		return err
	}
	return x.writeFamily(e, r)
}

// writeFamily writes new children before the parent and deletes old ones after
// it, so that no reference ever dangles in a store.
func (x *Extract) writeFamily(e *stream.Event, parent *record.Record) error {
	children, before := map[string]Found{}, x.children[parent.Key]
	attrs, err := x.place.rewrite(parent, func(found Found, outline partition.Outline) ([]byte, error) {
		key, err := x.childKey(parent.Key, found)
		if err != nil {
			return nil, err
		}
		if twin, taken := children[key]; taken {
			return nil, fmt.Errorf("%s and %s of %s would both be %s; choose an --id that tells them apart, or none", twin.Path, found.Path, parent.Key, key)
		}
		if children[key] = found; !bytes.Equal(before[key].Value, found.Value) {
			err = x.writeChild(e, key, found, outline)
		}
		return jsontext.Quote(key), err
	})
	if err != nil {
		return err
	}
	if err := x.parentMirror.Follow(e, parent.Key, attrs); err != nil {
		return err
	}
	return x.keepOnly(e, children)
}

func (x *Extract) childKey(parent string, found Found) (string, error) {
	_, id := stream.SplitKey(parent)
	positions := found.positions
	if x.ID != nil {
		positions = positions[:max(0, len(positions)-1)]
	}
	for _, position := range positions {
		id += ":" + strconv.Itoa(position)
	}
	if x.ID != nil {
		own, _ := x.ID.In(asObject(found.Value))
		part, isID := value.ID(own)
		if !isID || part == "" {
			return "", fmt.Errorf("%s of %s has no text or number at %s to be its id: it is %s; choose another --id, or none",
				found.Path, parent, x.ID.Text, value.Preview(found.Value))
		}
		id += ":" + stream.EscapeIDPart(part)
	}
	return stream.JoinKey(x.Class, id), nil
}

func (x *Extract) writeChild(cause *stream.Event, key string, found Found, outline partition.Outline) error {
	if err := x.own.check(key); err != nil {
		return err
	}
	whole := asObject(found.Value)
	attrs := record.Fields(whole)
	if !outline.IsWhole() && value.KindOf(found.Value) == value.Object {
		attrs = outline.Split(whole)
	}
	if x.ParentField != "" {
		field := stream.Path{{Field: x.ParentField}}
		if value.Field(whole, x.ParentField) != nil {
			return fmt.Errorf("%s of %s already has a field %s; choose another --parent", found.Path, cause.Key, field)
		}
		attrs = append(attrs, stream.Attr{Name: field.String(), Value: jsontext.Quote(cause.Key)})
	}
	return x.childMirror.Follow(cause, key, attrs)
}

// asObject gives an element that has no fields one, so that a path can read it.
func asObject(element []byte) []byte {
	if value.KindOf(element) == value.Object {
		return element
	}
	return value.Join(value.Object, []value.Member{{Step: stream.Step{Field: "value"}, Value: element}})
}

// keepOnly makes these all the children of the record that e is about.
func (x *Extract) keepOnly(e *stream.Event, children map[string]Found) error {
	gone := x.children[e.Key]
	maps.DeleteFunc(gone, func(key string, _ Found) bool { return children[key].Value != nil })
	for _, key := range slices.Sorted(maps.Keys(gone)) {
		if err := x.childMirror.Delete(e.Time, key); err != nil {
			return err
		}
	}
	if x.children[e.Key] = children; len(children) == 0 {
		delete(x.children, e.Key)
	}
	return nil
}
