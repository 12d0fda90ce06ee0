package expression

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// A site is one operator or call in an expression. Mixed kinds are normal in
// schema-free data, so values that do not suit it give null. It is a mistake
// only if none ever did, or if one was meant as a number or a date, as "1,200" is.
type site struct {
	x    *Expr
	node *Node
	args []datum // of the evaluation under way

	// lenient is set for a call before ??, which is expected to fail at times, and for a test for null.
	lenient bool
	// unfit is about this evaluation, and fitted about any so far.
	unfit, fitted bool
	firstMisfit   string

	loop
	quotients []quotient
	patterns  patternCache
	dates     [2]parsedDate
	layout    string // the latest that was found good
}

// Check doubts each operation that has met only values that do not suit it. Call it at the end of the input.
func (x *Expr) Check(warn fault.Warn) error {
	for i, s := range x.sites {
		subject := fmt.Sprintf("%d %.200s", i, x.Source)
		if s.fitted {
			warn.Clear(fault.WrongKind, subject)
		} else if s.firstMisfit != "" {
			text := fmt.Sprintf("%s: %s met only values of the wrong kind, as in %s", x.Source, s.node.name(), s.firstMisfit)
			if err := warn.Doubt(fault.WrongKind, subject, text, true); err != nil {
				return err
			}
		}
	}
	return nil
}

// misfit notes that s.args do not suit, and returns null.
func (s *site) misfit(hint string) datum {
	s.unfit = true
	if s.fitted || s.lenient || s.firstMisfit != "" {
		return datum{}
	}
	for _, arg := range s.args {
		if arg.Kind() == value.String && arg.Size() == len(`""`) { // an empty cell says nothing
			return datum{}
		}
	}
	s.firstMisfit = s.String()
	if s.x.Key != "" {
		s.firstMisfit += " in " + s.x.Key
	}
	s.firstMisfit += hint
	return datum{}
}

const (
	numberHint = `; make it a number, as in float(replace(x, ",", "")), or pass over it with float(x) ?? null`
	dateHint   = `; read it with a layout, as in date(x, "%m/%d/%Y"), or pass over it with date(x) ?? null`
)

// unread is misfit for an argument that should have been a number or a date.
func (s *site) unread(d datum, hint string) datum {
	switch {
	case d.months != 0:
		s.x.refuse(`months and years have no fixed length; add them to a date, as in date(x) < @time - duration("1mo")`)
	case d.Kind() != value.String || !bytes.ContainsAny(value.Text(d.JSON()), "0123456789"),
		strings.HasPrefix(hint, numberHint) && !d.ResemblesNumber() && !startsWithDate(d):
		return s.misfit("")
	case !s.lenient:
		s.x.refuse("cannot read %s in %s%s", d.Value, s, hint)
	}
	return s.misfit(hint)
}

// String shows the operation with its values.
func (s *site) String() string {
	shown := make([]string, len(s.args))
	for i, arg := range s.args {
		shown[i] = s.x.plain(arg).String()
		if s.x.plain(arg).IsMissing() {
			shown[i] = "…"
		}
	}
	if s.node.Kind == Binary {
		return strings.Join(shown, " "+s.node.Text+" ")
	}
	return s.node.name() + "(" + strings.Join(shown, ", ") + ")"
}

// One evaluation has one budget, in bytes. Whatever builds a value pays for its
// memory, and whatever only takes time pays about a byte for each ten
// nanoseconds. Nothing is paid back, so the budget bounds both.
const (
	baseBudget = 64 << 20
	// budgetPerByte is added for each byte that the expression reads from its record.
	budgetPerByte = 4

	stepCost  = 4  // one part of a predicate
	keptCost  = 64 // a value that is kept in a slice or a map
	scanBytes = 8  // text that is only read costs one for this many bytes
)

// product multiplies costs without overflow.
func product(a, b int) int { return int(min(int64(min(a, 1<<30))*int64(min(b, 1<<30)), 1<<30)) }

func (s *site) spend(cost int) {
	s.x.spent += cost
	if s.x.spent > baseBudget {
		s.checkBudget()
	}
}

func (s *site) checkBudget() {
	read := 0
	for _, v := range s.x.in {
		read += v.Size()
	}
	if budget := baseBudget + budgetPerByte*min(read, stream.MaxLine); s.x.spent > budget {
		s.x.refuse("%s goes over the budget of an expression, which is %d MiB of values and steps for this record; "+
			"compute less at once, or make a record of each element with noam-link extract", s.node.name(), budget>>20)
	}
}

// refuse abandons the evaluation. It panics, so that no closure has to pass an error on.
func (x *Expr) refuse(format string, args ...any) {
	x.refusal = fmt.Errorf("%s: %s", x.Source, fmt.Sprintf(format, args...))
	if x.Key != "" {
		x.refusal = fmt.Errorf("%s: %w", x.Key, x.refusal)
	}
	panic(x.refusal)
}

// catch is deferred, and turns a refusal into the error.
func (x *Expr) catch(err *error) {
	if x.refusal != nil {
		_ = recover()
		*err, x.refusal = x.refusal, nil
	}
}
