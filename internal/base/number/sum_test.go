package number

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestASumIsWhatAddingGives(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	long, _ := Parse([]byte("123456789012345678901234567890.5"))
	for range 300 {
		var sum, part Sum
		var want Number
		for range 30 {
			n := []Number{
				Int(random.Int64N(100)), Scaled(random.Int64(), -random.IntN(22)), Scaled(random.Int64N(9), random.IntN(60)-30),
				Int(math.MaxInt64), Int(math.MinInt64), long,
			}[random.IntN(6)]
			times := []int64{1, -1, math.MinInt64, int64(random.Uint64()) >> random.IntN(64)}[random.IntN(4)]
			part.Add(n, times)
			want = want.Add(n.Mul(Int(times)))
			if random.IntN(4) == 0 {
				sum.Merge(&part)
				part = Sum{}
			}
			if got := sum.Total().Add(part.Total()); got.String() != want.String() {
				t.Fatalf("after %v times %d, the sum is %v, not %v", n, times, got, want)
			}
		}
	}
}
