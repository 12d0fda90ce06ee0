package clock_test

import (
	"strings"
	"testing"
	"time"

	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/stream"
)

const now = 1704067200 * stream.Second

var oslo, _ = clock.Zone("Europe/Oslo")

// check compares a time, or a part of an error, with what is wanted.
func check(t *testing.T, input string, got stream.Time, err error, want string) {
	t.Helper()
	if err == nil && got.String() != want || err != nil && !strings.Contains(err.Error(), want) {
		t.Errorf("%s: got %v, %v; want %s", input, got, err, want)
	}
}

var arguments = map[string]string{
	"2013-02-01@00:00:00": "2013-01-31T23:00:00Z", "2013-07-01": "2013-06-30T22:00:00Z", "2013-02-01 08:30": "2013-02-01T07:30:00Z",
	"2013-02-01T08:30:00.25-05:00": "2013-02-01T13:30:00.25Z", "2013-02-01t08:30z": "2013-02-01T08:30:00Z",
	"1359676800.5": "2013-02-01T00:00:00.5Z", "now": "2024-01-01T00:00:00Z", "now-7d": "2023-12-25T00:00:00Z", "now+1h30m": "2024-01-01T01:30:00Z",
	"now-mo6":          "2023-06-30T23:00:00Z",
	"2023-10-29 02:30": "2023-10-29T00:30:00Z", // shown twice
	"2023-03-26 02:30": "2023-03-26T01:30:00Z", // skipped
	"2023-02-29":       "no such date", "2023-01-01 24:00": "no such date", "01/02/2024": "not a time", "": "not a time",
	"7d": "write now-7d", "20240131": "write 2024-01-31", "1359676800000": "not milliseconds", "now-": "as in now-7d",
}

func TestArguments(t *testing.T) {
	for text, want := range arguments {
		got, err := clock.Parse(text, oslo, now)
		check(t, text, got, err, want)
	}
}

func TestTimesInData(t *testing.T) {
	for _, v := range []string{
		"1706689800", `"1706689800"`, "1706689800000", "1706689800000000", "1706689800000000999", "1.7066898e9", "20240131083000", "202401310830",
		`"2024-01-31 08:30:00"`, `"20240131T083000Z"`, `"2024-01-31T09:30:00,0+0100"`, `"2024-01-31 09:30:00 +0100 CET"`, `"2024/01/31 08:30"`,
		`"Wed, 31 Jan 2024 08:30:00 GMT"`, `"31/Jan/2024:09:30:00 +0100"`, `{"$date":{"$numberLong":"1706689800000"}}`,
	} {
		got, err := clock.FromValue([]byte(v), time.UTC)
		check(t, v, got, err, "2024-01-31T08:30:00Z")
	}
	for _, v := range []string{`"01/02/2024"`, `"Wed, 31 Jan 2024 08:30:00 CST"`, "true", `""`, "1e30"} {
		got, err := clock.FromValue([]byte(v), time.UTC)
		check(t, v, got, err, "is not a time")
	}
}

func TestTimesInNames(t *testing.T) {
	for name, want := range map[string]string{
		"x/20240131T083000Z.json": "2024-01-31T08:30:00Z", "pods-2024-01-31_08-30-15.json.gz": "2024-01-31T08:30:15Z",
		"2024/01/31/0830.json": "2024-01-31T08:30:00Z", "2023-01-01/dump-1706689800.json": "2024-01-31T08:30:00Z",
		"2024-01-31.csv": "2024-01-31T00:00:00Z", "2024-01-31T09:30:00+01:00.json": "2024-01-31T08:30:00Z", "v2.json": "holds no time",
		"acct1234567890_2024-01-31.json": "2024-01-31T00:00:00Z", "2024-01-31 at 08.30.00": "2024-01-31T08:30:00Z",
		"2024-01-31 8.30": "2024-01-31T08:30:00Z", "2024-01-31__08-30": "2024-01-31T08:30:00Z", "2024/01/31/08/30.json": "2024-01-31T08:30:00Z",
		"s 2024-01-31 01.30.00 PM.json": "2024-01-31T13:30:00Z", "2024-01-31_08-30-00-1234.json": "2024-01-31T08:30:00Z",
		"2024-01-31T08:30-05:00.json": "2024-01-31T13:30:00Z", "2024-01-31T08:30:00+01.json": "2024-01-31T07:30:00Z",
		"2024-01-31/0830.json": "2024-01-31T08:30:00Z",
	} {
		got, err := clock.FromName(name, time.UTC)
		check(t, name, got, err, want)
	}
}

func TestDurationsFollowTheCalendar(t *testing.T) {
	for _, c := range []struct{ from, duration, added, aligned string }{
		{"2023-03-25 12:00", "d1", "2023-03-26T10:00:00Z", "2023-03-24T23:00:00Z"},
		{"2023-03-25 12:10", "24h", "2023-03-26T11:10:00Z", "2023-03-24T23:00:00Z"},
		{"2024-01-31 12:00", "1mo", "2024-02-29T11:00:00Z", "2023-12-31T23:00:00Z"},
		{"2024-02-29 12:00", "y1", "2025-02-28T11:00:00Z", "2023-12-31T23:00:00Z"},
		{"2024-01-07 12:00", "w2", "2024-01-21T11:00:00Z", "2023-12-31T23:00:00Z"},
		{"2024-01-07 12:20", "m15", "2024-01-07T11:35:00Z", "2024-01-07T11:15:00Z"},
		{"2024-01-07 12:20", "1.5h", "2024-01-07T12:50:00Z", "2024-01-07T11:00:00Z"},
	} {
		from, _ := clock.Parse(c.from, oslo, now)
		d, err := clock.ParseDuration(c.duration)
		check(t, c.from+" + "+c.duration, d.Add(from, 1, oslo), err, c.added)
		check(t, c.from+" aligned to "+c.duration, d.Align(from, oslo), err, c.aligned)
	}
	for _, text := range []string{"", "0s", "15", "m", "1.5d", "5M", "-1h", "1h30", "99999999y"} {
		if d, err := clock.ParseDuration(text); err == nil {
			t.Errorf("%q was read as %+v", text, d)
		}
	}
}

func FuzzTime(f *testing.F) {
	for text := range arguments {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if d, err := clock.ParseDuration(text); err == nil && (d.Add(now, 1, oslo) <= now || d.Align(now, oslo) > now) {
			t.Fatalf("%q does not move time on", text)
		}
		if named, err := clock.FromName(text, oslo); err == nil && (named < stream.MinTime || named > stream.MaxTime) {
			t.Fatalf("%q is out of range", text)
		}
		got, err := clock.Parse(text, oslo, now)
		if err != nil {
			return
		}
		if again, err := clock.Parse(got.String(), time.UTC, now); err != nil || again != got {
			t.Fatalf("%q is %v, which reads as %v, %v", text, got, again, err)
		}
	})
}
