package phi

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// A fold is the calendar fields of --fold, in the order given.
type fold []string

// A slot holds the value of each of a fold's fields, such as Monday and 8 o'clock.
type slot [4]uint8

var calendarFields = map[string]func(time.Time) int{
	"hour":    time.Time.Hour,
	"weekday": func(t time.Time) int { return (int(t.Weekday())+6)%7 + 1 },
	"day":     time.Time.Day,
	"month":   func(t time.Time) int { return int(t.Month()) },
}

func parseFold(lists []string) (f fold, err error) {
	for _, list := range lists {
		offset := 0
		for text := range strings.SplitSeq(list, ",") {
			name := strings.ToLower(strings.TrimSpace(text))
			if calendarFields[name] == nil {
				return nil, fault.At(list, offset, "--fold takes any of hour, weekday, day and month, as in: --fold weekday,hour")
			}
			if slices.Contains(f, name) {
				return nil, fault.At(list, offset, "--fold has %s twice; name it once", name)
			}
			f, offset = append(f, name), offset+len(text)+1
		}
	}
	return f, nil
}

func (f fold) paths() (paths []stream.Path) {
	for _, name := range f {
		paths = append(paths, stream.Path{{Field: name}})
	}
	return paths
}

func (f fold) slotAt(t stream.Time, zone *time.Location) (s slot) {
	for i, name := range f {
		s[i] = uint8(calendarFields[name](t.In(zone)))
	}
	return s
}

// visit returns the slot at t, and the time at which that ends, up to a limit.
func (f fold) visit(t, limit stream.Time, zone *time.Location) (s slot, end stream.Time) {
	unit := clock.Day
	if slices.Contains(f, "hour") {
		unit = clock.Hour
	}
	for s = f.slotAt(t, zone); t < limit && f.slotAt(t, zone) == s; {
		t = nextRound(t, unit, zone)
	}
	return s, min(t, limit)
}

// nextRound returns when the zone's clocks next show a whole unit, or are set to another time.
func nextRound(t, unit stream.Time, zone *time.Location) stream.Time {
	local := t.In(zone)
	_, offset := local.Zone()
	wall := t + stream.Time(offset)*stream.Second
	next := t + unit - (wall%unit+unit)%unit
	if _, change := local.ZoneBounds(); !change.IsZero() && change.After(local) {
		return min(next, stream.TimeOf(change))
	}
	return next
}

// appendID appends a slot as the last parts of a key.
func (f fold) appendID(dst []byte, s slot) []byte {
	for i := range f {
		dst = strconv.AppendInt(append(dst, ':'), int64(s[i]), 10)
	}
	return dst
}

func (f fold) appendFields(attrs []flow.Attr, s slot) []flow.Attr {
	for i, name := range f {
		attrs = append(attrs, flow.Attr{Name: name, Value: value.Int(int64(s[i]))})
	}
	return attrs
}
