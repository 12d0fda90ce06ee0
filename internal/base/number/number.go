// Package number does exact decimal arithmetic on JSON numbers, so that sums
// never drift and large integers keep their digits.
package number

import (
	"bytes"
	"cmp"
	"math"
	"math/big"
	"math/bits"
	"strconv"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
)

// A Number is an integer times a power of ten. The zero value is 0. Numbers
// are immutable, and those of up to 18 digits never allocate.
type Number struct {
	small    int64
	large    *big.Int // replaces small when that would overflow
	exponent int
}

// MaxScale bounds digits and exponents, and with them the cost of one addition.
const MaxScale = 1000

var powers = [...]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18}

// Int returns n as a Number.
func Int(n int64) Number { return Scaled(n, 0) }

// Scaled returns n times ten to the given power.
func Scaled(n int64, exponent int) Number {
	if n == math.MinInt64 {
		return Number{large: big.NewInt(n), exponent: exponent}
	}
	return Number{small: n, exponent: exponent}
}

// Decimal returns a number of up to 18 digits, of which scale follow the point.
func Decimal(digits int64, scale int) Number { return Number{small: digits, exponent: -scale} }

// Parse reads text that is exactly one JSON number. ok is false for anything
// else, and for numbers with over a thousand digits or such an exponent.
func Parse(text []byte) (n Number, ok bool) {
	point, plain := -1, len(text) > 0 && len(text) <= 32
	for i := 0; i < len(text) && plain; i++ {
		if digit := text[i] - '0'; digit <= 9 && n.small < 1e17 {
			n.small = n.small*10 + int64(digit)
		} else if plain = text[i] == '.' && point < 0 && i > 0 && i+1 < len(text); plain {
			point, n.exponent = i, i+1-len(text)
		}
	}
	if plain && (text[0] != '0' || len(text) == 1 || point == 1) {
		return n, true
	}
	if !jsontext.IsNumber(text) {
		return Number{}, false
	}
	if digits, negative := bytes.CutPrefix(text, []byte("-")); negative {
		n, ok = Parse(digits)
		return Number{}.Sub(n), ok
	}
	return parseLong(text, MaxScale)
}

// ParseSum is Parse for an exact sum of numbers or of their squares, which can be far longer than any of them.
func ParseSum(text []byte) (n Number, ok bool) {
	if n, ok = Parse(text); ok || !jsontext.IsNumber(text) {
		return n, ok
	}
	return parseLong(text, 10*MaxScale)
}

func parseLong(text []byte, limit int) (Number, bool) {
	exponent := 0
	if i := bytes.IndexAny(text, "eE"); i >= 0 {
		exponent, _ = strconv.Atoi(string(text[i+1:])) // out of range comes back as the nearest int
		text = text[:i]
	}
	if len(text) > limit || exponent > limit || exponent < -limit {
		return Number{}, false
	}
	whole, fraction, _ := bytes.Cut(text, []byte("."))
	digits := string(whole) + string(fraction)
	exponent -= len(fraction)
	if small, err := strconv.ParseInt(digits, 10, 64); err == nil {
		return Scaled(small, exponent), true
	}
	large, _ := new(big.Int).SetString(digits, 10)
	return Number{large: large, exponent: exponent}, true
}

func fromBig(n *big.Int, exponent int) Number {
	if n.IsInt64() {
		return Scaled(n.Int64(), exponent)
	}
	return Number{large: n, exponent: exponent}
}

// scaledTo returns n's integer for an exponent that is no larger than its own.
func (n Number) scaledTo(exponent int) *big.Int {
	integer := n.large
	if integer == nil {
		integer = big.NewInt(n.small)
	}
	switch shift := n.exponent - exponent; {
	case shift == 0:
		return integer
	case shift < len(powers):
		return new(big.Int).Mul(integer, big.NewInt(powers[shift]))
	default:
		scale := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(shift)), nil)
		return scale.Mul(scale, integer)
	}
}

func multiply(a, b int64) (product int64, ok bool) {
	high, low := bits.Mul64(uint64(max(a, -a)), uint64(max(b, -b)))
	return a * b, high == 0 && low <= math.MaxInt64
}

