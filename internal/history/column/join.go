package column

import (
	"bytes"
	"math"
	"math/bits"
	"slices"

	"github.com/deltapipe/deltapipe/internal/history/column/encoding"
	"github.com/deltapipe/deltapipe/internal/model/trail"
	"github.com/deltapipe/deltapipe/stream"
)

// A joiner is the part of a decoder that makes one update of several. An update can be joined
// if it only sets attributes, and each of those has one of the first 64 columns to itself.
type joiner struct {
	// sets has a bit for each column that a shape's lines are read from, or is 0 if they cannot be joined.
	sets    []uint64
	trailed uint64 // has a bit for each column whose numbers go into trails
	names   [64]string
	// timed is set unless the order of the lines does not matter.
	timed     bool
	lineIndex lineIndex
	// The key under way starts at this place of its stripe, and has these moments.
	start   int32
	moments []int32
	// These are the numbers of one trail.
	numbers []int64
	times   []stream.Time
}

// A joined is the attributes of a joined update, as ranges of a Batch's names and trails.
type joined struct{ first, from, to, fromTrail, toTrail int32 }

// joinedForm stands in for a form in the row of a joined update, whose first is then its place among the joins.
const joinedForm = -1

// planJoins finds the shapes whose lines can be joined.
func (d *decoder) planJoins(b *Batch, need func(name string) trail.Need) {
	var fields [mostColumns]int
	var joinable uint64
	d.trailed = 0
	for _, f := range d.head.fields {
		if f.role != unsetRole {
			fields[f.column]++
		}
	}
	for _, f := range d.head.fields {
		if f.role != setRole || f.column >= len(d.names) || fields[f.column] > 1 || !d.forUpdates[f.column] {
			continue
		}
		switch d.names[f.column] = f.name; {
		case need == nil || need(f.name) == trail.Last:
			joinable |= 1 << f.column
		case need(f.name) == trail.Summary:
			joinable, d.trailed = joinable|1<<f.column, d.trailed|1<<f.column
		}
	}
	d.sets = encoding.Resized(d.sets, len(b.forms))
	for i := range b.forms {
		d.sets[i] = b.forms[i].onlySets(joinable)
	}
	d.columnCounts.tabulate(b.forms, d.head.columns, d.sets)
}

func (f *form) onlySets(joinable uint64) (sets uint64) {
	if f.op != stream.Update || f.dropped || len(f.unset) > 0 {
		return 0
	}
	for _, s := range f.steps {
		if !s.kept || (joinable&^sets)>>s.column&1 == 0 {
			return 0
		}
		sets |= 1 << s.column
	}
	return sets
}

// markTexts keeps apart the lines of a stripe that have text where a trail needs a number.
func (d *decoder) markTexts(b *Batch) {
	for column := range d.names {
		if d.trailed>>column&1 == 0 || len(d.columns[column].Texts) == 0 {
			continue
		}
		kinds := d.columns[column].Kinds
		for i, e := range d.entries {
			for _, s := range b.forms[e.shape].steps {
				if int(s.column) == column && len(kinds) > 0 {
					d.entries[i].apart, kinds = e.apart || kinds[0] == encoding.IsText, kinds[1:]
				}
			}
		}
	}
}

// takeJoining is take with joins, for key k. If times matter, the gap of each found holds its moment instead.
func (d *decoder) takeJoining(b *Batch, k int, entries []entry, start, end int32) (err error) {
	wantsUpdates := d.interests[k] == Everything
	if d.start = start; d.timed && start < end {
		if d.moments = d.lineIndex.of(k); int64(len(d.moments)) != d.counts[k] {
			return errBadOrder
		}
	}
	var few [64]uint8
	for n := 0; len(entries) > 0 && err == nil; entries = entries[n:] {
		var columns []uint8
		wanted, before := wantsUpdates && entries[0].place < end, len(d.found)
		switch n, columns = d.joinable(b, entries, few[:0], wanted, end); {
		case n == 0 || wanted && !d.paysToJoin(entries[:n], columns):
			n = max(n, 1)
			d.found, err = b.take(d.found, &d.columns, entries[:n], start, end, wantsUpdates)
		case wanted:
			d.found = append(d.found, found{form: joinedForm, first: int32(len(b.joins))})
			err = d.join(b, entries[:n], columns)
		default:
			d.columnCounts.reset()
			d.columnCounts.add(entries[:n])
			for _, column := range columns {
				d.columns[column].SkipSome(d.columnCounts.of(int(column)))
			}
		}
		for i := 0; d.timed && before+i < len(d.found); i++ {
			d.found[before+i].gap = d.moments[entries[i].place-start]
		}
	}
	return err
}

