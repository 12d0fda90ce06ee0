package reduction_test

import (
	"math/rand/v2"
	"testing"

	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/operator/reduction"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

// BenchmarkChange is the cost of one change for each reducer, with 500 records whose values are from 0 to 39.
func BenchmarkChange(b *testing.B) {
	const records = 500
	random, input := rand.New(rand.NewPCG(1, 1)), &reduction.Input{}
	stays := make([]reduction.Stay, 1<<12)
	for i := range stays {
		input.ReadDecimal(&stays[i].Item, value.Int(random.Int64N(40)))
		stays[i].From, stays[i].Length = stream.Time(i)*stream.Second, stream.Second
	}
	for _, name := range reduction.OverTime.Names() {
		b.Run("phi/"+name, func(b *testing.B) {
			sources, err := reduction.OverTime.Parse([]string{"x," + name})
			streamtest.Must(b, err)
			tally, counter := sources[0].AppendStates(nil)[0], &reduction.Counter{}
			for b.Loop() {
				if sources[0].Funcs[0].Counts {
					counter.Read(stays, stream.MinTime)
				}
				tally.Add(&reduction.Run{Stays: stays, Moves: counter.Take()})
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(stays)), "ns/change")
		})
	}
	for _, name := range reduction.OverRecords.Names() {
		b.Run("psi/"+name, func(b *testing.B) {
			sources, err := reduction.OverRecords.Parse([]string{"x," + name})
			streamtest.Must(b, err)
			summaries, held := sources[0].AppendStates(nil), make([]reduction.Item, records)
			for i := 0; b.Loop(); i++ {
				seat, next := i%records, &stays[i%len(stays)].Item
				summaries[0].Change(seat, &held[seat], next)
				held[seat] = *next
				if seat == 0 {
					sources[0].Funcs[0].Result(summaries, nil)
				}
			}
		})
	}
}
