package streamtest

import (
	"math/big"
	"regexp"
	"slices"
	"strings"

	"pgregory.net/rapid"

	"github.com/deltapipe/deltapipe/stream"
)

// A Test is an argument of sigma, with a judge that shares no code with the product's.
type Test struct {
	Text string
	// Holds judges a decoded record, such as a value of State.
	Holds func(key string, record any) bool
}

// Condition draws a condition over the given paths, from the whole grammar.
func Condition(t *rapid.T, paths []string) Test {
	g := grammar{t, paths}
	var whole term
	switch g.choose(8) {
	case 0, 1:
		return g.shorthand()
	case 2: // the next two start like the shorthand, and are not
		left := g.call(1)
		whole = compared(left, "!=", g.constant())
	case 3:
		whole = joined(compared(g.path(), "!=", g.constant()), g.pick("&&", "||"), g.test(1).grouped())
	default:
		whole = g.test(2)
	}
	return Test{whole.text, func(key string, record any) bool { return isTrue(whole.of(scope{key: key, record: record})) }}
}

// IsUnreadable reports whether an expression stopped at text such as "a:1" where it needs
// a number. The judge of a Test takes that for null, so it has nothing to say about the case.
func IsUnreadable(err error) bool {
	return err != nil && strings.Contains(err.Error(), ": cannot read ")
}

// A term is part of an expression: its text, and how to compute it.
type term struct {
	text string
	of   func(scope) any
	// isText is set for text that is written out, which + joins even if it spells a number.
	isText bool
}

type scope struct {
	key             string
	record, element any
}

func (x term) grouped() term { return term{text: "(" + x.text + ")", of: x.of, isText: x.isText} }

type grammar struct {
	t     *rapid.T
	paths []string
}

func (g grammar) choose(n int) int              { return rapid.IntRange(0, n-1).Draw(g.t, "form") }
func (g grammar) pick(choices ...string) string { return rapid.SampledFrom(choices).Draw(g.t, "word") }

func read(record any, path string) any {
	steps, _ := stream.ParsePath(path)
	v, _ := Get(record, steps)
	return v
}

func (g grammar) shorthand() Test {
	path, symbol := g.pick(g.paths...), g.pick("=", "!=", " = ", " != ")
	word := g.pick("7", "1", "null", "true", "a", "a:b", "1.10", "1.1", "42", `"7"`, `'a'`, `""`)
	return Test{path + symbol + word, func(_ string, record any) bool {
		v, text := exact(read(record, path)), strings.Trim(word, `"'`)
		same := compare(v, "==", text) || text == "null" && v == nil || text == "true" && v == true
		return same != strings.Contains(symbol, "!")
	}}
}

func (g grammar) path() term {
	path := g.pick(g.paths...)
	x := term{text: path, of: func(s scope) any { return exact(read(s.record, path)) }}
	if path[0] == '[' { // after == it would be a list
		return x.grouped()
	}
	return x
}

func (g grammar) constant() term {
	text := g.pick("0", "1", "2", "7", "-3", "0.5", "1.1", "9007199254740993", `"7"`, `"a"`, `"a:b"`, `""`, `"\u0061"`, "true", "false", "null")
	return term{text: text, of: func(scope) any { return exact(Decode([]byte(text))) }, isText: text[0] == '"'}
}

// value draws a term that can stand beside any operator.
func (g grammar) value(depth int) term {
	form := g.choose(12)
	if depth == 0 {
		form %= 4
	}
	switch form {
	case 0, 1, 2:
		return g.path()
	case 3:
		return g.constant()
	case 4, 5:
		a, symbol, b := g.value(depth-1), g.pick("+", "-", "*", "/", "%"), g.value(depth-1)
		joins := symbol == "+" && (a.isText || b.isText)
		x := infix(a, symbol, b, func(a, b any) any { return calculate(a, symbol, b, joins) }).grouped()
		x.isText = joins
		return x
	case 6:
		return infix(g.path(), "??", g.value(depth-1).grouped(), func(a, b any) any {
			if a == nil {
				return b
			}
			return a
		}).grouped()
	case 7:
		c, a, b := g.test(depth-1), g.value(depth-1), g.value(depth-1)
		return term{text: "(" + c.text + " ? " + a.text + " : " + b.text + ")", of: func(s scope) any {
			if isTrue(c.of(s)) {
				return a.of(s)
			}
			return b.of(s)
		}}
	case 8:
		list := g.list(depth - 1)
		return term{text: list.grouped().text + "[-1]", of: func(s scope) any {
			if elements, _ := list.of(s).([]any); len(elements) > 0 {
				return elements[len(elements)-1]
			}
			return nil
		}}
	case 9:
		part := g.pick("@key", "@class", "@id")
		return term{text: part, of: func(s scope) any {
			class, id, _ := strings.Cut(s.key, ":")
			return map[string]string{"@key": s.key, "@class": class, "@id": id}[part]
		}}
	}
	return g.call(depth - 1)
}

