package column

import (
	"bytes"
	"runtime"
	"slices"

	"github.com/deltapipe/deltapipe/internal/history/column/encoding"
	"github.com/deltapipe/deltapipe/stream"
)

// A decoder is the memory that reading a block takes, beyond that of the Batch that results.
type decoder struct {
	source           Source
	head             head
	order            order
	orderByKey       orderByKey
	byKey            bool // the order is in orderByKey
	scratch          encoding.Scratch
	stored, unpacked []byte

	interests []Interest // by key
	// keyText is the keys in a row, and keyLengths are their lengths.
	keyText    []byte
	keyLengths []int64
	// counts are each key's lines, and wanted those of them before the selection's end.
	counts, wanted []int64
	// Key k's wanted lines are found[next[k]:ends[k]].
	next, ends []int32
	found      []found
	waits      []int32 // by key, how many lines are still to come before its next wanted one

	joiner
	places []int32 // for sort: by moment, that of its next row

	columnCounts columnCounts
	lineShapes   []int32 // key by key, for lines as text

	// These are of one stripe. matters is 1 or 0 for each shape.
	shapes, gaps []int64
	matters      []uint8
	entries      []entry
	flagReader

	columns               [mostColumns]encoding.Values
	forUpdates, forOthers [mostColumns]bool
}

// A database of many classes has a Batch under way for each, but needs only about a decoder
// for each core. A sync.Pool would drop them at each collection, and they are costly to grow.
var idleDecoders = make(chan *decoder, runtime.GOMAXPROCS(0)+1)

func takeDecoder() *decoder {
	select {
	case d := <-idleDecoders:
		return d
	default:
		return &decoder{}
	}
}

func (d *decoder) release() {
	select {
	case idleDecoders <- d:
	default:
	}
}

// Text appends the lines of a block of any encoding to dst.
func Text(dst []byte, source Source) ([]byte, error) {
	var stored []byte
	kind, head, _, err := readHead(source, &stored)
	if err != nil {
		return nil, err
	}
	if kind == Lines {
		r, text := encoding.Reader{Rest: head}, dst[len(dst):]
		if text = r.Packed(&text, FullText+stream.MaxLine+1); len(dst) == 0 {
			return text, r.Err
		}
		return append(dst, text...), r.Err
	}
	var b Batch
	if err := b.Decode(source, Selection{Ticks: true, AsText: true}); err != nil {
		return nil, err
	}
	for from := len(dst); !b.Done(); {
		if dst = b.AppendLines(dst, stream.MaxTime+1); len(dst)-from > encoding.MostText {
			return nil, encoding.Corrupt("it has more text than a block can")
		}
	}
	return dst, nil
}

// Decode makes b the selected lines of a block of columns. It reads, and verifies, only the parts that they need.
func (b *Batch) Decode(source Source, s Selection) error {
	d := takeDecoder()
	defer d.release()
	b.rows, b.position, b.text, b.ends = b.rows[:0], 0, b.text[:0], append(b.ends[:0], 0)
	b.joins, b.names, b.trails, b.latest = b.joins[:0], b.names[:0], b.trails[:0], nil
	d.source = source
	if err := d.readHead(); err != nil {
		return err
	}
	b.forms, b.ops, b.noValues, b.asText = d.narrow(b.forms, &s), b.ops[:0], s.NoValues, s.AsText
	for i := range b.forms {
		b.ops = append(b.ops, b.forms[i].op)
	}
	if s.OnlyDeletes && !slices.ContainsFunc(b.forms, func(f form) bool { return !f.dropped }) {
		return nil
	}
	if wantsAny, err := d.readKeys(b, &s); !wantsAny || err != nil {
		return err
	}
	if s.AsText && !d.canFormat() {
		s.AsText = false
		return b.Decode(source, s)
	}
	lines, hasOrder := int64(d.head.lines), s.To != nil || s.AsText || s.Join != nil && !s.Unordered
	d.prefetch(hasOrder || !s.Unordered)
	d.wanted = append(d.wanted[:0], d.counts...)
	var err error
	if hasOrder {
		err = d.readOrder(&s)
	}
	if s.To != nil && err == nil {
		lines, err = d.countBefore(*s.To)
	}
	if s.Join != nil && err == nil {
		err = d.prepareJoins(b, &s)
	}
	if err != nil {
		return err
	} else if s.AsText {
		return d.format(b, lines, s.Ticks)
	}
	if err := d.readStripes(b, s.Join != nil); err != nil || len(d.found) == 0 {
		return err
	}
	switch d.nameKeys(b); {
	case s.Unordered:
		d.list(b, s.First)
		return nil
	case s.Join != nil:
		d.sort(b)
		return nil
	case !hasOrder:
		if err := d.readOrder(&s); err != nil {
			return err
		}
	}
	return d.arrange(b, lines)
}

