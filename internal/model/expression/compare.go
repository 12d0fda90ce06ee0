package expression

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/deltapipe/deltapipe/internal/model/value"
)

// A test also tells whether it could compare its two values.
type test func(a, b any) (holds, fits bool)

// A comparison is the record of one symbol's tests. Mixed kinds are normal in
// schema-free data, so only a symbol that never met a fitting pair gets a warning.
type comparison struct {
	fitted     bool
	firstClash string
}

func (x *Expr) compare(symbol string, t test) operator {
	c := &comparison{}
	x.comparisons = append(x.comparisons, c)
	return func(a, b any) any {
		holds, fits := t(a, b)
		if c.fitted = c.fitted || fits; !c.fitted && c.firstClash == "" && a != nil && b != nil {
			c.firstClash = fmt.Sprintf("%s only met values of kinds that it cannot compare, such as %s %[1]s %[3]s", symbol, preview(a), preview(b))
		}
		return holds
	}
}

func (x *Expr) equality(wanted bool) test {
	return func(a, b any) (holds, fits bool) {
		same, fits := x.equal(a, b)
		return same == wanted, fits
	}
}

func (x *Expr) ordering(least, most int) test {
	return func(a, b any) (holds, fits bool) {
		sign, ok := x.order(a, b)
		if !ok && x.isDateAndText(unwrapped(a), unwrapped(b)) {
			return false, true // it has a warning of its own
		}
		if date, isText := b.(string); !ok && isText && typeName(a) == "number" && datePattern().MatchString(date) {
			x.misfit("%s against the date %s, for which it needs date(…),", shown{a}, date)
			return false, true // one warning is enough
		}
		return ok && least <= sign && sign <= most, ok
	}
}

// isDateAndText is for two values that have no order. It notes the text, which is then no date.
func (x *Expr) isDateAndText(a, b any) bool {
	if _, isDate := b.(time.Time); isDate {
		a, b = b, a
	}
	_, isDate := a.(time.Time)
	s, isText := b.(string)
	if isDate && isText && s != "" && x.notDate == "" {
		x.notDate = preview(s) + " in " + x.key
	}
	return isDate && isText && s != ""
}

// order compares two values, if they are of kinds that have an order.
func (x *Expr) order(a, b any) (sign int, ok bool) {
	switch a := a.(type) {
	case int:
		if b, same := b.(int); same {
			return cmp.Compare(a, b), true
		}
	case float64:
		if b, same := b.(float64); same {
			return cmp.Compare(a, b), true
		}
		if b, whole := b.(int); whole && max(b, -b) <= 1<<53 {
			return cmp.Compare(a, float64(b)), true
		}
	case string:
		if b, same := b.(string); same {
			return strings.Compare(a, b), true
		}
	}
	a, b = unwrapped(a), unwrapped(b)
	if typeName(a) == "time" || typeName(b) == "time" {
		x.weighAll("a comparison", a, 0)
		x.weighAll("a comparison", b, 0)
		return x.orderTimes(a, b)
	}
	if m, n, ok := asNumbers(a, b); ok {
		x.spend("a comparison", (m.Digits()+n.Digits())/scanBytes)
		return m.Cmp(n), true
	}
	if kind := typeName(a); kind == typeName(b) && (kind == "array" || kind == "object") {
		x.weighAll("a comparison", a, sortCost)
		x.weighAll("a comparison", b, sortCost)
		return value.Compare(encode(a), encode(b)), true
	}
	return 0, false
}

func (x *Expr) equal(a, b any) (same, fits bool) {
	if _, boolean := a.(bool); boolean || a == nil {
		return a == b, typeName(a) == typeName(b)
	}
	sign, ok := x.order(a, b)
	return ok && sign == 0, ok || typeName(a) == typeName(b)
}

func (x *Expr) contains(whole, part any) bool {
	switch whole := whole.(type) {
	case string:
		part, ok := part.(string)
		return ok && strings.Contains(whole, part)
	case map[string]any:
		name, ok := part.(string)
		_, found := whole[name]
		return ok && found
	case *packed:
		if !whole.isArray() {
			return x.contains(unpacked(whole), part)
		}
	}
	for element := range x.elements("in", whole) {
		if s, isText := part.(string); isText && len(s) > sortCost {
			x.weigh("in", part) // it may be read again for each element
		}
		if same, _ := x.equal(element, part); same {
			return true
		}
	}
	return false
}

// onText lets a number take part as its digits.
func onText(holds func(a, b string) bool) test {
	return func(a, b any) (bool, bool) {
		isText := func(v any) bool { return typeName(v) == "string" || typeName(v) == "number" }
		fits := isText(a) && isText(b)
		return fits && holds(text(a), text(b)), fits
	}
}
