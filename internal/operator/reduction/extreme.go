package reduction

import (
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

func init() {
	register(Reducer{
		Name: "MIN", takes: Date, Help: "the least number or date",
		overTime:    shared[Tally](func(b *bounds, _ *Span) value.Value { return b.least.result() }),
		overRecords: single[Summary](func() *heap { return &heap{order: leastFirst} }, (*heap).result),
	})
	register(Reducer{
		Name: "MAX", takes: Date, Help: "the greatest number or date",
		overTime:    shared[Tally](func(b *bounds, _ *Span) value.Value { return b.greatest.result() }),
		overRecords: single[Summary](func() *heap { return &heap{order: greatestFirst} }, (*heap).result),
	})
	register(Reducer{
		Name: "ARGMIN", takes: Date, Dated: true,
		Help: "of pairs [a,b]: the a of the least b", TimeHelp: "the first time at which the MIN held",
		overRecords: argumentForm(leastFirst),
		overTime:    shared[Tally](func(b *bounds, span *Span) value.Value { return b.least.when(span) }),
	})
	register(Reducer{
		Name: "ARGMAX", takes: Date, Dated: true,
		Help: "of pairs [a,b]: the a of the greatest b", TimeHelp: "the first time at which the MAX held",
		overRecords: argumentForm(greatestFirst),
		overTime:    shared[Tally](func(b *bounds, span *Span) value.Value { return b.greatest.when(span) }),
	})
}

type bounds struct{ least, greatest extreme }

// An extreme is an item, and the first time at which it held.
type extreme struct {
	Item
	at stream.Time
}

func (b *bounds) Add(run *Run) {
	for i := range run.Stays {
		if stay := &run.Stays[i]; stay.Kind >= Date {
			b.least.challenge(&stay.Item, stay.From, leastFirst)
			b.greatest.challenge(&stay.Item, stay.From, greatestFirst)
		}
	}
}

func (b *bounds) Merge(later Tally) {
	if other := later.(*bounds); other.least.Kind != Missing {
		b.least.challenge(&other.least.Item, other.least.at, leastFirst)
		b.greatest.challenge(&other.greatest.Item, other.greatest.at, greatestFirst)
	}
}

func (b *bounds) Reset() { *b = bounds{} }

func (x *extreme) challenge(it *Item, at stream.Time, order order) {
	if x.Kind != Missing {
		if place := order.compare(it, &x.Item); place > 0 || place == 0 && at >= x.at {
			return
		}
	}
	x.Item, x.at = *it, at
	x.Value = it.Value.Clone()
}

func (x *extreme) when(span *Span) value.Value {
	if x.Kind == Missing {
		return value.Value{}
	}
	return value.FromText(clock.Format(x.at, span.Zone))
}
