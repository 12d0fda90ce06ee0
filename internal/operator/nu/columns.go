package nu

import (
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

type columnKind uint8

const (
	pathColumn columnKind = iota
	timeColumn
	opColumn
)

type column struct {
	text     string
	kind     columnKind
	selector *record.Selector
	// shadows is set for time or key once a record has a field of that name.
	shadows bool
}

func parseColumn(text string) (c column, err error) {
	c.text = text
	switch text {
	case "time", "@time":
		c.kind = timeColumn
	case "@op":
		c.kind = opColumn
	case "key":
		c.selector, err = record.ParseSelector("@key")
	default:
		c.selector, err = record.ParseSelector(text)
	}
	return c, err
}

func (c column) mayShadow() bool { return c.text == "time" || c.text == "key" }

func noteShadowed(columns []column, e *stream.Event) {
	for i := range columns {
		c := &columns[i]
		if c.shadows || !c.mayShadow() {
			continue
		}
		for _, attr := range e.Set {
			c.shadows = c.shadows || record.Covers(c.text, attr.Name) ||
				attr.Name == "" && value.Get(attr.Value, stream.Path{{Field: c.text}}) != nil
		}
	}
}

// read returns a row's canonical values: one per column, or without columns
// one per top-level field, named by its heading and sorted.
// The values for --order follow them.
func (o *Operator) read(r *row) ([]stream.Attr, error) {
	cells := o.scratch[:0]
	if o.columns == nil {
		fields, err := r.Fields()
		if err != nil {
			return nil, err
		}
		cells = slices.Grow(cells, len(fields)+len(o.cells))
		for _, field := range fields {
			cells = append(cells, stream.Attr{Name: heading(field.Name), Value: value.Canonical(field.Value)})
		}
		slices.SortFunc(cells, func(a, b stream.Attr) int { return strings.Compare(a.Name, b.Name) })
	}
	for _, c := range o.cells {
		var v []byte
		if c.selector != nil {
			var err error
			if v, err = c.selector.Read(&r.Record); err != nil {
				return nil, err
			}
		}
		cells = append(cells, stream.Attr{Value: value.Canonical(v)})
	}
	o.scratch = cells
	return cells, nil
}

// heading returns the plainest column that reads a top-level field.
func heading(name string) string {
	switch {
	case name == "time" || name == "key":
		return "[" + string(jsontext.Quote(name)) + "]"
	case name == "":
		return "@value" // the record is not an object
	case name[0] != '[':
		return name
	}
	path, _ := stream.ParsePath(name)
	if field := path[0].Field; field != "" && field[0] != '@' && field[0] != '[' {
		return field
	}
	return name
}
