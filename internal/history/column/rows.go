package column

import (
	"slices"

	"github.com/deltapipe/deltapipe/internal/history/column/encoding"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/stream"
)

// A rowMaker is the part of a decoder that turns a stripe's entries into a Batch's rows. It
// goes key by key, as the columns do, and gives each row a rank by which they are then sorted.
type rowMaker struct {
	selection *Selection
	// sets has a bit for each column that a shape's lines set, or is 0 if they cannot be part of a run.
	sets []uint64
	// cuts are the ends of the stretches in which updates make runs. After the last, each line is a row.
	cuts []stream.Time
	// A row's rank is its stretch if byStretch is set, and else its moment.
	byStretch bool
	ranks     []int32
	places    []int32 // for sort: by rank, that of its next row
	unsorted  []line
	scattered []flow.Point

	// These are of the entries of one key.
	times, someTimes []stream.Time
	moments          []int32
}

// runColumns is how many of the busiest columns can be part of a run.
const runColumns = 64

var errTooFewValues = encoding.Corrupt("a column has too few values")

func (d *decoder) makeRows(b *Batch) error {
	d.planRuns(b)
	d.ranks = d.ranks[:0]
	err := d.eachStripe(b, func(from, to int) error {
		d.reserve(b, to-from)
		return d.walk(b, from, to)
	})
	if err == nil && len(b.rows) > 0 {
		d.sort(b)
	}
	return err
}

// reserve makes room for a whole block that is like the stripe under way, which has some of its keys.
// Growing step by step would touch several times as much fresh memory, and that is slow.
func (d *decoder) reserve(b *Batch, keys int) {
	if len(b.rows) > 0 {
		return
	}
	values, text := 0, 0
	for i := range d.head.columns {
		if column := &d.columns[i]; len(column.Kinds) > 0 {
			values, text = values+len(column.Kinds), text+len(column.Texts)
		}
	}
	scaled := func(n, most int) int { return min(n*d.wantedKeys/keys*9/8, most) }
	rows := scaled(len(d.entries), d.head.lines)
	b.points, b.text = withCapacity(b.points, scaled(values, d.head.text/32)), withCapacity(b.text, scaled(text, d.head.text))
	if d.selection.Horizon != nil || d.selection.Unordered { // a key has a few rows, however many lines
		rows = min(rows, 4*d.wantedKeys)
	}
	b.rows, d.ranks = withCapacity(b.rows, rows), withCapacity(d.ranks, rows)
}

// withCapacity returns an empty slice. Unlike slices.Grow, it leaves fresh memory untouched.
func withCapacity[T any](s []T, n int) []T {
	if cap(s) >= n {
		return s[:0]
	}
	return make([]T, 0, n+n/4)
}

// planRuns finds the updates that only set attributes, of which each has a column to itself.
func (d *decoder) planRuns(b *Batch) {
	var fields [mostColumns]int
	for _, f := range d.head.fields {
		if f.role != unsetRole {
			fields[f.column]++
		}
	}
	var own uint64
	for _, f := range d.head.fields {
		if f.role == setRole && f.column < runColumns && fields[f.column] == 1 {
			b.names[f.column] = f.name
			own |= 1 << f.column
		}
	}
	d.sets = encoding.Resized(d.sets, len(b.forms))
	for i := range b.forms {
		d.sets[i] = b.forms[i].onlySets(own)
	}
}

func (f *form) onlySets(columns uint64) (sets uint64) {
	if f.op != stream.Update || f.dropped || len(f.unset) > 0 {
		return 0
	}
	for _, s := range f.steps {
		if !s.kept || (columns&^sets)>>s.column&1 == 0 {
			return 0
		}
		sets |= 1 << s.column
	}
	return sets
}

// walk goes through a stripe's entries key by key.
func (d *decoder) walk(b *Batch, from, to int) error {
	entries, start := d.entries, int32(0)
	for k := from; k < to && len(entries) > 0; k++ {
		end := start + int32(d.counts[k])
		if entries[0].place < end {
			own := entries[:entriesBefore(entries, end)]
			if err := d.takeKey(b, k, own, start); err != nil {
				return err
			}
			entries = entries[len(own):]
		}
		start = end
	}
	return nil
}

