package reduction

import (
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

func init() {
	register(Reducer{
		Name: "MIN", takes: Date, Help: "the least number or date",
		overTime:    shared[Tally](func(x *least, _ *Span) value.Value { return x.result() }),
		overRecords: single[Summary](func() *heap { return &heap{order: leastFirst} }, (*heap).result),
	})
	register(Reducer{
		Name: "MAX", takes: Date, Help: "the greatest number or date",
		overTime:    shared[Tally](func(x *greatest, _ *Span) value.Value { return x.result() }),
		overRecords: single[Summary](func() *heap { return &heap{order: greatestFirst} }, (*heap).result),
	})
	register(Reducer{
		Name: "ARGMIN", takes: Date, Dated: true,
		Help: "of pairs [a,b]: the a of the least b", TimeHelp: "the first time at which the MIN held",
		overRecords: argumentForm(leastFirst),
		overTime:    shared[Tally]((*least).when),
	})
	register(Reducer{
		Name: "ARGMAX", takes: Date, Dated: true,
		Help: "of pairs [a,b]: the a of the greatest b", TimeHelp: "the first time at which the MAX held",
		overRecords: argumentForm(greatestFirst),
		overTime:    shared[Tally]((*greatest).when),
	})
}

type (
	least    struct{ extreme }
	greatest struct{ extreme }
)

func (x *least) Add(run *Run)         { x.add(run, leastFirst) }
func (x *greatest) Add(run *Run)      { x.add(run, greatestFirst) }
func (x *least) Merge(later Tally)    { x.merge(&later.(*least).extreme, leastFirst) }
func (x *greatest) Merge(later Tally) { x.merge(&later.(*greatest).extreme, greatestFirst) }

// An extreme is an item, and the first time at which it held.
type extreme struct {
	Item
	at stream.Time
}

func (x *extreme) add(run *Run, order order) {
	for i := range run.Stays {
		if stay := &run.Stays[i]; stay.Kind >= Date {
			x.challenge(&stay.Item, stay.From, order)
		}
	}
}

func (x *extreme) merge(later *extreme, order order) {
	if later.Kind != Missing {
		x.challenge(&later.Item, later.at, order)
	}
}

func (x *extreme) Reset() { *x = extreme{} }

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
