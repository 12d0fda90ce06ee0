package extract

import (
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// sortUnordered sorts the lists that --unordered names. Inner lists go first, since the order of an outer one depends on them.
func (x *Extractor) sortUnordered(v []byte) []byte {
	var patterns []stream.Path
	for _, selector := range x.unordered {
		if pattern := selector.MatchIn(v); pattern != nil {
			patterns = append(patterns, pattern)
		}
	}
	slices.SortFunc(patterns, func(a, b stream.Path) int { return len(b) - len(a) })
	for _, pattern := range patterns {
		v = sortedAt(v, pattern)
	}
	return v
}

func sortedAt(v []byte, pattern stream.Path) []byte {
	kind := value.KindOf(v)
	if value.IsLeaf(v) || len(pattern) == 0 && kind != value.Array {
		return v
	}
	members := value.Members(v)
	if len(pattern) == 0 {
		slices.SortStableFunc(members, func(a, b value.Member) int { return value.Compare(a.Value, b.Value) })
		return value.Join(kind, members)
	}
	for i, member := range members {
		if value.Matches(pattern[0], member.Step) {
			members[i].Value = sortedAt(member.Value, pattern[1:])
		}
	}
	return value.Join(kind, members)
}
