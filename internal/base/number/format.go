package number

import (
	"bytes"
	"strconv"
)

const zeros = "000000000000000000000"

// Append appends n in its shortest exact form, without a fraction if it is
// whole. Only a long run of zeros is replaced by an exponent.
func (n Number) Append(dst []byte) []byte {
	if n.IsZero() {
		return append(dst, '0')
	}
	var scratch [24]byte
	spelled := strconv.AppendInt(scratch[:0], n.small, 10)
	if n.large != nil {
		spelled = n.large.Append(nil, 10)
	}
	if spelled[0] == '-' {
		dst, spelled = append(dst, '-'), spelled[1:]
	}
	digits := bytes.TrimRight(spelled, "0")
	point := len(spelled) + n.exponent // digits before the decimal point
	switch padding := point - len(digits); {
	case padding > len(zeros) || point < -6:
		dst = append(dst, digits[0])
		if len(digits) > 1 {
			dst = append(append(dst, '.'), digits[1:]...)
		}
		return strconv.AppendInt(append(dst, 'e'), int64(point-1), 10)
	case padding >= 0:
		return append(append(dst, digits...), zeros[:padding]...)
	case point > 0:
		return append(append(append(dst, digits[:point]...), '.'), digits[point:]...)
	}
	return append(append(append(dst, "0."...), zeros[:-point]...), digits...)
}

func (n Number) String() string { return string(n.Append(nil)) }
