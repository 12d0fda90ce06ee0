package stream

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
)

// Time counts microseconds since 1970-01-01T00:00:00Z.
type Time int64

const (
	// Second is the difference between two Times one second apart.
	Second Time = 1e6
	// MinTime is the start of the year 1, the earliest time of a line.
	MinTime = -62135596800 * Second
	// MaxTime is the end of the year 9999, the latest time of a line.
	MaxTime = 253402300800*Second - 1
)

// TimeOf returns t, cut to whole microseconds.
func TimeOf(t time.Time) Time { return Time(t.UnixMicro()) }

// In returns t as a time.Time in the given zone.
func (t Time) In(zone *time.Location) time.Time { return time.UnixMicro(int64(t)).In(zone) }

// String returns t in RFC 3339 form, in UTC.
func (t Time) String() string { return t.In(time.UTC).Format(time.RFC3339Nano) }

// AppendSeconds appends t as a line spells it: Unix seconds, with no more
// decimals than it needs.
func (t Time) AppendSeconds(dst []byte) []byte {
	if t < 0 {
		dst, t = append(dst, '-'), -t
	}
	dst = strconv.AppendInt(dst, int64(t/Second), 10)
	if t%Second == 0 {
		return dst
	}
	point := len(dst)
	dst = strconv.AppendInt(dst, int64(Second+t%Second), 10)
	dst[point] = '.'
	return bytes.TrimRight(dst, "0")
}

// ParseSeconds reads a JSON number of Unix seconds, to the nearest microsecond.
func ParseSeconds(text []byte) (Time, error) {
	if !jsontext.IsNumber(text) {
		return 0, fmt.Errorf("the time %.40s is not a number of Unix seconds", text)
	}
	digits, negative := bytes.CutPrefix(text, []byte("-"))
	t, end := scanSeconds(digits, 0)
	if end != len(digits) {
		seconds, _ := strconv.ParseFloat(string(digits), 64)
		whole, fraction := math.Modf(min(seconds, 1e12))
		t = Time(whole)*Second + Time(math.Round(fraction*1e6))
	}
	if negative {
		t = -t
	}
	if t < MinTime || t > MaxTime {
		return 0, fmt.Errorf("the time %.40s is outside the years 1 to 9999; it must be in seconds, not milliseconds", text)
	}
	return t, nil
}

// scanSeconds reads up to twelve digits and six decimals at text[i].
func scanSeconds(text []byte, i int) (t Time, end int) {
	for limit := min(len(text), i+12); i < limit && text[i]-'0' <= 9; i++ {
		t = t*10 + Time(text[i]-'0')
	}
	t *= Second
	if i+1 < len(text) && text[i] == '.' && text[i+1]-'0' <= 9 {
		i++
		for unit := Second / 10; unit > 0 && i < len(text) && text[i]-'0' <= 9; unit /= 10 {
			t += Time(text[i]-'0') * unit
			i++
		}
	}
	return t, i
}
