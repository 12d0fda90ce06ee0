package value

import (
	"bytes"
	"math"
	"unicode"
	"unsafe"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/base/number"
)

// A Value is a JSON value inside the process: an integer with a scale, or else
// JSON text. It is three words, passed by value, and the zero Value is absent.
// A number keeps the digits that it was stored with, so 1.50 stays 1.50.
//
// Compare two Values with Same, Equals or Compare, and never with ==.
type Value struct {
	text  *byte // nil for a decimal, and for absent
	n     int64 // the length of text, or a decimal's digits
	scale int32 // how many of those digits follow the point, or the room that a clone has for text
	kind  Kind
}

// The values that JSON spells as words.
var (
	NullValue = Of([]byte("null"))
	True      = Of([]byte("true"))
	False     = Of([]byte("false"))
)

// Of returns compact JSON as a Value, which may share its memory: see Clone.
func Of(json []byte) Value {
	if len(json) == 0 {
		return Value{}
	}
	negative := json[0] == '-'
	start := 0
	if negative {
		start = 1
	}
	digits, end := addDigits(0, json, start)
	point := end
	if end < len(json) && json[end] == '.' {
		point++
		digits, end = addDigits(digits, json, point)
	}
	switch {
	case end < len(json) || negative && digits == 0: // a decimal must print back as it was, unlike -0, 1e3, or 19 digits
		return Value{text: unsafe.SliceData(json), n: int64(len(json)), kind: KindOf(json)}
	case negative:
		digits = -digits
	}
	return Decimal(digits, end-point)
}

// addDigits extends n by the digits from text[i] on, to 18 in all, and returns where it stopped.
func addDigits(n int64, text []byte, i int) (int64, int) {
	for ; uint(i) < uint(len(text)) && text[i]-'0' <= 9 && n < 1e17; i++ {
		n = n*10 + int64(text[i]-'0')
	}
	return n, i
}

// Decimal returns the number with these digits, of which scale follow the point: Decimal(150, 2) is 1.50.
func Decimal(digits int64, scale int) Value {
	return Value{n: digits, scale: int32(scale), kind: Number}
}

// Int returns a whole number.
func Int(n int64) Value { return Value{n: n, kind: Number} }

// FromNumber returns a computed number, which is spelled in its shortest form.
func FromNumber(n number.Number) Value {
	const plainScale = 7 // up to here, no number is spelled with an exponent
	digits, exponent, small := n.Parts()
	for exponent < 0 && digits%10 == 0 {
		digits, exponent = digits/10, exponent+1
	}
	if small && exponent <= 0 && (-exponent <= plainScale || math.Abs(float64(digits)) >= math.Pow10(-exponent-plainScale+1)) {
		return Decimal(digits, -exponent)
	}
	return Of(n.Append(nil))
}

// FromBool returns True or False.
func FromBool(b bool) Value {
	if b {
		return True
	}
	return False
}

// FromText returns a JSON string.
func FromText(text string) Value { return Of(jsontext.Quote(text)) }

// Kind returns v's kind.
func (v Value) Kind() Kind { return v.kind }

// IsMissing reports whether v is absent or null.
func (v Value) IsMissing() bool { return v.kind <= Null }

// IsTrue reports whether v is the boolean true.
func (v Value) IsTrue() bool { return v.kind == Bool && *v.text == 't' }

// Decimal returns the arguments of the function Decimal, if v is held in that form.
func (v Value) Decimal() (digits int64, scale int, ok bool) {
	return v.n, int(v.scale), v.isDecimal()
}

func (v Value) isDecimal() bool { return v.text == nil && v.kind == Number }

// raw is for a value that is no decimal.
func (v Value) raw() []byte { return unsafe.Slice(v.text, v.n) }

// Number reads a number, text that spells one, or a WrappedNumber.
func (v Value) Number() (number.Number, bool) {
	if v.isDecimal() {
		return number.Scaled(v.n, -int(v.scale)), true
	}
	if v.kind == Bool {
		return number.Number{}, false
	}
	return Numeric(v.raw())
}

// Numeric is Number, and also reads a boolean as 0 or 1, as the reducers do.
func (v Value) Numeric() (number.Number, bool) {
	if v.isDecimal() {
		return number.Scaled(v.n, -int(v.scale)), true
	}
	return Numeric(v.raw())
}

// ResemblesNumber reports whether v is text with a number in it, such as "1,200", "95%" or "10 GB".
// If Number cannot read that, passing over it would give a wrong result. An id such as "35e3bf" is none.
func (v Value) ResemblesNumber() bool {
	if v.kind != String {
		return false
	}
	digits := bytes.TrimFunc(jsontext.Unquote(v.raw()), func(c rune) bool { return c < '0' || c > '9' })
	return len(digits) > 0 && !bytes.ContainsFunc(digits, unicode.IsLetter)
}

// JSON returns v's text, or nil if v is absent. Only a decimal allocates, which AppendJSON avoids.
func (v Value) JSON() []byte {
	if v.isDecimal() {
		return v.AppendJSON(make([]byte, 0, 32))
	}
	return v.raw()
}

// AppendJSON appends v's text, which is nothing if v is absent.
func (v Value) AppendJSON(dst []byte) []byte {
	if !v.isDecimal() {
		return append(dst, v.raw()...)
	}
	return number.AppendDecimal(dst, v.n, int(v.scale), int(v.scale))
}

// Size returns the length of v's text, or 0 for a decimal, which holds none.
func (v Value) Size() int {
	if v.text == nil {
		return 0
	}
	return int(v.n)
}

// String returns the start of v, for a message.
func (v Value) String() string { return Preview(v.JSON()) }

// Clone returns v in memory of its own. A decimal or a word needs none.
func (v Value) Clone() Value {
	switch {
	case v.text == nil:
	case v.kind == Null:
		return NullValue
	case v.kind == Bool:
		return FromBool(v.IsTrue())
	default:
		v.text, v.scale = unsafe.SliceData(bytes.Clone(v.raw())), int32(v.n)
	}
	return v
}

// CloneInto is Clone for a value with text, which it copies to the start of room.
func (v Value) CloneInto(room []byte) (clone Value, rest []byte) {
	copy(room[:v.n], v.raw())
	v.text, v.scale = unsafe.SliceData(room), int32(v.n)
	return v, room[v.n:]
}

// Set makes v a clone of w, in v's own memory if that has room. v must be absent, or come from Clone or Set.
func (v *Value) Set(w Value) {
	if w.text == nil {
		*v = w
	} else {
		v.setText(w)
	}
}

func (v *Value) setText(w Value) {
	if v.text == nil || w.kind < Number || int64(v.scale) < w.n || int64(v.scale) > 4*w.n+64 {
		*v = w.Clone()
		return
	}
	v.n, v.kind = w.n, w.kind
	copy(v.raw(), w.raw())
}

// Same reports whether going from v to w is no change, as the function Equal does for text.
func (v Value) Same(w Value) bool {
	if v.text == nil && w.text == nil {
		return v.n == w.n && v.scale == w.scale && v.kind == w.kind
	}
	return v.kind == w.kind && Equal(v.JSON(), w.JSON())
}

// IsSpelledAs reports whether v and w have the same text. For canonical values that is Same, and quicker.
func (v Value) IsSpelledAs(w Value) bool {
	if v.kind < String {
		return v.Same(w)
	}
	return v.kind == w.kind && bytes.Equal(v.raw(), w.raw())
}
