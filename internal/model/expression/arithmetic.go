package expression

import (
	"math"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/base/number"
	"github.com/deltapipe/deltapipe/internal/model/value"
)

var one = number.Int(1)

func (s *site) arithmetic(left, right evaluator) evaluator {
	operator, joins := s.node.Text[0], isText(s.node)
	if s.node.Text == "**" {
		operator = '^'
	}
	return func() datum {
		a, b := left(), right()
		x, xScale, xFits := a.decimal()
		y, yScale, yFits := b.decimal()
		if xFits && yFits && x == int64(int32(x)) && y == int64(int32(y)) { // then nothing overflows
			s.fitted = true
			switch {
			case operator == '/' && y != 0:
				return s.divide(division{int32(x), int32(y), xScale - yScale})
			case xScale != 0 || yScale != 0:
			case operator == '+':
				return datum{Value: value.Int(x + y)}
			case operator == '-':
				return datum{Value: value.Int(x - y)}
			case operator == '*':
				return datum{Value: value.Int(x * y)}
			}
		}
		if a.IsMissing() || b.IsMissing() {
			return datum{}
		}
		m, aFits := a.number()
		n, bFits := b.number()
		if !aFits || !bFits || joins && a.Kind() == value.String && b.Kind() == value.String {
			return s.otherArithmetic(a, b)
		}
		s.fitted = true
		switch {
		case operator == '+':
			return s.fromNumber(m.Add(n))
		case operator == '-':
			return s.fromNumber(m.Sub(n))
		case operator == '*':
			return s.fromNumber(m.Mul(n))
		case operator == '^':
			return s.power(m, n)
		case n.IsZero():
			return datum{}
		case operator == '/':
			return s.exactly(m.Div(n))
		}
		return s.fromNumber(m.Rem(n))
	}
}

// A division is of a decimal, given by its digits and scale, by a whole number.
type division struct {
	dividend, divisor int32
	scale             int
}

// A quotient is a recent result.
type quotient struct {
	of     division
	result value.Value
}

// divide remembers its results. Finding a quotient's shortest digits takes longer than
// all the rest of a formula, and a record's counts keep coming back to the same values.
func (s *site) divide(d division) datum {
	const slots = 1024
	if s.quotients == nil {
		s.quotients = make([]quotient, slots)
	}
	q := &s.quotients[uint32(d.dividend+37*d.divisor)%slots]
	if q.of != d {
		*q = quotient{d, s.exactly(number.Decimal(int64(d.dividend), d.scale).Div(number.Int(int64(d.divisor)))).Value}
	}
	return datum{Value: q.result}
}

// isText reports whether n is text as written, so that + joins it even if it spells a number.
func isText(n *Node) bool {
	switch {
	case n.Kind == Binary && n.Text == "+":
		return isText(n.Args[1]) || isText(n.Args[0])
	case n.Kind == Call:
		return n.Text == "string"
	}
	return n.Kind == String
}

// otherArithmetic is for text, dates and durations.
func (s *site) otherArithmetic(a, b datum) datum {
	s.args = append(s.args[:0], a, b)
	if result, ok := s.x.dateArithmetic(a, s.node.Text, b); ok {
		s.fitted = true
		return result
	}
	if s.node.Text == "+" && a.Unwrapped().Kind() == value.String && b.Unwrapped().Kind() == value.String {
		if !isText(s.node) {
			s.checkFormatted(a, b)
		}
		s.fitted = true
		return s.fromText(s.text(0) + s.text(1))
	}
	if _, ok := a.number(); ok || a.form == dateForm {
		a = b
	}
	if s.node.Text == "+" {
		return s.unread(a, numberHint+"; to join text, write string(x)")
	}
	return s.unread(a, numberHint)
}

// power is exact for a small whole exponent.
func (s *site) power(base, exponent number.Number) datum {
	approximate := math.Pow(base.Float64(), exponent.Float64())
	if math.IsInf(approximate, 0) && !base.IsZero() {
		s.x.refuse("%.60s ** %.60s is over the limit of a power, which is about 1e308", base, exponent)
	}
	times, isWhole := exponent.Int64()
	if !isWhole || times < 0 || times > 1024 || approximate == 0 {
		return s.fromFloat(approximate)
	}
	digits := base.Digits() * int(times)
	s.spend(product(digits, 1+digits/1024))
	result := one
	for range times {
		result = result.Mul(base)
	}
	return s.fromNumber(result)
}

