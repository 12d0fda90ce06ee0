package expression

import (
	"math"
	"strings"
	"time"

	"github.com/deltapipe/deltapipe/internal/base/number"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// instant reads a date, or a value that spells one. Without an offset, it is in the stream's zone.
func (x *Expr) instant(d datum) (stream.Time, bool) {
	if d.form != plainForm {
		micros, _, _ := d.Decimal()
		return stream.Time(micros), d.form == dateForm
	}
	if n, scale, isDecimal := d.Decimal(); isDecimal && scale == 0 {
		if t, ok := clock.FromUsualEpoch(n); ok {
			return t, true
		}
	}
	if t, ok := d.Date(x.zone); ok {
		return stream.TimeOf(t), true
	}
	json := d.JSON()
	if t, ok := clock.ParseYearOrMonth(string(value.Text(json)), x.zone); ok {
		return t, true
	}
	t, err := clock.FromValue(json, x.zone)
	return t, err == nil
}

// A parsedDate is the latest text that was read as a date. One side of a comparison is mostly the same each time.
type parsedDate struct {
	text []byte
	zone *time.Location
	time stream.Time
	fits bool
}

// read is Expr.instant.
func (p *parsedDate) read(x *Expr, d datum) (stream.Time, bool) {
	const longest = 64
	if d.Kind() != value.String || d.Size() > longest {
		return x.instant(d)
	}
	if string(p.text) != string(d.JSON()) || p.zone != x.zone {
		p.text, p.zone = append(p.text[:0], d.JSON()...), x.zone
		p.time, p.fits = x.instant(d)
	}
	return p.time, p.fits
}

// startsWithDate is a quick test for text that starts with YYYY-MM-DD.
func startsWithDate(d datum) bool {
	if d.Kind() != value.String || d.Size() < len(`"2006-01-02"`) {
		return false
	}
	text := d.JSON()[1:]
	return text[4] == '-' && text[7] == '-' && text[0]-'0' <= 9 && text[9]-'0' <= 9
}

// date is date(x), or date(x, layout) with a layout of strftime or of Go.
func date(s *site) datum {
	if len(s.args) == 1 {
		return dateAt(stream.TimeOf(s.date(0)))
	}
	text, layout := s.text(0), s.text(1)
	if clock.IsStrftime(layout) {
		if t, err := clock.ParseStrftime(text, layout, s.x.zone); err == nil {
			return dateAt(t)
		}
	} else if t, err := time.ParseInLocation(layout, text, s.x.zone); err == nil {
		return dateAt(stream.TimeOf(t))
	}
	return s.unread(s.fromText(text), dateHint)
}

func duration(s *site) datum {
	text := s.text(0)
	if fixed, err := time.ParseDuration(text); err == nil {
		return datum{value.FromNumber(number.Scaled(int64(fixed), -9)), timing{form: durationForm}}
	}
	text, negative := strings.CutPrefix(text, "-")
	d, err := clock.ParseDuration(text)
	if err != nil || d.Months > math.MaxInt16 {
		return s.unread(s.args[0], `; write a duration such as "1h30m" or "7d"`)
	}
	if negative {
		d = clock.Duration{Months: -d.Months, Days: -d.Days, Fixed: -d.Fixed}
	}
	return datum{seconds(stream.Time(d.Days)*clock.Day + d.Fixed), timing{durationForm, int16(d.Months), int32(d.Days)}}
}

// dateArithmetic adds a duration to a date, or subtracts a duration or a date. ISO text counts as a date.
func (x *Expr) dateArithmetic(a datum, operator string, b datum) (result datum, ok bool) {
	if a.form == durationForm && operator == "+" {
		a, b = b, a
	}
	isDate := func(d datum) bool { return d.isDate() || startsWithDate(d) }
	if operator != "+" && operator != "-" || !isDate(a) {
		return result, false
	}
	isDay := func(d datum) bool { return startsWithDate(d) && d.Size() == len(`"2006-01-02"`) }
	if operator == "-" && isDay(a) && isDay(b) { // SQL's users would take the seconds for days
		x.refuse("%s - %s has no unit; write date(a) - date(b), which is days in SQL and seconds elsewhere", a.Value, b.Value)
	}
	t, ok := x.instant(a)
	if b.form != durationForm {
		u, fits := x.instant(b)
		return datum{seconds(t - u), timing{form: durationForm}}, ok && fits && isDate(b) && operator == "-"
	}
	length, _ := b.Number()
	micros, _ := truncated(length.Mul(number.Int(1e6))).Int64()
	d := clock.Duration{Months: int(b.months), Days: int(b.days), Fixed: stream.Time(micros) - stream.Time(b.days)*clock.Day}
	times := 1
	if operator == "-" {
		times = -1
	}
	if d.Months < 0 || d.Days < 0 || d.Fixed < 0 { // a clock.Duration is positive
		d, times = clock.Duration{Months: -d.Months, Days: -d.Days, Fixed: -d.Fixed}, -times
	}
	return dateAt(d.Add(t, times, x.zone)), ok
}
