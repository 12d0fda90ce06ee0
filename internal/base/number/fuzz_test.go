package number_test

import (
	"encoding/json"
	"math/big"
	"strings"
	"testing"

	"github.com/deltapipe/deltapipe/internal/base/number"
)

func ratOf(t *testing.T, text string) *big.Rat {
	r, ok := new(big.Rat).SetString(text)
	if !ok || !json.Valid([]byte(text)) {
		t.Fatalf("%q is no JSON number", text)
	}
	return r
}

// isNear allows the error of a float64, twice: once for the rounding, and once for its shortest spelling.
func isNear(got, want *big.Rat) bool {
	gap := new(big.Rat).Sub(got, want)
	return gap.Abs(gap).Cmp(new(big.Rat).Mul(new(big.Rat).Abs(want), big.NewRat(1, 1<<51))) <= 0
}

func FuzzAgainstBigRat(f *testing.F) {
	seeds := []string{"0", "-0.0", "1.10", "-3", "9223372036854775807", "-9223372036854775808", "9007199254740993", "1e18", "1E-1000", "0.30000000000000004", "01", "1."}
	for i, a := range seeds {
		f.Add(a, seeds[(i+3)%len(seeds)])
	}
	f.Fuzz(func(t *testing.T, a, b string) {
		m, mFits := number.Parse([]byte(a))
		n, nFits := number.Parse([]byte(b))
		if !mFits && len(a) <= number.MaxScale && json.Valid([]byte(a)) && strings.Trim(a, "-.0123456789") == "" {
			t.Fatalf("%s was not read", a)
		}
		if !mFits || !nFits {
			return
		}
		x, y := ratOf(t, a), ratOf(t, b)
		check := func(what string, got number.Number, want *big.Rat, exact bool) {
			if r := ratOf(t, got.String()); r.Cmp(want) != 0 && (exact || !isNear(r, want)) || got.IsZero() != (want.Sign() == 0) {
				t.Fatalf("%s of %s and %s is %s, and not %s", what, a, b, got, want.RatString())
			}
		}
		check("the first", m, x, true)
		check("Rounded", m.Rounded(), x, x.IsInt())
		check("Add", m.Add(n), new(big.Rat).Add(x, y), true)
		check("Sub", m.Sub(n), new(big.Rat).Sub(x, y), true)
		check("Mul", m.Mul(n), new(big.Rat).Mul(x, y), true)
		check("Sqrt of the square", m.Mul(m).Sqrt(), new(big.Rat).Abs(x), false)
		if y.Sign() != 0 {
			quotient := new(big.Rat).Quo(x, y)
			check("Div", m.Div(n), quotient, quotient.IsInt())
			whole := new(big.Rat).SetInt(new(big.Int).Quo(quotient.Num(), quotient.Denom()))
			check("Rem", m.Rem(n), new(big.Rat).Sub(x, whole.Mul(whole, y)), true)
		}
		if m.Cmp(n) != x.Cmp(y) {
			t.Fatalf("%s compares with %s as %d", a, b, m.Cmp(n))
		}
		if whole, ok := m.Int64(); ok != (x.IsInt() && x.Num().IsInt64()) || ok && whole != x.Num().Int64() {
			t.Fatalf("Int64 of %s is %d, %v", a, whole, ok)
		}
		if want, _ := x.Float64(); m.Float64() != want {
			t.Fatalf("Float64 of %s is %v", a, m.Float64())
		}
	})
}
