package clock_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/stream"
)

func readAs(layout, text string, zone *time.Location) (clock.Reading, error) {
	format, err := clock.NewReader(layout, zone)
	if err != nil {
		return clock.Reading{}, err
	}
	if name, isName := strings.CutPrefix(text, "file "); isName {
		return format.ReadName(name)
	}
	return format.Read(jsontext.Quote(text))
}

func TestFormats(t *testing.T) {
	const morning, evening, day, month = "2024-03-25T08:30:00Z", "2024-03-25T20:30:00Z", "2024-03-25T00:00:00Z", "2024-03-01T00:00:00Z"
	const refused = "error: --time-format"
	for layout, cases := range map[string][]timeCase{
		"": {
			{"25 Mar 2024 08:30", morning}, {"2024-03-25 8:30:00 AM", morning}, {"2024-03-25 8:30\u202fpm", evening},
			{"2024-03-25 12:30 AM", "2024-03-25T00:30:00Z"}, {"25 Mar 2024 8 PM", "2024-03-25T20:00:00Z"},
			{"Mar 25, 2024 08:30:00 UTC", morning}, {"Mon Mar 25 08:30:00 2024 UTC", morning}, {"Mon Mar 25 09:30:00 +0100 2024", morning},
			{"Mon Mar 25 2024 09:30:00 GMT+0100 (Central European Standard Time)", morning}, {"Monday, March 25th, 2024 at 8:30 PM", evening},
			{"25-MAR-2024", day}, {"2024.03.25", day}, {"2024-3-25", day}, {"2024-03", month}, {"March 2024", month},
			{"2024/03/24 24:00", day}, {"/Date(1711355400000)/", morning}, {"/Date(1711355400000+0100)/", morning},
			{"29 Feb 2024 08:30:00.25", "2024-02-29T08:30:00.25Z"},
			{"03/04/2024", refused}, {"25.03.2024", refused}, {"25 Mar 24", refused}, {"Mar 25 08:30:00", refused}, {"30 Feb 2024", refused},
			{"25 Mar 2024 08:30 EST", refused}, {"2024-03-25 08:30 Europe/Oslo", refused}, {"25 Mar 2024 8.30", refused},
			{"25 Mar 2024 13:30 AM", refused}, {"2024-03 08:30", refused}, {"2024-03-25 00:00:00 08:30", refused}, {"2024 3 4", refused},
			{"file sales-2024-03.csv.bz2", month}, {"file stock 25 Mar 2024.csv", day}, {"file ip-10-0-11-12-2024-03-25.json", day},
			{"file 03-25-2024.csv", refused}, {"file 25-03-2024_0830.csv", refused}, {"file a-25-03-2024-08-30-00.csv", refused},
			{"file 25 Mar 2024 08.30.csv", refused},
		},
		"%d.%m.%Y %H:%M": {{"25.03.2024 08:30", morning}, {"24.03.2024 24:00", day}, {"24.03.2024 24:00:01", refused}, {"25.03.24 08:30", "error: four digits"}, {"2024-03-25", refused}},
		"%m-%d-%Y":       {{"file v2/us_03-25-2024.csv", day}, {"file 13-01-2024.csv", refused}},
		"%d/%m/%Y":       {{"file in/25/03/2024/all.csv", day}},
		"%Y":             {{"2021", "2021-01-01T00:00:00Z"}, {"file part-7-2021.csv", "2021-01-01T00:00:00Z"}},
		"/Date(%s)/":     {{"/Date(1711355400)/", morning}, {"/Date(1711355400000)/", morning}},
		"%Y %m":          {{"1958 3", "1958-03-01T00:00:00Z"}},
		"%Y%m%d%H":       {{"2024030112", "2024-03-01T12:00:00Z"}},
		"%F %H%M":        {{"2024-03-25 0830", morning}, {"2024-03-25 130", "error: leading zeros"}},
		"excel": {
			{"45352.5", "2024-03-01T12:00:00Z"}, {"45376.3541666667", morning}, {"45376 0.354166666666667", morning},
			{"60", refused}, {"1706689800", refused}, {"NaN", refused}, {"45376 8", refused},
		},
		"%b %d":      {{"Mar 25", "error: has no year"}},
		"%Y-%M-%d":   {{"2024-03-25", "error: needs one month"}},
		"%F %I:%M":   {{"2024-03-25 08:30", "error: needs the hour"}},
		"%Y %Q":      {{"2024 1", "error: cannot be used"}},
		"DD/MM/YYYY": {{"25/03/2024", "error: neither excel nor"}},
	} {
		for _, c := range cases {
			got, err := readAs(layout, c.text, time.UTC)
			check(t, layout+" on "+c.text, got.First, err, c.want)
		}
	}
}

