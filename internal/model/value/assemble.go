package value

import (
	"errors"
	"fmt"
	"slices"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/stream"
)

// Assemble puts attributes together into the record's value: shorter paths
// first, each longer one replacing what is at its place. It fails only for a
// value beyond the limits of size or depth.
func Assemble(attrs []stream.Attr) ([]byte, error) {
	parts := make([]placed, len(attrs))
	for i, attr := range attrs {
		path, err := stream.ParsePath(attr.Name)
		if err != nil {
			return nil, err
		}
		parts[i] = placed{path, attr.Value}
	}
	slices.SortStableFunc(parts, func(a, b placed) int { return len(a.path) - len(b.path) })
	return assemble(parts)
}

// AssembleFields is Assemble for attributes that are distinct top-level fields.
// It needs no memory beside its result.
func AssembleFields(attrs []stream.Attr) ([]byte, error) {
	size, deep := len("{}"), false
	for _, attr := range attrs {
		size, deep = size+len(attr.Name)+len(attr.Value)+len(`"":,`), deep || mayBeTooDeep(1, attr.Value)
	}
	whole := NewBuilder(Object, size)
	for _, attr := range attrs {
		step, _, err := stream.ScanStep(attr.Name, 0, true)
		if err != nil {
			return nil, err
		}
		whole.Add(step, attr.Value)
	}
	return withinLimits(whole.Close(), deep)
}

type placed struct {
	path  stream.Path
	value []byte
}

func assemble(parts []placed) ([]byte, error) {
	root, size, deep := &node{text: []byte("{}"), replaces: true}, 0, false
	for _, part := range parts {
		n := root
		for _, step := range part.path {
			n = n.child(step)
		}
		*n = node{step: n.step, text: part.value, replaces: true}
		size, deep = size+len(part.value)+16, deep || mayBeTooDeep(len(part.path), part.value)
	}
	w := nodeWriter{text: make([]byte, 0, size)}
	if w.write(root, nil); w.holes > maxHoles {
		return nil, errors.New("its array positions leave more gaps than a record can hold; use smaller positions")
	}
	return withinLimits(w.text, deep)
}

// withinLimits returns whole, unless it is too large or too deep.
func withinLimits(whole []byte, checkDepth bool) ([]byte, error) {
	if len(whole) > stream.MaxLine {
		return nil, errors.New("the record is larger than the limit of 64 MiB; split it into several records")
	}
	if checkDepth {
		if _, _, err := jsontext.Scan(whole, 0); err != nil {
			return nil, fmt.Errorf("the record cannot be put together: %w", err)
		}
	}
	return whole, nil
}

func mayBeTooDeep(steps int, v []byte) bool {
	return steps > 0 && KindOf(v) >= Array && steps+len(v)/2 > stream.MaxDepth
}
