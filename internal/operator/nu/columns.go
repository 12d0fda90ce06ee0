package nu

import (
	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/model/flow"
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
	cell     int // the place of a path's value among a row's cells
	// field is the place of the field that stands in for time or key where a record has it, if hasField is set.
	field    int
	hasField bool
}

// standIn returns the value of that field, or an absent one.
func (c *column) standIn(cells []flow.Attr) value.Value {
	if !c.hasField {
		return value.Value{}
	}
	return cells[c.field].Value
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

// shadowed returns the field that a column named time or key hides, or nil.
func (c column) shadowed() *record.Selector {
	if c.text != "time" && c.text != "key" {
		return nil
	}
	field, _ := record.ParseSelector(c.text) // both are paths
	return field.Optional()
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
