package clock

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/itchyny/timefmt-go"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// A Reader reads the times in some data or in its files' names, as --time-format and --tz say.
type Reader struct {
	layout string // strftime, excel, or empty for the spellings that need none
	zone   *time.Location
	// runs are the parts of the layout, such as %H%M, in which nothing separates the numbers.
	runs []string
}

const excel = "excel"

// NewReader checks a layout. Its error is a usage error.
func NewReader(layout string, zone *time.Location) (*Reader, error) {
	r := &Reader{layout: layout, zone: zone}
	if layout == "" || layout == excel {
		return r, nil
	}
	r.runs = regexp.MustCompile(`(?:%[YymdjHIMS]){2,}`).FindAllString(layout, -1)
	// A layout that loses a part of this time would lose it of every time.
	sample := time.Date(2024, 11, 23, 21, 47, 58, 0, time.UTC)
	t, err := ParseStrftime(timefmt.Format(sample, layout), layout, time.UTC)
	flaw := ""
	switch got := t.In(time.UTC); {
	case !strings.Contains(layout, "%"):
		flaw = "is neither excel nor a strftime layout such as %d/%m/%Y %H:%M"
	case err != nil:
		flaw = "cannot be used: " + err.Error()
	case got.Year() != sample.Year():
		flaw = "has no year; add %Y"
	case got.Day() == sample.Day() && got.Month() != sample.Month() || strings.Count(layout, "%m") > 1:
		flaw = "needs one month, which is %m; minutes are %M"
	case got.Hour() != sample.Hour() && got.Hour()+got.Minute() > 0:
		flaw = "needs the hour, as %H or as %I with %p"
	default:
		return r, nil
	}
	return nil, fault.Usage("--time-format %q %s", layout, flaw)
}

// Read reads a JSON value.
func (r *Reader) Read(v []byte) (Reading, error) {
	reading, err := readTwice(r.zone, func(zone *time.Location) (stream.Time, error) {
		if r.layout == "" {
			return FromValue(v, zone)
		}
		return r.parse(strings.TrimSpace(string(value.Text(v))), zone)
	})
	switch {
	case err != nil && r.layout == "":
		err = fmt.Errorf("%w; give its layout with --time-format, such as '%%d/%%m/%%Y %%H:%%M' or '%%m/%%d/%%Y'", err)
	case err != nil:
		err = fmt.Errorf("%s does not fit --time-format %q: %w", value.Preview(v), r.layout, err)
	}
	return reading, err
}

// Doubts reports whether v, which was read as t, is a number so small that it is
// more likely a year or a spreadsheet's day than a Unix time in 1970.
func (r *Reader) Doubts(v []byte, t stream.Time) bool {
	if r.layout != "" || t < 0 || t >= 365*24*3600*stream.Second {
		return false
	}
	digits := strings.TrimSpace(string(value.Text(v)))
	_, err := strconv.ParseFloat(digits, 64)
	_, isDate := fromDigits(digits, time.UTC)
	return err == nil && !isDate
}

func (r *Reader) parse(text string, zone *time.Location) (stream.Time, error) {
	if r.layout == excel {
		return fromDayNumber(text, zone)
	}
	t, err := ParseStrftime(text, r.layout, zone)
	if before, after, found := strings.Cut(r.layout, "%s"); err != nil && found && len(text) > len(before)+len(after) && strings.HasPrefix(text, before) && strings.HasSuffix(text, after) {
		if digits := []byte(text[len(before) : len(text)-len(after)]); jsontext.IsNumber(digits) { // too many for seconds
			return FromValue(digits, zone)
		}
	}
	if before, after, found := strings.Cut(text, " 24:00"); err != nil && found && !strings.ContainsAny(after, "123456789") { // the end of that day
		t, err = ParseStrftime(before+" 00:00"+after, r.layout, zone)
		t = Duration{Days: 1}.Add(t, 1, zone)
	}
	if err != nil {
		return 0, err
	}
	// The library would take 24 for the year 0024, and 130 for 13:00.
	if t.In(time.UTC).Year() < 1000 {
		return 0, errors.New("%Y is a year of four digits, and %y one of two")
	}
	for _, run := range r.runs {
		if wall, _ := timefmt.Parse(text, unpadded.Replace(r.layout)); !strings.Contains(text, timefmt.Format(wall, run)) {
			return 0, fmt.Errorf("the numbers of %s need their leading zeros", run)
		}
	}
	return t, nil
}

// fromDayNumber reads a spreadsheet's count of days, or a day and a fraction of one with a space between them.
func fromDayNumber(text string, zone *time.Location) (stream.Time, error) {
	days := 0.0
	for i, part := range strings.Split(text, " ") {
		n, err := strconv.ParseFloat(part, 64)
		if err != nil || !jsontext.IsNumber([]byte(part)) || i > 0 && (n < 0 || n >= 1) {
			return 0, errors.New("it is no day number such as 45352.5")
		}
		days += n
	}
	// Spreadsheets disagree about the days before this one, since Excel has a 29 February 1900.
	const march1900, year10000, unixEpoch = 61, 2958466, 25569
	wall := time.UnixMilli(int64(math.Round((days - unixEpoch) * 24 * 3600 * 1000))).UTC()
	t, ok := placed(wall, zone, march1900 <= days && days < year10000)
	if !ok {
		return 0, errors.New("it is not a day from March 1900 to the year 9999")
	}
	return t, nil
}
