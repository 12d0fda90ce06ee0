package number_test

import (
	"fmt"
	"math/big"
	"testing"

	"pgregory.net/rapid"

	"github.com/deltapipe/deltapipe/internal/base/number"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
)

func parse(text string) number.Number {
	n, _ := number.Parse([]byte(text))
	return n
}

func TestShortestExactForm(t *testing.T) {
	for _, c := range []struct {
		got  number.Number
		want string
	}{
		{parse("1.10"), "1.1"}, {parse("-0.0"), "0"}, {parse("1e3"), "1000"}, {parse("12e-3"), "0.012"}, {parse("1.5e-9"), "1.5e-9"},
		{parse("1e300"), "1e300"}, {parse("0.1").Add(parse("0.2")), "0.3"},
		{parse("0.5").Add(parse("1e18")).Sub(parse("1e18")), "0.5"},
		{parse("9223372036854775807").Add(parse("1")), "9223372036854775808"},
		{parse("18014398509481986").Div(parse("2")), "9007199254740993"},
		{parse("1").Div(parse("3")), "0.3333333333333333"}, {parse("1e400").Div(parse("3e-400")), "3.333333333333333e799"},
		{parse("0.12345678901234567890123").Rounded(), "0.12345678901234568"},
		{parse("2").Sqrt(), "1.4142135623730951"}, {parse("0").Sqrt(), "0"}, {parse("-7.5").Rem(parse("2")), "-1.5"},
	} {
		if got := c.got.String(); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
	for _, text := range []string{"", "007", "1.", "+1", " 1", "0x10", "NaN", "1e1001", "1e99999999999999999999"} {
		if n, ok := number.Parse([]byte(text)); ok {
			t.Errorf("%q was read as %v", text, n)
		}
	}
}

func TestArithmeticIsExact(t *testing.T) {
	exact := func(text string) *big.Rat {
		r, _ := new(big.Rat).SetString(text)
		return r
	}
	streamtest.Check(t, func(t *rapid.T) {
		draw := func() string {
			return fmt.Sprintf("%de%d", rapid.Int64().Draw(t, "digits"), rapid.IntRange(-20, 20).Draw(t, "exponent"))
		}
		for range 20 {
			a, b := draw(), draw()
			x, y, p, q := parse(a), parse(b), exact(a), exact(b)
			if exact(x.Add(y).String()).Cmp(new(big.Rat).Add(p, q)) != 0 || exact(x.Sub(y).String()).Cmp(new(big.Rat).Sub(p, q)) != 0 ||
				exact(x.Mul(y).String()).Cmp(new(big.Rat).Mul(p, q)) != 0 || x.Cmp(y) != p.Cmp(q) {
				t.Fatalf("%s and %s give %v, %v, %v and %d", a, b, x.Add(y), x.Sub(y), x.Mul(y), x.Cmp(y))
			}
		}
	})
}
