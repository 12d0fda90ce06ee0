package clock

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/deltapipe/deltapipe/internal/base/number"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// FromValue reads a time that stands in the data: a spelling that can mean only one thing,
// MongoDB's {"$date":…}, or Unix seconds, milliseconds, microseconds or
// nanoseconds, told apart by their size.
func FromValue(v []byte, zone *time.Location) (stream.Time, error) {
	// This is how MongoDB exports a date before 1970, and it is milliseconds whatever its size.
	if inner := value.Get(v, stream.Path{{Field: "$date"}, {Field: "$numberLong"}}); inner != nil {
		if n, ok := value.Numeric(inner); ok {
			if t, ok := fromMicros(n.Mul(number.Int(1000))); ok {
				return t, nil
			}
		}
	}
	for _, wrapper := range []string{"$date", "$numberLong"} {
		if inner := value.Field(v, wrapper); inner != nil {
			v = inner
		}
	}
	text := value.Text(v)
	if n, ok := number.Parse(text); ok {
		if t, ok := fromDigits(string(text), zone); ok {
			return t, nil
		}
		if t, ok := fromEpoch(n); ok {
			return t, nil
		}
	} else if t, err := parseCalendar(strings.TrimSpace(string(text)), zone); err == nil {
		return t, nil
	}
	// Zone abbreviations other than GMT are ambiguous, so they are not read.
	for _, layout := range []string{"Mon, 2 Jan 2006 15:04:05 GMT", "Mon, 2 Jan 2006 15:04:05 -0700", "02/Jan/2006:15:04:05 -0700"} {
		if t, err := time.Parse(layout, string(text)); err == nil && inRange(stream.TimeOf(t)) {
			return stream.TimeOf(t), nil
		}
	}
	if m := microsoftDate().FindSubmatch(text); m != nil {
		n, _ := number.Parse(m[1])
		if t, ok := fromMicros(n.Mul(number.Int(1000))); ok {
			return t, nil
		}
	}
	if t, ok := parseSpelled(string(text), zone); ok {
		return t, nil
	}
	return 0, fmt.Errorf("%s is not a time that can be read in just one way", value.Preview(v))
}

// microsoftDate is how OData 2 and ASP.NET spell Unix milliseconds. The offset only tells where the server is.
var microsoftDate = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^/Date\((-?(?:0|[1-9]\d*))(?:[-+]\d{4})?\)/$`) })

// fromDigits reads 20240131, 202401310830 and 20240131083000, which as Unix times would be in 1970, 1976 and 2611.
func fromDigits(digits string, zone *time.Location) (stream.Time, bool) {
	if len(digits) != 8 && len(digits) != 12 && len(digits) != 14 || !strings.HasPrefix(digits, "19") && !strings.HasPrefix(digits, "20") {
		return 0, false
	}
	t, err := parseCalendar(digits, zone)
	return t, err == nil
}

// FromUsualEpoch is a quick FromValue for the Unix seconds and milliseconds of our age, which no date is spelled like.
func FromUsualEpoch(n int64) (t stream.Time, ok bool) {
	if n >= 1e12 && n < 1e13 {
		return stream.Time(n) * (stream.Second / 1000), true
	}
	return stream.Time(n) * stream.Second, n >= 1e8 && n < 1e11
}

func fromEpoch(n number.Number) (stream.Time, bool) {
	exponent := 6
	for size := max(n.Float64(), -n.Float64()); size >= 1e11 && exponent > -3; size /= 1000 {
		exponent -= 3
	}
	return fromMicros(n.Mul(number.Scaled(1, exponent)))
}

// fromMicros drops any fraction of a microsecond.
func fromMicros(n number.Number) (stream.Time, bool) {
	text := n.String()
	if strings.Contains(text, "e") { // it is either tiny or huge
		return 0, strings.Contains(text, "e-")
	}
	whole, _, _ := strings.Cut(text, ".")
	t, err := strconv.ParseInt(whole, 10, 64)
	return stream.Time(t), err == nil && inRange(stream.Time(t))
}
