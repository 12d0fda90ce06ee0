package number

import (
	"math/big"
	"math/bits"
)

// A Wide is a signed integer of 128 bits, for sums that must not allocate. Callers must keep it from overflowing.
type Wide struct {
	high int64
	low  uint64
}

// Plus returns w + n × times, for a times that is not negative.
func (w Wide) Plus(n, times int64) Wide {
	high, low := bits.Mul64(uint64(n), uint64(times))
	low, carry := bits.Add64(w.low, low, 0)
	return Wide{w.high + int64(high+carry) - n>>63&times, low}
}

// Millionths is Scaled for a count of millionths. A whole result keeps fewer digits, and so stays quick to add to.
func (w Wide) Millionths(exponent int) Number {
	if w.high >= 0 && w.high < 1e6/2 {
		if whole, rest := bits.Div64(uint64(w.high), w.low, 1e6); rest == 0 {
			return Scaled(int64(whole), exponent)
		}
	}
	return w.Scaled(exponent - 6)
}

// Scaled returns w times ten to the given power.
func (w Wide) Scaled(exponent int) Number {
	if w.high == int64(w.low)>>63 {
		return Scaled(int64(w.low), exponent)
	}
	large := big.NewInt(w.high)
	return Number{large: large.Lsh(large, 64).Add(large, new(big.Int).SetUint64(w.low)), exponent: exponent}
}
