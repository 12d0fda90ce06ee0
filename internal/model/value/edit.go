package value

import (
	"slices"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/stream"
)

// Join returns the Array or Object that holds members, in their order. An
// element whose Value is nil is null.
func Join(kind Kind, members []Member) []byte {
	size := 2
	for _, member := range members {
		size += len(member.Step.Field) + len(member.Value) + 4
	}
	return appendContainer(make([]byte, 0, size), kind, members, func(dst, v []byte) []byte { return append(dst, v...) })
}

// List returns the array of the given values.
func List(values [][]byte) []byte {
	members := make([]Member, len(values))
	for i, v := range values {
		members[i].Value = v
	}
	return Join(Array, members)
}

func brackets(kind Kind) string {
	if kind == Object {
		return "{}"
	}
	return "[]"
}

func appendContainer(dst []byte, kind Kind, members []Member, appendValue func(dst, v []byte) []byte) []byte {
	dst = append(dst, brackets(kind)[0])
	for i, member := range members {
		dst = appendLabel(dst, kind, i, member.Step)
		if member.Value == nil {
			dst = append(dst, "null"...)
		} else {
			dst = appendValue(dst, member.Value)
		}
	}
	return append(dst, brackets(kind)[1])
}

// appendLabel appends what stands before the value of a container's i'th member.
func appendLabel(dst []byte, kind Kind, i int, step stream.Step) []byte {
	if i > 0 {
		dst = append(dst, ',')
	}
	if kind == Object {
		dst = append(jsontext.AppendString(dst, step.Field), ':')
	}
	return dst
}

// Merge returns the object v with the fields of the object patch set.
func Merge(v, patch []byte) []byte {
	if KindOf(v) != Object {
		return patch
	}
	var merged memberList
	for _, object := range [][]byte{v, patch} {
		for step, child := range Children(object) {
			merged.put(step, child)
		}
	}
	return Join(Object, merged.members)
}

// Remove returns v without the places that match the patterns, which may hold
// [*]. Later elements of an array move up, as with jq's del. For one path, use Delete.
func Remove(v []byte, patterns ...stream.Path) []byte {
	if slices.ContainsFunc(patterns, func(p stream.Path) bool { return len(p) == 0 }) {
		return nil
	}
	if len(patterns) == 0 || IsLeaf(v) {
		return v
	}
	var kept []Member
	var below []stream.Path
	for step, child := range Children(v) {
		below = below[:0]
		for _, pattern := range patterns {
			if Matches(pattern[0], step) {
				below = append(below, pattern[1:])
			}
		}
		if child = Remove(child, below...); child != nil {
			kept = append(kept, Member{step, child})
		}
	}
	return Join(KindOf(v), kept)
}

// Matches reports whether a step of a pattern stands for the given step.
func Matches(pattern, step stream.Step) bool {
	return pattern == step || pattern.Position == stream.AnyPosition && step.Position > 0
}

// A memberList finds members by step, with an index once it is long.
type memberList struct {
	members []Member
	index   map[string]int
}

// put replaces or adds a member. A position must be at most one past the end.
func (l *memberList) put(step stream.Step, v []byte) {
	i := l.place(step)
	l.members[i].Value = v
}

func (l *memberList) place(step stream.Step) int {
	const longList = 24
	switch {
	case step.Position > 0:
		if step.Position <= len(l.members) {
			return step.Position - 1
		}
	case l.index != nil:
		if i, ok := l.index[step.Field]; ok {
			return i
		}
	default:
		for i := range l.members {
			if l.members[i].Step.Field == step.Field {
				return i
			}
		}
	}
	if l.members == nil {
		l.members = make([]Member, 0, 10)
	}
	l.members = append(l.members, Member{Step: step})
	if step.Position == 0 && len(l.members) > longList {
		if l.index == nil {
			l.index = make(map[string]int)
		}
		for i := len(l.index); i < len(l.members); i++ {
			l.index[l.members[i].Step.Field] = i
		}
	}
	return len(l.members) - 1
}
