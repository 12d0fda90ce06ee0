package clock_test

import (
	"strings"
	"testing"
	"time"

	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/stream"
)

const (
	now           = 1704067200 * stream.Second // 2024-01-01T00:00:00Z
	halfPastEight = "2024-01-31T08:30:00Z"
)

var oslo, _ = clock.Zone("Europe/Oslo")

// A timeCase wants a time in UTC or, after "error: ", a part of an error.
type timeCase struct{ text, want string }

func check(t *testing.T, input string, got stream.Time, err error, want string) {
	t.Helper()
	part, fails := strings.CutPrefix(want, "error: ")
	if fails != (err != nil) || fails && !strings.Contains(err.Error(), part) || !fails && got.String() != want {
		t.Errorf("%s: got %v, %v; want %s", input, got, err, want)
	}
}

// These are read in Oslo.
var arguments = []timeCase{
	{"2013-02-01@00:00:00", "2013-01-31T23:00:00Z"},
	{"2013-07-01", "2013-06-30T22:00:00Z"},
	{"2013/07/01", "2013-06-30T22:00:00Z"},
	{"2024-02-29", "2024-02-28T23:00:00Z"},
	{"2024-01-31 09:30", halfPastEight},
	{"2024-01-31 9:30", halfPastEight},
	{"2024-01-31T09", "2024-01-31T08:00:00Z"},
	{"20240131T093000", halfPastEight},
	{"2024-01-31t08:30z", halfPastEight},
	{"2024-01-31 08:30 UTC", halfPastEight},
	{"2024-01-31T14:00+0530", halfPastEight},
	{"2024-01-31T03:30:00.25-05:00", "2024-01-31T08:30:00.25Z"},
	{"2024-01-31T08:30:00.1234569Z", "2024-01-31T08:30:00.123456Z"},
	{"2024-01-31 09:30:00,1234569", "2024-01-31T08:30:00.123456Z"},
	{"2016-12-31T23:59:60Z", "2017-01-01T00:00:00Z"},
	{"2023-10-29 02:30", "2023-10-29T00:30:00Z"},
	{"2023-10-29 03:00", "2023-10-29T02:00:00Z"},
	{"2023-03-26 02:30", "2023-03-26T01:30:00Z"},
	{"2023-03-26 03:00", "2023-03-26T01:00:00Z"},
	{"0001-01-01T00:00:00Z", "0001-01-01T00:00:00Z"},
	{"9999-12-31T23:59:59.999999Z", "9999-12-31T23:59:59.999999Z"},
	{"0", "1970-01-01T00:00:00Z"},
	{"-0.5", "1969-12-31T23:59:59.5Z"},
	{"1359676800.5", "2013-02-01T00:00:00.5Z"},
	{"1.7066898e9", halfPastEight},
	{"20240131.0", "1970-08-23T06:15:31Z"},
	{"20241331", "1970-08-23T06:35:31Z"},
	{"now", "2024-01-01T00:00:00Z"},
	{"now-7d", "2023-12-25T00:00:00Z"},
	{"now+1h30m", "2024-01-01T01:30:00Z"},
	{"now-mo6", "2023-06-30T23:00:00Z"},
	{"now-9000y", "0001-01-01T00:00:00Z"},
	{"2023-02-29", "error: no such date"},
	{"2023-13-01", "error: no such date"},
	{"2023-01-00", "error: no such date"},
	{"2023-01-01 24:01", "error: no such date"},
	{"2023-01-01 12:60", "error: no such date"},
	{"2023-01-01T12:00+25:00", "error: no such date"},
	{"0000-12-31", "error: no such date"},
	{"0001-01-01T00:00:00+01:00", "error: no such date"},
	{"9999-12-31T23:59:59-05:00", "error: no such date"},
	{"01/02/2024", "error: not a time"},
	{"2024-01", "2023-12-31T23:00:00Z"},
	{"2024", "2023-12-31T23:00:00Z"},
	{"2024-13", "error: not a time"},
	{"2024-1-31", "error: not a time"},
	{"2024-01-31 08:30 CET", "error: not a time"},
	{"yesterday", "error: not a time"},
	{"", "error: not a time"},
	{"7d", "error: write now-7d"},
	{"-7d", "error: write now-7d"},
	{"20240131", "error: write 2024-01-31"},
	{"1359676800000", "error: not milliseconds"},
	{"now-", "error: as in now-7d"},
	{"now7d", "error: as in now-7d"},
	{"now-7", "error: as in now-7d"},
}

func TestArguments(t *testing.T) {
	for _, c := range arguments {
		got, err := clock.Parse(c.text, oslo, now)
		check(t, c.text, got, err, c.want)
	}
}

func TestTheEndOfAWindow(t *testing.T) {
	for _, c := range []timeCase{
		{"d7", "2024-01-08T00:00:00Z"},
		{"6mo", "2024-06-30T23:00:00Z"},
		{"2024-01-31@09:30:00", halfPastEight},
		{"now+1s", "2024-01-01T00:00:01Z"},
		{"7days", "error: or a duration such as d7"},
	} {
		got, err := clock.ParseEnd(c.text, now, oslo, now)
		check(t, c.text, got, err, c.want)
	}
}

