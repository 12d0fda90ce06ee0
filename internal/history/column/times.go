package column

import (
	"bytes"
	"math"

	"github.com/deltapipe/deltapipe/internal/history/column/encoding"
	"github.com/deltapipe/deltapipe/stream"
)

// readOrder reads the times of the lines, unless it has. Of an order by key, it leaves the rest for numberLines.
func (d *decoder) readOrder() error {
	if d.hasOrder {
		return nil
	}
	r := d.head.parts[orderPart].open(d.source, &d.storedOrder)
	d.hasOrder, d.byKey = true, bytes.HasPrefix(r.Rest, []byte{0})
	if d.byKey {
		d.orderByKey.read(r, d.counts, d.head.lines, &d.scratch)
	} else {
		d.order.read(r, d.head.lines, &d.scratch.Plane)
	}
	return r.Err
}

// countBefore returns how many lines are earlier than t, and makes those the wanted ones.
func (d *decoder) countBefore(t stream.Time) (int64, error) {
	if err := d.readOrder(); err != nil {
		return 0, err
	}
	if d.byKey {
		return d.orderByKey.countBefore(t, d.wanted), nil
	}
	return d.order.countBefore(t, d.wanted)
}

// findTimes sets times, and moments if the rows are ranked by those, for some entries of key k.
func (d *decoder) findTimes(k int, entries []entry, start int32) error {
	if !d.hasTimes {
		if err := d.loadTimes(); err != nil {
			return err
		}
	}
	d.times = encoding.Resized(d.times, len(entries))
	times := d.times
	switch {
	case d.selection.Unordered:
		for i := range times {
			times[i] = d.selection.First
		}
	case d.byKey && d.byStretch:
		y := &d.orderByKey
		units := y.units[y.starts[k]:]
		for i, e := range entries {
			times[i] = stream.Time(y.first + units[e.place-start]*y.unit)
		}
	default:
		d.moments = encoding.Resized(d.moments, len(entries))
		d.lineIndex.find(d.moments, k, entries, start)
		for i, moment := range d.moments {
			times[i] = d.lineIndex.times[moment]
		}
	}
	return nil
}

// loadTimes waits for the first wanted line, since many blocks turn out to have none.
func (d *decoder) loadTimes() error {
	d.hasTimes = true
	if d.selection.Unordered {
		d.cuts, d.byStretch = append(d.cuts[:0], math.MaxInt64), true
		return nil
	}
	if err := d.readOrder(); err != nil {
		return err
	}
	if !d.byKey {
		if err := d.order.check(d.head.lines, len(d.counts)); err != nil {
			return err
		}
		d.cut(stream.Time(d.order.times[0]), stream.Time(d.order.times[len(d.order.times)-1]))
		return d.lineIndex.load(&d.order, d.counts, d.head.lines, d.wantedKeys, d.byStretch || d.selection.AnyOrder)
	}
	d.cut(d.orderByKey.bounds())
	if d.byStretch {
		return nil
	}
	if err := d.orderByKey.numberLines(&d.scratch); err != nil {
		return err
	}
	d.lineIndex.follow(&d.orderByKey)
	return nil
}

// cut finds the stretches from one time through another. It gives up on ones that are too short to have runs.
func (d *decoder) cut(first, last stream.Time) {
	const leastLines = 16
	s := d.selection
	if s.To != nil {
		last = min(last, *s.To-1)
	}
	d.cuts = d.cuts[:0]
	if s.keepsOnlyLast(first) {
		d.cuts, first = append(d.cuts, *s.From), *s.From
	}
	before := len(d.cuts)
	for s.Horizon != nil && first <= last && len(d.cuts) <= before+d.head.lines/leastLines {
		first = s.Horizon(first)
		d.cuts = append(d.cuts, first)
	}
	d.byStretch = first > last
	if !d.byStretch {
		d.cuts = d.cuts[:before]
	}
}