func (g grammar) call(depth int) term {
	name, arg := g.pick("len", "lower", "upper", "abs", "floor", "type"), g.value(depth)
	return term{text: name + "(" + arg.text + ")", of: func(s scope) any { return apply(name, arg.of(s)) }}
}

func (g grammar) list(depth int) term {
	switch g.choose(4) {
	case 0:
		return g.path()
	case 1:
		return term{text: "1..2", of: func(scope) any { return []any{big.NewRat(1, 1), big.NewRat(2, 1)} }}
	}
	a, b := g.value(depth), g.value(depth)
	return term{text: "[" + a.text + ", " + b.text + "]", of: func(s scope) any { return []any{a.of(s), b.of(s)} }}
}

// test draws a term that can stand beside && and ||.
func (g grammar) test(depth int) term {
	form, below := g.choose(11), max(0, depth-1)
	if depth == 0 {
		form %= 8
	}
	switch form {
	case 0, 1, 2:
		return compared(g.value(depth), g.pick("==", "<", "<=", ">", ">="), g.value(below))
	case 3:
		return compared(g.value(depth), "!=", g.value(below)).grouped()
	case 4:
		part, symbol, whole := g.value(below), g.pick("in", "not in"), g.list(below)
		return infix(part, symbol, whole, func(part, whole any) any { return isIn(part, whole) == (symbol == "in") })
	case 5:
		return g.textTest(below)
	case 6:
		return g.iteration(below)
	case 7:
		return g.value(below)
	case 8:
		x := g.test(below)
		return term{text: g.pick("!", "not ") + x.grouped().text, of: func(s scope) any { return !isTrue(x.of(s)) }}
	}
	return joined(g.test(below), g.pick("&&", "||", "and", "or"), g.test(below)).grouped()
}

func (g grammar) textTest(depth int) term {
	subject, symbol, word := g.value(depth), g.pick("startsWith", "endsWith", "matches", "contains"), g.pick("a", "1", "7", "b")
	pattern := map[string]string{"startsWith": "^" + word, "endsWith": word + "$", "matches": word}[symbol]
	return term{text: subject.text + " " + symbol + ` "` + word + `"`, of: func(s scope) any {
		if symbol == "contains" {
			return isIn(word, subject.of(s))
		}
		text, isText := spell(subject.of(s))
		return isText && regexp.MustCompile(pattern).MatchString(text)
	}}
}

func (g grammar) iteration(depth int) term {
	name, list := g.pick("any", "all", "none", "one"), g.list(depth)
	predicate := compared(term{text: "#", of: func(s scope) any { return s.element }}, g.pick("==", "!=", ">"), g.value(0))
	return term{text: name + "(" + list.text + ", " + predicate.text + ")", of: func(s scope) any {
		elements, _ := list.of(s).([]any)
		n := len(slices.DeleteFunc(slices.Clone(elements), func(element any) bool {
			return !isTrue(predicate.of(scope{s.key, s.record, element}))
		}))
		return map[string]bool{"any": n > 0, "all": n == len(elements), "none": n == 0, "one": n == 1}[name]
	}}
}

func infix(a term, symbol string, b term, f func(a, b any) any) term {
	return term{text: a.text + " " + symbol + " " + b.text, of: func(s scope) any { return f(a.of(s), b.of(s)) }}
}

func compared(a term, symbol string, b term) term {
	return infix(a, symbol, b, func(a, b any) any { return compare(a, symbol, b) })
}

func joined(a term, symbol string, b term) term {
	return infix(a, symbol, b, func(a, b any) any {
		if symbol == "&&" || symbol == "and" {
			return isTrue(a) && isTrue(b)
		}
		return isTrue(a) || isTrue(b)
	})
}