func TestTimesInData(t *testing.T) {
	for _, c := range []timeCase{
		{"1706689800", halfPastEight},
		{`"1706689800"`, halfPastEight},
		{"1706689800000", halfPastEight},
		{"1706689800000000", halfPastEight},
		{"1706689800000000999", halfPastEight},
		{"1.7066898e9", halfPastEight},
		{"1706689800.25", "2024-01-31T08:30:00.25Z"},
		{"1706689800250", "2024-01-31T08:30:00.25Z"},
		{"0", "1970-01-01T00:00:00Z"},
		{"1.5e-30", "1970-01-01T00:00:00Z"},
		{"-1.5", "1969-12-31T23:59:58.5Z"},
		{"99999999999", "5138-11-16T09:46:39Z"},
		{"100000000000", "1973-03-03T09:46:40Z"},
		{"20240131", "2024-01-31T00:00:00Z"},
		{"202401310830", halfPastEight},
		{"20240131083000", halfPastEight},
		{`"2024-01-31 08:30:00"`, halfPastEight},
		{`" 2024-01-31 08:30:00 "`, halfPastEight},
		{`"20240131T083000Z"`, halfPastEight},
		{`"2024-01-31T09:30:00,0+0100"`, halfPastEight},
		{`"2024-01-31 09:30:00+01"`, halfPastEight},
		{`"2024-01-31 09:30:00 +0100 CET"`, halfPastEight},
		{`"2024/01/31 08:30"`, halfPastEight},
		{`"Wed, 31 Jan 2024 08:30:00 GMT"`, halfPastEight},
		{`"Wed, 31 Jan 2024 03:30:00 -0500"`, halfPastEight},
		{`"31/Jan/2024:09:30:00 +0100"`, halfPastEight},
		{`{"$date":"2024-01-31T08:30:00Z"}`, halfPastEight},
		{`{"$date":1706689800000}`, halfPastEight},
		{`{"$date":{"$numberLong":"1706689800000"}}`, halfPastEight},
		{`{"$date":{"$numberLong":"-86400000"}}`, "1969-12-31T00:00:00Z"},
		{`{"$date":{"$numberLong":"86400000"}}`, "1970-01-02T00:00:00Z"},
		{`{"$numberLong":"1706689800"}`, halfPastEight},
		{`"01/02/2024"`, "error: is not a time"},
		{`"Wed, 31 Jan 2024 08:30:00 CST"`, "error: is not a time"},
		{`"Sat, 1 Jan 0000 00:00:00 GMT"`, "error: is not a time"},
		{`"9999-12-31T23:59:59-05:00"`, "error: is not a time"},
		{`"2023-02-29"`, "error: is not a time"},
		{`"now"`, "error: is not a time"},
		{`""`, "error: is not a time"},
		{"true", "error: is not a time"},
		{"null", "error: is not a time"},
		{"[1706689800]", "error: is not a time"},
		{"1e30", "error: is not a time"},
		{"1.5e30", "error: is not a time"},
		{"1.5e300", "error: is not a time"},
	} {
		got, err := clock.FromValue([]byte(c.text), time.UTC)
		check(t, c.text, got, err, c.want)
	}
}

func TestTimesInNames(t *testing.T) {
	for _, c := range []timeCase{
		{"x/20240131T083000Z.json", halfPastEight},
		{"pods-2024-01-31_08-30-15.json.gz", "2024-01-31T08:30:15Z"},
		{"2024/01/31/0830.json", halfPastEight},
		{"2024/01/31/08/30.json", halfPastEight},
		{"2024-01-31/0830.json", halfPastEight},
		{"2023-01-01/dump-1706689800.json", halfPastEight},
		{"1706689800000.json", halfPastEight},
		{"2024-01-31.csv", "2024-01-31T00:00:00Z"},
		{"acct1234567890_2024-01-31.json", "2024-01-31T00:00:00Z"},
		{"2024-01-31 at 08.30.00", halfPastEight},
		{"2024-01-31 8.30", halfPastEight},
		{"2024-01-31__08-30", halfPastEight},
		{"2024-01-31_08h30.json", halfPastEight},
		{"2024-01-31_08-30-00-1234.json", halfPastEight},
		{"s 2024-01-31 01.30.00 PM.json", "2024-01-31T13:30:00Z"},
		{"s 2024-01-31 12.30.00 AM.json", "2024-01-31T00:30:00Z"},
		{"s 2024-01-31 12.30.00 PM.json", "2024-01-31T12:30:00Z"},
		{"2024-01-31T09:30:00+01:00.json", halfPastEight},
		{"2024-01-31T09:30:00+01.json", halfPastEight},
		{"2024-01-31T03:30-05:00.json", halfPastEight},
		{"2023-02-29.json", "error: holds no time"},
		{"v2.json", "error: holds no time"},
	} {
		got, err := clock.FromName(c.text, time.UTC)
		check(t, c.text, got, err, c.want)
	}
}

func FuzzTime(f *testing.F) {
	for _, c := range arguments {
		f.Add(c.text)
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

func TestATimeOfDayIsToday(t *testing.T) {
	now := stream.TimeOf(time.Date(2024, 3, 30, 23, 30, 0, 0, time.UTC)) // in Oslo, the next day, on which summer time starts
	for _, c := range []struct{ text, zone, want string }{
		{"10:00", "UTC", "2024-03-30T10:00:00Z"},
		{"9:05:30.5", "UTC", "2024-03-30T09:05:30.5Z"},
		{"24:00", "UTC", "2024-03-31T00:00:00Z"},
		{"00:10", "Europe/Oslo", "2024-03-31T00:10:00+01:00"},
		{"10:00", "Europe/Oslo", "2024-03-31T10:00:00+02:00"},
		{"25:00", "UTC", ""},
		{"10:5", "UTC", ""},
		{"db:1", "UTC", ""},
	} {
		zone, _ := clock.Zone(c.zone)
		got, err := clock.ParseEnd(c.text, 0, zone, now)
		if (err != nil) != (c.want == "") || err == nil && clock.Format(got, zone) != c.want {
			t.Errorf("%s in %s is %s, %v; want %q", c.text, c.zone, clock.Format(got, zone), err, c.want)
		}
	}
}