// entriesBefore counts the entries up to a place, which is not before the first of them.
func entriesBefore(entries []entry, place int32) int {
	low, high := 0, min(len(entries), max(0, int(place-entries[0].place)))
	for low < high {
		if middle := (low + high) / 2; entries[middle].place < place {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low
}

// takeKey makes rows of the wanted entries of key k, whose lines are in the stripe from start on.
func (d *decoder) takeKey(b *Batch, k int, entries []entry, start int32) error {
	wanted := entries
	if d.interests[k] == Nothing {
		wanted = nil
	} else if d.wanted[k] < d.counts[k] {
		wanted = entries[:entriesBefore(entries, start+int32(d.wanted[k]))]
	}
	if len(wanted) > 0 {
		if err := d.findTimes(k, wanted, start); err != nil {
			return err
		}
	}
	wantsUpdates, stretch := d.interests[k] == Everything, 0
	for i := 0; i < len(wanted); {
		f := &b.forms[wanted[i].shape]
		if f.dropped || f.op == stream.Update && !wantsUpdates {
			d.skip(f)
			i++
			continue
		}
		row := line{time: d.times[i], key: int32(k), shape: wanted[i].shape}
		if stretch < len(d.cuts) && d.cuts[stretch] <= row.time {
			later, _ := slices.BinarySearch(d.cuts[stretch:], row.time+1)
			stretch += later
		}
		lines := 1
		if stretch < len(d.cuts) {
			lines = d.runLength(wanted[i:], d.times[i:], d.cuts[stretch])
		}
		var ok bool
		if lines > 1 {
			ok = d.takeRun(b, &row, wanted[i:i+lines], d.times[i:i+lines])
		} else {
			ok = d.takeLine(b, &row, f)
		}
		if !ok {
			return errTooFewValues
		}
		rank := int32(stretch)
		if !d.byStretch {
			rank = d.moments[i]
		}
		b.rows, d.ranks = append(doubled(b.rows), row), append(doubled(d.ranks), rank)
		i += lines
	}
	for _, e := range entries[len(wanted):] {
		d.skip(&b.forms[e.shape])
	}
	return nil
}

func (d *decoder) skip(f *form) {
	for _, s := range f.steps {
		d.columns[s.column].Skip(1)
	}
}

func (d *decoder) takeLine(b *Batch, row *line, f *form) (ok bool) {
	row.first = int32(len(b.points))
	for _, s := range f.steps {
		switch column := &d.columns[s.column]; {
		case column.Left() == 0:
			return false
		case s.kept:
			b.points = append(doubled(b.points), flow.Point{Time: row.time, Value: column.Next(&b.text)})
		default:
			column.Skip(1)
		}
	}
	return true
}

// runLength returns how many of the first entries make one row, in a stretch that ends at the given time.
func (d *decoder) runLength(entries []entry, times []stream.Time, end stream.Time) int {
	if d.sets[entries[0].shape] == 0 {
		return 1
	}
	keepsTimes := !d.selection.keepsOnlyLast(times[0])
	for n := 1; n < len(entries); n++ {
		if d.sets[entries[n].shape] == 0 || times[n] >= end || times[n] <= times[n-1] && keepsTimes {
			return n
		}
	}
	return len(entries)
}

func (d *decoder) takeRun(b *Batch, row *line, entries []entry, times []stream.Time) (ok bool) {
	row.shape, row.first = runForm, int32(len(b.series))
	inAny, inAll := uint64(0), ^uint64(0)
	for _, e := range entries {
		sets := d.sets[e.shape]
		if sets&^inAny != 0 {
			for _, s := range b.forms[e.shape].steps {
				if inAny>>s.column&1 == 0 {
					b.series = append(doubled(b.series), series{column: s.column})
				}
			}
		}
		inAny, inAll = inAny|sets, inAll&sets
	}
	for i := int(row.first); i < len(b.series); i++ {
		s, own := &b.series[i], times
		if inAll>>s.column&1 == 0 {
			own = d.timesOfColumn(s.column, entries, times)
		}
		column := &d.columns[s.column]
		if column.Left() < len(own) {
			return false
		}
		if d.selection.keepsOnlyLast(row.time) {
			column.Skip(len(own) - 1)
			own = own[len(own)-1:]
		}
		s.from = int32(len(b.points))
		b.points = column.AppendPoints(b.points, own, &b.text)
		s.to, s.isLast = int32(len(b.points)), i == len(b.series)-1
	}
	return true
}

func (d *decoder) timesOfColumn(column uint8, entries []entry, times []stream.Time) []stream.Time {
	d.someTimes = encoding.Resized(d.someTimes, len(entries))
	some, n := d.someTimes, 0
	for i, e := range entries {
		some[n] = times[i]
		n += int(d.sets[e.shape] >> (column & 63) & 1) // a branch would mispredict
	}
	return some[:n]
}

// sort orders the rows by rank. They are key by key, which is the order of the lines within a moment.
func (d *decoder) sort(b *Batch) {
	if d.byStretch && slices.Min(d.ranks) == slices.Max(d.ranks) {
		b.stretchEnds = append(b.stretchEnds, int32(len(b.rows)))
		return
	}
	if !d.byStretch && slices.IsSorted(d.ranks) {
		return
	}
	d.places = encoding.Resized(d.places, int(slices.Max(d.ranks))+2)
	places := d.places
	clear(places)
	for _, rank := range d.ranks {
		places[rank+1]++
	}
	for i := 1; i < len(places); i++ {
		places[i] += places[i-1]
	}
	d.unsorted, b.rows = b.rows, encoding.Resized(d.unsorted, len(b.rows))
	for i, rank := range d.ranks {
		b.rows[places[rank]] = d.unsorted[i]
		places[rank]++
	}
	if d.byStretch {
		b.stretchEnds = append(b.stretchEnds, places...)
	} else {
		d.gather(b)
	}
}

// gather puts the points in the order of the rows. The reader is on another core, and would miss its cache at each row.
func (d *decoder) gather(b *Batch) {
	d.scattered, b.points = b.points, encoding.Resized(d.scattered, len(b.points))
	next := int32(0)
	for i := range b.rows {
		row := &b.rows[i]
		if row.shape != runForm {
			from := row.first
			row.first = next
			for n := range b.forms[row.shape].values {
				b.points[next] = d.scattered[from+n]
				next++
			}
			continue
		}
		for n, isLast := row.first, false; !isLast; n++ {
			s := &b.series[n]
			size := int32(copy(b.points[next:], d.scattered[s.from:s.to]))
			s.from, s.to, next, isLast = next, next+size, next+size, s.isLast
		}
	}
}
