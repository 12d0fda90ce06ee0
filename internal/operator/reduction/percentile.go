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

func (h *halves) percentile(p int64) value.Value {
	if h.count == 0 {
		return value.Value{}
	}
	n, _ := h.around(int(rank(int64(h.count), p)))
	return value.FromNumber(n)
}

func (h *halves) midpoint(*Span) value.Value {
	if h.count == 0 || h.count%2 == 1 {
		return h.percentile(50)
	}
	lower, upper := h.around(h.count / 2)
	return value.FromNumber(lower.Add(upper).Div(number.Int(2)))
}
