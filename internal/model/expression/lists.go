package expression

import (
	"errors"
	"slices"

	"github.com/expr-lang/expr/vm/runtime"
)

var errNoList = errors.New("not a list")

// ofLists are in place of expr's, which cannot see into a packed value, or take more than linear time or memory.
var ofLists = map[string]function{
	"concat": func(args ...any) (any, error) {
		lists := make([][]any, len(args))
		for i, arg := range args {
			lists[i] = arg.([]any)
		}
		if len(args) == 0 {
			return nil, errNoList
		}
		return slices.Concat(lists...), nil
	},
	"flatten": ofOneList(func(list []any) []any { return appendFlat(nil, list) }),
	"uniq": ofOneList(func(list []any) (distinct []any) {
		seen := map[string]bool{}
		for _, element := range list {
			if spelled := string(encode(element)); !seen[spelled] {
				seen[spelled], distinct = true, append(distinct, element)
			}
		}
		return distinct
	}),
}

func ofOneList(f func([]any) []any) function {
	return func(args ...any) (any, error) {
		if list, ok := asList(args[0]); ok && len(args) == 1 {
			return f(list), nil
		}
		return nil, errNoList
	}
}

func appendFlat(flat, list []any) []any {
	for _, element := range list {
		if inner, ok := asList(element); ok {
			flat = appendFlat(flat, inner)
		} else {
			flat = append(flat, element)
		}
	}
	return flat
}

// iterated returns the list for a function with a predicate, and pays for the whole loop.
func (x *Expr) iterated(function string, v any, costOfEach int) []any {
	if p, isPacked := v.(*packed); isPacked && p.opened == nil && p.isArray() && p.unpackingCost() > x.left {
		x.overspent(function)
	}
	list, _ := asList(v)
	x.spend(function, product(len(list), costOfEach))
	return list
}

// span returns the range from..through.
func (x *Expr) span(from, through any) any {
	first, last := runtime.ToInt(from), runtime.ToInt(through)
	length := int(max(0, min(float64(last)-float64(first)+1, mostCost)))
	if length < 1<<20 && last >= first { // a float cannot tell large neighbours apart
		length = last - first + 1
	}
	x.spend("a range", product(length, slotCost+8))
	list := make([]any, length)
	for i := range list {
		list[i] = first + i
	}
	return list
}
