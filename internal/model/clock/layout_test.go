package clock_test

import (
	"testing"

	"github.com/deltapipe/deltapipe/internal/model/clock"
)

func TestParseStrftime(t *testing.T) {
	oslo, _ := clock.Zone("Europe/Oslo")
	for _, c := range []struct{ text, layout, want string }{
		{"03/15/2023", "%m/%d/%Y", "2023-03-15T00:00:00+01:00"},
		{"3/5/23 1:07 PM", "%-m/%-d/%y %I:%M %p", "2023-03-05T13:07:00+01:00"},
		{"15 Jul 2023 08:00 -0500", "%d %b %Y %H:%M %z", "2023-07-15T15:00:00+02:00"},
		{"2023-07-15 08:00Z", "%F %R%z", "2023-07-15T10:00:00+02:00"},
		{"2023-07-15 08:00 GMT", "%F %R %Z", "2023-07-15T10:00:00+02:00"},
		{"86400", "%s", "1970-01-02T01:00:00+01:00"},
		{"2024-10-27 02:30", "%F %R", "2024-10-27T02:30:00+02:00"},
		{"2024-03-31 02:30", "%F %R", "2024-03-31T03:30:00+02:00"},
		{"03/02/2023 10:30", "%m/%d/%Y %R", "2023-03-02T10:30:00+01:00"},
		{"02/29/2024", "%m/%d/%Y", "2024-02-29T00:00:00+01:00"},
		{"02/29/2023", "%m/%d/%Y", ""},
		{"31.04.2031 10:31", "%d.%m.%Y %R", ""},
		{"15/03/2023", "%m/%d/%Y", ""},
		{"2023-07-15 08:00 CST", "%F %R %Z", ""},
		{"99999999999999", "%s", ""},
	} {
		got := ""
		if at, err := clock.ParseStrftime(c.text, c.layout, oslo); err == nil {
			got = clock.Format(at, oslo)
		}
		if got != c.want {
			t.Errorf("%s by %s: got %q, want %q", c.text, c.layout, got, c.want)
		}
	}
}
