package expression

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/base/number"
	"github.com/deltapipe/deltapipe/internal/model/value"
)

// test compiles an operator that gives true or false.
func (s *site) test(left, right evaluator) evaluator {
	var holds func(a, b datum) bool
	switch operator := s.node.Text; operator {
	case "==", "!=":
		wanted := operator == "=="
		return func() datum { return truth(s.equal(left(), right()) == wanted) }
	case "in":
		holds = func(a, b datum) bool { return s.contains(b, a) }
	case "contains":
		holds = s.contains
	case "startsWith":
		holds = s.onText(bytes.HasPrefix)
	case "endsWith":
		holds = s.onText(bytes.HasSuffix)
	case "matches":
		holds = s.onText(s.matches)
	default:
		return s.ordering(left, right)
	}
	return func() datum {
		a, b := left(), right()
		s.spend((a.Size() + b.Size()) / scanBytes)
		return truth(holds(a, b))
	}
}

func compareDecimals(a, b datum) (order int, ok bool) {
	x, xScale, xFits := a.decimal()
	y, yScale, yFits := b.decimal()
	switch {
	case !xFits || !yFits:
		return 0, false
	case xScale == yScale:
		return cmp.Compare(x, y), true
	}
	return number.Decimal(x, xScale).Cmp(number.Decimal(y, yScale)), true
}

func (s *site) equal(a, b datum) bool {
	if order, ok := compareDecimals(a, b); ok {
		s.fitted = true
		return order == 0
	}
	switch {
	case a.Kind() == value.String && b.Kind() == value.String:
		s.fitted = true
		s.spend((a.Size() + b.Size()) / scanBytes)
		return value.Equal(a.JSON(), b.JSON())
	case a.IsMissing() || b.IsMissing():
		return a.IsMissing() && b.IsMissing()
	case a.isDate() || b.isDate():
		order, ok := s.orderDates(a, b)
		return ok && order == 0
	}
	s.spend((a.Size() + b.Size()) / scanBytes)
	same := a.Equals(b.Value)
	if same || a.Kind() == b.Kind() {
		s.fitted = true
	} else {
		s.noteKinds(a, b)
	}
	return same
}

// noteKinds judges two values of different kinds, which were not equal.
func (s *site) noteKinds(a, b datum) {
	s.args = append(s.args[:0], a, b)
	low, high := a.Unwrapped(), b.Unwrapped()
	if low.Kind() > high.Kind() {
		low, high = high, low
	}
	switch {
	case low.Kind() == high.Kind():
		s.fitted = true
	case low.Kind() == value.Bool && (high.Equals(value.Int(0)) || high.Equals(value.Int(1))) && s.hasConstant():
		s.x.refuse("cannot read %s as a boolean in %s; to take 0 and 1 for false and true, write bool(x)", high, s)
	case high.Kind() == value.Array && !s.fitted && s.firstMisfit == "":
		array := s.node.Args[0]
		if a.Kind() != value.Array {
			array = s.node.Args[1]
		}
		s.misfit(fmt.Sprintf("; to look inside an array, write %s in %.60s", strings.ReplaceAll(low.String(), `"`, "'"), array))
	case low.Kind() != value.Number || high.Kind() != value.String:
		s.misfit("")
	default:
		if _, spellsNumber := high.Number(); spellsNumber {
			s.fitted = true
			return
		}
		if n, ok := formattedNumber(high); ok && low.Equals(value.FromNumber(n)) {
			s.unread(datum{Value: high}, numberHint)
		}
		// A word such as "n/a" may well stand among numbers, although none does today.
		s.fitted = s.fitted || s.hasWord()
		s.misfit("")
	}
}

// hasConstant reports whether the site compares with a constant, or with a list of nothing but numbers or of nothing but booleans.
func (s *site) hasConstant() bool {
	isBool := func(n *Node) bool { return literalWords[n.Text] != "" }
	return slices.ContainsFunc(s.node.Args, func(n *Node) bool {
		return n.Kind == Constant || n.Kind == List && !slices.ContainsFunc(n.Args, func(member *Node) bool { return isBool(member) != isBool(n.Args[0]) })
	})
}

// hasWord reports whether the site compares with text that is written out, other than "true" or "false".
func (s *site) hasWord() bool {
	isWord := func(n *Node) bool { return n.Kind == String && n.Text != "true" && n.Text != "false" }
	return slices.ContainsFunc(s.node.Args, func(n *Node) bool {
		return isWord(n) || n.Kind == List && slices.ContainsFunc(n.Args, isWord)
	})
}

// formattedNumber reads text such as "1,200" or "95%", which is a number only to people.
func formattedNumber(v value.Value) (n number.Number, ok bool) {
	const marks = ", %$€£"
	text := value.Text(v.JSON())
	if v.Kind() != value.String || len(text) > 40 || !bytes.ContainsAny(text, marks) {
		return n, false
	}
	return number.Parse(bytes.Map(func(c rune) rune {
		if strings.ContainsRune(marks, c) {
			return -1
		}
		return c
	}, text))
}

