package value

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
)

// Canonical returns the one spelling shared by all values Equal to v, with
// fields sorted.
func Canonical(v []byte) []byte {
	if (IsLeaf(v) || bytes.IndexByte(v, '{') < 0) && hasOnlyShortEscapes(v) {
		return v
	}
	return AppendCanonical(nil, v)
}

// hasOnlyShortEscapes reports whether respelling v's strings would surely change nothing.
func hasOnlyShortEscapes(v []byte) bool {
	for {
		i := bytes.IndexByte(v, '\\')
		if i < 0 {
			return true
		} else if v[i+1] == 'u' || v[i+1] == '/' {
			return false
		}
		v = v[i+2:]
	}
}

// AppendCanonical appends Canonical(v).
func AppendCanonical(dst, v []byte) []byte {
	if len(v) == 0 {
		return dst
	}
	c := canonicalizer{in: v, out: slices.Grow(dst, len(v))}
	if c.value(0); len(c.postponed) == 0 {
		return c.out
	}
	slices.SortFunc(c.postponed, func(a, b unsorted) int { return cmp.Compare(a.start, b.start) })
	return c.appendSorted(make([]byte, 0, len(c.out)), 0, uint32(len(c.out)))
}

// A canonicalizer reads its input once, however deep that is. It writes an
// object's fields as they come, and moves them only if they are out of order.
type canonicalizer struct {
	in, out []byte
	fields  []fieldAt // in out, of all the objects that are open
	moved   []byte    // room to reorder an object in
	// postponed are the long objects that are out of order. They are all moved at
	// the end, since a long value would otherwise move once for each level above it.
	postponed []unsorted
}

// An unsorted is the stretch of out between an object's braces, and its fields in their right order.
type unsorted struct {
	start, end uint32
	fields     []fieldAt
}

// value writes the value that starts at in[i], and returns its end.
func (c *canonicalizer) value(i int) int {
	switch c.in[i] {
	case '{':
		return c.object(i)
	case '[':
		for c.in[i] != ']' {
			c.out = append(c.out, c.in[i])
			if i++; c.in[i] != ']' {
				i = c.value(i)
			}
		}
		c.out = append(c.out, ']')
		return i + 1
	}
	end := jsontext.Skip(c.in, i)
	if c.in[i] == '"' {
		c.out = jsontext.AppendRespelled(c.out, c.in[i:end])
	} else {
		c.out = append(c.out, c.in[i:end]...)
	}
	return end
}

func (c *canonicalizer) object(i int) int {
	outer, sorted := len(c.fields), true
	for c.in[i] != '}' {
		c.out = append(c.out, c.in[i])
		if i++; c.in[i] == '}' {
			break
		}
		colon := jsontext.Skip(c.in, i)
		field := fieldAt{start: uint32(len(c.out))}
		if name := c.in[i:colon]; bytes.IndexByte(name, '\\') < 0 {
			c.out = append(c.out, name...)
		} else {
			c.out, field.escaped = jsontext.AppendString(c.out, string(jsontext.Unquote(name))), true
		}
		field.colon, c.out = uint32(len(c.out)), append(c.out, ':')
		i = c.value(colon + 1)
		field.end = uint32(len(c.out))
		sorted = sorted && (len(c.fields) == outer || compareNames(c.out, c.fields[len(c.fields)-1], field) < 0)
		if len(c.fields) == cap(c.fields) {
			c.makeRoom(i)
		}
		c.fields = append(c.fields, field)
	}
	if !sorted {
		c.reorder(outer)
	}
	c.fields, c.out = c.fields[:outer], append(c.out, '}')
	return i + 1
}

// makeRoom grows the list of fields. For a wide object it first counts those from
// in[i] on, since growing step by step would take three times the memory.
func (c *canonicalizer) makeRoom(i int) {
	const wideObject = 1024
	more := max(8, min(len(c.fields), wideObject))
	for ; len(c.fields) >= wideObject && c.in[i] == ','; more++ {
		colon := jsontext.Skip(c.in, i+1)
		i = jsontext.Skip(c.in, colon+1)
	}
	c.fields = slices.Grow(c.fields, more)
}

// reorder sorts the fields from the outer'th on, and keeps the last of each name.
func (c *canonicalizer) reorder(outer int) {
	const shortObject = 4 << 10
	fields := c.fields[outer:]
	object := unsorted{fields[0].start, uint32(len(c.out)), fields[:0]}
	sortByName(c.out, fields)
	for i, field := range fields {
		if i+1 == len(fields) || compareNames(c.out, field, fields[i+1]) != 0 {
			object.fields = append(object.fields, field)
		}
	}
	if object.end-object.start <= shortObject {
		c.moved = slices.Grow(c.moved[:0], int(object.end-object.start)+1)
		for _, field := range object.fields {
			c.moved = append(append(c.moved, c.out[field.start:field.end]...), ',')
		}
		c.out = append(c.out[:object.start], c.moved[:len(c.moved)-1]...)
		return
	}
	// The two lists must not share memory from here on. The shorter is copied.
	if len(fields) < outer {
		object.fields = slices.Clone(object.fields)
	} else {
		c.fields = slices.Clone(c.fields[:outer])
	}
	c.postponed = append(c.postponed, object)
}

// appendSorted appends out[start:end], with the postponed objects in it put in order.
func (c *canonicalizer) appendSorted(dst []byte, start, end uint32) []byte {
	for {
		// The first field of an object starts where that does, and is not inside it again.
		i, _ := slices.BinarySearchFunc(c.postponed, start+1, func(o unsorted, at uint32) int { return cmp.Compare(o.start, at) })
		if i == len(c.postponed) || c.postponed[i].start >= end {
			return append(dst, c.out[start:end]...)
		}
		object := c.postponed[i]
		dst = append(dst, c.out[start:object.start]...)
		for n, field := range object.fields {
			if n > 0 {
				dst = append(dst, ',')
			}
			dst = c.appendSorted(dst, field.start, field.end)
		}
		start = object.end
	}
}

// A fieldAt is where a field stands in some text. It takes a third of the memory
// of a Member, and holds no pointer for the collector to follow.
type fieldAt struct {
	start, colon, end uint32
	escaped           bool // its name holds a backslash
}

func (f fieldAt) name(text []byte) []byte {
	if f.escaped {
		return jsontext.Unquote(text[f.start:f.colon])
	}
	return text[f.start+1 : f.colon-1]
}

func compareNames(text []byte, a, b fieldAt) int { return bytes.Compare(a.name(text), b.name(text)) }

// sortByName leaves the fields that share a name in the order of the text.
func sortByName(text []byte, fields []fieldAt) {
	slices.SortFunc(fields, func(a, b fieldAt) int {
		return cmp.Or(compareNames(text, a, b), cmp.Compare(a.start, b.start))
	})
}
