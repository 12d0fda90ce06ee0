// Package value reads, compares and edits JSON values that are kept as text:
//
//	opponent := value.Get(player, stream.Path{{Field: "games"}, {Position: 1}, {Field: "opponent"}})
//
// Every []byte here is valid JSON with no white space outside strings, or nil
// for a value that is absent. Results may share the memory of arguments. Where
// an object repeats a name, the last one counts, as in jq.
//
// Queries pass a [Value], which holds a number without its text, and has their one equality and order.
package value

import (
	"bytes"
	"iter"
	"slices"
	"strings"
	"unsafe"

	"github.com/tidwall/gjson"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/base/number"
	"github.com/deltapipe/deltapipe/stream"
)

// A Kind is a JSON type. Kinds sort in the order listed.
type Kind uint8

// The kinds of value.
const (
	Absent Kind = iota
	Null
	Bool
	Number
	String
	Array
	Object
)

func (k Kind) String() string {
	return [...]string{"absent", "null", "a boolean", "a number", "text", "an array", "an object"}[k]
}

// KindOf returns v's kind.
func KindOf(v []byte) Kind {
	if len(v) == 0 {
		return Absent
	}
	switch v[0] {
	case 'n':
		return Null
	case 't', 'f':
		return Bool
	case '"':
		return String
	case '[':
		return Array
	case '{':
		return Object
	}
	return Number
}

// IsMissing reports whether v is absent or null.
func IsMissing(v []byte) bool { return KindOf(v) <= Null }

// IsLeaf reports whether v holds no other value. Empty arrays and objects are leaves.
func IsLeaf(v []byte) bool { return KindOf(v) < Array || len(v) == 2 }

// Children yields the fields of an object, repeated ones too, or the elements
// of an array, each with the step that leads to it. A step's Field may share
// v's memory: clone it to keep it. Every snapshot is split with it, so it uses
// our own scanner; BenchmarkChildren compares that with gjson and fastjson.
func Children(v []byte) iter.Seq2[stream.Step, []byte] {
	return func(yield func(stream.Step, []byte) bool) {
		if IsLeaf(v) {
			return
		}
		var step stream.Step
		for i := 1; i < len(v); i++ {
			if v[0] == '[' {
				step.Position++
			} else {
				colon := jsontext.Skip(v, i)
				name := jsontext.Unquote(v[i:colon])
				step.Field, i = unsafe.String(unsafe.SliceData(name), len(name)), colon+1
			}
			start := i
			if i = jsontext.Skip(v, i); !yield(step, v[start:i:i]) {
				return
			}
		}
	}
}

// A Member is a field of an object or an element of an array.
type Member struct {
	Step  stream.Step
	Value []byte
}

// Members is Distinct as a list that is safe to keep. It takes 48 bytes for each
// member, so use Distinct for a value that may be long.
func Members(v []byte) []Member {
	var list memberList
	size := 0
	for step, child := range Children(v) {
		list.put(step, child)
		size += len(step.Field)
	}
	var names strings.Builder // one allocation for them all
	names.Grow(size)
	for i := range list.members {
		field := &list.members[i].Step.Field
		names.WriteString(*field)
		*field = names.String()[names.Len()-len(*field):]
	}
	return list.members
}

// Get returns what stands at path in v, or nil.
func Get(v []byte, path stream.Path) []byte {
	for _, step := range path {
		if step.Position == 0 {
			v = Field(v, step.Field)
		} else {
			v = element(v, step)
		}
	}
	return v
}

// Field returns one field of an object, or nil.
func Field(v []byte, name string) []byte {
	if KindOf(v) != Object {
		return nil
	}
	// gjson costs more to start than a short object takes to scan, and it takes the first of a repeated name.
	// A long one is mostly a few fields around a list, which are quicker skipped than searched.
	const shortObject, longObject = 128, 16 << 10
	if len(v) < shortObject || len(v) > longObject || bytes.IndexByte(v, '\\') >= 0 {
		return lastField(v, name)
	}
	var room [64]byte
	label := append(append(room[:0], name...), '"', ':')
	at := jsontext.Index(v, label)
	switch end := at + len(label); {
	case at < 0:
		return nil
	case jsontext.Index(v[at+1:], label) >= 0:
		return lastField(v, name)
	case at > 1 && v[at-1] == '"' && (at == 2 || v[at-2] == ',') && name != "" && stream.BareNameLen(name) == len(name) && bytes.IndexByte(v[1:at], '{') < 0:
		return slices.Clip(v[end:jsontext.Skip(v, end)])
	}
	return firstField(v, name)
}

func firstField(v []byte, name string) []byte {
	found := gjson.Get(unsafe.String(unsafe.SliceData(v), len(v)), gjson.Escape(name))
	if end := found.Index + len(found.Raw); found.Exists() {
		return v[found.Index:end:end]
	}
	return nil
}

// lastField takes an object.
func lastField(v []byte, name string) (found []byte) {
	for i := 1; i < len(v)-1; i++ {
		colon := jsontext.Skip(v, i)
		quoted := v[i:colon]
		i = jsontext.Skip(v, colon+1)
		if spells(quoted, name) {
			found = v[colon+1 : i : i]
		}
	}
	return found
}

// spells reports whether a JSON string is the given text.
func spells(quoted []byte, text string) bool {
	body := quoted[1 : len(quoted)-1]
	for i, c := range body {
		if c == '\\' {
			return string(jsontext.Unquote(quoted)) == text
		}
		if i == len(text) || c != text[i] {
			return false
		}
	}
	return len(body) == len(text)
}

func element(v []byte, want stream.Step) []byte {
	for step, child := range Children(v) {
		if step == want {
			return child
		}
	}
	return nil
}

// Find yields each place in v that matches a pattern with [*] in it, and its value.
func Find(v []byte, pattern stream.Path) iter.Seq2[stream.Path, []byte] {
	return func(yield func(stream.Path, []byte) bool) { find(v, nil, pattern, yield) }
}

func find(v []byte, path, rest stream.Path, yield func(stream.Path, []byte) bool) bool {
	switch {
	case v == nil:
		return true
	case len(rest) == 0:
		return yield(path, v)
	case rest[0].Position != stream.AnyPosition:
		return find(Get(v, rest[:1]), path.Child(rest[0]), rest[1:], yield)
	case KindOf(v) == Array:
		for step, element := range Children(v) {
			if !find(element, path.Child(step), rest[1:], yield) {
				return false
			}
		}
	}
	return true
}

// Text returns v as a user would type it: a string without its quotes, and
// anything else as canonical JSON. Absent is empty.
func Text(v []byte) []byte {
	if KindOf(v) == String {
		return jsontext.Unquote(v)
	}
	return Canonical(v)
}

// Numeric reads a number, a string that spells one (also as "007"), a WrappedNumber, or a boolean as 0 or 1.
func Numeric(v []byte) (n number.Number, ok bool) {
	switch KindOf(v) {
	case Number:
		return number.Parse(v)
	case String:
		text := jsontext.Unquote(v)
		for len(text) > 1 && text[0] == '0' && text[1]-'0' <= 9 {
			text = text[1:]
		}
		return number.Parse(text)
	case Bool:
		if v[0] == 't' {
			n = number.Int(1)
		}
		return n, true
	case Object:
		return number.Parse(WrappedNumber(v))
	}
	return n, false
}

// Preview returns the start of v, for a message.
func Preview(v []byte) string {
	const most = 60
	if runes := []rune(string(v[:min(len(v), 4*most+4)])); len(runes) > most {
		return string(runes[:most]) + "…"
	}
	return string(v)
}
