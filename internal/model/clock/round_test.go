package clock_test

import (
	"strings"
	"testing"

	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/stream"
)

func TestRoundTimesStayOnTheClock(t *testing.T) {
	for _, c := range []struct{ zone, day, step, want string }{
		{"UTC", "1969-12-31", "h8", "00:00 08:00 16:00 00:00"},
		{"Asia/Kathmandu", "2024-01-31", "m45", "00:00 00:45 01:30"},
		{"Europe/Oslo", "2024-03-31", "m45", "00:00 00:45 01:30 03:00 03:45"},
		{"Europe/Oslo", "2024-10-27", "m45", "00:00 00:45 01:30 02:15 02:15 03:00 03:45"},
		{"Europe/Oslo", "2024-03-31", "m80", "00:00 01:20 03:00 04:00"},
		{"Europe/Oslo", "2024-10-27", "h1", "00:00 01:00 02:00 02:00 03:00"},
		{"Europe/Oslo", "2024-03-31", "h2", "00:00 03:00 04:00"},
		{"Europe/Oslo", "2024-10-27", "h2", "00:00 02:00 04:00"},
		{"Europe/Oslo", "2040-12-31", "h12", "00:00 12:00 00:00 12:00"},
		{"Australia/Lord_Howe", "2024-04-07", "h1", "00:00 01:00 02:00 03:00"},
		{"Australia/Lord_Howe", "2024-10-06", "h1", "00:00 01:00 02:30 03:00"},
		{"America/Havana", "2024-03-10", "h6", "01:00 06:00 12:00"},
		{"America/Havana", "2024-11-03", "h24", "00:00 00:00"},
		{"Antarctica/Troll", "2024-03-31", "m90", "00:00 03:00 04:30"},
		{"Pacific/Apia", "2011-12-29", "h12", "00:00 12:00 00:00 12:00"},
	} {
		zone, err := clock.Zone(c.zone)
		if err != nil {
			t.Fatal(err)
		}
		step, _ := clock.ParseDuration(c.step)
		day, _ := clock.Parse(c.day, zone, 0)
		for _, start := range []stream.Time{day, day - 400*clock.Day} { // the same times, wherever the count starts
			round := clock.NewRoundTimes(start, step.Fixed, zone)
			var got []string
			for i := range strings.Fields(c.want) {
				n := round.Index(day) + i
				at := round.At(n)
				got = append(got, at.In(zone).Format("15:04"))
				if round.Index(at) != n || round.Index(at+1) != n+1 {
					t.Errorf("%v: time %d is %v, whose number is %d", c, n, at, round.Index(at))
				}
			}
			if strings.Join(got, " ") != c.want {
				t.Errorf("%v: got %v", c, got)
			}
		}
	}
}
