package number

import (
	"math/big"
	"math/bits"
)

// An int128 is for sums that must not allocate.
type int128 struct {
	high int64
	low  uint64
}

// product returns a × b, which is at most 2¹²⁶.
func product(a, b int64) int128 {
	high, low := bits.Mul64(uint64(a), uint64(b))
	return int128{int64(high) - a>>63&b - b>>63&a, low}
}

// hasRoom reports whether w is below 2¹²⁴, so that adding any product cannot overflow.
func (w int128) hasRoom() bool { return uint64(w.high+1<<60) < 1<<61 }

func (w int128) plus(other int128) int128 {
	low, carry := bits.Add64(w.low, other.low, 0)
	return int128{w.high + other.high + int64(carry), low}
}

// shifted returns w times ten to the given power, if that still has room.
func (w int128) shifted(power int) (_ int128, fits bool) {
	for power > 0 {
		step := min(power, len(powers)-1)
		carry, low := bits.Mul64(w.low, uint64(powers[step]))
		high := product(w.high, powers[step]).plus(int128{low: carry})
		if high.high != int64(high.low)>>63 {
			return w, false
		}
		w, power = int128{int64(high.low), low}, power-step
	}
	return w, w.hasRoom()
}

// scaled returns w times ten to the given power.
func (w int128) scaled(exponent int) Number {
	if w.high == int64(w.low)>>63 {
		return Scaled(int64(w.low), exponent)
	}
	large := big.NewInt(w.high)
	return Number{large: large.Lsh(large, 64).Add(large, new(big.Int).SetUint64(w.low)), exponent: exponent}
}