// joinable returns how many of the first entries could be joined, and their columns in the order of first use.
func (d *decoder) joinable(b *Batch, entries []entry, columns []uint8, wanted bool, end int32) (n int, _ []uint8) {
	if !wanted {
		end = math.MaxInt32
	} else if first := entries[0].place - d.start; d.timed {
		lines, _ := slices.BinarySearch(d.moments[first:], d.lineIndex.untils[d.moments[first]])
		end = min(end, entries[0].place+int32(lines))
	}
	var seen uint64
	for n, e := range entries {
		sets := d.sets[e.shape]
		if sets == 0 || e.apart || e.place >= end {
			return n, columns
		}
		if sets&^seen != 0 {
			for _, s := range b.forms[e.shape].steps {
				if seen>>s.column&1 == 0 {
					columns = append(columns, s.column)
				}
			}
			seen |= sets
		}
	}
	return len(entries), columns
}

// leastInTrail is how many numbers a joined update must have for each of its trails.
// A trail is large, so spans that are hardly longer than a poll would otherwise multiply a block's memory.
const leastInTrail = 4

func (d *decoder) paysToJoin(entries []entry, columns []uint8) bool {
	lacking := 0
	for _, column := range columns {
		lacking += leastInTrail * int(d.trailed>>column&1)
	}
	for i := 0; i < len(entries) && lacking > 0; i++ {
		lacking -= bits.OnesCount64(d.sets[entries[i].shape] & d.trailed)
	}
	return len(entries) > 1 && lacking <= 0
}

func (d *decoder) join(b *Batch, entries []entry, columns []uint8) error {
	j := joined{from: int32(len(b.names)), fromTrail: int32(len(b.trails))}
	if d.columnCounts.reset(); slices.ContainsFunc(columns, func(column uint8) bool { return d.trailed>>column&1 == 0 }) {
		d.columnCounts.add(entries)
	}
	for _, column := range columns {
		if d.trailed>>column&1 == 0 {
			d.columns[column].SkipSome(d.columnCounts.of(int(column)) - 1)
		} else if !d.takeTrail(b, entries, column) {
			return errTooFewValues
		}
	}
	j.first = int32(len(b.ends) - 1)
	for _, column := range columns {
		if d.columns[column].Done() {
			return errTooFewValues
		}
		b.text = d.columns[column].Append(b.text)
		b.ends, b.names = append(b.ends, uint32(len(b.text))), append(doubled(b.names), d.names[column])
	}
	j.to, j.toTrail = int32(len(b.names)), int32(len(b.trails))
	b.joins = append(doubled(b.joins), j)
	return nil
}

// takeTrail sums up the entries' numbers in one column. It leaves the last of them to be taken as the update's value.
func (d *decoder) takeTrail(b *Batch, entries []entry, column uint8) (ok bool) {
	d.times = encoding.Resized(d.times, len(entries))
	times, n, v := d.times, 0, &d.columns[column]
	for _, e := range entries {
		times[n] = d.lineIndex.times[d.moments[e.place-d.start]]
		n += int(d.sets[e.shape] >> (column & 63) & 1) // a branch would mispredict
	}
	if v.NextKind+n > len(v.Kinds) {
		return false
	}
	from := len(b.text)
	b.text = v.AppendNumber(b.text, 0)
	b.ends = append(b.ends, uint32(len(b.text)))
	b.trails = append(doubled(b.trails), trail.Trail{Name: d.names[column], First: b.text[from:], FirstAt: times[0], Exponent: -int32(v.Scale)})
	if numbers := d.changes(v, n); len(numbers) > 1 {
		b.trails[len(b.trails)-1].Summarise(numbers[1:], times[1:])
	}
	v.NextKind, v.NextNumber = v.NextKind+n-1, v.NextNumber+n-1
	return true
}

// changes returns a column's next n numbers, less those that are formatted like the one before. It drops their times too.
func (d *decoder) changes(v *encoding.Values, n int) []int64 {
	numbers, differing := v.Numbers[v.NextNumber:v.NextNumber+n], 1
	for differing < n && numbers[differing] != numbers[differing-1] {
		differing++
	}
	if differing == n {
		return numbers
	}
	d.numbers = append(d.numbers[:0], numbers[:differing]...)
	for i := differing; i < n; i++ {
		if numbers[i] != numbers[i-1] || !bytes.Equal(v.AppendNumber(nil, i), v.AppendNumber(nil, i-1)) {
			d.times[len(d.numbers)], d.numbers = d.times[i], append(d.numbers, numbers[i])
		}
	}
	return d.numbers
}

// nextJoined completes the event of a joined update.
func (b *Batch) nextJoined(j *joined) {
	e := &b.event
	e.Op, e.Unset, e.Extra, e.Set = stream.Update, nil, e.Extra[:0], b.attrs(e.Set, b.names[j.from:j.to], b.ends[j.first:])
	if b.latest != nil {
		b.latest.Event, b.latest.Trails = e, b.trails[j.fromTrail:j.toTrail]
	}
}