func TestDayAndMonthAreNeverGuessed(t *testing.T) {
	for _, shape := range []string{"%d_%d_2024", "%02d_%02d_2024", "%d_%d_24", "%02d_%02d_24"} {
		for _, separator := range []string{"/", "-", ".", " "} {
			for _, hour := range []string{"", " 08:30", " 8:30:00 PM", "T08:30:00Z", "_0830"} {
				for _, pair := range [][2]int{{3, 4}, {4, 3}, {12, 11}, {1, 1}, {3, 25}, {25, 3}, {20, 12}, {10, 20}} {
					text := strings.ReplaceAll(fmt.Sprintf(shape, pair[0], pair[1]), "_", separator) + hour
					if got, err := readAs("", text, time.UTC); err == nil || !strings.Contains(err.Error(), "--time-format") {
						t.Errorf("%s: got %v, %v", text, got.First, err)
					}
				}
			}
		}
	}
}

func TestOnlySmallNumbersAreDoubted(t *testing.T) {
	format, _ := clock.NewReader("", time.UTC)
	for text, want := range map[string]bool{
		"2021": true, `"2021"`: true, "45352.5": true, "202403": true, `"1970-03"`: false, "19700301": false, "1706689800": false,
	} {
		if r, err := format.Read([]byte(text)); err != nil || format.Doubts([]byte(text), r.First) != want {
			t.Errorf("%s: got %v, %v", text, !want, err)
		}
	}
}

// Oslo's clocks showed 02:00 at 00:00 UTC on this day, and again at 01:00 UTC. A line's key follows its time.
func TestTheRepeatedHour(t *testing.T) {
	for _, c := range []struct{ name, log, want string }{
		{"in order", "01:30 02:00 02:30 02:00 02:30 03:00", "23:30 00:00 00:30 01:00 01:30 02:00"},
		{"hourly", "01:00 02:00 02:00 03:00", "23:00 00:00 01:00 02:00"},
		{"hourly, two keys", "01:00,a 01:00,b 02:00,a 02:00,b 02:00,a 02:00,b", "23:00 23:00 00:00 00:00 01:00 01:00"},
		{"hourly, with a key often repeated", "00:00 01:00 01:00 02:00 02:00", "22:00 23:00 23:00 00:00 00:00"},
		{"one key after another", "01:30,a 02:30,a 02:00,a 03:00,a 02:30,b 02:00,b", "23:30 00:30 01:00 02:00 00:30 01:00"},
		{"newest first", "03:00 02:30 02:00 02:30 02:00 01:30", "02:00 01:30 01:00 00:30 00:00 23:30"},
		{"hourly, newest first", "04:00 03:00 02:00 02:00 01:00", "03:00 02:00 01:00 00:00 23:00"},
		{"slightly out of order", "02:10:05 02:09:58 02:09:58 02:59:59 02:00:01 02:59:58 02:00:02", "00:10 00:09 00:09 00:59 01:00 00:59 01:00"},
		{"with offsets", "02:30+02:00 02:00+02:00", "00:30 00:00"},
	} {
		var sequence clock.Sequence
		var got []string
		for line := range strings.FieldsSeq(c.log) {
			hour, key, _ := strings.Cut(line, ",")
			r, err := readAs("", "2024-10-27 "+hour, oslo)
			if err != nil {
				t.Fatal(err)
			}
			got = append(got, sequence.Next(r, "P:"+key).In(time.UTC).Format("15:04"))
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %s", c.name, got)
		}
	}
	for layout, text := range map[string]string{"%d.%m.%Y %R": "27.10.2024 02:30", "excel": "45592.1041666667", "": "file 2024-10-27T0230.csv"} {
		if r, err := readAs(layout, text, oslo); err != nil || r.Second-r.First != 3600*stream.Second {
			t.Errorf("%s: got %v, %v", text, r, err)
		}
	}
}
