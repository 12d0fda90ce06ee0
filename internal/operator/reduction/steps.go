package reduction

import (
	"strconv"

	"github.com/deltapipe/deltapipe/internal/base/number"
	"github.com/deltapipe/deltapipe/internal/model/value"
)

func init() {
	register(Reducer{
		Name: "RISES", takes: Numeric, Counts: true, Help: "how many times the value rose",
		overTime: shared[Tally](func(g *growth, _ *Span) value.Value { return g.result(number.Int(g.Rises)) }),
	})
	register(Reducer{
		Name: "FALLS", takes: Numeric, Counts: true, Help: "how many times it fell",
		overTime: shared[Tally](func(g *growth, _ *Span) value.Value { return g.result(number.Int(g.Falls)) }),
	})
	usual := wrapping(32)
	usual.Help = "how much a 32-bit counter grew, whose every fall is a wrap; likewise GROWTH16 and GROWTH64"
	register(usual)
	register(wrapping(16))
	register(wrapping(64))
}

func wrapping(bits int) Reducer {
	root := number.Int(1 << (bits / 2))
	round := root.Mul(root)
	return Reducer{
		Name: "GROWTH" + strconv.Itoa(bits), takes: Numeric, Counts: true, Restarts: true,
		overTime: shared[Tally](func(g *growth, _ *Span) value.Value {
			return g.result(g.Increase.Add(round.Mul(number.Int(g.Falls))))
		}),
	}
}
