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
	if (IsLeaf(v) || bytes.IndexByte(v, '{') < 0) && bytes.IndexByte(v, '\\') < 0 {
		return v
	}
	return AppendCanonical(nil, v)
}

// AppendCanonical appends Canonical(v).
func AppendCanonical(dst, v []byte) []byte {
	if len(v) == 0 {
		return dst
	}
	c := canonicalizer{in: v, out: slices.Grow(dst, len(v))}
	c.value(0)
	return c.out
}

// A canonicalizer reads its input once, however deep that is. It writes an
// object's fields as they come, and moves them only if they are out of order.
type canonicalizer struct {
	in, out []byte
	fields  []fieldAt // in out, of all the objects that are open
	moved   []byte    // room to reorder an object in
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
		if len(c.fields) == cap(c.fields) { // append's smaller steps would leave five times as much garbage
			c.fields = slices.Grow(c.fields, max(8, len(c.fields)))
		}
		c.fields = append(c.fields, field)
	}
	if !sorted {
		c.reorder(c.fields[outer:])
	}
	c.fields, c.out = c.fields[:outer], append(c.out, '}')
	return i + 1
}

// reorder sorts the fields at the end of out, and keeps the last of each name.
func (c *canonicalizer) reorder(fields []fieldAt) {
	start := fields[0].start
	sortByName(c.out, fields)
	c.moved = slices.Grow(c.moved[:0], len(c.out)-int(start)+1)
	for i, field := range fields {
		if i+1 == len(fields) || compareNames(c.out, field, fields[i+1]) != 0 {
			c.moved = append(append(c.moved, c.out[field.start:field.end]...), ',')
		}
	}
	c.out = append(c.out[:start], c.moved[:len(c.moved)-1]...)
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
