package reduction

import (
	"github.com/deltapipe/deltapipe/internal/base/number"
	"github.com/deltapipe/deltapipe/internal/model/value"
)

func init() {
	register(Reducer{
		Name: "SUM", takes: Numeric, Additive: true, CountsSamples: true,
		Help: "the sum", TimeHelp: "the sum of the samples, which are changes and not polls",
		overTime: shared[Tally]((*samples).result), overRecords: shared[Summary]((*total).sumOfRecords),
	})
	register(Reducer{
		Name: "AVG", Alias: "AVERAGE", takes: Numeric, CountsSamples: true,
		Help: "the mean", TimeHelp: "the mean of the samples, however long each held",
		overTime: shared[Tally]((*samples).mean), overRecords: shared[Summary]((*total).mean),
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

func (t *total) mean(*Span) value.Value {
	if t.n == 0 {
		return value.Value{}
	}
	return value.FromNumber(t.sum.Total().Div(number.Int(t.n)))
}

// samples is a total over time.
type samples struct {
	total
	// old stands in for the mean of a span without an event.
	old    number.Number
	hasOld bool
}

func (s *samples) Add(run *Run) {
	for i := range run.Stays {
		switch stay := &run.Stays[i]; {
		case stay.Carried:
		case stay.IsOld:
			s.old, s.hasOld = stay.Number, stay.Kind == Numeric
		default:
			s.add(&stay.Item, 1)
		}
	}
}

func (s *samples) Merge(later Tally) {
	other := later.(*samples)
	s.n += other.n
	s.sum.Merge(&other.sum)
	if other.hasOld {
		s.old, s.hasOld = other.old, true
	}
}

func (s *samples) Reset() { *s = samples{} }

func (s *samples) result(span *Span) value.Value {
	if s.n == 0 {
		return value.Value{}
	}
	return s.sumOfRecords(span)
}

func (s *samples) mean(span *Span) value.Value {
	if s.n == 0 && s.hasOld {
		return value.FromNumber(s.old)
	}
	return s.total.mean(span)
}
