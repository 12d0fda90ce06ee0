package expression

import (
	"encoding/base64"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/base/number"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// A function reads its arguments from its site. It gives null if one of them is
// null or does not suit, without having to see to either.
type function struct {
	least, most int // arguments
	call        func(*site) datum

	loops     bool // its second argument is a predicate, and null is an empty list
	takesNull bool
	skips     bool // it passes over the values that do not suit
	zoned     bool
}

const many = math.MaxInt

func takes(least, most int, call func(*site) datum) function {
	return function{least: least, most: most, call: call}
}

func zoned(least, most int, call func(*site) datum) function {
	return function{least: least, most: most, call: call, zoned: true}
}

func loops(least, most int, call func(*site) datum) function {
	return function{least: least, most: most, call: call, loops: true, skips: true}
}

func summary(call func(*site) datum) function {
	return function{least: 1, most: many, call: call, skips: true}
}

func ofNumber(f func(number.Number) number.Number) function {
	return takes(1, 1, func(s *site) datum { return s.fromNumber(f(s.number(0))) })
}

func ofText(f func(string) string) function {
	return takes(1, 1, func(s *site) datum { return s.fromText(f(s.text(0))) })
}

var functions = map[string]function{
	"abs":    ofNumber(func(n number.Number) number.Number { return n.Mul(sign(n)) }),
	"ceil":   ofNumber(func(n number.Number) number.Number { return toward(n, 1) }),
	"floor":  ofNumber(func(n number.Number) number.Number { return toward(n, -1) }),
	"round":  takes(1, 2, round),
	"float":  takes(1, 1, func(s *site) datum { return s.fromNumber(s.converted()) }),
	"int":    takes(1, 1, func(s *site) datum { return s.fromNumber(truncated(s.converted())) }),
	"min":    summary(extreme(-1)),
	"max":    summary(extreme(1)),
	"mean":   summary(mean),
	"median": summary(median),
	"sum":    loops(1, 2, sum),
	"sign":   ofNumber(sign),
	"trunc":  ofNumber(truncated),
	"pow":    takes(2, 2, func(s *site) datum { return s.power(s.number(0), s.number(1)) }),

	"sqrt":     ofFloat(math.Sqrt),
	"cbrt":     ofFloat(math.Cbrt),
	"exp":      ofFloat(math.Exp),
	"ln":       ofFloat(math.Log),
	"log":      takes(1, 2, log),
	"log2":     ofFloat(math.Log2),
	"log10":    takes(1, 1, log),
	"sin":      ofFloat(math.Sin),
	"cos":      ofFloat(math.Cos),
	"tan":      ofFloat(math.Tan),
	"asin":     ofFloat(math.Asin),
	"acos":     ofFloat(math.Acos),
	"atan":     ofFloat(math.Atan),
	"atan2":    takes(2, 2, func(s *site) datum { return s.fromFloat(math.Atan2(s.float(0), s.float(1))) }),
	"degrees":  ofFloat(func(x float64) float64 { return x / degree }),
	"radians":  ofFloat(func(x float64) float64 { return x * degree }),
	"pi":       takes(0, 0, func(s *site) datum { return s.fromFloat(math.Pi) }),
	"distance": takes(4, 4, distance),

	"lower":      ofText(strings.ToLower),
	"upper":      ofText(strings.ToUpper),
	"trim":       trimmer(strings.Trim, strings.TrimFunc),
	"ltrim":      trimmer(strings.TrimLeft, strings.TrimLeftFunc),
	"rtrim":      trimmer(strings.TrimRight, strings.TrimRightFunc),
	"trimPrefix": takes(1, 2, func(s *site) datum { return s.fromText(strings.TrimPrefix(s.text(0), s.secondOr(" "))) }),
	"trimSuffix": takes(1, 2, func(s *site) datum { return s.fromText(strings.TrimSuffix(s.text(0), s.secondOr(" "))) }),
	"hasPrefix":  takes(2, 2, func(s *site) datum { return truth(strings.HasPrefix(s.text(0), s.text(1))) }),
	"hasSuffix":  takes(2, 2, func(s *site) datum { return truth(strings.HasSuffix(s.text(0), s.text(1))) }),
	"split":      takes(2, 3, split),
	"join":       takes(1, 2, join),
	"replace":    takes(3, 4, replace),
	"repeat":     takes(2, 2, repeat),
	"indexOf":    takes(2, 2, indexOf),
	"string":     takes(1, 1, toString),
	"toJSON":     takes(1, 1, func(s *site) datum { return s.fromText(string(value.Canonical(s.x.plain(s.args[0]).JSON()))) }),
	"fromJSON":   takes(1, 1, fromJSON),
	"toBase64":   ofText(func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }),
	"fromBase64": takes(1, 1, fromBase64),
	"type":       {least: 1, most: 1, call: typeOf, takesNull: true},
	"bool":       takes(1, 1, toBool),

	"substr":         takes(2, 3, substr),
	"left":           takes(2, 2, leftPart),
	"right":          takes(2, 2, rightPart),
	"split_part":     takes(3, 3, splitPart),
	"regexp_extract": takes(2, 3, regexpExtract),
	"regexp_replace": takes(3, 4, regexpReplace),

	"len":     takes(1, 1, length),
	"first":   takes(1, 1, func(s *site) datum { return elementAt(s.array(0), 1) }),
	"last":    takes(1, 1, func(s *site) datum { return elementAt(s.array(0), -1) }),
	"take":    takes(2, 2, func(s *site) datum { return s.between(s.array(0), 0, s.integerOr(1, 0)) }),
	"reverse": takes(1, 1, reverse),
	"sort":    takes(1, 2, sortBy),
	"uniq":    takes(1, 1, uniq),
	"concat":  takes(1, many, concat),
	"flatten": takes(1, 1, flatten),
	"keys":    takes(1, 1, func(s *site) datum { return s.fields(true) }),
	"values":  takes(1, 1, func(s *site) datum { return s.fields(false) }),

	"all":      loops(2, 2, func(s *site) datum { return truth(s.count(false, 1) == 0) }),
	"any":      loops(2, 2, func(s *site) datum { return truth(s.count(true, 1) == 1) }),
	"none":     loops(2, 2, func(s *site) datum { return truth(s.count(true, 1) == 0) }),
	"one":      loops(2, 2, func(s *site) datum { return truth(s.count(true, 2) == 1) }),
	"count":    loops(1, 2, func(s *site) datum { return whole(s.count(true, many)) }),
	"find":     loops(2, 2, func(s *site) datum { return s.find(false) }),
	"findLast": loops(2, 2, func(s *site) datum { return s.find(true) }),
	"filter":   loops(2, 2, filter),
	"map":      loops(2, 2, mapped),
	"sortBy":   loops(2, 3, sortBy),
	"reduce":   loops(2, 3, reduce),

	"date":       zoned(1, 2, date),
	"strptime":   zoned(2, 2, date),
	"strftime":   zoned(2, 2, strftime),
	"date_trunc": zoned(2, 2, dateTrunc),
	"date_part":  zoned(2, 2, datePart),
	"duration":   takes(1, 1, duration),
	"unix":       zoned(1, 1, func(s *site) datum { return datum{Value: seconds(stream.TimeOf(s.date(0)))} }),
	"year":       ofDate("year"),
	"month":      ofDate("month"),
	"day":        ofDate("day"),
	"weekday":    ofDate("isodow"),
	"hour":       ofDate("hour"),
	"minute":     ofDate("minute"),
	"second":     ofDate("second"),

	"prev": {least: 1, most: 1}, // it compiles to an Input
}

// constructs are the functions that have a syntax of their own.
var constructs = map[Kind]function{
	Member: {call: member},
	Slice:  {call: slice, takesNull: true},
	List:   {call: func(s *site) datum { return s.listOf(slices.Values(s.args)) }, takesNull: true},
	Object: {call: object, takesNull: true},
}

// Functions returns the names that a Call can have.
func Functions() []string { return slices.Sorted(maps.Keys(functions)) }

// CheckFunction returns an error if no Call can have this name.
func CheckFunction(name string) error {
	if _, known := functions[name]; !known {
		return fmt.Errorf("there is no function %s%s", name, fault.Suggest(name, Functions()))
	}
	return nil
}

func (f function) arity() string {
	switch f.most {
	case f.least:
		return fault.Count(f.least, "argument")
	case many:
		return "at least " + fault.Count(f.least, "argument")
	}
	return fmt.Sprintf("%d or %d arguments", f.least, f.most)
}

// typeOf gives jq's names.
func typeOf(s *site) datum {
	if s.args[0].form != plainForm {
		return s.fromText("time")
	}
	return s.fromText([]string{"null", "null", "boolean", "number", "string", "array", "object"}[s.args[0].Kind()])
}
