package column

import (
	"bytes"
	"slices"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/history/column/encoding"
	"github.com/deltapipe/deltapipe/stream"
)

// A formatter is the part of a Batch that gives whole lines as text. Each column is formatted by
// itself, which the processor predicts well, and each key has a cursor into each column.
type formatter struct {
	layout
	// formatted has each value after a byte with its length. A longer one has encoding.LongValue there, and a newline after it.
	formatted []byte
	// Key k's cursors are the k-th row of cursors, and it is quoted[quotedEnds[k]:quotedEnds[k+1]].
	cursors    []uint32
	columns    int
	quoted     []byte
	quotedEnds []uint32

	// stamp is a line up to the end of its time, for the hundred seconds from stamped on.
	stamp   literal
	stamped stream.Time
}

// Values and keys up to these sizes are copied at that size, which saves a call for each.
const (
	shortValue = 16
	shortKey   = 64
)

// canFormat reports whether the tables for each key and shape would be small enough.
func (d *decoder) canFormat() bool {
	return (len(d.counts)+len(d.head.shapes))*d.head.columns <= 1<<21
}

// format prepares b to give the first lines of the block as text.
func (d *decoder) format(b *Batch, lines int64, ticks bool) error {
	s := &b.formatter
	s.make(b.forms)
	s.columns, s.formatted, s.cursors, d.lineShapes = d.head.columns, s.formatted[:0], s.cursors[:0], d.lineShapes[:0]
	d.columnCounts.tabulate(b.forms, s.columns)
	err := d.eachStripe(b, func(from, to int) error { return d.formatStripe(s, d.counts[from:to]) })
	if err != nil {
		return err
	}
	s.formatted, s.quoted, s.quotedEnds = slices.Grow(s.formatted, shortValue), s.quoted[:0], append(s.quotedEnds[:0], 0)
	text := b.keyText
	for _, length := range d.keyLengths {
		if length > 0 {
			s.quoted = jsontext.AppendString(s.quoted, string(text[:length]))
		}
		text, s.quotedEnds = text[length:], append(s.quotedEnds, uint32(len(s.quoted)))
	}
	s.quoted = slices.Grow(s.quoted, shortKey)
	return d.listAll(b, lines, ticks)
}

func (d *decoder) formatStripe(s *formatter, counts []int64) error {
	for column := range s.columns {
		if s.formatted = d.columns[column].FormatAll(s.formatted); len(s.formatted) > d.head.text {
			return encoding.Corrupt("its values are longer than its text")
		}
	}
	d.columnCounts.reset()
	entries := d.entries
	for _, count := range counts {
		for column := range s.columns {
			s.cursors = append(s.cursors, d.columns[column].Starts[d.columnCounts.of(column)])
		}
		d.columnCounts.add(entries[:count])
		for column := range s.columns {
			if d.columnCounts.of(column) > len(d.columns[column].Kinds) {
				return errTooFewValues
			}
		}
		entries = entries[count:]
	}
	for _, e := range d.entries {
		d.lineShapes = append(d.lineShapes, e.shape)
	}
	return nil
}

// listAll makes rows of the first lines, in their order.
func (d *decoder) listAll(b *Batch, lines int64, ticks bool) error {
	if err := d.readOrder(); err != nil {
		return err
	}
	rows := encoding.Resized(b.rows, d.head.lines)
	if d.byKey {
		if err := d.orderByKey.numberLines(&d.scratch); err != nil {
			return err
		}
		d.orderByKey.list(rows, d.counts, d.lineShapes)
	} else if err := d.order.list(rows, d.counts, d.lineShapes); err != nil {
		return err
	}
	if b.rows = rows[:lines]; !ticks && slices.Contains(b.ops, stream.Tick) {
		b.rows = slices.DeleteFunc(b.rows, func(row line) bool { return b.ops[row.shape] == stream.Tick })
	}
	return nil
}

// enoughText stays within the processor's cache, and is worth a write of its own.
const enoughText = 64 << 10

// AppendLines takes some of the lines before until, and at least one if there are any. None may be a run.
func (b *Batch) AppendLines(dst []byte, until stream.Time) []byte {
	for enough := len(dst) + enoughText; len(dst) < enough && !b.Done() && b.rows[b.position].time < until; {
		if b.asText {
			row := &b.rows[b.position]
			dst = b.appendLine(dst, row, b.ops[row.shape])
			b.position++
		} else {
			dst, _ = stream.AppendLine(dst, b.Next()) // a block's text is far below the limit of a line
		}
	}
	return dst
}

func (s *formatter) appendLine(dst []byte, row *line, op stream.Op) []byte {
	key, room, n := s.quoted[s.quotedEnds[row.key]:s.quotedEnds[row.key+1]], int(s.rooms[row.shape]), len(dst)
	dst = encoding.WithRoom(dst, n, room+len(key))
	if n = s.ofOp[op].put(dst, s.putTime(dst, n, row.time)); len(key) <= shortKey {
		*(*[shortKey]byte)(dst[n:]) = [shortKey]byte(key[:shortKey])
	} else {
		copy(dst[n:], key)
	}
	n += len(key)
	pieces, cursors, formatted := s.pieces[s.starts[row.shape]:s.starts[row.shape+1]], s.cursors[int(row.key)*s.columns:], s.formatted
	for _, p := range pieces[:len(pieces)-1] {
		n = s.literals[p.literal].put(dst, n)
		at := int(cursors[p.column]) + 1
		length := int(formatted[at-1])
		if length <= shortValue {
			*(*[shortValue]byte)(dst[n:]) = [shortValue]byte(formatted[at : at+shortValue])
		} else {
			if length == encoding.LongValue {
				length = bytes.IndexByte(formatted[at:], '\n')
				at++
			}
			dst = encoding.WithRoom(dst, n, length+room)
			copy(dst[n:], formatted[cursors[p.column]+1:][:length])
		}
		n, cursors[p.column] = n+length, uint32(at+length)
	}
	return dst[:s.literals[pieces[len(pieces)-1].literal].put(dst, n)]
}

// putTime is literal.put for the start of a line. Most times differ from the one before in just two digits.
func (s *formatter) putTime(dst []byte, n int, t stream.Time) int {
	seconds := uint64(t-s.stamped) / uint64(stream.Second)
	if t%stream.Second != 0 || t < 100*stream.Second {
		return len(t.AppendSeconds(append(dst[:n], beforeTime...)))
	} else if seconds >= 100 {
		s.stamped, seconds = t-t%(100*stream.Second), uint64(t/stream.Second%100)
		s.stamp.set(t.AppendSeconds(append(dst[n:n], beforeTime...)))
	}
	n = s.stamp.put(dst, n)
	dst[n-2], dst[n-1] = '0'+byte(seconds/10), '0'+byte(seconds%10)
	return n
}
