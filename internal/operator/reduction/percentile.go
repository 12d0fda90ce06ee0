package reduction

import (
	"strconv"

	"github.com/deltapipe/deltapipe/internal/base/number"
	"github.com/deltapipe/deltapipe/internal/model/value"
)

func init() {
	median := percentile("MEDIAN", 50)
	median.Help = "the middle value, or the lower of the two; likewise P1 to P99, by nearest rank"
	median.TimeHelp = "the middle value, by how long each held; likewise P1 to P99"
	register(median)
	register(Reducer{
		Name: "MEDIAN_CONT", takes: Numeric, Help: "the middle value, or the mean of the two, as in SQL",
		overRecords: single[Summary](newHalves, (*halves).midpoint),
	})
	for p := 1; p <= 99; p++ {
		register(percentile("P"+strconv.Itoa(p), int64(p)))
	}
}

func percentile(name string, p int64) Reducer {
	return Reducer{
		Name: name, takes: Numeric,
		overTime:    shared[Tally](func(h *histogram, _ *Span) value.Value { return h.percentile(p) }),
		overRecords: single[Summary](newHalves, func(h *halves, _ *Span) value.Value { return h.percentile(p) }),
	}
}

// rank returns p percent of a total, rounded up and without overflow.
func rank(total, p int64) int64 { return total/100*p + (total%100*p+99)/100 }

// halves keeps the numbers up to a rank apart from those above. It is put right only when it is read.
type halves struct{ low, high heap }

func newHalves() *halves { return &halves{heap{order: greatestFirst}, heap{order: leastFirst}} }

func (h *halves) Change(seat int, _, to *Item) {
	own, other := &h.low, &h.high
	if other.has(seat) {
		own, other = other, own
	}
	switch {
	case to.Kind != Numeric:
		own.remove(seat)
	case len(other.seats) == 0 || other.order.compare(to, other.first()) <= 0:
		own.set(seat, to)
	default:
		own.remove(seat)
		other.set(seat, to)
	}
}

func (h *halves) percentile(p int64) value.Value {
	wanted := int(rank(int64(len(h.low.seats)+len(h.high.seats)), p))
	for len(h.low.seats) > wanted {
		h.low.moveFirst(&h.high)
	}
	for len(h.low.seats) < wanted {
		h.high.moveFirst(&h.low)
	}
	return h.low.result(nil)
}

func (h *halves) midpoint(*Span) value.Value {
	median := h.percentile(50)
	if len(h.high.seats) == 0 || len(h.high.seats) < len(h.low.seats) {
		return median
	}
	return value.FromNumber(h.low.first().Number.Add(h.high.first().Number).Div(number.Int(2)))
}
