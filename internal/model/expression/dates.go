package expression

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/deltapipe/deltapipe/internal/base/number"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/stream"
)

// A date is a time.Time, whose location tells where it came from. @time and what
// a strftime layout reads are in the stream's zone. What date() reads otherwise
// is floating if its text had no offset: it counts as UTC until it meets a date
// in the stream's zone, or a function of the calendar, and then as local time.
var floating = time.FixedZone("floating", 0)

// A period is a duration with days or months, whose length depends on the calendar.
type period struct {
	clock.Duration
	sign int
}

var (
	errNoDate = errors.New("not a date")

	calendar = map[string]func(time.Time) any{
		"year":    func(t time.Time) any { return t.Year() },
		"month":   func(t time.Time) any { return int(t.Month()) },
		"day":     func(t time.Time) any { return t.Day() },
		"weekday": func(t time.Time) any { return (int(t.Weekday())+6)%7 + 1 },
		"hour":    func(t time.Time) any { return t.Hour() },
		"minute":  func(t time.Time) any { return t.Minute() },
		"unix":    func(t time.Time) any { return exactly(unixSeconds(t)) },
	}

	// sortsAsDate matches text that stands in the right order beside an ISO date. An empty cell is no mistake.
	sortsAsDate = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(\d{4}(-\d\d)?)?$`) })
)

func unixSeconds(t time.Time) number.Number {
	return number.Int(t.Unix()).Add(number.Scaled(int64(t.Nanosecond()), -9))
}

func (x *Expr) dateFunctions() map[string]function {
	functions := map[string]function{"date": x.date, "duration": duration}
	for name, part := range calendar {
		functions[name] = func(args ...any) (any, error) {
			t, ok := x.local(args[0])
			if !ok || len(args) > 1 {
				return nil, errNoDate
			}
			return part(t), nil
		}
	}
	return functions
}

func (x *Expr) date(args ...any) (any, error) {
	zone := x.clock.zone
	read := func(zone *time.Location) (time.Time, error) {
		t, err := clock.FromValue(encode(args[0]), zone)
		return t.In(time.UTC), err
	}
	if t, isDate := args[0].(time.Time); isDate && len(args) == 1 && (t.Location() == floating || x.isLocal(t)) {
		return t, nil
	}
	if len(args) > 1 {
		layout := args[1].(string)
		if clock.IsStrftime(layout) {
			t, err := clock.ParseStrftime(text(args[0]), layout, zone)
			return t.In(zone), err
		}
		read = func(zone *time.Location) (time.Time, error) {
			if zone == time.UTC {
				return time.Parse(layout, args[0].(string))
			}
			return time.ParseInLocation(layout, args[0].(string), zone)
		}
	}
	t, err := read(time.UTC)
	if zone != time.UTC && err == nil {
		if shifted, _ := read(anHourEast); t.Sub(shifted) == time.Hour {
			t = t.In(floating)
		}
	}
	return t, err
}

// anHourEast shows whether a text has an offset, since only one without is read differently there.
var anHourEast = time.FixedZone("east", 3600)

func duration(args ...any) (any, error) {
	if len(args) > 1 {
		return nil, errNoDate
	}
	if fixed, err := time.ParseDuration(args[0].(string)); err == nil {
		return fixed, nil
	}
	spelled, negative := strings.CutPrefix(args[0].(string), "-")
	d, err := clock.ParseDuration(spelled)
	if negative {
		return period{d, -1}, err
	}
	return period{d, 1}, err
}

// seconds takes a day as 24 hours. A month has no such length.
func (p period) seconds() (n number.Number, ok bool) {
	return number.Scaled(int64(p.sign)*int64(stream.Time(p.Days)*clock.Day+p.Fixed), -6), p.Months == 0
}

func (x *Expr) isLocal(v any) bool {
	t, isDate := v.(time.Time)
	return isDate && t.Location() == x.clock.zone && x.clock.zone != time.UTC
}

// local reads a date, or a value that spells one, in the stream's zone.
func (x *Expr) local(v any) (time.Time, bool) {
	if t, isDate := v.(time.Time); isDate {
		if t.Location() == floating {
			t = clock.WallTime(t, x.clock.zone)
		}
		return t.In(x.clock.zone), true
	}
	if isDuration(v) {
		return time.Time{}, false
	}
	t, err := clock.FromValue(encode(v), x.clock.zone)
	return t.In(x.clock.zone), err == nil
}

func isDuration(v any) bool {
	_, isDate := v.(time.Time)
	return !isDate && typeName(v) == "time"
}

// orderTimes reads a date's counterpart as a time, and a duration's as seconds.
func (x *Expr) orderTimes(a, b any) (sign int, ok bool) {
	s, aIsDate := a.(time.Time)
	t, bIsDate := b.(time.Time)
	switch {
	case a == nil || b == nil:
		return 0, false
	case !aIsDate && !bIsDate:
		m, n, ok := asNumbers(a, b)
		for _, v := range []any{a, b} {
			if p, isPeriod := v.(period); isPeriod && p.Months > 0 {
				x.misfit(`a comparison with months or years, whose length varies and which need the form date(…) < @time - duration("1mo"),`)
			}
		}
		return m.Cmp(n), ok
	case x.isLocal(a) || x.isLocal(b):
		s, aIsDate = x.local(a)
		t, bIsDate = x.local(b)
		return s.Compare(t), aIsDate && bIsDate
	case aIsDate && bIsDate:
		return cmp.Compare(s.UnixMicro(), t.UnixMicro()), true
	}
	from, fromErr := clock.FromValue(encode(a), time.UTC)
	to, toErr := clock.FromValue(encode(b), time.UTC)
	return cmp.Compare(from, to), fromErr == nil && toErr == nil
}

// timeArithmetic returns nil for an operation that dates do not have.
func (x *Expr) timeArithmetic(symbol string, t time.Time, other any) any {
	sign := 1
	if symbol == "-" {
		sign = -1
	} else if symbol != "+" {
		return nil
	}
	switch other := other.(type) {
	case time.Duration:
		return t.Add(time.Duration(sign) * other)
	case period:
		zone := x.clock.zone
		if t.Location() == floating {
			zone = time.UTC
		}
		return other.Add(stream.TimeOf(t), sign*other.sign, zone).In(t.Location())
	case time.Time:
		if symbol == "+" {
			return nil
		}
		if x.isLocal(t) || x.isLocal(other) {
			t, _ = x.local(t)
			other, _ = x.local(other)
		}
		if between := t.Sub(other); between != math.MaxInt64 && between != math.MinInt64 {
			return between
		}
		return exactly(unixSeconds(t).Sub(unixSeconds(other))) // a time.Duration ends at 292 years
	}
	return nil
}

// startsWithDate is a quick test for YYYY-MM-DD.
func startsWithDate(s string) bool {
	return len(s) >= 10 && s[4] == '-' && s[7] == '-' && s[0]-'0' <= 9 && s[3]-'0' <= 9 && s[6]-'0' <= 9 && s[9]-'0' <= 9
}

// besideDate notes a value that is put in order with a date, if it is text that sorts by something else.
func (x *Expr) besideDate(v any) {
	if s, isText := v.(string); isText && x.notDate == "" && !startsWithDate(s) && !sortsAsDate().MatchString(s) {
		x.notDate = fmt.Sprintf("%s in %s", preview(s), x.key)
	}
}
