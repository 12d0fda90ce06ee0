package clock

import (
	"errors"
	"fmt"
	"iter"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/deltapipe/deltapipe/stream"
)

// clockPattern is a time of day. Colons or dots go all the way through one, so that 08:30-05:00 has no seconds.
const clockPattern = `(\d\d?:\d\d(?::\d\d)?|\d\d?\.\d\d(?:\.\d\d)?|\d\d(?:[_/hm-]?\d\d){0,2})(\.\d+)?`

var (
	datePattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?:^|\D)((?:19|20|21)\d\d)[-_./]?(\d\d)[-_./]?(\d\d)` +
			`(?:(?:[Tt@ _/-]{0,2}| at )(?:` + clockPattern + `)(?:[ _\x{202F}]?([AaPp])[Mm])?(Z|\+\d\d(?::?\d\d)?|-\d\d:\d\d)?)?(?:\D|$)`)
	})
	dayAndMonthPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?:^\D?|\D\D)(\d\d)([-_.])(\d\d)([-_.])$`)
	})
	epochPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?:^|\D)(1\d{9}(?:\d{3}){0,3})(?:\D|$)`)
	})
)

// FromName finds the time in a file's name, or else in its path, as in 2024/01/31/0830.json.
func FromName(path string, zone *time.Location) (stream.Time, error) {
	for _, name := range []string{filepath.Base(path), filepath.ToSlash(path)} {
		if m := datePattern().FindStringSubmatch(name); m != nil {
			t, err := parseCalendar(m[1]+m[2]+m[3]+timeOfDay(m[4], m[6])+m[5]+m[7], zone)
			// With a time of day after it, or without separators, the date is whole whatever stands before it.
			whole := len(m[4]) > 2 || strings.Contains(m[0], m[1]+m[2]+m[3])
			if err == nil && (whole || !endsInDayAndMonth(name[:strings.Index(name, m[0])+strings.Index(m[0], m[1])])) {
				return t, nil
			}
		}
		if m := epochPattern().FindStringSubmatch(name); m != nil {
			return FromValue([]byte(m[1]), zone)
		}
	}
	if t, ok := spelledInName(filepath.Base(path), zone); ok {
		return t, nil
	}
	return 0, errors.New("its name holds no time such as 2024-01-31T0830 or 1706689800; give its layout with --time-format, such as %m-%d-%Y, or use --time-from @mtime")
}

// timeOfDay spells what clockPattern matched, with the A or P of AM and PM, as T083000.
func timeOfDay(text, half string) string {
	digits := strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r < '0' || r > '9' }), "")
	digits = (strings.Repeat("0", len(digits)%2) + digits + "000000")[:6]
	hour, _ := strconv.Atoi(digits[:2])
	if half != "" {
		if hour %= 12; strings.EqualFold(half, "p") {
			hour += 12
		}
	}
	return fmt.Sprintf("T%02d%s", hour, digits[2:])
}

// ReadName reads the time in a file's name, or else in its path.
func (r *Reader) ReadName(path string) (Reading, error) {
	return readTwice(r.zone, func(zone *time.Location) (stream.Time, error) {
		if r.layout == "" {
			return FromName(path, zone)
		}
		for _, name := range []string{filepath.Base(path), filepath.ToSlash(path)} {
			for part := range parts(name) {
				if t, err := r.parse(part, zone); err == nil {
					return t, nil
				}
			}
		}
		return 0, fmt.Errorf("its name holds no time that fits --time-format %q", r.layout)
	})
}

// parts yields the pieces of a name that split no number or word, the longest first.
func parts(name string) iter.Seq[string] {
	splits := func(i int) bool {
		if i == 0 || i == len(name) {
			return false
		}
		a, b := rune(name[i-1]), rune(name[i])
		return unicode.IsDigit(a) && unicode.IsDigit(b) || unicode.IsLetter(a) && unicode.IsLower(b)
	}
	return func(yield func(string) bool) {
		for length := min(len(name), 100); length > 0; length-- {
			for i := range len(name) - length + 1 {
				if !splits(i) && !splits(i+length) && !yield(name[i:i+length]) {
					return
				}
			}
		}
	}
}

// spelledInName reads a name such as sales-2024-03.csv. It must use every digit, or it could be dropping a part of the time.
func spelledInName(name string, zone *time.Location) (stream.Time, bool) {
	digits := func(text string) int {
		return len(strings.Map(func(r rune) rune {
			if unicode.IsDigit(r) {
				return r
			}
			return -1
		}, text))
	}
	name = strings.TrimSuffix(name, ".bz2")
	all := digits(name)
	for part := range parts(name) {
		if digits(part) == all {
			if t, ok := parseSpelled(part, zone); ok {
				return t, true
			}
		}
	}
	return 0, false
}

// endsInDayAndMonth reports whether the text before a year is like the 25-03- of
// 25-03-2024_0830, which would otherwise pass for 30 August.
func endsInDayAndMonth(before string) bool {
	m := dayAndMonthPattern().FindStringSubmatch(before)
	return m != nil && m[2] == m[4] && min(m[1], m[3]) >= "01" && min(m[1], m[3]) <= "12" && max(m[1], m[3]) <= "31"
}
