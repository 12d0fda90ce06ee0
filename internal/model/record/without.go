package record

import (
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// Without appends r's attributes to dst, less the places that match the
// patterns. The top-level fields that they reach into, or that the caller is
// about to write into, become one attribute each. That way the outcome does not
// depend on r's partition.
func (r *Record) Without(dst []stream.Attr, patterns, written []stream.Path) ([]stream.Attr, error) {
	attrs := r.attrs
	if r.deep > 0 && len(patterns)+len(written) > 0 {
		var err error
		if attrs, err = r.gathered(slices.Concat(patterns, written)); err != nil {
			return nil, err
		}
	}
	var few [8]int
	reached := few[:0] // for each pattern, the attribute that it starts in
	for _, pattern := range patterns {
		if len(pattern) == 0 {
			return dst, nil
		}
		if top := pattern[:1].String(); r.deep == 0 {
			reached = append(reached, r.find(top))
		} else {
			reached = append(reached, slices.IndexFunc(attrs, func(attr stream.Attr) bool { return attr.Name == top }))
		}
	}
	copied := 0
	for i := range attrs {
		if attrs[i].Name != "" && !slices.Contains(reached, i) {
			continue
		}
		dst, copied = append(dst, attrs[copied:i]...), i+1
		var fewBelow [8]stream.Path
		below := fewBelow[:0]
		for n, pattern := range patterns {
			if attrs[i].Name == "" {
				below = append(below, pattern)
			} else if reached[n] == i {
				below = append(below, pattern[1:])
			}
		}
		if rest := value.Remove(attrs[i].Value, below...); rest != nil {
			dst = append(dst, stream.Attr{Name: attrs[i].Name, Value: rest})
		}
	}
	return append(dst, attrs[copied:]...), nil
}

// gathered returns the attributes with each field that a pattern starts with put together.
func (r *Record) gathered(patterns []stream.Path) ([]stream.Attr, error) {
	var attrs, reached []stream.Attr
	for _, attr := range r.attrs {
		top := TopField(attr.Name)
		if top == "" {
			return r.Fields()
		}
		if slices.ContainsFunc(patterns, func(p stream.Path) bool { return len(p) > 0 && p[:1].String() == top }) {
			reached = append(reached, attr)
		} else {
			attrs = append(attrs, attr)
		}
	}
	whole, err := r.assemble(reached)
	return append(attrs, Fields(whole)...), err
}
