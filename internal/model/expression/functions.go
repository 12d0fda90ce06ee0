package expression

import (
	"encoding/base64"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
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

	"lower":      ofText(strings.ToLower),
	"upper":      ofText(strings.ToUpper),
	"trim":       takes(1, 2, trim),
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

	"date":     {least: 1, most: 2, call: date, zoned: true},
	"duration": takes(1, 1, duration),
	"unix":     {least: 1, most: 1, zoned: true, call: func(s *site) datum { return datum{Value: seconds(stream.TimeOf(s.date(0)))} }},
	"year":     datePart(time.Time.Year),
	"month":    datePart(func(t time.Time) int { return int(t.Month()) }),
	"day":      datePart(time.Time.Day),
	"weekday":  datePart(func(t time.Time) int { return (int(t.Weekday())+6)%7 + 1 }),
	"hour":     datePart(time.Time.Hour),
	"minute":   datePart(time.Time.Minute),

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

func toString(s *site) datum {
	text, _ := s.x.spelled(s.args[0])
	return s.fromText(string(text))
}

func trim(s *site) datum {
	if len(s.args) == 1 {
		return s.fromText(strings.TrimSpace(s.text(0)))
	}
	s.spend(product(s.args[0].Size()/scanBytes, s.args[1].Size()/scanBytes))
	return s.fromText(strings.Trim(s.text(0), s.text(1)))
}

func split(s *site) datum {
	text, separator := s.text(0), s.text(1)
	s.spend(product(strings.Count(text, separator), keptCost))
	list := listing{site: s}
	for _, part := range strings.SplitN(text, separator, s.integerOr(2, -1)) {
		list.add(datum{Value: value.FromText(part)})
	}
	return list.close()
}

func join(s *site) datum {
	var joined []byte
	separator, before := s.secondOr(""), ""
	for element := range elements(s.array(0)) {
		s.spend(stepCost + len(before))
		if text, _ := s.x.spelled(element); !element.IsMissing() {
			joined, before = append(append(joined, before...), text...), separator
		}
	}
	return s.fromText(string(joined))
}

func replace(s *site) datum {
	text, old, replacement := s.text(0), s.text(1), s.text(2)
	s.spend(product(strings.Count(text, old), len(replacement)))
	return s.fromText(strings.Replace(text, old, replacement, s.integerOr(3, -1)))
}

func repeat(s *site) datum {
	text, times := s.text(0), max(0, s.integerOr(1, 0))
	s.spend(product(len(text), times))
	return datum{Value: value.FromText(strings.Repeat(text, times))}
}

func indexOf(s *site) datum {
	before, _, found := strings.Cut(s.text(0), s.text(1))
	if !found {
		return datum{}
	}
	return whole(utf8.RuneCountInString(before) + 1)
}

func fromJSON(s *site) datum {
	json, err := jsontext.Parse([]byte(s.text(0)))
	if err != nil {
		return s.misfit("")
	}
	s.spend(len(json))
	return datum{Value: value.Of(json)}
}

func fromBase64(s *site) datum {
	decoded, err := base64.StdEncoding.DecodeString(s.text(0))
	if err != nil {
		return s.misfit("")
	}
	return s.fromText(strings.ToValidUTF8(string(decoded), "\ufffd"))
}
