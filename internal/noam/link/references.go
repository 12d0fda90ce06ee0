package link

import (
	"cmp"
	"maps"
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// References knows which records refer to each key, and counts the references
// that dangle. The zero value is ready to use.
type References struct {
	// Class, if set, is that of every target, and the values are its bare ids.
	Class string

	Links
	doubts []reference // those that are new, or whose target went

	dangled int
	example reference
	notAKey skipped
}

type reference struct{ holder, target string }

// Target returns the key that a value in the holder refers to, or "".
func (r *References) Target(holder string, found Found) string {
	if r.Class != "" {
		if key := foreignKey(r.Class, found.Value); key != "" {
			r.notAKey.usedAny = true
			return key
		}
	} else if value.KindOf(found.Value) == value.String {
		if key := string(value.Text(found.Value)); stream.ValidKey(key) {
			r.notAKey.usedAny = true
			return key
		}
	}
	r.notAKey.note(holder, found)
	return ""
}

// Set replaces all that a record refers to.
func (r *References) Set(holder string, targets map[string]bool) {
	for target := range targets {
		if !r.Has(holder, target) {
			r.doubts = append(r.doubts, reference{holder, target})
		}
	}
	r.Links.Set(holder, slices.Collect(maps.Keys(targets))...)
}

// Gone notes that a record was deleted.
func (r *References) Gone(target string) {
	for holder := range r.Holders(target) {
		r.doubts = append(r.doubts, reference{holder, target})
	}
}

// CountDangling is called once the records have settled.
func (r *References) CountDangling(live func(key string) bool) {
	slices.SortFunc(r.doubts, func(a, b reference) int {
		return cmp.Or(cmp.Compare(a.holder, b.holder), cmp.Compare(a.target, b.target))
	})
	for _, doubt := range slices.Compact(r.doubts) {
		if r.Has(doubt.holder, doubt.target) && !live(doubt.target) {
			if r.dangled++; r.dangled == 1 {
				r.example = doubt
			}
		}
	}
	r.doubts = nil
}

// Check gives, at the end line, one warning for all dangling references, and one for all values
// that were not references. It fails if no value was one.
func (r *References) Check(e *stream.Event, warn fault.Warn) error {
	if e.Op != stream.End {
		return nil
	}
	if r.dangled > 0 {
		warn.Printf("kept %s, such as %s in %s", fault.Count(r.dangled, "dangling reference"), r.example.target, r.example.holder)
	}
	if r.Class != "" {
		return r.notAKey.report(warn, "an id")
	}
	return r.notAKey.report(warn, "a reference of the form Class:id")
}
