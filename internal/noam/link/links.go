package link

import (
	"iter"
	"maps"
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// Links knows which holders refer to each target, live or not. The zero value is ready to use.
type Links struct {
	targets map[string][]string        // by holder, sorted
	holders map[string]map[string]bool // by target
}

// Set replaces all that a holder refers to. It keeps the slice.
func (l *Links) Set(holder string, targets ...string) {
	if l.targets == nil {
		l.targets, l.holders = map[string][]string{}, map[string]map[string]bool{}
	}
	slices.Sort(targets)
	for _, target := range l.targets[holder] {
		if _, stays := slices.BinarySearch(targets, target); stays {
			continue
		}
		if delete(l.holders[target], holder); len(l.holders[target]) == 0 {
			delete(l.holders, target)
		}
	}
	for _, target := range targets {
		if l.holders[target] == nil {
			l.holders[target] = map[string]bool{}
		}
		l.holders[target][holder] = true
	}
	if l.targets[holder] = targets; len(targets) == 0 {
		delete(l.targets, holder)
	}
}

// Has reports whether a holder refers to a target.
func (l *Links) Has(holder, target string) bool { return l.holders[target][holder] }

// Holders yields the records that refer to a target.
func (l *Links) Holders(target string) iter.Seq[string] { return maps.Keys(l.holders[target]) }

// foreignKey returns the key of the record of a class that has v as its id, or "" if v is no id.
func foreignKey(class string, v []byte) string {
	if id, ok := value.ID(v); ok && id != "" {
		return stream.JoinKey(class, id)
	}
	return ""
}
