package clock

import (
	"fmt"
	"strings"
	"time"

	"github.com/itchyny/timefmt-go"

	"github.com/deltapipe/deltapipe/stream"
)

// IsStrftime tells a layout such as %m/%d/%Y from a Go layout such as 01/02/2006, which spells a year in digits.
func IsStrftime(layout string) bool {
	return strings.Contains(layout, "%") && !strings.Contains(layout, "2006")
}

// ParseStrftime reads text by a layout such as %m/%d/%Y. A time without an offset is in zone.
func ParseStrftime(text, layout string, zone *time.Location) (stream.Time, error) {
	// The library reads numbers with or without their leading zeros, but not the %-d that asks for it.
	layout = unpadded.Replace(layout)
	t, err := timefmt.Parse(text, layout)
	if err != nil {
		return 0, err
	}
	directives := strings.ReplaceAll(layout, "%%", "")
	has := func(directive string) bool { return strings.Contains(directives, directive) }
	if name, _ := t.Zone(); has("%z") || has(":z") || has("%s") {
		zone = nil
	} else if has("%Z") || has("%+") {
		if name != "UTC" && name != "GMT" {
			return 0, fmt.Errorf("the zone in %q is ambiguous; put it in the layout as plain text, and use --tz", text)
		}
		zone = nil
	}
	if t.Day() <= 3 && !has("%s") && !has("%j") && namesMissingDay(text, layout, t) {
		return 0, fmt.Errorf("%q is no day of the calendar", text)
	}
	if zone != nil {
		t = WallTime(t, zone)
	}
	if t.Year() < 1 || t.Year() > 9999 || !inRange(stream.TimeOf(t)) {
		return 0, fmt.Errorf("%q is not within the years 1 to 9999", text)
	}
	return stream.TimeOf(t), nil
}

var unpadded = strings.NewReplacer("%%", "%%", "%-", "%")

// namesMissingDay reports whether the library made t of a day past its month's end, as it makes 2 March of 30 February.
// If so, putting that last day in its place in the text gives the end of the month before t.
func namesMissingDay(text, layout string, t time.Time) bool {
	day := t.AddDate(0, 0, -t.Day()).Day() + t.Day()
	spelled, earlier := fmt.Sprint(day), fmt.Sprint(day-t.Day())
	for i := range len(text) {
		if rest, found := strings.CutPrefix(text[i:], spelled); found {
			if other, err := timefmt.Parse(text[:i]+earlier+rest, layout); err == nil && other.Equal(t.AddDate(0, 0, -t.Day())) {
				return true
			}
		}
	}
	return false
}
