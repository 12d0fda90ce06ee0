// Package join has what chi and the modelling patterns share: the fields that one record takes of another.
package join

import (
	"fmt"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// Fields are the paths that a copy of a record keeps.
type Fields []*record.Selector

// ParseFields reads lists of paths, separated by commas. Its error is a usage error.
func ParseFields(lists ...string) (fields Fields, err error) {
	for _, list := range lists {
		start := 0
		for _, part := range record.SplitPaths(list) {
			text := strings.TrimSpace(part)
			if text == "" {
				return nil, fault.At(list, start, "expected a path, as in firstName,address.city")
			}
			field, err := record.ParseSelector(text)
			if err != nil {
				return nil, err
			}
			if field.Path()[0].Position != 0 {
				return nil, fault.At(list, start, "a copy is an object, so expected a path that starts with a field")
			}
			fields, start = append(fields, field), start+len(part)+1
		}
	}
	return fields, nil
}

// Of returns the fields that r has, in r's memory.
func (fields Fields) Of(r *record.Record) (attrs []stream.Attr, err error) {
	for _, field := range fields {
		v, path, err := field.Locate(r)
		if err != nil {
			return nil, err
		}
		if v != nil {
			attrs = append(attrs, stream.Attr{Name: path.String(), Value: v})
		}
	}
	return attrs, nil
}

// Copy returns an object with the given attributes, and then the fields that r has.
func (fields Fields) Copy(r *record.Record, attrs ...stream.Attr) ([]byte, error) {
	own, err := fields.Of(r)
	if err != nil {
		return nil, err
	}
	whole, err := value.Assemble(append(attrs, own...))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", r.Key, err)
	}
	return whole, nil
}
