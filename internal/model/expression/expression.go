// Package expression evaluates the conditions of sigma and the formulas of pi:
//
//	x, err := expression.Compile(`x / (x + d)`, 0)
//	share, err := x.Eval([]value.Value{value.Int(1), value.Int(3)}) // in the order of x.Inputs()
//
// An expression is a tree of Nodes, which is parsed from text or built as values.
// It compiles to closures, which allocate only to return text or to make a container.
package expression

import (
	"errors"
	"strings"
	"time"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// TimePath is how an expression names the stream's clock.
const TimePath = "@time"

// PrevOnlyInPi is why Compile refuses prev.
const PrevOnlyInPi = "prev works only in pi; compute it first, as in: pi --keep 'was=prev(x)' | sigma 'x > was'"

// An Expr is a compiled expression. It is not safe for concurrent use.
type Expr struct {
	// Key is that of the record being judged. It serves only for messages.
	Key string
	// Source is how messages name the expression.
	Source string

	tree   *Node
	inputs []Input
	eval   evaluator
	sites  []*site

	timed, needsZone bool
	now              stream.Time
	zone             *time.Location
	renewed          []renewedInput

	in      []value.Value // of the evaluation under way
	text    []byte        // the memory for the texts that it makes
	hasMade bool          // some
	spent   int           // of its budget
	refusal error         // set while it is being abandoned
}

// An Input is a path that an expression reads. A path that is guarded, by ?? or a
// test for null, has a Selector that is Optional.
type Input struct {
	Selector *record.Selector
	// Earlier is set for prev(PATH).
	Earlier bool
}

// Compile reads the expression that starts at the given offset of an argument.
// Its error is a usage error with a caret.
func Compile(arg string, offset int) (*Expr, error) { return compileText(arg, offset, false) }

// CompileWithPrev is Compile for an operator that can give an Earlier input.
func CompileWithPrev(arg string, offset int) (*Expr, error) { return compileText(arg, offset, true) }

func compileText(arg string, offset int, prev bool) (*Expr, error) {
	tree, err := Parse(arg, offset)
	if err != nil {
		return nil, err
	}
	x, err := compile(tree, prev)
	if flaw, ok := errors.AsType[*flaw](err); ok {
		return nil, fault.At(arg, flaw.at, "bad expression: %s", flaw.reason)
	}
	x.Source = strings.TrimSpace(arg[offset:])
	return x, nil
}

// New compiles a tree. Its error is one line, with no position.
func New(tree *Node) (*Expr, error) {
	x, err := compile(tree, false)
	if err != nil {
		return nil, err
	}
	x.Source = tree.String()
	return x, nil
}

// Tree returns what x was compiled from.
func (x *Expr) Tree() *Node { return x.tree }

// Inputs returns what Eval and Test take, in their order.
func (x *Expr) Inputs() []Input { return x.inputs }

// Selectors returns those of the Inputs.
func (x *Expr) Selectors() []*record.Selector {
	selectors := make([]*record.Selector, len(x.inputs))
	for i, in := range x.inputs {
		selectors[i] = in.Selector
	}
	return selectors
}

// Timed reports whether x reads @time.
func (x *Expr) Timed() bool { return x.timed }

// SetTime sets @time.
func (x *Expr) SetTime(now stream.Time) { x.now = now }

// SetZone sets the zone in which dates are read, taken apart and printed. It is UTC at first.
func (x *Expr) SetZone(zone *time.Location) { x.zone = zone }

// Eval returns x's value, which may share the memory of an input. In place of
// null it is absent, unless x is nothing but a path.
func (x *Expr) Eval(in []value.Value) (_ value.Value, err error) {
	defer x.catch(&err)
	x.start(in)
	result := x.plain(x.eval())
	if result.Kind() == value.Null && x.tree.Kind != Path {
		return value.Value{}, nil
	}
	if result.Kind() >= value.Array && result.Size() > 2*stream.MaxDepth && x.spent > 0 {
		if _, _, err := jsontext.Scan(result.JSON(), 0); err != nil {
			x.refuse("the result is nested deeper than the limit of %d levels", stream.MaxDepth)
		}
	}
	if x.hasMade && result.Kind() == value.String {
		return result.Clone(), nil
	}
	return result, nil
}

func (x *Expr) start(in []value.Value) {
	x.in, x.spent, x.text, x.hasMade = in, 0, x.text[:0], false
	if x.renewed != nil {
		x.renew()
	}
}

// Test reports whether x is neither false nor null.
func (x *Expr) Test(in []value.Value) (_ bool, err error) {
	defer x.catch(&err)
	x.start(in)
	return x.eval().isTruthy(), nil
}

// Read puts a record's values for the Inputs in room, and makes it the record being judged.
func (x *Expr) Read(r *record.Record, room []value.Value) ([]value.Value, error) {
	x.Key, room = r.Key, room[:0]
	for _, in := range x.inputs {
		v, err := in.Selector.Read(r)
		if err != nil {
			return nil, err
		}
		room = append(room, value.Of(v))
	}
	return room, nil
}
