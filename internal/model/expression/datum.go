package expression

import (
	"bytes"
	"time"
	"unsafe"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/base/number"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// A datum is a value inside an expression, which may also be a date or a
// duration. Both are held as their seconds. The zero datum is null.
type datum struct {
	value.Value
	timing
}

type timing struct {
	form form
	// months and days are the parts of a duration that follow the calendar.
	// Its seconds count each day as 24 hours, and leave the months out.
	months int16
	days   int32
}

type form uint8

const (
	plainForm form = iota
	dateForm
	durationForm
)

func truth(b bool) datum { return datum{Value: value.FromBool(b)} }
func whole(n int) datum  { return datum{Value: value.Int(int64(n))} }

func dateAt(t stream.Time) datum {
	return datum{value.Decimal(int64(t), 6), timing{form: dateForm}}
}

func seconds(length stream.Time) value.Value {
	return value.FromNumber(number.Scaled(int64(length), -6))
}

func (d datum) isTruthy() bool { return d.Kind() > value.Bool || d.IsTrue() }

// isDate reports whether d is a date by its type, and not merely text that spells one.
func (d datum) isDate() bool {
	return d.form == dateForm || d.Kind() == value.Object && value.IsWrappedDate(d.JSON())
}

// number reads a number, text or a wrapper that spells one, or a duration's seconds.
func (d datum) number() (number.Number, bool) {
	if d.form == dateForm || d.months != 0 {
		return number.Number{}, false
	}
	return d.Number()
}

// decimal returns the digits of a plain number that is held as such, as most operands are.
func (d datum) decimal() (digits int64, scale int, ok bool) {
	digits, scale, ok = d.Decimal()
	return digits, scale, ok && d.form == plainForm
}

// plain returns d as JSON has it: a date as ISO text in the stream's zone, and a duration as its seconds.
func (x *Expr) plain(d datum) value.Value {
	switch {
	case d.form == dateForm:
		t, _ := x.instant(d)
		return value.FromText(t.In(x.zone).Format(time.RFC3339Nano))
	case d.months != 0:
		return value.Value{}
	}
	return d.Value
}

// spelled returns d as a user would type it. isText is set for text, and for a
// number, a date or an ObjectId, which take part in operations on text by their shortest spelling.
func (x *Expr) spelled(d datum) (text []byte, isText bool) {
	v := d.Value
	if v.Kind() != value.String {
		v = x.plain(d).Unwrapped()
	}
	switch v.Kind() {
	case value.String:
		quoted := v.JSON()
		if body := quoted[1 : len(quoted)-1]; bytes.IndexByte(body, '\\') < 0 {
			return body, true
		}
		return x.made(jsontext.AppendUnquoted(x.text, quoted)), true
	case value.Number:
		return x.made(v.AppendKey(x.text)), true
	}
	return value.Text(v.JSON()), false
}

// made takes x.text with something appended, and returns that part.
func (x *Expr) made(longer []byte) []byte {
	const mostKept = 64 << 10
	part := longer[len(x.text):len(longer):len(longer)]
	x.text, x.hasMade = longer, true
	if len(longer) > mostKept { // a long loop would else keep all that it has made
		x.text = nil
	}
	return part
}

// borrow makes no copy, so the string must be cloned to outlive the evaluation.
func borrow(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }

// The methods below read an argument for a function. If it does not suit, they
// note that and return a harmless value, and the function's result is dropped.

func (s *site) text(i int) string {
	text, isText := s.x.spelled(s.args[i])
	if !isText {
		s.misfit("")
		return ""
	}
	return borrow(text)
}

// secondOr reads an optional second argument as text.
func (s *site) secondOr(otherwise string) string {
	if len(s.args) < 2 {
		return otherwise
	}
	return s.text(1)
}

func (s *site) number(i int) number.Number {
	n, ok := s.args[i].number()
	if !ok {
		s.unread(s.args[i], numberHint)
	}
	return n
}

// integerOr cuts off a fraction, and stops at a size that no budget allows.
func (s *site) integerOr(i, otherwise int) int {
	if i >= len(s.args) || s.args[i].IsMissing() {
		return otherwise
	}
	if n, scale, ok := s.args[i].decimal(); ok && scale == 0 {
		return int(max(-1<<30, min(n, 1<<30)))
	}
	return int(max(-1<<30, min(s.number(i).Float64(), 1<<30)))
}

func (s *site) date(i int) time.Time {
	t, ok := s.x.instant(s.args[i])
	if !ok {
		s.unread(s.args[i], dateHint)
	}
	return t.In(s.x.zone)
}

// The methods below make a result, and pay for it.

func (s *site) fromText(text string) datum {
	s.spend(len(text))
	return datum{Value: value.Of(s.x.made(jsontext.AppendString(s.x.text, text)))}
}

func (s *site) fromNumber(n number.Number) datum {
	if digits, exponent, small := n.Parts(); small && exponent == 0 {
		return datum{Value: value.Int(digits)}
	}
	return s.exactly(n.Rounded())
}

func (s *site) exactly(n number.Number) datum {
	if !n.InRange() {
		s.x.refuse("a result is over the limit of %d digits, or of such an exponent", number.MaxScale)
	}
	v := value.FromNumber(n)
	s.spend(stepCost * v.Size())
	return datum{Value: v}
}
