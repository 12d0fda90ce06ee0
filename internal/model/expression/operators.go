package expression

import (
	"strings"
	"time"
	"unicode/utf8"
)

type operator func(a, b any) any

func (x *Expr) operators() map[string]operator {
	operators := map[string]operator{
		"==":         x.compare("==", x.equality(true)),
		"!=":         x.compare("!=", x.equality(false)),
		"<":          x.compare("<", x.ordering(-1, -1)),
		"<=":         x.compare("<=", x.ordering(-1, 0)),
		">":          x.compare(">", x.ordering(1, 1)),
		">=":         x.compare(">=", x.ordering(0, 1)),
		"startsWith": x.compare("startsWith", onText(strings.HasPrefix)),
		"endsWith":   x.compare("endsWith", onText(strings.HasSuffix)),
		"matches":    x.compare("matches", x.matcher()),
		"in":         func(a, b any) any { return x.contains(b, a) },
		"contains":   func(a, b any) any { return x.contains(a, b) },
		"member!":    x.member,
		"..":         x.span,
	}
	for _, symbol := range []string{"+", "-", "*", "/", "%", "**", "^"} {
		operators[symbol] = func(a, b any) any { return x.arithmetic(symbol, a, b) }
	}
	return operators
}

func truthy(v any) bool { return v != nil && v != false }

// member reads a field, or a position that counts from 1, or back from -1.
func (x *Expr) member(container, step any) any {
	switch container := container.(type) {
	case map[string]any:
		return container[x.fieldName(step)]
	case *packed:
		return container.member(step)
	}
	list, _ := asList(container)
	if i := index(step, len(list), 0); i >= 1 && i <= len(list) {
		return list[i-1]
	}
	return nil
}

func (x *Expr) fieldName(step any) string {
	if _, isText := step.(string); !isText {
		x.weighAll("a field's name", step, 0)
	}
	return text(step)
}

func index(position any, length, otherwise int) int {
	i, ok := position.(int)
	if !ok {
		return otherwise
	}
	if i < 0 {
		return length + 1 + i
	}
	return i
}

// slice returns the elements or characters from one position through another.
func (x *Expr) slice(whole, from, through any) any {
	bounds := func(length int) (start, end int) {
		start = min(max(index(from, length, 1), 1)-1, length)
		return start, max(start, min(index(through, length, length), length))
	}
	if s, ok := whole.(string); ok {
		x.spend("a slice", len(s)/2)
		start, end := bounds(utf8.RuneCountInString(s))
		s = s[offsetOf(s, start):]
		return s[:offsetOf(s, end-start)]
	}
	if list, ok := asList(whole); ok {
		start, end := bounds(len(list))
		return list[start:end]
	}
	return nil
}

// offsetOf returns where s goes on after some characters.
func offsetOf(s string, characters int) int {
	for offset := range s {
		if characters--; characters < 0 {
			return offset
		}
	}
	return len(s)
}

func (x *Expr) sum(values any) any {
	var total any = 0
	for v := range x.elements("sum", values) {
		x.weigh("sum", total)
		x.weigh("sum", v)
		if sum := x.arithmetic("+", total, v); sum != nil {
			total = sum
		}
	}
	return total
}

func (x *Expr) arithmetic(symbol string, a, b any) any {
	if a == nil || b == nil {
		return nil
	}
	if s, ok := a.(string); ok && symbol == "+" && typeName(b) == "string" {
		x.spend("+", len(s)+len(text(b)))
		return s + text(b)
	}
	a, b = unwrapped(a), unwrapped(b)
	if _, ok := b.(time.Time); ok && symbol == "+" && isDuration(a) {
		a, b = b, a
	}
	if t, ok := a.(time.Time); ok {
		if result := x.timeArithmetic(symbol, t, b); result != nil {
			return result
		}
	}
	m, n, ok := asNumbers(a, b)
	if !ok {
		return x.misfit("%s %s %s", shown{a}, symbol, shown{b})
	}
	switch symbol {
	case "+":
		return x.fromNumber(m.Add(n))
	case "-":
		return x.fromNumber(m.Sub(n))
	case "*":
		return x.fromNumber(m.Mul(n))
	case "**", "^":
		return x.power(m, n)
	}
	if n.IsZero() {
		return nil
	}
	if symbol == "/" {
		return x.fromNumber(m.Div(n))
	}
	return x.fromNumber(m.Rem(n))
}
