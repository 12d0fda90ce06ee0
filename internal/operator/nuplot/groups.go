package nuplot

import (
	"iter"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// A dimension is something that tells the records apart, with its value in each entry.
type dimension struct {
	name    string // empty for a part of the keys that no field has
	values  []value.Value
	isGroup bool // and not just a path that was asked for
}

// groupsOf reads what psi --by and phi --fold grouped by. They put each such value both in a
// field and at the end of the key. Leading parts that all keys share, as in group:all:1, are left out.
func groupsOf(entries []entry, drawn []string) (groups []dimension) {
	for i, e := range entries {
		_, id := stream.SplitKey(e.key)
		parts := strings.Split(id, ":")
		if i == 0 {
			groups = make([]dimension, len(parts))
		} else if len(parts) != len(groups) {
			return nil
		}
		for place, part := range parts {
			groups[place].values = append(groups[place].values, partValue(part))
		}
	}
	for len(groups) > 1 && !slices.ContainsFunc(groups[0].values, func(v value.Value) bool { return !v.Same(groups[0].values[0]) }) {
		groups = groups[1:]
	}
	taken := slices.Clone(drawn)
	for i := len(groups) - 1; i >= 0; i-- {
		groups[i].findField(entries, taken)
		taken = append(taken, groups[i].name)
	}
	if groups[len(groups)-1].name == "" {
		return nil
	}
	return groups
}

func partValue(part string) value.Value {
	text, err := url.PathUnescape(part)
	switch {
	case err != nil:
		return value.FromText(part)
	case text == "\x00": // the group of the records without a value
		return value.Value{}
	}
	return value.FromText(text)
}

// findField names d after the first field, of those not taken, that has its value in every entry.
func (d *dimension) findField(entries []entry, taken []string) {
	sample := max(0, slices.IndexFunc(d.values, func(v value.Value) bool { return !v.IsMissing() }))
	for _, field := range entries[sample].fields {
		for below := range leaves(field.Value.JSON(), nil) {
			name := record.Under(field.Name, below.String())
			if slices.Contains(taken, name) {
				continue
			}
			if values, ok := d.matches(entries, field.Name, below); ok {
				d.name, d.values, d.isGroup = name, values, true
				return
			}
		}
	}
}

// matches returns what each entry has at a place below a field, if that is always d's value.
func (d *dimension) matches(entries []entry, field string, below stream.Path) (values []value.Value, ok bool) {
	for i, e := range entries {
		var v value.Value
		for _, cell := range e.fields {
			if cell.Name == field {
				v = value.Of(value.Get(cell.Value.JSON(), below))
			}
		}
		if textOf(v) != textOf(d.values[i]) && !v.Equals(d.values[i]) {
			return nil, false
		}
		values = append(values, v)
	}
	return values, true
}

// leaves yields the path of each value in v that is not an object.
func leaves(v []byte, at stream.Path) iter.Seq[stream.Path] {
	return func(yield func(stream.Path) bool) {
		if value.KindOf(v) != value.Object {
			yield(at)
			return
		}
		for step, child := range value.Distinct(v) {
			for path := range leaves(child, append(slices.Clip(at), step)) {
				if !yield(path) {
					return
				}
			}
		}
	}
}

// textOf is empty for null and for no value.
func textOf(v value.Value) string {
	if v.IsMissing() {
		return ""
	}
	return string(value.Text(v.JSON()))
}

// calendarValue returns the number of an hour, a weekday, a day or a month, if d is one of those.
func (d dimension) calendarValue(v value.Value) (n int, ok bool) {
	last, isCalendar := map[string]int64{"hour": 23, "weekday": 7, "day": 31, "month": 12}[d.name]
	digits, scale, isNumber := v.Decimal()
	return int(digits), isCalendar && isNumber && scale == 0 && digits <= last && (digits > 0 || digits == 0 && d.name == "hour")
}

func (d dimension) label(v value.Value) string {
	switch n, ok := d.calendarValue(v); {
	case ok && d.name == "weekday":
		return time.Weekday(n % 7).String()[:3]
	case ok && d.name == "month":
		return time.Month(n).String()[:3]
	case textOf(v) == "":
		return "(none)"
	}
	return textOf(v)
}
