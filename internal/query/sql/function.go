package sql

import (
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/expression"
)

// function reads a name and its arguments in parentheses.
func (p *parser) function() (t term, err error) {
	name := p.next()
	isWindow := p.isBeforeOver()
	p.next()
	c, isReducer := parseCall(name.text)
	switch {
	case isWindow:
		return p.windowFunction(name)
	case isReducer:
		return p.reducer(name, c)
	case windowFunctions[strings.ToUpper(name.text)].name != "":
		return t, p.fail(name, "%s compares rows, so it needs OVER, as in %[1]s(…) OVER (PARTITION BY key ORDER BY time)", name.text)
	case name.is("CAST", "TRY_CAST"):
		t, err = p.cast(name)
	case name.is("EXTRACT"):
		t, err = p.extract()
	case name.is("POSITION"):
		t, err = p.textPosition()
	case name.is("UNNEST"):
		t, err = p.unnestColumn(name)
	default:
		t, err = p.plainFunction(name)
	}
	if err != nil {
		return t, err
	}
	return t, p.expect(")")
}

// synonyms are SQL's other names for the functions of expressions.
var synonyms = map[string]string{
	"timestamp": "date", "length": "len", "char_length": "len", "ceiling": "ceil", "power": "pow", "substring": "substr",
	"starts_with": "hasPrefix", "ends_with": "hasSuffix", "string_split": "split", "epoch": "date_part",
}

// A form is a function of SQL that expressions spell in another way.
type form struct {
	least, most int // arguments
	build       func(args []term) term
}

var forms = map[string]form{
	"coalesce": {1, mostDepth, coalesce},
	"ifnull":   {2, 2, coalesce},
	"nullif":   {2, 2, func(args []term) term { return choice(binary(args[0], "==", args[1]), null, args[0]) }},
	"if":       {3, 3, func(args []term) term { return choice(asTest(args[0]), args[1], args[2]) }},
	"mod":      {2, 2, func(args []term) term { return binary(args[0], "%", args[1]) }},
	"strpos":   {2, 2, func(args []term) term { return strpos(args[0], args[1]) }},
	"least":    {1, mostListed, func(args []term) term { return applied("min", listTerm(args...)) }}, // in a list, nulls are passed over
	"greatest": {1, mostListed, func(args []term) term { return applied("max", listTerm(args...)) }},
	"concat":   {1, mostListed, func(args []term) term { return applied("join", listTerm(args...)) }},

	"concat_ws":      {2, mostListed, func(args []term) term { return applied("join", listTerm(args[1:]...), args[0]) }},
	"regexp_matches": {2, 2, func(args []term) term { return binary(args[0], "matches", args[1]) }},
}

func (p *parser) plainFunction(name token) (t term, err error) {
	lower := strings.ToLower(name.text)
	function, f := synonyms[lower], forms[lower]
	if function == "" {
		function = fold(name.text, expression.Functions())
	}
	switch {
	case lower == "now":
		return p.now(), nil
	case f.build == nil && (lower == "prev" || !slices.Contains(expression.Functions(), function)):
		return t, p.unknownFunction(name)
	}
	var args []term
	for more := !p.peek().is(")"); more; more = p.accept(",") || function == "substr" && p.accept([]string{"FOR", "FROM"}[len(args)%2]) {
		arg, err := p.or()
		if err != nil {
			return t, err
		}
		args = append(args, arg)
	}
	switch {
	case f.build != nil && len(args) > f.most:
		return t, p.fail(name, "%s takes at most %d values", strings.ToUpper(lower), f.most)
	case f.build != nil && len(args) < f.least:
		return t, p.fail(name, "%s takes at least %d values", strings.ToUpper(lower), f.least)
	case f.build != nil:
		return f.build(args), nil
	case lower == "date" && len(args) == 1:
		return dayTerm(args[0]), nil
	case lower == "epoch" && len(args) == 1:
		return applied("date_part", textTerm("epoch"), args[0]), nil
	}
	return applied(function, args...), nil
}

var null = constantTerm("null")

func applied(function string, args ...term) term {
	return term{tree: expression.NewNode(expression.Call, function, trees(args)...)}
}

func listTerm(elements ...term) term {
	return term{tree: expression.NewNode(expression.List, "", trees(elements)...)}
}

func choice(test, then, otherwise term) term {
	return term{tree: expression.NewNode(expression.Conditional, "", test.tree, then.tree, otherwise.tree)}
}

func coalesce(args []term) term {
	first := args[0]
	for _, arg := range args[1:] {
		first = binary(first, "??", arg)
	}
	return first
}

// strpos is 0 where indexOf is null for want of a match.
func strpos(text, part term) term {
	return binary(applied("indexOf", text, part), "??", binary(constantTerm("0"), "*", applied("len", joined(text, part))))
}

// textPosition reads the inside of POSITION(part IN text).
func (p *parser) textPosition() (term, error) {
	part, err := p.sum(false)
	if err == nil {
		err = p.expect("IN")
	}
	if err != nil {
		return part, err
	}
	text, err := p.sum(false)
	return strpos(text, part), err
}

// dayOf is SQL's date(x), which is text such as 2024-01-31.
func dayOf(x *node) *node {
	return expression.NewNode(expression.Slice, "", expression.NewNode(expression.Call, "date", x), constantTerm("1").tree, constantTerm("10").tree)
}

func dayTerm(x term) term { return term{tree: dayOf(x.tree), isDay: true} }
