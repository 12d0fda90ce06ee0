package link

import (
	"fmt"
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// rewrite returns r's attributes with each value at the place replaced, under
// the partition that r has. replace is told how its value was partitioned.
func (p *Place) rewrite(r *record.Record, replace func(Found, *outline) ([]byte, error)) ([]stream.Attr, error) {
	relevant, others := p.divide(r)
	whole, err := assemble(r.Key, relevant)
	if err != nil {
		return nil, err
	}
	all := p.findIn(r, whole)
	if len(all) == 0 {
		return r.Attrs(), nil
	}
	partition, edits := outlineOf(relevant), []stream.Attr{{Value: whole}}
	for _, found := range all {
		replacement, err := replace(found, partition.at(found.Path))
		if err != nil {
			return nil, err
		}
		edits = append(edits, stream.Attr{Name: found.Path.String(), Value: replacement})
	}
	if whole, err = assemble(r.Key, edits); err != nil {
		return nil, err
	}
	first := slices.IndexFunc(r.Attrs(), func(attr stream.Attr) bool { return attr.Name == relevant[0].Name })
	return slices.Insert(others, first, partition.split(whole)...), nil
}

// divide sets apart the attributes that have nothing to do with the place.
func (p *Place) divide(r *record.Record) (relevant, others []stream.Attr) {
	if spansFields(r) {
		return r.Attrs(), nil
	}
	for _, attr := range r.Attrs() {
		if p.concerns(attr.Name) {
			relevant = append(relevant, attr)
		} else {
			others = append(others, attr)
		}
	}
	return relevant, others
}

// spansFields reports whether some attribute is not confined to one top-level field.
func spansFields(r *record.Record) bool {
	return slices.ContainsFunc(r.Attrs(), func(attr stream.Attr) bool {
		return attr.Name == "" || attr.Name[0] == '[' && attr.Name[1] != '"'
	})
}

// bypass copies an update that leaves the place alone, and reports whether e was one.
func (p *Place) bypass(e *stream.Event, r *record.Record, mirror *record.Mirror, out stream.Sink) (bool, error) {
	if p.Touched(e) || spansFields(r) {
		return false, nil
	}
	mirror.Live.Apply(e)
	return true, out.Write(e)
}

func assemble(key string, attrs []stream.Attr) ([]byte, error) {
	whole, err := value.Assemble(attrs)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", key, err)
	}
	return whole, nil
}

// An outline is the tree of a record's attribute names.
type outline struct {
	isAttr bool
	below  map[stream.Step]*outline
}

func outlineOf(attrs []stream.Attr) *outline {
	root := &outline{}
	for _, attr := range attrs {
		path, _ := stream.ParsePath(attr.Name) // the stream's reader has checked it
		o := root
		for _, step := range path {
			if o.below == nil {
				o.below = map[stream.Step]*outline{}
			}
			if o.below[step] == nil {
				o.below[step] = &outline{}
			}
			o = o.below[step]
		}
		o.isAttr = true
	}
	return root
}

func (o *outline) at(path stream.Path) *outline {
	for _, step := range path {
		if o = o.below[step]; o == nil {
			return &outline{}
		}
	}
	return o
}

// split partitions a value along the outline, as far as the value follows it.
func (o *outline) split(whole []byte) (attrs []stream.Attr) {
	o.carve(nil, whole, false, &attrs)
	return slices.DeleteFunc(attrs, func(attr stream.Attr) bool { return attr.Value == nil })
}

// carve adds the attributes of v, and returns what is left for the attribute
// above, which held tells of.
func (o *outline) carve(path stream.Path, v []byte, held bool, attrs *[]stream.Attr) []byte {
	indivisible := o.below == nil || value.IsLeaf(v)
	slot := -1
	if o.isAttr || indivisible && !held {
		slot, held = len(*attrs), true
		*attrs = append(*attrs, stream.Attr{Name: path.String()})
	}
	if !indivisible {
		var kept []value.Member
		for _, member := range value.Members(v) {
			if member.Value = o.at(stream.Path{member.Step}).carve(append(path, member.Step), member.Value, held, attrs); member.Value == nil {
				continue
			}
			for len(kept)+1 < member.Step.Position {
				kept = append(kept, value.Member{}) // null holds the place of an element that was taken
			}
			kept = append(kept, member)
		}
		if kind := value.KindOf(v); kept != nil {
			v = value.Join(kind, kept)
		} else {
			v = nil
		}
	}
	if slot < 0 {
		return v
	}
	(*attrs)[slot].Value = v
	return nil
}
