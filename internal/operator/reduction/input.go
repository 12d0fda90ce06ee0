package reduction

import (
	"fmt"

	"github.com/deltapipe/deltapipe/internal/base/number"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
)

// A Kind tells which reducers can use a value. One that takes a kind also takes the later ones.
type Kind uint8

// The kinds. Numbers, text that spells one and booleans are Numeric.
const (
	Missing Kind = iota
	Other
	Text
	Date
	Numeric
)

// An Item is a value that has been read for the reducers.
type Item struct {
	Value  value.Value
	Number number.Number // if it is Numeric
	Kind   Kind
}

// classify raises the kind to what the value is.
func (it *Item) classify() {
	if n, ok := it.Value.Numeric(); ok {
		it.Number, it.Kind = n, Numeric
	} else if it.Value.Ranked().Rank == value.RankDate {
		it.Kind = Date
	} else if it.Value.Kind() == value.String {
		it.Kind = Text
	}
}

func (it *Item) compare(other *Item) int {
	if it.Kind == Numeric && other.Kind == Numeric {
		return it.Number.Cmp(other.Number)
	}
	return it.Value.Compare(other.Value)
}

// result returns a number in its shortest spelling, or a date as it is.
func (it *Item) result() value.Value {
	if it.Kind == Numeric {
		return value.FromNumber(it.Number)
	}
	return it.Value
}

// An Input is a path whose values are reduced. It passes over a value of the
// wrong kind, such as "n/a", unless that was meant as a number or none was right.
type Input struct {
	*record.Selector
	// Takes is the least kind that all its reducers can use.
	Takes      Kind
	takesPairs bool

	fitted      bool
	firstMisfit string
	// lookalike is the fault of the first text that may be meant as a number. Among texts alone, it is none.
	lookalike error
}

// Read sets an item to a value of a record, whose memory it then shares.
func (in *Input) Read(it *Item, v value.Value, key string) error {
	if in.takesPairs && !v.IsMissing() && (v.Kind() != value.Array || value.Count(v.JSON()) != 2) {
		return fmt.Errorf("%s: %s is %s, and over records ARGMIN, ARGMAX and CORR take a pair; make one first, as in: pi --keep 'p=[name,%[2]s]' | psi p,ARGMAX", key, in.Text, v)
	}
	if in.ReadDecimal(it, v) {
		return nil
	}
	*it = Item{Value: v}
	if v.IsMissing() {
		return nil
	}
	it.Kind = Other
	if in.Takes <= Other {
		return nil
	}
	it.classify()
	if it.Kind == Text && in.Takes == Text {
		return in.noteText(v, key)
	}
	if it.Kind >= in.Takes {
		in.fitted = true
		return nil
	}
	return in.misfit(v, key)
}

// ReadDecimal is the usual case of Read, which is small enough to be inlined. It reports whether that applied.
func (in *Input) ReadDecimal(it *Item, v value.Value) bool {
	digits, scale, ok := v.Decimal()
	if ok {
		it.Value, it.Number, it.Kind, in.fitted = v, number.Decimal(digits, scale), Numeric, true
	}
	return ok
}

func (in *Input) noteText(v value.Value, key string) error {
	if in.lookalike == nil && v.ResemblesNumber() {
		in.lookalike = in.misfit(v, key)
	}
	if in.fitted {
		return in.lookalike
	}
	return nil
}

func (in *Input) misfit(v value.Value, key string) error {
	switch {
	case v.Kind() == value.Number:
		return fmt.Errorf("%s: %s is %s, which is too long for arithmetic", key, in.Text, v)
	case v.ResemblesNumber():
		return fmt.Errorf(`%s: %s is %s, which is not a number; make one first, as in: pi --keep 'n=float(replace(%s, ",", "")) ?? null'`, key, in.Text, v, in.Text)
	case in.firstMisfit == "" && v.Size() > len(`""`): // an empty cell says nothing
		in.firstMisfit = fmt.Sprintf("%s in %s", v, key)
	}
	return nil
}

// Check doubts a path that has had only values of the wrong kind. Call it at the end of the input.
func (in *Input) Check(warn fault.Warn) error {
	if in.Takes <= Other {
		return nil
	}
	if in.fitted {
		warn.Clear(fault.WrongKind, in.Text)
		return in.lookalike
	}
	if in.firstMisfit != "" {
		return warn.Doubt(fault.WrongKind, in.Text, fmt.Sprintf("%s is never a number, but for example %s; name a path that is, or use CNT or UNIQUE", in.Text, in.firstMisfit), true)
	}
	return nil
}
