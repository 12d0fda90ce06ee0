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
	b := NewBuilder(kind, size)
	for _, member := range members {
		b.Add(member.Step, member.Value)
	}
	return b.Close()
}

// List returns the array of the given values.
func List(values [][]byte) []byte {
	size := 2
	for _, v := range values {
		size += len(v) + 1
	}
	b := NewBuilder(Array, size)
	for _, v := range values {
		b.Add(stream.Step{}, v)
	}
	return b.Close()
}

func brackets(kind Kind) string {
	if kind == Object {
		return "{}"
	}
	return "[]"
}

// A Builder writes an Array or an Object one member at a time.
type Builder struct {
	kind  Kind
	text  []byte
	count int
}

// NewBuilder returns a Builder with room for size bytes.
func NewBuilder(kind Kind, size int) Builder {
	return Builder{kind: kind, text: append(make([]byte, 0, size), brackets(kind)[0])}
}

// Add appends a member. An array ignores step, and a nil value is null.
func (b *Builder) Add(step stream.Step, v []byte) {
	b.text = appendOrNull(appendLabel(b.text, b.kind, b.count, step), v)
	b.count++
}

// Len returns the number of members so far.
func (b *Builder) Len() int { return b.count }

// Close returns the value.
func (b *Builder) Close() []byte { return append(b.text, brackets(b.kind)[1]) }

func appendOrNull(dst, v []byte) []byte {
	if v == nil {
		return append(dst, "null"...)
	}
	return append(dst, v...)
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
	both := v
	if IsLeaf(v) {
		both = patch
	} else if !IsLeaf(patch) {
		both = slices.Concat(v[:len(v)-1], []byte(","), patch[1:])
	}
	merged := NewBuilder(Object, len(both))
	for step, child := range Distinct(both) {
		merged.Add(step, child)
	}
	return merged.Close()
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
	kept := NewBuilder(KindOf(v), len(v))
	var below []stream.Path
	for step, child := range Children(v) {
		below = below[:0]
		for _, pattern := range patterns {
			if Matches(pattern[0], step) {
				below = append(below, pattern[1:])
			}
		}
		if child = Remove(child, below...); child != nil {
			kept.Add(step, child)
		}
	}
	return kept.Close()
}

// Matches reports whether a step of a pattern stands for the given step.
func Matches(pattern, step stream.Step) bool {
	return pattern == step || pattern.Position == stream.AnyPosition && step.Position > 0
}

// longList is the most members that are searched one by one.
const longList = 24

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
