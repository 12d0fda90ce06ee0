package value

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/deltapipe/deltapipe/stream"
)

// Set returns v with replacement at path. Whatever is in the way becomes the
// container that the path needs, and nulls fill an array up to a position.
func Set(v []byte, path stream.Path, replacement []byte) ([]byte, error) {
	spelled, ok := sjsonPath(v, path)
	if !ok {
		return assemble([]placed{{nil, v}, {path, replacement}})
	}
	whole, err := sjson.SetRawBytes(v, spelled, replacement)
	if err != nil {
		return nil, err
	}
	return withinLimits(whole, mayBeTooDeep(len(path), replacement))
}

// Delete returns v without the place at path, or nil if that is all of v.
// Later elements of an array move up.
func Delete(v []byte, path stream.Path) ([]byte, error) {
	spelled, ok := sjsonPath(v, path)
	if !ok || Get(v, path) == nil { // to sjson, the place after an array's end is its last element
		return Remove(v, path), nil
	}
	return sjson.DeleteBytes(v, spelled)
}

// ContainerFor returns the kind of value that a step leads into.
func ContainerFor(step stream.Step) Kind {
	if step.Position != 0 {
		return Array
	}
	return Object
}

// sjsonPath spells path in sjson's syntax. ok is false where sjson's result
// would differ from the one that attributes put together give: a value of
// another kind is in the way, an array needs nulls, or an object on the path
// has names that repeat (sjson takes the first) or are spelled with escapes.
// It is also false for a value too long to list the names of.
func sjsonPath(v []byte, path stream.Path) (spelled string, ok bool) {
	if len(v) > MaxListed {
		return "", false
	}
	steps := make([]string, len(path))
	for i, step := range path {
		child := Get(v, path[i:i+1])
		switch {
		case !IsMissing(v) && KindOf(v) != ContainerFor(step):
			return "", false
		case step.Position == 0:
			if !hasPlainNames(v) || child == nil && sjsonRespells(step.Field) {
				return "", false
			}
			steps[i] = ":" + gjson.Escape(step.Field) // the colon makes even "7" and "" names
		case child != nil || IsMissing(v) && step.Position == 1:
			steps[i] = strconv.Itoa(step.Position - 1)
		case step.Position == 1 || Get(v, stream.Path{{Position: step.Position - 1}}) != nil:
			steps[i] = "-1" // appends, without making a list of the elements
		default:
			return "", false
		}
		v = child
	}
	return strings.Join(steps, "."), len(path) > 0
}

// hasPlainNames reports whether no name of an object repeats or has an escape.
// Either would make the object's text longer than its members are.
func hasPlainNames(object []byte) bool {
	if IsLeaf(object) {
		return true
	}
	var list memberList
	for step, child := range Children(object) {
		list.put(step, child)
	}
	size := len("{")
	for _, member := range list.members {
		size += len(member.Step.Field) + len(member.Value) + len(`"":,`)
	}
	return size == len(object)
}

// sjsonRespells reports whether sjson may write a new name with other escapes than we do.
func sjsonRespells(name string) bool {
	return strings.ContainsAny(name, "<>&\u2028\u2029") || !utf8.ValidString(name)
}
