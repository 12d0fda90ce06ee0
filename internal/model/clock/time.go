// Package clock is the one place that reads times and durations.
package clock

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // static binaries must know the zones on a bare machine

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/stream"
)

// Now returns the time on the wall clock.
func Now() stream.Time { return stream.TimeOf(time.Now()) }

// Zone looks up a zone by its IANA name. The empty name is UTC, whatever TZ says.
func Zone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(name)
	if err != nil || name == "Local" {
		return nil, fmt.Errorf("%q is not a time zone; use a name such as Europe/Oslo or UTC", name)
	}
	return zone, nil
}

// ZoneName returns the name that a begin line carries for zone, which is empty for UTC.
func ZoneName(zone *time.Location) string {
	if zone == time.UTC {
		return ""
	}
	return zone.String()
}

// Format spells t in RFC 3339.
func Format(t stream.Time, zone *time.Location) string { return t.In(zone).Format(time.RFC3339Nano) }

const timeForms = "write 2024-01-31, 2024-01-31@08:30:00, RFC 3339, Unix seconds, now or now-7d"

// Parse reads a time from an argument. Its error is a usage error.
func Parse(text string, zone *time.Location, now stream.Time) (stream.Time, error) {
	if offset, relative := strings.CutPrefix(text, "now"); relative {
		return parseRelative(text, offset, zone, now)
	}
	if t, ok := ParseYearOrMonth(text, zone); ok {
		return t, nil
	}
	if jsontext.IsNumber([]byte(text)) {
		if date, err := time.Parse("20060102", text); err == nil && date.Year()/100-19 <= 1 && date.Year() >= 1900 {
			return 0, fault.At(text, 0, "this could be a date or Unix seconds; write %s for the date, or %s.0",
				date.Format(time.DateOnly), text)
		}
		t, err := stream.ParseSeconds([]byte(text))
		if err != nil {
			return 0, fault.At(text, 0, "%v", err)
		}
		return t, nil
	}
	t, err := parseCalendar(withDate(text, zone, now), zone)
	if err == nil {
		return t, nil
	}
	if _, notDuration := ParseDuration(strings.TrimPrefix(text, "-")); notDuration == nil {
		return 0, fault.At(text, 0, "this is a duration, and a time is needed; write now-%s", strings.TrimPrefix(text, "-"))
	}
	return 0, fault.At(text, 0, "%v", err)
}

// withDate puts today's date before a time of day, such as 9:30 or 09:30:15.
func withDate(text string, zone *time.Location, now stream.Time) string {
	if colon := strings.IndexByte(text, ':'); colon != len("9") && colon != len("09") {
		return text
	}
	return now.In(zone).Format(time.DateOnly) + "@" + text
}

// ParseYearOrMonth returns the start of 2024 or of 2024-03. Four digits outside the years 1900 to 2099 are no year.
func ParseYearOrMonth(text string, zone *time.Location) (stream.Time, bool) {
	if len(text) != len("2006") && len(text) != len("2006-01") || text[:2] != "19" && text[:2] != "20" {
		return 0, false
	}
	start, err := time.Parse("2006-01"[:len(text)], text)
	return stream.TimeOf(WallTime(start, zone)), err == nil
}

func parseRelative(text, offset string, zone *time.Location, now stream.Time) (stream.Time, error) {
	if offset == "" {
		return now, nil
	}
	sign := map[byte]int{'+': 1, '-': -1}[offset[0]]
	d, err := ParseDuration(offset[1:])
	if sign == 0 || err != nil {
		return 0, fault.At(text, len("now"), "expected + or - and a duration, as in now-7d")
	}
	return d.Add(now, sign, zone), nil
}

var calendarPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(\d{4})[-/]?(\d\d)[-/]?(\d\d)` +
		`(?:[Tt@ _-]?(\d\d?)(?:[:_-]?(\d\d)(?:[:_-]?(\d\d)(?:[.,](\d+))?)?)?` +
		` ?(?:([Zz]|UTC|GMT)|([-+])(\d\d):?(\d\d)?(?: [A-Z]+)?)?)?$`)
})

// parseCalendar reads the ISO 8601 spellings of a date, with or without a time of day.
func parseCalendar(text string, zone *time.Location) (stream.Time, error) {
	if t, err := time.Parse(time.RFC3339Nano, text); err == nil && inRange(stream.TimeOf(t)) {
		return stream.TimeOf(t), nil
	}
	m := calendarPattern().FindStringSubmatch(text)
	if m == nil {
		return 0, fmt.Errorf("not a time; %s", timeForms)
	}
	n := make([]int, len(m))
	m[7] = (m[7] + "000000")[:6]
	for i, digits := range m {
		n[i], _ = strconv.Atoi(digits)
	}
	if m[8] != "" {
		zone = time.UTC
	} else if offset := n[10]*3600 + n[11]*60; m[9] == "+" {
		zone = time.FixedZone("", offset)
	} else if m[9] == "-" {
		zone = time.FixedZone("", -offset)
	}
	date := time.Date(n[1], time.Month(n[2]), n[3], 0, 0, 0, 0, time.UTC)
	t := stream.TimeOf(WallTime(time.Date(n[1], time.Month(n[2]), n[3], n[4], n[5], n[6], n[7]*1000, time.UTC), zone))
	endOfDay := n[4] == 24 && m[5] != "" && n[5]+n[6]+n[7] == 0 // as ISO 8601 allows
	if int(date.Month()) != n[2] || n[4] > 23 && !endOfDay || n[5] > 59 || n[6] > 60 || n[10] > 23 || n[11] > 59 || !inRange(t) {
		return 0, fmt.Errorf("no such date or time of day; %s", timeForms)
	}
	return t, nil
}

// inRange reports whether a line can carry t.
func inRange(t stream.Time) bool { return stream.MinTime <= t && t <= stream.MaxTime }

// WallTime returns the moment at which zone's clocks show what wall shows in
// UTC. A time that they show twice is the first; one that they skip moves on
// with them.
func WallTime(wall time.Time, zone *time.Location) time.Time {
	if zone == time.UTC {
		return wall
	}
	at := func(near time.Time) (t time.Time, shown bool) {
		_, offset := near.In(zone).Zone()
		t = wall.Add(-time.Duration(offset) * time.Second).In(zone)
		_, actual := t.Zone()
		return t, actual == offset
	}
	before, shown := at(wall.Add(-24 * time.Hour))
	if after, shownAfter := at(wall.Add(24 * time.Hour)); !shown && shownAfter {
		return after
	}
	return before
}

// ParseEnd reads a time, or a duration that counts from start.
func ParseEnd(text string, start stream.Time, zone *time.Location, now stream.Time) (stream.Time, error) {
	if length, err := ParseDuration(text); err == nil {
		return length.Add(start, 1, zone), nil
	}
	end, err := Parse(text, zone, now)
	if err != nil {
		return 0, fault.At(text, 0, "expected a time such as 2024-01-31@08:30:00, or a duration such as d7")
	}
	return end, nil
}
