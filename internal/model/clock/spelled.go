package clock

import (
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/deltapipe/deltapipe/stream"
)

// Every layout has a year of four digits, and either starts with it or names the month, so none can swap day and month.
// 25.03.2024 is left out with 03.04.2024, since a feed of such dates would work for only a part of each month.
var (
	dayLayouts = []string{
		"2006-1-2", "2006/1/2", "2006.1.2", "2 Jan 2006", "2 January 2006", "Jan 2 2006", "January 2 2006",
		"2-Jan-2006", "2/Jan/2006", "2Jan2006", "Jan-2-2006", "2006-Jan-2", "2006 Jan 2", "2006 January 2",
	}
	monthLayouts = []string{"2006-01", "2006/01", "Jan 2006", "January 2006", "Jan-2006", "2006-Jan", "2006 Jan", "2006 January"}
	hourLayouts  = []string{"15:04", "15:04:05", "3:04PM", "3:04:05PM", "3PM"}
	zoneLayouts  = []string{"Z0700", "Z07:00", "Z07", "UTC", "GMT", "GMT-0700", "GMT-07:00", "UTC-0700", "UTC-07:00"}
)

var (
	// hourPattern finds the time of day, which ctime puts before the year.
	hourPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(` (?:AT )?(\d\d?(?::\d\d){0,2}(?:\.\d+)? ?[AP]M|\d\d?(?::\d\d){1,2}(?:\.\d+)?)`)
	})
	// zonePattern lets a name follow an offset. A name alone, such as CST, can mean several zones, and is not taken.
	zonePattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^( \d{4})? ?(?:((?:GMT|UTC)?[-+][\d:]+)(?: \([A-Z ]+\)| [A-Z]{3,5})?|(Z|UTC|GMT))?( \d{4})?$`)
	})
	// ornaments are a weekday, and the ending of 25th.
	ornaments = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?:MON|TUES?|WED(?:NES)?|THU(?:RS)?|FRI|SAT(?:UR)?|SUN)(?:DAY)? |(\d)(?:ST|ND|RD|TH)\b`)
	})
)

// parseSpelled reads the spellings outside ISO 8601 that can mean only one thing, such as 25 Mar 2024 8:30 PM.
func parseSpelled(text string, zone *time.Location) (stream.Time, bool) {
	if len(text) > 100 || !strings.ContainsAny(text, "0123456789") {
		return 0, false
	}
	text = strings.Join(strings.Fields(strings.ToUpper(strings.ReplaceAll(text, ",", " "))), " ")
	text = ornaments().ReplaceAllString(text, "$1")
	at := hourPattern().FindStringSubmatchIndex(text)
	if at == nil {
		day, ok := parseAny(dayLayouts, text)
		if !ok {
			day, ok = parseAny(monthLayouts, text)
		}
		return placed(day, zone, ok)
	}
	rest := zonePattern().FindStringSubmatch(text[at[1]:])
	if rest == nil {
		return 0, false
	}
	day, isDay := parseAny(dayLayouts, text[:at[0]]+rest[1]+rest[4])
	hour, isHour := parseAny(hourLayouts, strings.ReplaceAll(text[at[2]:at[3]], " ", ""))
	if name := rest[2] + rest[3]; name != "" {
		there, isZone := parseAny(zoneLayouts, name)
		if !isZone {
			return 0, false
		}
		_, offset := there.Zone()
		zone = time.FixedZone("", offset)
	}
	return placed(hour.AddDate(day.Year(), int(day.Month())-1, day.Day()-1), zone, isDay && isHour)
}

func parseAny(layouts []string, text string) (time.Time, bool) {
	for _, layout := range layouts {
		if t, err := time.ParseInLocation(layout, text, time.UTC); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}

func placed(wall time.Time, zone *time.Location, ok bool) (stream.Time, bool) {
	t := stream.TimeOf(WallTime(wall, zone))
	return t, ok && wall.Year() >= 1000 && inRange(t)
}