// align gives both integers for the smaller exponent, if they fit.
func align(a, b Number) (x, y int64, ok bool) {
	x, y, ok = a.small, b.small, a.large == nil && b.large == nil
	switch shift := a.exponent - b.exponent; {
	case !ok || shift == 0:
	case max(shift, -shift) >= len(powers):
		ok = false
	case shift > 0:
		x, ok = multiply(x, powers[shift])
	default:
		y, ok = multiply(y, powers[-shift])
	}
	return x, y, ok
}

// Add returns n + m.
func (n Number) Add(m Number) Number {
	if sum := n.small + m.small; n.exponent == m.exponent && n.large == nil && m.large == nil && (sum > n.small) == (m.small > 0) {
		return Scaled(sum, n.exponent)
	}
	exponent := min(n.exponent, m.exponent)
	if x, y, ok := align(n, m); ok {
		if sum := x + y; (sum > x) == (y > 0) {
			return Scaled(sum, exponent)
		}
	}
	return fromBig(new(big.Int).Add(n.scaledTo(exponent), m.scaledTo(exponent)), exponent)
}

// Sub returns n - m.
func (n Number) Sub(m Number) Number {
	m.small = -m.small // never the least int64, which Scaled keeps as large
	if m.large != nil {
		m.large = new(big.Int).Neg(m.large)
	}
	return n.Add(m)
}

// Mul returns n × m.
func (n Number) Mul(m Number) Number {
	exponent := n.exponent + m.exponent
	if product, ok := multiply(n.small, m.small); ok && n.large == nil && m.large == nil {
		return Number{small: product, exponent: exponent}
	}
	return fromBig(new(big.Int).Mul(n.scaledTo(n.exponent), m.scaledTo(m.exponent)), exponent)
}

// Div returns n / m: exact if that is whole, and otherwise to the precision of
// a float64. m must not be zero.
func (n Number) Div(m Number) Number {
	if x, y, ok := align(n, m); ok && x%y == 0 {
		return Int(x / y)
	} else if ok && max(x, -x, y, -y) <= 1<<53 {
		quotient, _ := Float(float64(x) / float64(y))
		return quotient
	}
	exponent := min(n.exponent, m.exponent)
	x, y := n.scaledTo(exponent), m.scaledTo(exponent)
	if whole, rest := new(big.Int).QuoRem(x, y, new(big.Int)); rest.Sign() == 0 {
		return fromBig(whole, 0)
	}
	return nearest(new(big.Float).SetPrec(53).Quo(new(big.Float).SetInt(x), new(big.Float).SetInt(y)))
}

// Rem returns the remainder of n / m, which has n's sign. m must not be zero.
func (n Number) Rem(m Number) Number {
	exponent := min(n.exponent, m.exponent)
	if x, y, ok := align(n, m); ok {
		return Scaled(x%y, exponent)
	}
	return fromBig(new(big.Int).Rem(n.scaledTo(exponent), m.scaledTo(exponent)), exponent)
}

// RoundTo returns n with at most that many decimals. It takes a half away from zero.
func (n Number) RoundTo(decimals int) Number {
	dropped := -n.exponent - decimals
	switch {
	case dropped <= 0:
		return n
	case n.large == nil && dropped < len(powers):
		unit := powers[dropped]
		return Number{small: n.small/unit + n.small%unit*2/unit, exponent: -decimals}
	}
	unit := Scaled(1, dropped).scaledTo(0)
	whole, rest := new(big.Int).QuoRem(n.scaledTo(n.exponent), unit, new(big.Int))
	return fromBig(whole.Add(whole, rest.Quo(rest.Lsh(rest, 1), unit)), -decimals)
}

// Sqrt returns the square root of n, to the precision of a float64. n must not be negative.
func (n Number) Sqrt() Number {
	// A whole number is exact as a float, and one of 16 digits is as a rule a float already.
	if n.large == nil && (n.exponent == 0 && n.small <= 1<<53 || n.small >= 1e15 && -100 < n.exponent && n.exponent < 0) {
		root, _ := Float(math.Sqrt(n.Float64()))
		return root
	}
	square, _, _ := big.ParseFloat(n.String(), 10, 128, big.ToNearestEven)
	return nearest(new(big.Float).SetPrec(53).Sqrt(square))
}

