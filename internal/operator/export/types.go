package export

import (
	"bytes"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/base/number"
	"github.com/deltapipe/deltapipe/internal/base/parquetfile"
	"github.com/deltapipe/deltapipe/internal/model/value"
)

type columnType uint8

const (
	textType columnType = iota
	booleanType
	integerType
	doubleType
	decimalType
	jsonType
)

// A content sums up the values of one column, to find the type that holds them all exactly.
type content struct {
	kind  value.Kind // of the latest value that is not null
	mixed bool

	// Each of these is set by a number that the type cannot hold.
	notInteger, notDouble, notDecimal bool
	// whole and scale are the most digits before and after the point.
	whole, scale int
}

func (c *content) learn(v value.Value) {
	if v.IsMissing() {
		return
	}
	c.mixed = c.mixed || c.kind != value.Absent && c.kind != v.Kind()
	c.kind = v.Kind()
	if c.kind == value.Number && !c.mixed && !c.surelyHolds(v) {
		c.learnNumber(v.JSON())
	}
}

// shortDecimal returns the parts of a number whose digits and power of ten are both exact as doubles.
func shortDecimal(v value.Value) (digits int64, scale int, ok bool) {
	digits, scale, ok = v.Decimal()
	return digits, scale, ok && -1e15 < digits && digits < 1e15 && scale <= 22
}

// surelyHolds reports whether a number is like those before it, and so has nothing to teach.
func (c *content) surelyHolds(v value.Value) bool {
	digits, scale, ok := shortDecimal(v)
	return ok && scale <= c.scale && (scale == 0 || c.notInteger) && math.Abs(float64(digits)) < math.Pow10(c.whole+scale)
}

func (c *content) learnNumber(v []byte) {
	n, ok := number.Parse(v)
	if !ok {
		c.notInteger, c.notDouble, c.notDecimal = true, true, true
		return
	}
	whole, scale := digitsAroundPoint(v)
	c.whole, c.scale = max(c.whole, whole), max(c.scale, scale)
	c.notDecimal = c.notDecimal || c.whole+c.scale > parquetfile.DecimalDigits
	if bytes.ContainsAny(v, ".eE") {
		c.notInteger, c.notDouble = true, c.notDouble || !n.FitsFloat()
		return
	}
	// Above 2^53 a double may print as this integer, and yet be another.
	integer, fits := n.Int64()
	c.notInteger, c.notDouble = c.notInteger || !fits, c.notDouble || !fits || integer > 1<<53 || integer < -1<<53
}

// digitsAroundPoint counts the digits of a number as it would be spelled without an exponent.
func digitsAroundPoint(v []byte) (whole, scale int) {
	exponent := 0
	if i := bytes.IndexAny(v, "eE"); i >= 0 {
		exponent, _ = strconv.Atoi(string(v[i+1:]))
		v = v[:i]
	}
	before, after, _ := bytes.Cut(bytes.TrimLeft(v, "-0"), []byte("."))
	return max(0, len(before)+exponent), max(0, len(after)-exponent)
}

func (c *content) columnType() columnType {
	switch {
	case c.mixed || c.kind == value.Array || c.kind == value.Object:
		return jsonType
	case c.kind == value.Bool:
		return booleanType
	case c.kind != value.Number:
		return textType
	case !c.notInteger:
		return integerType
	case !c.notDouble:
		return doubleType
	case !c.notDecimal:
		return decimalType
	}
	return jsonType
}

// decimal returns a number of the column times ten to its scale, in big-endian two's complement.
func (c *content) decimal(v []byte) []byte {
	exact, _ := new(big.Rat).SetString(string(v))
	scaled, _ := new(big.Int).SetString(strings.Replace(exact.FloatString(c.scale), ".", "", 1), 10)
	return scaled.Mod(scaled, new(big.Int).Lsh(big.NewInt(1), 8*parquetfile.DecimalBytes)).FillBytes(make([]byte, parquetfile.DecimalBytes))
}

// halfPair matches half a surrogate pair in canonical JSON, which spells a whole pair as its
// character. It also matches an escaped backslash, so as to start no match inside one.
var halfPair = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\\\\|\\ud[89a-f]..`) })

// jsonText returns a canonical value for a column of JSON. Half a surrogate pair, as in
// a text that was cut in the middle of an emoji, would make DuckDB refuse the column.
func jsonText(v []byte) []byte {
	if !jsontext.HasHalfPair(v) {
		return v
	}
	return halfPair().ReplaceAllFunc(v, func(escape []byte) []byte {
		if escape[1] == 'u' {
			return []byte("\ufffd")
		}
		return escape
	})
}