// checkFormatted refuses to treat two texts as text, if both are numbers to people.
func (s *site) checkFormatted(a, b datum) {
	_, aIsNumber := a.Number()
	_, bIsNumber := b.Number()
	_, aIsFormatted := formattedNumber(a.Value)
	_, bIsFormatted := formattedNumber(b.Value)
	s.args = append(s.args[:0], a, b)
	if aIsFormatted && (bIsNumber || bIsFormatted) {
		s.unread(a, numberHint)
	} else if bIsFormatted && aIsNumber {
		s.unread(b, numberHint)
	}
}

// ordering compiles <, <=, > and >=.
func (s *site) ordering(left, right evaluator) evaluator {
	operator := s.node.Text
	wanted := [3]bool{operator[0] == '<', len(operator) == 2, operator[0] == '>'} // for less, equal and greater
	withDate := slices.ContainsFunc(s.node.Args, func(n *Node) bool {
		_, isDate := value.FromText(n.Text).Date(s.x.zone)
		return isDate && n.Kind == String
	})
	return func() datum {
		a, b := left(), right()
		if order, ok := compareDecimals(a, b); ok {
			s.fitted = true
			return truth(wanted[order+1])
		}
		s.spend((a.Size() + b.Size()) / scanBytes)
		order, ok := s.order(a, b, withDate)
		return truth(ok && wanted[order+1])
	}
}

// order notes values that have none. withDate is set if one is a date as written.
func (s *site) order(a, b datum, withDate bool) (order int, ok bool) {
	switch {
	case a.IsMissing() || b.IsMissing():
		return 0, false
	case withDate || a.isDate() || b.isDate():
		return s.orderDates(a, b)
	case a.Kind() == value.String && b.Kind() == value.String:
		s.checkFormatted(a, b)
	}
	if order, ok = s.x.order(a, b); ok {
		s.fitted = true
		return order, true
	}
	s.args = append(s.args[:0], a, b)
	if _, isNumber := a.number(); isNumber {
		a = b
	}
	if startsWithDate(a) {
		s.unread(a, `; compare a date with a whole one, such as '2025-01-01'`)
	} else {
		s.unread(a, numberHint)
	}
	return 0, false
}

// order is value.Value.Compare for values of one kind, with dates in the stream's zone. Booleans have none.
func (x *Expr) order(a, b datum) (order int, ok bool) {
	m, aIsNumber := a.number()
	n, bIsNumber := b.number()
	if aIsNumber && bIsNumber {
		return m.Cmp(n), true
	}
	if a.form == durationForm || b.form == durationForm {
		return 0, false
	}
	v, w := x.plain(a).Unwrapped(), x.plain(b).Unwrapped()
	if v.Kind() != w.Kind() || v.Kind() < value.String {
		return 0, false
	}
	if v.Kind() != value.String {
		return v.Compare(w), true
	}
	if t, isDate := v.Date(x.zone); isDate {
		if u, isDate := w.Date(x.zone); isDate {
			return t.Compare(u), true
		}
	}
	return bytes.Compare(value.Text(v.JSON()), value.Text(w.JSON())), true
}

// orderDates reads both values as dates.
func (s *site) orderDates(a, b datum) (order int, ok bool) {
	t, aFits := s.dates[0].read(s.x, a)
	u, bFits := s.dates[1].read(s.x, b)
	s.args = append(s.args[:0], a, b)
	switch {
	case aFits && bFits:
		order = cmp.Compare(t, u)
	case startsWithDate(a) && startsWithDate(b): // such as 2024-01-31 08:30 PST
		order, _ = s.x.order(a, b)
	case aFits:
		s.unread(b, dateHint)
		return 0, false
	default:
		s.unread(a, dateHint)
		return 0, false
	}
	s.fitted = true
	return order, true
}

func (s *site) isAmong(d datum, members []datum) bool {
	s.spend(len(members))
	for _, member := range members {
		if s.equal(d, member) {
			return true
		}
	}
	return false
}

// contains looks for an element in an array, a name in an object, or text in text.
func (s *site) contains(container, part datum) bool {
	switch container.Unwrapped().Kind() {
	case value.Array:
		for element := range elements(container) {
			if s.equal(part, element) {
				return true
			}
		}
		return false
	case value.Object:
		s.fitted = true
		name, isText := s.x.spelled(part)
		return isText && value.Field(container.JSON(), borrow(name)) != nil
	}
	if s.node.Text == "in" {
		return s.testText(part, container, func(part, text []byte) bool { return hasPart(text, part) })
	}
	return s.testText(container, part, hasPart)
}

func hasPart(text, part []byte) bool { return jsontext.Index(text, part) >= 0 }

func (s *site) onText(holds func(a, b []byte) bool) func(a, b datum) bool {
	return func(a, b datum) bool { return s.testText(a, b, holds) }
}

func (s *site) testText(a, b datum, holds func(a, b []byte) bool) bool {
	if a.IsMissing() || b.IsMissing() {
		return false
	}
	first, aIsText := s.x.spelled(a)
	second, bIsText := s.x.spelled(b)
	if !aIsText || !bIsText {
		s.args = append(s.args[:0], a, b)
		s.misfit("")
		return false
	}
	s.fitted = true
	return holds(first, second)
}
