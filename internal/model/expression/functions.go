package expression

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/builtin"
	"github.com/expr-lang/expr/vm/runtime"

	"github.com/deltapipe/deltapipe/internal/model/fault"
)

type function = func(args ...any) (any, error)

// The functions on offer. Those of expr that count from 0, lose digits, or whose result
// would differ from run to run, are left out or replaced.
var (
	testingIterations = []string{"all", "any", "none", "one", "count", "filter", "find", "findLast"}
	otherIterations   = []string{"map", "sum", "sortBy", "reduce"}
	borrowed          = []string{
		"first", "fromBase64", "fromJSON", "hasPrefix", "hasSuffix", "join", "last", "len",
		"lower", "replace", "reverse", "sort", "split", "take", "toBase64", "trim", "trimPrefix", "trimSuffix", "upper",
	}
	replaced = map[string]function{
		"string": func(args ...any) (any, error) { return text(args[0]), nil },
		"repeat": func(args ...any) (any, error) { return strings.Repeat(args[0].(string), runtime.ToInt(args[1])), nil },
		"toJSON": func(args ...any) (any, error) { return string(encode(args[0])), nil },
		"keys": func(args ...any) (any, error) {
			return fields(args[0], func(name string, _ any) any { return name }), nil
		},
		"values": func(args ...any) (any, error) { return fields(args[0], func(_ string, v any) any { return v }), nil },
		"indexOf": func(args ...any) (any, error) {
			before, _, found := strings.Cut(args[0].(string), args[1].(string))
			if !found {
				return nil, nil
			}
			return utf8.RuneCountInString(before) + 1, nil
		},
	}
)

func isIteration(name string) bool {
	return slices.Contains(testingIterations, name) || slices.Contains(otherIterations, name)
}

func checkFunction(name string) error {
	names := slices.Concat(testingIterations, otherIterations, borrowed, slices.Collect(maps.Keys(replaced)), slices.Collect(maps.Keys(numeric)),
		slices.Collect(maps.Keys(calendar)), slices.Collect(maps.Keys(ofLists)), summaries, []string{"type", "date", "duration", "prev"})
	if !slices.Contains(names, name) {
		return fmt.Errorf("there is no function %s%s", name, fault.Suggest(name, names))
	}
	return nil
}

func fields(object any, pick func(name string, v any) any) []any {
	list := []any{}
	for _, name := range slices.Sorted(maps.Keys(object.(map[string]any))) {
		list = append(list, pick(name, object.(map[string]any)[name]))
	}
	return list
}

func (x *Expr) functions() (options []expr.Option) {
	define := func(name string, f function) { options = append(options, expr.Function(name, f)) }
	for name, operator := range x.operators() {
		what := strings.TrimSuffix(name, "!")
		define(name, func(args ...any) (any, error) {
			x.weigh(what, args[0])
			x.weigh(what, args[1])
			return operator(args[0], args[1]), nil
		})
	}
	define("truthy!", func(args ...any) (any, error) { return truthy(args[0]), nil })
	define("dated!", func(args ...any) (any, error) { x.besideDate(args[0]); return args[0], nil })
	define("key!", func(args ...any) (any, error) { x.weighAll("a key", args[0], 0); return args[0], nil })
	define("rank!", func(args ...any) (any, error) { return unwrapped(args[0]), nil })
	define("list!", func(args ...any) (any, error) { return x.iterated(args[0].(string), args[1], args[2].(int)), nil })
	define("slice!", func(args ...any) (any, error) { return x.slice(args[0], args[1], args[2]), nil })
	define("sum!", func(args ...any) (any, error) { return x.sum(args[0]), nil })
	options = append(options, expr.Function("type", func(args ...any) (any, error) { return typeName(args[0]), nil }, new(func(any) string)))
	named := x.dateFunctions()
	maps.Copy(named, replaced)
	maps.Copy(named, ofLists)
	for name, f := range numeric {
		named[name] = x.ofOne(f)
	}
	for _, name := range summaries {
		named[name] = x.summary(name)
	}
	for _, name := range borrowed {
		named[name] = callable(builtin.Builtins[builtin.Index[name]])
	}
	for name, f := range named {
		define(name, x.guarded(name, f))
	}
	return options
}

func callable(f *builtin.Function) func(args ...any) (any, error) {
	return func(args ...any) (any, error) {
		switch {
		case f.Fast != nil && len(args) != 1:
			return nil, fmt.Errorf("it takes one argument, not %d", len(args))
		case f.Fast != nil:
			return f.Fast(args[0]), nil
		case f.Safe != nil:
			result, _, err := f.Safe(math.MaxUint, args...) // the call is paid for
			if parts, isSplit := result.([]string); isSplit {
				list := make([]any, len(parts))
				for i, part := range parts {
					list[i] = part
				}
				return list, nil
			}
			return result, err
		}
		return f.Func(args...)
	}
}

// guarded makes a function give null for null, and for arguments that it
// rejects, so that the rest of the expression still counts.
func (x *Expr) guarded(name string, f function) function {
	rejected := func(args []any) any {
		var previews []string
		for i := 0; i < len(args) && x.misfits == 0; i++ { // only the first is told of
			previews = append(previews, preview(args[i]))
		}
		return x.misfit("%s(%s)", name, strings.Join(previews, ", "))
	}
	return func(args ...any) (result any, _ error) {
		if slices.Contains(args, nil) {
			return nil, nil
		}
		defer func() {
			if x.refusal == "" && recover() != nil { // expr's functions panic on a wrong type
				result = rejected(args)
			}
		}()
		if p, isPacked := args[0].(*packed); isPacked && len(args) == 1 {
			if answer, ok := p.answer(name); ok {
				return answer, nil
			}
		}
		if !isSlight(args) {
			x.charge(name, args)
		}
		result, err := f(args...)
		if err != nil {
			return rejected(args), nil
		}
		return result, nil
	}
}
