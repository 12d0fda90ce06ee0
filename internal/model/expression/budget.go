package expression

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/deltapipe/deltapipe/internal/base/number"
	"github.com/deltapipe/deltapipe/stream"
)

// One evaluation has one budget, in bytes. Whatever builds a value pays for its
// memory before it does, and whatever only takes time pays about a byte for
// each ten nanoseconds. Nothing is paid back, so the budget bounds both.
const (
	baseBudget = 64 << 20
	// budgetPerByte is added for each byte that the expression reads from its record.
	budgetPerByte = 4

	stepCost   = 4   // a part of a predicate, or a look at an element
	slotCost   = 16  // a value's place in a list
	objectCost = 400 // a Go map
	fieldCost  = 96  // a field in one
	sortCost   = 64  // a value that is sorted or indexed
	scanBytes  = 8   // text that is only read costs one for this many bytes
)

// mostCost is more than any budget.
const mostCost = 1 << 30

// product multiplies without overflow.
func product(a, b int) int { return int(min(float64(a)*float64(b), mostCost)) }

type budget struct {
	left, granted int
	// refusal is set while an evaluation is being abandoned.
	refusal string
}

// grant adds to the budget for an input. Paths may overlap, so it stops at the size of the largest record.
func (b *budget) grant(size int) {
	size = min(size, stream.MaxLine-b.granted)
	b.left, b.granted = b.left+budgetPerByte*size, b.granted+size
}

func (b *budget) spend(what string, cost int) {
	if b.left -= cost; b.left < 0 {
		b.overspent(what)
	}
}

func (b *budget) overspent(what string) {
	b.refuse("%s goes over the budget of an expression, which is %d MiB of values and steps for this record; "+
		"compute less at once, or make a record of each element with noam-link extract", what, (baseBudget+budgetPerByte*b.granted)>>20)
}

// refuse abandons the evaluation. It panics, since that is the one way out of expr's loops.
func (b *budget) refuse(format string, args ...any) {
	b.refusal = fmt.Sprintf(format, args...)
	panic(b.refusal)
}

// catch is deferred, and turns a refusal into the error.
func (x *Expr) catch(err *error) {
	if x.refusal != "" {
		_ = recover() // there is none if expr has caught it
		*err = fmt.Errorf("%s: %s: %s", x.key, x.source, x.refusal)
	}
}

// weigh pays for reading a scalar.
func (b *budget) weigh(what string, v any) {
	if _, whole := v.(int); !whole { // this much is inlined
		b.weighOther(what, v)
	}
}

func (b *budget) weighOther(what string, v any) {
	switch v := v.(type) {
	case string:
		b.spend(what, len(v)/scanBytes)
	case number.Number:
		b.spend(what, stepCost*v.Digits())
	}
}

// weighAll pays for spelling out v, and extra for each value in it. A list can hold
// another many times over, and then only this walk shows how large it is.
func (b *budget) weighAll(what string, v any, extra int) { b.walk(what, v, extra, 0) }

func (b *budget) walk(what string, v any, extra, depth int) {
	if depth > stream.MaxDepth {
		b.refuse("%s is nested deeper than the limit of %d levels", what, stream.MaxDepth)
	}
	b.spend(what, slotCost+extra)
	switch v := v.(type) {
	case string:
		b.spend(what, len(v))
	case []any:
		for _, element := range v {
			b.walk(what, element, extra, depth+1)
		}
	case map[string]any:
		for name, field := range v {
			b.spend(what, len(name))
			b.walk(what, field, extra, depth+1)
		}
	case *packed:
		b.spend(what, len(v.text)+extra*bytes.Count(v.text, []byte(",")))
	default:
		b.weigh(what, v)
	}
}

// costOf returns what one run through a predicate costs, apart from what its operations pay themselves.
func costOf(n *Node) int {
	cost := stepCost
	switch n.Kind {
	case Call:
		cost += slotCost
	case List:
		cost += slotCost * (2 + len(n.Args))
	case Object:
		cost += objectCost + fieldCost*len(n.Args)/2
	}
	for _, arg := range n.Args {
		cost += costOf(arg)
	}
	return cost
}

// isSlight reports whether a call has one short scalar, of which no function makes much.
func isSlight(args []any) bool {
	switch v := args[0].(type) {
	case int, float64:
		return len(args) == 1
	case string:
		return len(args) == 1 && len(v) <= slotCost
	}
	return false
}

// charge pays for a call before it is made, and unpacks the arguments if the function needs that.
func (b *budget) charge(name string, args []any) {
	text, elements := 0, 0
	for i := range args {
		switch name {
		case "min", "max", "mean": // they pay as they go
			continue
		case "string", "toJSON", "date", "year", "month", "day", "weekday", "hour", "minute", "unix":
			b.weighAll(name, args[i], stepCost)
			continue
		case "flatten", "join":
			b.weighAll(name, args[i], slotCost)
		case "sort", "uniq", "median":
			b.weighAll(name, args[i], sortCost)
		}
		switch args[i] = unpacked(args[i]); arg := args[i].(type) {
		case string:
			text += len(arg)
		case []any:
			elements += len(arg)
		case map[string]any:
			elements += len(arg) * sortCost / slotCost
		default:
			b.weigh(name, arg)
		}
	}
	b.spend(name, text/scanBytes+growth(name, args, text, elements))
}

// growth returns the most that a call builds, given the bytes and the elements in its arguments.
func growth(name string, args []any, text, elements int) int {
	str := func(i int) string { s, _ := args[min(i, len(args)-1)].(string); return s }
	pieces := func(limitAt int) int {
		n := strings.Count(str(0), str(1)) + 1
		if limit, given := args[len(args)-1].(int); given && len(args) > limitAt && limit >= 0 {
			return min(n, limit)
		}
		return n
	}
	switch name {
	case "lower", "upper", "toBase64", "fromBase64":
		return text + text/2
	case "concat", "reverse", "keys", "values":
		return slotCost * elements
	case "trim": // each character may be looked for in the second argument
		return product(len(str(0))/scanBytes, (text-len(str(0)))/slotCost)
	case "join":
		return product(elements, len(str(1)))
	case "repeat":
		times, _ := asNumber(args[1])
		return int(max(0, min(float64(text)*times.Float64(), mostCost)))
	case "replace":
		return text + product(pieces(3), len(str(2)))
	case "split":
		return 3 * slotCost * pieces(2)
	case "fromJSON":
		return 2*text + sortCost*(strings.Count(str(0), ",")+strings.Count(str(0), "[")) + objectCost*strings.Count(str(0), "{")
	}
	return 0
}