// nearest also serves values beyond the range of a float64.
func nearest(f *big.Float) Number {
	if exponent := f.MantExp(nil); max(exponent, -exponent) < 1000 { // strconv is many times faster
		plain, _ := f.Float64()
		n, _ := Float(plain)
		return n
	}
	return fromScientific(f.Append(nil, 'e', -1))
}

// Rounded returns n if it is whole, and otherwise n to the precision of a
// float64, which is all that a reader of JSON will keep.
func (n Number) Rounded() Number {
	if n.large == nil && max(n.small, -n.small) < 1e15 {
		return n
	}
	var scratch [48]byte
	if spelled := n.Append(scratch[:0]); bytes.IndexByte(spelled, '.') >= 0 && bytes.IndexByte(spelled, 'e') < 0 {
		f, _ := strconv.ParseFloat(string(spelled), 64)
		if rounded, ok := Float(f); ok {
			return rounded
		}
	}
	return n.Div(Int(1))
}

// Cmp returns -1, 0 or +1 as n is less than, equal to or greater than m.
func (n Number) Cmp(m Number) int {
	if n.exponent == m.exponent && n.large == nil && m.large == nil {
		return cmp.Compare(n.small, m.small)
	}
	if x, y, ok := align(n, m); ok {
		return cmp.Compare(x, y)
	}
	exponent := min(n.exponent, m.exponent)
	return n.scaledTo(exponent).Cmp(m.scaledTo(exponent))
}

// Digits returns about how many digits n has when it is written without an exponent, which is what arithmetic on it costs.
func (n Number) Digits() int {
	length := bits.Len64(uint64(max(n.small, -n.small)))
	if n.large != nil {
		length = n.large.BitLen()
	}
	return length*3/10 + 1 + max(n.exponent, -n.exponent)
}

// InRange reports whether Parse would read n back.
func (n Number) InRange() bool {
	if n.Digits() < MaxScale/2 {
		return true
	}
	_, ok := Parse(n.Append(nil))
	return ok
}

// Parts returns the arguments of Scaled that give n, if it is that small.
func (n Number) Parts() (digits int64, exponent int, ok bool) {
	return n.small, n.exponent, n.large == nil
}

// IsZero reports whether n is 0.
func (n Number) IsZero() bool { return n.large == nil && n.small == 0 }

// IsNegative reports whether n is below 0.
func (n Number) IsNegative() bool { return n.small < 0 || n.large != nil && n.large.Sign() < 0 }

// Hash is the same for numbers that are ==, and is not negative.
func (n Number) Hash() int {
	mixed := uint64(n.small) + uint64(n.exponent)<<48
	if n.large != nil && n.large.Sign() != 0 {
		mixed += uint64(n.large.Bits()[0])
	}
	high, low := bits.Mul64(mixed, 0x9E3779B97F4A7C15)
	return int((high ^ low) >> 33)
}

// Int64 returns n, if it is whole and fits.
func (n Number) Int64() (whole int64, ok bool) {
	if n.large == nil && n.exponent <= 0 && -n.exponent < len(powers) {
		return n.small / powers[-n.exponent], n.small%powers[-n.exponent] == 0
	}
	whole, err := strconv.ParseInt(n.String(), 10, 64)
	return whole, err == nil
}

// Float64 returns the nearest float64, or an infinity.
func (n Number) Float64() float64 {
	if n.large == nil && max(n.small, -n.small) <= 1<<53 && n.exponent <= 0 && -n.exponent < len(powers) {
		return float64(n.small) / float64(powers[-n.exponent])
	}
	f, _ := strconv.ParseFloat(n.String(), 64)
	return f
}

// FitsFloat reports whether n survives a round trip through a float64.
func (n Number) FitsFloat() bool {
	if n.large == nil && max(n.small, -n.small) < 1e15 && max(n.exponent, -n.exponent) < 200 {
		return true
	}
	back, ok := Float(n.Float64())
	return ok && back.Cmp(n) == 0
}