func sign(n number.Number) number.Number      { return number.Int(int64(n.Cmp(number.Number{}))) }
func truncated(n number.Number) number.Number { return n.Sub(n.Rem(one)) }

// toward rounds n down, for a direction of -1, or up.
func toward(n number.Number, direction int) number.Number {
	if n.Cmp(truncated(n)) == direction {
		return truncated(n).Add(number.Int(int64(direction)))
	}
	return truncated(n)
}

func round(s *site) datum {
	return s.fromNumber(s.number(0).RoundTo(max(-number.MaxScale, min(s.integerOr(1, 0), number.MaxScale))))
}

// converted is for float and int, which also read padded text, such as " 08".
func (s *site) converted() number.Number {
	if s.args[0].Kind() == value.String {
		if n, ok := value.FromText(strings.TrimPrefix(strings.TrimSpace(s.text(0)), "+")).Number(); ok {
			return n
		}
	}
	return s.number(0)
}

// summarised yields the arguments of sum, min, max, mean or median, and the elements of those that are lists.
func (s *site) summarised(yield func(datum) bool) {
	if s.predicate != nil {
		for _, result := range s.each {
			if !result.IsMissing() && !yield(result) {
				return
			}
		}
		return
	}
	if s.isOfScalar() && !s.args[0].IsMissing() {
		s.misfit("; it takes a list, and psi is what summarises the records")
	}
	for _, arg := range s.args {
		if arg.Kind() != value.Array && !arg.IsMissing() && !yield(arg) {
			return
		}
		for element := range elements(arg) {
			if !element.IsMissing() && !yield(element) {
				return
			}
		}
	}
}

// numbers yields those of the summarised that are numbers.
func (s *site) numbers(yield func(number.Number) bool) {
	for d := range s.summarised {
		n, ok := d.number()
		if !ok {
			s.unread(d, numberHint)
			continue
		}
		s.fitted = s.fitted || !s.isOfScalar()
		if !yield(n) {
			return
		}
	}
}

// isOfScalar reports whether a summary has one value, as if it were a function over the records.
func (s *site) isOfScalar() bool { return len(s.args) == 1 && s.args[0].Kind() != value.Array }

func (s *site) total() (sum number.Number, count int) {
	for n := range s.numbers {
		sum, count = sum.Add(n), count+1
		s.spend(sum.Digits() / scanBytes)
	}
	return sum, count
}

func sum(s *site) datum {
	total, _ := s.total()
	return s.fromNumber(total)
}

func mean(s *site) datum {
	total, count := s.total()
	if count == 0 {
		return datum{}
	}
	return s.exactly(total.Div(number.Int(int64(count))))
}

func median(s *site) datum {
	var all []number.Number
	for n := range s.numbers {
		s.spend(keptCost)
		all = append(all, n)
	}
	if len(all) == 0 {
		return datum{}
	}
	slices.SortFunc(all, number.Number.Cmp)
	return s.exactly(all[(len(all)-1)/2].Add(all[len(all)/2]).Div(number.Int(2)))
}

// extreme returns min, for a direction of -1, or max. Both take dates too.
func extreme(direction int) func(*site) datum {
	return func(s *site) (best datum) {
		if len(s.args) == 2 {
			if order, ok := compareDecimals(s.args[0], s.args[1]); ok && order == direction {
				return s.exactly(s.number(0))
			} else if ok {
				return s.exactly(s.number(1))
			}
		}
		for d := range s.summarised {
			if n, isNumber := d.number(); isNumber {
				d = s.exactly(n)
			} else if _, isDate := d.Date(s.x.zone); !isDate && !d.isDate() {
				s.unread(d, numberHint)
				continue
			}
			if order, _ := s.x.order(d, best); best.IsMissing() || order == direction {
				best = d
			}
			s.fitted = s.fitted || !s.isOfScalar()
		}
		return best
	}
}
