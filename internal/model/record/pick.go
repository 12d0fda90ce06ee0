package record

import (
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// ParseSelectors reads a path from each argument.
func ParseSelectors(texts []string) (paths []*Selector, err error) {
	paths = make([]*Selector, len(texts))
	for i, text := range texts {
		if paths[i], err = ParseSelector(text); err != nil {
			return nil, err
		}
	}
	return paths, nil
}

// Pick returns r's value, what stands at one path, or for several paths an
// object that is keyed by them. It leaves out the absent ones, with a warning.
func (r *Record) Pick(paths []*Selector, warn fault.Warn) ([]byte, error) {
	if len(paths) == 0 {
		return r.Value()
	}
	var found []value.Member
	for _, path := range paths {
		v, err := path.Read(r)
		step := stream.Step{Field: path.Text}
		switch {
		case err != nil || v != nil && len(paths) == 1:
			return v, err
		case v == nil:
			whole, err := r.Value()
			if err != nil {
				return nil, err
			} else if len(paths) == 1 {
				return nil, NoPath(r.Key, whole, path)
			}
			warn.Printf("%v", NoPath(r.Key, whole, path))
		case !slices.ContainsFunc(found, func(m value.Member) bool { return m.Step == step }):
			found = append(found, value.Member{Step: step, Value: v})
		}
	}
	return value.Join(value.Object, found), nil
}
