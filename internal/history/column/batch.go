package column

import (
	"slices"
	"unsafe"

	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/stream"
)

// A Batch is the selected lines of one block, to be taken in order as typed events, as
// lines or as text. Decoding another block reuses its memory. The zero value has no lines.
type Batch struct {
	rows     []line // their shapes are forms, or runForm
	position int
	// stretchEnds are places among the rows. Up to each, the records may come in any order.
	stretchEnds []int32
	unsorted    []line
	isLocalised bool
	forms       []form
	ops         []stream.Op // of the forms
	noValues    bool        // of attributes

	// Key k is keyText[keyEnds[k]:keyEnds[k+1]]. ids has its number plus one, and keys its string, once those are known.
	keyText []byte
	keyEnds []uint32
	ids     []flow.ID
	keys    []string

	// A line's values follow each other in points, and a run's attributes in series. text has what is no decimal.
	points []flow.Point
	series []series
	text   []byte
	names  [runColumns]string

	asText bool
	formatter

	event   flow.Event
	speller flow.Speller
}

// runForm stands in for a form in the row of a run.
const runForm = -1

// A series is one attribute of a run: a range of points.
type series struct {
	from, to int32
	column   uint8
	isLast   bool // of its run
}

// Done reports whether all lines have been taken.
func (b *Batch) Done() bool { return b.position == len(b.rows) }

// Rewind lets the lines be taken again.
func (b *Batch) Rewind() { b.position = 0 }

// Skip passes over some lines.
func (b *Batch) Skip(lines int) { b.position = min(b.position+lines, len(b.rows)) }

// Taken returns how many lines have been taken or skipped.
func (b *Batch) Taken() int { return b.position }

// Size returns about how many bytes the selected lines take.
func (b *Batch) Size() int {
	return len(b.rows)*int(unsafe.Sizeof(line{})) + len(b.points)*int(unsafe.Sizeof(flow.Point{})) + len(b.text) + len(b.keyText) + len(b.formatted)
}

// Peek returns the time and op of the next line.
func (b *Batch) Peek() (stream.Time, stream.Op) {
	row := &b.rows[b.position]
	return row.time, b.opOf(row)
}

func (b *Batch) opOf(row *line) stream.Op {
	if row.shape == runForm {
		return stream.Update
	}
	return b.ops[row.shape]
}

// Each gives a sink the events up to the first that is not before until, unless they were selected as text.
// It numbers their keys, so all that is read of a class must go through the same Keys.
func (b *Batch) Each(until stream.Time, keys *flow.Keys, sink flow.Sink) error {
	if !b.isLocalised {
		b.isLocalised = true
		b.localise(keys)
	}
	for e := &b.event; b.position < len(b.rows) && b.rows[b.position].time < until; {
		row := b.take()
		if e.Op.HasKey() && !b.number(row.key, keys) {
			continue
		}
		if err := sink.Take(e); err != nil {
			return err
		}
	}
	return nil
}

// take fills in all of the next event but its key and its extra fields.
func (b *Batch) take() *line {
	row, e := &b.rows[b.position], &b.event
	b.position++
	e.Time, e.Set = row.time, e.Set[:0]
	if row.shape == runForm {
		e.Op, e.Unset = stream.Update, nil
		for _, s := range b.series[row.first:] {
			e.Set = flow.AppendField(e.Set, b.names[s.column], b.points[s.from:s.to])
			if s.isLast {
				break
			}
		}
		return row
	}
	f := &b.forms[row.shape]
	e.Op, e.Unset = f.op, f.unset
	if !b.noValues {
		points := b.points[row.first:]
		for i, name := range f.set {
			e.Set = flow.AppendField(e.Set, name, points[i:i+1])
		}
	}
	return row
}

func (b *Batch) key(k int32) []byte { return b.keyText[b.keyEnds[k]:b.keyEnds[k+1]] }

// number gives the event its key. It returns false for a change of a record that is not live.
func (b *Batch) number(k int32, keys *flow.Keys) bool {
	e := &b.event
	if b.ids[k] == 0 {
		id, ok := keys.Number(e.Op, b.key(k))
		if !ok {
			return false
		}
		b.ids[k] = id + 1
	}
	e.ID = b.ids[k] - 1
	e.Key = keys.Key(e.ID)
	if e.Op == stream.Delete {
		keys.Remove(e.ID)
		b.ids[k] = 0
	}
	return true
}

// Next takes one line, unless they were selected as text. A run comes as one update with its last values.
// The event is valid until the next call.
func (b *Batch) Next() *stream.Event {
	row := b.take()
	if len(b.keys) == 0 {
		b.keys = slices.Grow(b.keys, len(b.ids))[:len(b.ids)]
		clear(b.keys)
	}
	if b.keys[row.key] == "" {
		b.keys[row.key] = string(b.key(row.key))
	}
	e := b.speller.Spell(&b.event)
	e.Key = b.keys[row.key]
	if row.shape == runForm {
		return e
	}
	f, extras := &b.forms[row.shape], b.points[int(row.first)+len(e.Set):]
	for i := 0; b.noValues && i < len(f.set); i++ {
		e.Set = append(e.Set, stream.Attr{Name: f.set[i]})
	}
	for i, name := range f.extra {
		b.speller.AddExtra(name, extras[i].Value)
	}
	return e
}