func (d *decoder) prepareJoins(b *Batch, s *Selection) error {
	if b.latest, d.timed = s.Join.Latest, !s.Unordered; !d.timed {
		d.planJoins(b, nil)
		return nil
	}
	if err := d.loadLineIndex(); err != nil {
		return err
	}
	d.planJoins(b, s.Join.Need)
	d.lineIndex.cut(s.Join.Until, s.To)
	return nil
}

// readOrder may leave out all but the times, if the order is not wanted.
func (d *decoder) readOrder(s *Selection) error {
	r := d.open(orderPart)
	if d.byKey = bytes.HasPrefix(r.Rest, []byte{0}); d.byKey {
		d.orderByKey.read(r, d.counts, d.head.lines, !s.Unordered, &d.scratch)
	} else {
		d.order.read(r, d.head.lines, &d.scratch.Plane)
	}
	return r.Err
}

// countBefore returns how many lines are earlier than t, and makes those the wanted ones.
func (d *decoder) countBefore(t stream.Time) (int64, error) {
	if d.byKey {
		return d.orderByKey.countBefore(t, d.wanted), nil
	}
	return d.order.countBefore(t, d.wanted)
}

func (d *decoder) open(part int) *encoding.Reader {
	return d.head.parts[part].open(d.source, &d.stored)
}

func (d *decoder) readHead() error {
	kind, stored, end, err := readHead(d.source, &d.stored)
	if err != nil {
		return err
	} else if kind != Columns {
		return encoding.Corrupt("its encoding is %q", kind)
	}
	r := encoding.Reader{Rest: stored}
	r.Rest = r.Packed(&d.unpacked, 2*encoding.MostText)
	d.head.read(&r, end)
	return r.Err
}

func (d *decoder) readKeys(b *Batch, s *Selection) (wantsAny bool, err error) {
	r := d.open(keysPart)
	d.counts = r.Integers(d.counts, d.head.lines, &d.scratch.Plane)
	if d.keyLengths = r.Integers(d.keyLengths, d.head.lines, &d.scratch.Plane); len(d.keyLengths) != len(d.counts) || !encoding.AddsUpTo(d.counts, d.head.lines) {
		r.Fail("its keys do not have %d lines", d.head.lines)
	}
	text := r.Packed(&d.unpacked, d.head.text)
	d.keyText, d.interests = append(d.keyText[:0], text...), encoding.Resized(d.interests, len(d.keyLengths))
	onlyTicks := !slices.ContainsFunc(b.forms, func(f form) bool { return !f.op.HasKey() && !f.dropped })
	for k, length := range d.keyLengths {
		if length < 0 || length > int64(len(text)) {
			r.Fail("its keys are cut short")
			break
		}
		if d.interests[k] = s.InterestIn(text[:length]); length == 0 && onlyTicks {
			d.interests[k] = Nothing
		} else if d.interests[k] != Nothing {
			wantsAny = true
		}
		text = text[length:]
	}
	return wantsAny, r.Err
}

// nameKeys makes strings of just the keys that have a found line, which may be few of many.
func (d *decoder) nameKeys(b *Batch) {
	text := d.keyText
	b.keys = encoding.Resized(b.keys, len(d.keyLengths))
	for k, length := range d.keyLengths {
		if d.next[k] < d.ends[k] {
			b.keys[k] = string(text[:length])
		}
		text = text[length:]
	}
}
