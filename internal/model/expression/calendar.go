package expression

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/itchyny/timefmt-go"

	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/stream"
)

// dateParts have the names that SQL gives them.
var dateParts = map[string]func(time.Time) int{
	"year":    time.Time.Year,
	"isoyear": func(t time.Time) int { year, _ := t.ISOWeek(); return year },
	"quarter": func(t time.Time) int { return (int(t.Month()) + 2) / 3 },
	"month":   func(t time.Time) int { return int(t.Month()) },
	"week":    func(t time.Time) int { _, week := t.ISOWeek(); return week },
	"day":     time.Time.Day,
	"doy":     time.Time.YearDay,
	"dow":     func(t time.Time) int { return int(t.Weekday()) },
	"isodow":  weekday,
	"hour":    time.Time.Hour,
	"minute":  time.Time.Minute,
	"second":  time.Time.Second,
}

func weekday(t time.Time) int { return (int(t.Weekday())+6)%7 + 1 }

func ofDate(part string) function {
	of := dateParts[part]
	return zoned(1, 1, func(s *site) datum { return whole(of(s.date(0))) })
}

// unit reads the first argument, such as "day" or "DAYS".
func (s *site) unit() string { return strings.TrimSuffix(strings.ToLower(s.text(0)), "s") }

func datePart(s *site) datum {
	switch unit := s.unit(); {
	case unit == "epoch" && s.args[1].form == durationForm:
		return s.fromNumber(s.number(1))
	case unit == "epoch":
		return datum{Value: seconds(stream.TimeOf(s.date(1)))}
	case dateParts[unit] == nil:
		s.x.refuse("a date has no part %.60q; it has epoch %s", s.text(0), strings.Join(slices.Sorted(maps.Keys(dateParts)), " "))
	case s.args[1].form == durationForm:
		s.x.refuse("the only part of a duration is epoch, its seconds; divide that")
	}
	return whole(dateParts[s.unit()](s.date(1)))
}

var clockUnits = map[string]time.Duration{"hour": time.Hour, "minute": time.Minute, "second": time.Second}

// dateTrunc returns the start of the unit that holds a date. A week starts on Monday.
func dateTrunc(s *site) datum {
	t, unit := s.date(1), s.unit()
	if length := clockUnits[unit]; length > 0 { // by the offset, which tells the two runs of a repeated hour apart
		_, offset := t.Zone()
		shift := time.Duration(offset) * time.Second
		return dateAt(stream.TimeOf(t.Add(shift).Truncate(length).Add(-shift)))
	}
	year, month, day := t.Date()
	switch unit {
	case "year":
		month, day = time.January, 1
	case "quarter":
		month, day = month-(month-1)%3, 1
	case "month":
		day = 1
	case "week":
		day -= weekday(t) - 1
	case "day":
	default:
		s.x.refuse("date_trunc has no unit %.60q; it has year quarter month week day hour minute second", s.text(0))
	}
	return dateAt(stream.TimeOf(clock.WallTime(time.Date(year, month, day, 0, 0, 0, 0, time.UTC), s.x.zone)))
}

var wideDirective = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`%[-_^#0:]*\d{3}`) })

func strftime(s *site) datum {
	layout := s.text(1)
	if layout != s.layout || layout == "" {
		if !strings.Contains(layout, "%") || wideDirective().MatchString(layout) { // a width is memory that the budget would not see
			s.x.refuse(`%.60q is no layout; write strftime(x, "%%Y-%%m-%%d")`, layout)
		}
		s.layout = strings.Clone(layout)
	}
	return s.fromText(timefmt.Format(s.date(0), layout))
}
