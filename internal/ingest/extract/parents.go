package extract

import (
	"fmt"
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// ParentField starts a path that is read in a parent, where the records have a field of the same name.
const ParentField = "parent"

// HasParentOf reports whether two records are rows of one parent. Pages are no parents, and neither is what only refers to a record.
func (f Place) HasParentOf(other Place) bool {
	return !f.Inside || slices.Equal(f.Path, other.Path) || !slices.ContainsFunc(f.Path, func(step stream.Step) bool { return step.Position == 0 })
}

// An inherited is a value that a list's records take from a parent.
type inherited struct {
	path  stream.Path
	value []byte
}

// inheriting returns w.visit, for records that first get those parts of their id and time which only a parent has.
func (w walk) inheriting(list []byte) func(found) error {
	if len(w.parents) == 0 || len(w.ids)+len(w.events) < 2 || value.KindOf(list[1:]) == value.Array { // a parent's id alone cannot tell its rows apart
		return w.visit
	}
	var taken []inherited
	for _, selector := range slices.Concat(w.ids, w.events) {
		if selector == nil || anyHas(list, selector) {
			continue
		}
		if it := w.inParents(selector); it.value != nil {
			taken = append(taken, it)
		}
	}
	return func(f found) (err error) {
		for _, it := range taken {
			if held := value.Get(f.value, it.path[:1]); held != nil && value.KindOf(held) != value.Object {
				return fmt.Errorf("%v has a field %s of its own, so it cannot take %s from its parent; rename it with --through", f, it.path[:1], it.path)
			}
			if f.value, err = value.Set(f.value, it.path, it.value); err != nil {
				return err
			}
		}
		return w.visit(f)
	}
}

func anyHas(list []byte, selector *record.Selector) bool {
	for _, child := range value.Children(list) {
		if v, _ := selector.Peek(child); v != nil {
			return true
		}
	}
	return false
}

// inParents looks in the nearest parent first.
func (w walk) inParents(selector *record.Selector) inherited {
	for _, parent := range slices.Backward(w.parents) {
		for _, path := range selector.Paths() {
			if len(path) > 1 && path[0].Field == ParentField {
				if v := value.Get(parent, path[1:]); v != nil {
					return inherited{path, v}
				}
			}
			if v := value.Get(parent, path); v != nil {
				return inherited{path, v}
			}
		}
	}
	return inherited{}
}
