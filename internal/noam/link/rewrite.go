package link

import (
	"fmt"
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/partition"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// rewrite returns r's attributes with each value at the place replaced, under
// the partition that r has. replace is told how its value was partitioned.
func (p *Place) rewrite(r *record.Record, replace func(Found, partition.Outline) ([]byte, error)) ([]stream.Attr, error) {
	relevant, others := p.divide(r)
	whole, err := assemble(r.Key, relevant)
	if err != nil {
		return nil, err
	}
	all := p.findIn(r, whole)
	if len(all) == 0 {
		return r.Attrs(), nil
	}
	outline, edits := partition.OutlineOf(relevant), []stream.Attr{{Value: whole}}
	for _, found := range all {
		replacement, err := replace(found, outline.At(found.Path))
		if err != nil {
			return nil, err
		}
		edits = append(edits, stream.Attr{Name: found.Path.String(), Value: replacement})
	}
	if whole, err = assemble(r.Key, edits); err != nil {
		return nil, err
	}
	first := slices.IndexFunc(r.Attrs(), func(attr stream.Attr) bool { return attr.Name == relevant[0].Name })
	return slices.Insert(others, first, outline.Split(whole)...), nil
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
