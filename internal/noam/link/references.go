package link

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// References knows which records refer to each key, and counts the references
// that dangle. The zero value is ready to use.
type References struct {
	targets map[string]map[string]bool // by holder
	holders map[string]map[string]bool // by target
	doubts  []reference                // those that are new, or whose target went

	dangled int
	example reference
	notAKey skipped
}

type reference struct{ holder, target string }

// Target returns the key that a value in the holder refers to, or "".
func (r *References) Target(holder string, found Found) string {
	if value.KindOf(found.Value) == value.String {
		if key := string(value.Text(found.Value)); stream.ValidKey(key) {
			return key
		}
	}
	r.notAKey.note(holder, found)
	return ""
}

// Set replaces all that a record refers to. It keeps the map.
func (r *References) Set(holder string, targets map[string]bool) {
	if r.targets == nil {
		r.targets, r.holders = map[string]map[string]bool{}, map[string]map[string]bool{}
	}
	for target := range r.targets[holder] {
		if !targets[target] {
			if delete(r.holders[target], holder); len(r.holders[target]) == 0 {
				delete(r.holders, target)
			}
		}
	}
	for target := range targets {
		if r.holders[target] == nil {
			r.holders[target] = map[string]bool{}
		}
		if !r.holders[target][holder] {
			r.holders[target][holder] = true
			r.doubts = append(r.doubts, reference{holder, target})
		}
	}
	if r.targets[holder] = targets; len(targets) == 0 {
		delete(r.targets, holder)
	}
}

// Holders yields the records that refer to a key.
func (r *References) Holders(target string) iter.Seq[string] { return maps.Keys(r.holders[target]) }

// Gone notes that a record was deleted.
func (r *References) Gone(target string) {
	for holder := range r.holders[target] {
		r.doubts = append(r.doubts, reference{holder, target})
	}
}

// CountDangling is called once the records have settled.
func (r *References) CountDangling(live func(key string) bool) {
	slices.SortFunc(r.doubts, func(a, b reference) int {
		return cmp.Or(cmp.Compare(a.holder, b.holder), cmp.Compare(a.target, b.target))
	})
	for _, doubt := range slices.Compact(r.doubts) {
		if r.holders[doubt.target][doubt.holder] && !live(doubt.target) {
			if r.dangled++; r.dangled == 1 {
				r.example = doubt
			}
		}
	}
	r.doubts = nil
}

// Report gives one warning for all dangling references, and one for all values
// that were not references.
func (r *References) Report(warn fault.Warn) {
	if r.dangled > 0 {
		warn.Printf("kept %s, such as %s in %s", fault.Count(r.dangled, "dangling reference"), r.example.target, r.example.holder)
	}
	r.notAKey.report(warn, "a reference of the form Class:id")
}
