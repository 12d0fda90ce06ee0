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
		var sum Sum
		var want Number
		for range 30 {
			n := []Number{
				Int(random.Int64N(100)), Scaled(random.Int64(), -random.IntN(22)), Scaled(random.Int64N(9), random.IntN(60)-30),
				Int(math.MaxInt64), Int(math.MinInt64), long,
			}[random.IntN(6)]
			sign := 2*random.IntN(2) - 1
			sum.Add(n, sign)
			if want = want.Add(n.Mul(Int(int64(sign)))); sum.Total().String() != want.String() {
				t.Fatalf("after %v times %d, the sum is %v, not %v", n, sign, sum.Total(), want)
			}
		}
	}
}

func TestAWideIsWhatMultiplyingAndAddingGive(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 300 {
		var wide Wide
		var want Number
		for range 8 {
			n, times := (random.Int64()-1<<62)>>random.IntN(64), random.Int64N(1<<40)>>random.IntN(41)*[]int64{1, 1e6, 1e6, 1e6}[random.IntN(4)]
			wide, want = wide.Plus(n, times), want.Add(Scaled(n, -8).Mul(Int(times)))
			if wide.Scaled(-8).Cmp(want) != 0 || wide.Millionths(-2).Cmp(want) != 0 {
				t.Fatalf("after %d times %d, the sum is %v or %v, not %v", n, times, wide.Scaled(-8), wide.Millionths(-2), want)
			}
		}
	}
}
