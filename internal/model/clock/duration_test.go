package clock_test

import (
	"strings"
	"testing"

	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/stream"
)

func TestDurations(t *testing.T) {
	for text, want := range map[string]clock.Duration{
		"1us":     {Fixed: 1},
		"ms250":   {Fixed: 250_000},
		"0.001ms": {Fixed: 1},
		"30s":     {Fixed: 30 * stream.Second},
		"m15":     {Fixed: 15 * clock.Minute},
		"05m":     {Fixed: 5 * clock.Minute},
		"1h30m":   {Fixed: 90 * clock.Minute},
		"h1m30":   {Fixed: 90 * clock.Minute},
		"1.5h":    {Fixed: 90 * clock.Minute},
		"0h1s":    {Fixed: stream.Second},
		"24h":     {Fixed: clock.Day},
		"d1":      {Days: 1},
		"1.0d":    {Days: 1},
		"2w1d":    {Days: 15},
		"1d12h":   {Days: 1, Fixed: 12 * clock.Hour},
		"mo1":     {Months: 1},
		"1y6mo":   {Months: 18},
		"10000y":  {Months: 120_000},
	} {
		if got, err := clock.ParseDuration(text); err != nil || got != want {
			t.Errorf("%s: got %+v, %v; want %+v", text, got, err, want)
		}
	}
}

func TestDurationsThatAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"":                       "longer than zero",
		"0s":                     "longer than zero",
		"15":                     "not a duration",
		"m":                      "not a duration",
		"5M":                     "not a duration",
		"-1h":                    "not a duration",
		"1h30":                   "not a duration",
		"h1m":                    "not a duration",
		"1 h":                    "not a duration",
		"5min":                   "not a duration",
		"1e3s":                   "not a duration",
		"1.2.3s":                 "not a duration",
		"1.5d":                   "1.5d is not whole",
		"0.5us":                  "0.5us is not whole",
		"10001y":                 "longer than 10,000 years",
		"6000y6000y":             "longer than 10,000 years",
		"99999999999999999999us": "longer than 10,000 years",
	} {
		if got, err := clock.ParseDuration(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %+v, %v; want an error with %q", text, got, err, want)
		}
	}
}

func TestDurationsFollowTheCalendar(t *testing.T) {
	for _, c := range []struct{ inOslo, duration, added, aligned string }{
		{"2023-03-25 12:00", "d1", "2023-03-26T10:00:00Z", "2023-03-24T23:00:00Z"},
		{"2023-03-25 12:10", "24h", "2023-03-26T11:10:00Z", "2023-03-24T23:00:00Z"},
		{"2023-03-25 02:30", "d1", "2023-03-26T01:30:00Z", "2023-03-24T23:00:00Z"},
		{"2023-10-29 00:00", "d1", "2023-10-29T23:00:00Z", "2023-10-28T22:00:00Z"},
		{"2024-01-31 12:00", "1mo", "2024-02-29T11:00:00Z", "2023-12-31T23:00:00Z"},
		{"2024-01-31 12:00", "1mo1d", "2024-03-01T11:00:00Z", "2023-12-31T23:00:00Z"},
		{"2024-05-31 12:00", "3mo", "2024-08-31T10:00:00Z", "2024-03-31T22:00:00Z"},
		{"2024-09-15 12:00", "5mo", "2025-02-15T11:00:00Z", "2024-08-31T22:00:00Z"},
		{"2024-02-29 12:00", "y1", "2025-02-28T11:00:00Z", "2023-12-31T23:00:00Z"},
		{"2024-01-07 12:00", "w2", "2024-01-21T11:00:00Z", "2023-12-31T23:00:00Z"},
		{"2024-01-08 00:00", "w1", "2024-01-14T23:00:00Z", "2024-01-07T23:00:00Z"},
		{"2024-01-07 12:20", "m15", "2024-01-07T11:35:00Z", "2024-01-07T11:15:00Z"},
		{"2024-01-07 12:20", "1.5h", "2024-01-07T12:50:00Z", "2024-01-07T11:00:00Z"},
		{"1969-12-31 12:20", "h1", "1969-12-31T12:20:00Z", "1969-12-31T11:00:00Z"},
		{"9999-12-31 12:00", "d1", "9999-12-31T23:59:59.999999Z", "9999-12-30T23:00:00Z"},
	} {
		from, _ := clock.Parse(c.inOslo, oslo, now)
		d, err := clock.ParseDuration(c.duration)
		check(t, c.inOslo+" + "+c.duration, d.Add(from, 1, oslo), err, c.added)
		check(t, c.inOslo+" aligned to "+c.duration, d.Align(from, oslo), err, c.aligned)
	}
}

func TestLengthsInWords(t *testing.T) {
	for length, want := range map[stream.Time]string{
		250_000:             "0.25 seconds",
		stream.Second:       "1 second",
		119 * stream.Second: "119 seconds",
		150 * stream.Second: "3 minutes",
		47 * clock.Hour:     "47 hours",
		59 * clock.Hour:     "2 days",
	} {
		if got := clock.Describe(length); got != want {
			t.Errorf("%d: got %s, want %s", length, got, want)
		}
	}
}
