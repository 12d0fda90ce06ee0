package number

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
)

func TestAFloatHasTheDigitsThatStrconvGives(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 100_000 {
		power, tens := math.Ldexp(1, random.IntN(90)-40), math.Pow10(random.IntN(26)-11)
		for _, f := range []float64{
			(1 + random.Float64()) * power, -power, math.Nextafter(power, 0), tens, math.Nextafter(tens, 0), float64(random.IntN(1000)) * tens,
			float64(random.IntN(100)) / float64(1+random.IntN(100)), float64(random.Int64N(1<<random.IntN(53))) * power,
		} {
			if got, _ := Float(f); got != fromScientific(strconv.AppendFloat(nil, f, 'e', -1, 64)) {
				t.Fatalf("%v became %v", f, got)
			}
		}
	}
}

func BenchmarkDiv(b *testing.B) {
	for i := int64(0); b.Loop(); i++ {
		Int(i % 31).Div(Int(19 + i%17))
	}
}
