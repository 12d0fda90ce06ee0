package clock

import (
	"fmt"
	"strings"
	"time"

	"github.com/deltapipe/deltapipe/internal/base/number"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/stream"
)

// Lengths of time, as differences of stream.Time.
const (
	Minute = 60 * stream.Second
	Hour   = 60 * Minute
	Day    = 24 * Hour
)

// A Duration is a positive length of time. Its months and days follow a
// zone's calendar, and the rest is elapsed time.
type Duration struct {
	Months, Days int
	Fixed        stream.Time
}

var units = map[string]Duration{
	"us": {Fixed: 1}, "ms": {Fixed: 1000}, "s": {Fixed: stream.Second}, "m": {Fixed: Minute}, "h": {Fixed: Hour},
	"d": {Days: 1}, "w": {Days: 7}, "mo": {Months: 1}, "y": {Months: 12},
}

// ParseDuration reads m15, 15m, 1h30m or mo1. Its error is a usage error.
func ParseDuration(text string) (Duration, error) {
	const forms = "write a duration such as 30s, m15, 1h30m, d7, 2w, 1mo or y1"
	var total Duration
	rest := text
	take := func(set string) string {
		run := rest[:len(rest)-len(strings.TrimLeft(rest, set))]
		rest = rest[len(run):]
		return run
	}
	const digits, letters = "0123456789.", "abcdefghijklmnopqrstuvwxyz"
	unitFirst := strings.IndexAny(text, letters) == 0
	for rest != "" {
		offset := len(text) - len(rest)
		var amount, name string
		if unitFirst {
			name, amount = take(letters), take(digits)
		} else {
			amount, name = take(digits), take(letters)
		}
		unit, known := units[name]
		n, numeric := number.Parse([]byte(withoutLeadingZeros(amount)))
		if !known || !numeric {
			return total, fault.At(text, offset, "not a duration; %s", forms)
		}
		count, whole := n.Mul(number.Int(int64(max(unit.Fixed, 1)))).Int64()
		if n.Float64()*unit.roughly()+total.roughly() > 10_000*366*float64(Day) {
			return total, fault.At(text, offset, "the duration is longer than 10,000 years")
		}
		if !whole {
			return total, fault.At(text, offset, "%s%s is not whole; use a smaller unit, as in 36h or 1d12h", amount, name)
		}
		total.Months += unit.Months * int(count)
		total.Days += unit.Days * int(count)
		total.Fixed += min(unit.Fixed, 1) * stream.Time(count)
	}
	if total == (Duration{}) {
		return total, fault.At(text, 0, "a duration must be longer than zero; %s", forms)
	}
	return total, nil
}

func withoutLeadingZeros(amount string) string {
	for len(amount) > 1 && amount[0] == '0' && amount[1] != '.' {
		amount = amount[1:]
	}
	return amount
}

func (d Duration) roughly() float64 {
	return (float64(d.Months)*30.5+float64(d.Days))*float64(Day) + float64(d.Fixed)
}

// Add returns t moved by n times d, kept within the years 1 to 9999. A day of
// the month that the new month lacks becomes its last.
func (d Duration) Add(t stream.Time, n int, zone *time.Location) stream.Time {
	if n != 0 && (d.Months != 0 || d.Days != 0) {
		local := t.In(zone)
		year, month, day := local.Date()
		month += time.Month(n * d.Months)
		day = min(day, time.Date(year, month+1, 0, 0, 0, 0, 0, time.UTC).Day()) + n*d.Days
		wall := time.Date(year, month, day, local.Hour(), local.Minute(), local.Second(), local.Nanosecond(), time.UTC)
		t = stream.TimeOf(WallTime(wall, zone))
	}
	return max(stream.MinTime, min(stream.MaxTime, t+stream.Time(n)*d.Fixed))
}

// Align returns the round clock time at or before t on which spans of d start.
func (d Duration) Align(t stream.Time, zone *time.Location) stream.Time {
	local := t.In(zone)
	year, month, day := local.Date()
	switch {
	case d.Months%12 == 0 && d.Months > 0:
		month, day = time.January, 1
	case d.Months > 0 && 12%d.Months == 0:
		month, day = month-(month-1)%time.Month(d.Months), 1
	case d.Months > 0:
		day = 1
	case d.Days%7 == 0 && d.Days > 0:
		day -= (int(local.Weekday()) + 6) % 7
	}
	midnight := stream.TimeOf(WallTime(time.Date(year, month, day, 0, 0, 0, 0, time.UTC), zone))
	if d.Months > 0 || d.Days > 0 {
		return max(midnight, stream.MinTime)
	}
	return t - (t-midnight)%d.Fixed
}

// Describe words a length of time roughly, for a message.
func Describe(length stream.Time) string {
	for _, unit := range []struct {
		size stream.Time
		name string
	}{{Day, "day"}, {Hour, "hour"}, {Minute, "minute"}} {
		if length >= 2*unit.size {
			return fault.Count((length+unit.size/2)/unit.size, unit.name)
		}
	}
	if length < stream.Second {
		return fmt.Sprintf("%s seconds", length.AppendSeconds(nil))
	}
	return fault.Count((length+stream.Second/2)/stream.Second, "second")
}
