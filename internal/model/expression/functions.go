package expression

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/builtin"
	"github.com/expr-lang/expr/conf"

	"github.com/deltapipe/deltapipe/internal/model/fault"
)

type function = func(args ...any) (any, error)

// The functions on offer. Those of expr that count from 0, lose digits, or whose result
// would differ from run to run, are left out or replaced.
var (
	testingIterations = []string{"all", "any", "none", "one", "count", "filter", "find", "findLast"}
	otherIterations   = []string{"map", "sum", "sortBy", "reduce"}
	borrowed          = []string{
		"concat", "first", "flatten", "fromBase64", "fromJSON", "hasPrefix", "hasSuffix", "join", "last", "len",
		"lower", "repeat", "replace", "reverse", "sort", "split", "take", "toBase64", "trim", "trimPrefix", "trimSuffix", "uniq", "upper",
	}
	replaced = map[string]function{
		"string": func(args ...any) (any, error) { return text(args[0]), nil },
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
		slices.Collect(maps.Keys(calendar)), []string{"type", "date", "duration", "prev"})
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
	define := func(name string, f func(args []any) any) {
		options = append(options, expr.Function(name, func(args ...any) (any, error) { return f(args), nil }))
	}
	for name, operator := range x.operators() {
		define(name, func(args []any) any { return operator(args[0], args[1]) })
	}
	define("truthy!", func(args []any) any { return truthy(args[0]) })
	define("dated!", func(args []any) any { x.besideDate(args[0]); return args[0] })
	define("list!", func(args []any) any { list, _ := asList(args[0]); return list })
	define("slice!", func(args []any) any { return slice(args[0], args[1], args[2]) })
	define("sum!", func(args []any) any { return x.sum(args[0]) })
	options = append(options, expr.Function("type", func(args ...any) (any, error) { return typeName(args[0]), nil }, new(func(any) string)))
	for name, f := range replaced {
		define(name, x.guarded(name, f))
	}
	for name, f := range x.dateFunctions() {
		define(name, x.guarded(name, f))
	}
	for name, f := range numeric {
		define(name, x.guarded(name, f))
	}
	for _, name := range borrowed {
		define(name, x.guarded(name, callable(builtin.Builtins[builtin.Index[name]])))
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
			result, _, err := f.Safe(conf.DefaultMemoryBudget, args...)
			return result, err
		}
		return f.Func(args...)
	}
}

// guarded makes a function give null for null, and for arguments that it
// rejects, so that the rest of the expression still counts.
func (x *Expr) guarded(name string, f func(args ...any) (any, error)) func(args []any) any {
	return func(args []any) (result any) {
		if slices.Contains(args, nil) {
			return nil
		}
		rejected := func() any {
			shown := make([]string, len(args))
			for i, arg := range args {
				shown[i] = preview(arg)
			}
			return x.misfit("%s(%s)", name, strings.Join(shown, ", "))
		}
		defer func() {
			if recover() != nil { // expr's functions panic on a wrong type
				result = rejected()
			}
		}()
		result, err := f(args...)
		if err != nil {
			return rejected()
		}
		return result
	}
}
