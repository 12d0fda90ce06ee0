package reduction

import (
	"github.com/deltapipe/deltapipe/internal/base/number"
	"github.com/deltapipe/deltapipe/internal/model/value"
)

func init() {
	register(Reducer{
		Name: "SUM", takes: Numeric, Additive: true,
		Help: "the sum", TimeHelp: "the sum of the samples, which are changes and not polls",
		overTime: shared[Tally]((*total).sumOfSamples), overRecords: shared[Summary]((*total).sumOfRecords),
	})
	register(Reducer{
		Name: "AVG", Alias: "AVERAGE", takes: Numeric,
		Help: "the mean", TimeHelp: "the mean of the samples, however long each held",
		overTime: shared[Tally]((*total).mean), overRecords: shared[Summary]((*total).mean),
	})
}

// A total counts numbers and adds them up.
type total struct {
	count
	sum number.Sum
}

func (t *total) add(it *Item, sign int64) {
	if it.Kind == Numeric {
		t.n += sign
		t.sum.Add(it.Number, sign)
	}
}

func (t *total) Add(run *Run) {
	for i := range run.Stays {
		if stay := &run.Stays[i]; !stay.Carried {
			t.add(&stay.Item, 1)
		}
	}
}

func (t *total) Merge(later Tally) {
	other := later.(*total)
	t.n += other.n
	t.sum.Merge(&other.sum)
}

func (t *total) Reset() { *t = total{} }

func (t *total) Change(_ int, from, to *Item) {
	t.add(from, -1)
	t.add(to, 1)
}

func (t *total) AppendPart(dst []value.Value) []value.Value {
	return append(t.count.AppendPart(dst), value.FromNumber(t.sum.Total()))
}

func (t *total) Combine(seat int, part []value.Value, sign int64) bool {
	return len(part) == 2 && t.count.Combine(seat, part[:1], sign) && combineSum(&t.sum, part[1], sign)
}

func combineSum(into *number.Sum, part value.Value, sign int64) bool {
	n, ok := part.Number()
	if !ok {
		n, ok = number.ParseSum(part.JSON())
	}
	into.Add(n, sign)
	return ok
}

func (t *total) sumOfRecords(*Span) value.Value { return value.FromNumber(t.sum.Total().Rounded()) }

func (t *total) sumOfSamples(span *Span) value.Value {
	if t.n == 0 {
		return value.Value{}
	}
	return t.sumOfRecords(span)
}

func (t *total) mean(*Span) value.Value {
	if t.n == 0 {
		return value.Value{}
	}
	return value.FromNumber(t.sum.Total().Div(number.Int(t.n)))
}
