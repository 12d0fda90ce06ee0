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
		Name: "MIN_ANY", takes: Text, Help: "MIN, or the least text if there is no number or date, as in SQL",
		overRecords: single[Summary](func() *textHeaps { return newTextHeaps(leastFirst) }, (*textHeaps).result),
	})
	register(Reducer{
		Name: "MAX_ANY", takes: Text, Help: "likewise for MAX",
		overRecords: single[Summary](func() *textHeaps { return newTextHeaps(greatestFirst) }, (*textHeaps).result),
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

// textHeaps keeps text apart, so that "n/a" among numbers is passed over.
type textHeaps struct{ numbers, texts heap }

func newTextHeaps(order order) *textHeaps { return &textHeaps{heap{order: order}, heap{order: order}} }

func (h *textHeaps) Change(seat int, from, to *Item) {
	h.numbers.Change(seat, from, to)
	if to.Kind == Text {
		h.texts.set(seat, to)
	} else {
		h.texts.remove(seat)
	}
}

func (h *textHeaps) deciding() *heap {
	if len(h.numbers.seats) > 0 {
		return &h.numbers
	}
	return &h.texts
}

func (h *textHeaps) result(span *Span) value.Value { return h.deciding().result(span) }

func (h *textHeaps) AppendPart(dst []value.Value) []value.Value { return h.deciding().AppendPart(dst) }

func (h *textHeaps) Combine(seat int, part []value.Value, sign int64) bool {
	it := Item{}
	if len(part) > 0 && sign > 0 {
		it.Value = part[0]
		it.classify()
	}
	h.Change(seat, nil, &it)
	return true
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
