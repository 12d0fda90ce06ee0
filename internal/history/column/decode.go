package column

import (
	"bytes"
	"runtime"
	"slices"

	"github.com/deltapipe/deltapipe/stream"
)

// A decoder is the memory that reading a block takes, beyond that of the Batch that results.
type decoder struct {
	source Source
	head   head
	order  order
	rhythm rhythm
	byKey  bool // the order is in rhythm
	scratch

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

	usage      usage
	lineShapes []int32 // key by key, for lines as text

	// These are of one stripe. matters is 1 or 0 for each shape.
	shapes, gaps []int64
	matters      []uint8
	entries      []entry
	flagReader

	columns               [mostColumns]values
	forUpdates, forOthers [mostColumns]bool
}

type scratch struct {
	stored, plane, unpacked []byte
	lengths, starts, spare  []int64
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
	encoding, head, _, err := readHead(source, &stored)
	if err != nil {
		return nil, err
	}
	if encoding == Lines {
		r, text := reader{rest: head}, dst[len(dst):]
		if text = r.packed(&text, FullText+stream.MaxLine+1); len(dst) == 0 {
			return text, r.err
		}
		return append(dst, text...), r.err
	}
	var b Batch
	if err := b.Decode(source, Selection{Ticks: true, AsText: true}); err != nil {
		return nil, err
	}
	for from := len(dst); !b.Done(); {
		if dst = b.AppendLines(dst, stream.MaxTime+1); len(dst)-from > mostText {
			return nil, corrupt("it has more text than a block can")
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
	if s.AsText && !d.canSpell() {
		s.AsText = false
		return b.Decode(source, s)
	}
	lines, hasOrder := int64(d.head.lines), s.To != nil || s.AsText || s.Join != nil && !s.Unordered
	d.expect(hasOrder || !s.Unordered)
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
		return d.spell(b, lines, s.Ticks)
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
	if err := d.loadTimetable(); err != nil {
		return err
	}
	d.planJoins(b, s.Join.Need)
	d.timetable.cut(s.Join.Until, s.To)
	return nil
}

// readOrder may leave out all but the times, if the order is not wanted.
func (d *decoder) readOrder(s *Selection) error {
	r := d.open(orderPart)
	if d.byKey = bytes.HasPrefix(r.rest, []byte{0}); d.byKey {
		d.rhythm.read(r, d.counts, d.head.lines, !s.Unordered, &d.scratch)
	} else {
		d.order.read(r, d.head.lines, &d.plane)
	}
	return r.err
}

// countBefore returns how many lines are earlier than t, and makes those the wanted ones.
func (d *decoder) countBefore(t stream.Time) (int64, error) {
	if d.byKey {
		return d.rhythm.countBefore(t, d.wanted), nil
	}
	return d.order.countBefore(t, d.wanted)
}

func (d *decoder) open(part int) *reader { return d.head.parts[part].open(d.source, &d.stored) }

func (d *decoder) readHead() error {
	encoding, stored, end, err := readHead(d.source, &d.stored)
	if err != nil {
		return err
	} else if encoding != Columns {
		return corrupt("its encoding is %q", encoding)
	}
	r := reader{rest: stored}
	r.rest = r.packed(&d.unpacked, 2*mostText)
	d.head.read(&r, end)
	return r.err
}

func (d *decoder) readKeys(b *Batch, s *Selection) (wantsAny bool, err error) {
	r := d.open(keysPart)
	d.counts = r.integers(d.counts, d.head.lines, &d.plane)
	if d.keyLengths = r.integers(d.keyLengths, d.head.lines, &d.plane); len(d.keyLengths) != len(d.counts) || !addsUpTo(d.counts, d.head.lines) {
		r.fail("its keys do not have %d lines", d.head.lines)
	}
	text := r.packed(&d.unpacked, d.head.text)
	d.keyText, d.interests = append(d.keyText[:0], text...), resized(d.interests, len(d.keyLengths))
	onlyTicks := !slices.ContainsFunc(b.forms, func(f form) bool { return !f.op.HasKey() && !f.dropped })
	for k, length := range d.keyLengths {
		if length < 0 || length > int64(len(text)) {
			r.fail("its keys are cut short")
			break
		}
		if d.interests[k] = s.InterestIn(text[:length]); length == 0 && onlyTicks {
			d.interests[k] = Nothing
		} else if d.interests[k] != Nothing {
			wantsAny = true
		}
		text = text[length:]
	}
	return wantsAny, r.err
}

// nameKeys makes strings of just the keys that have a found line, which may be few of many.
func (d *decoder) nameKeys(b *Batch) {
	text := d.keyText
	b.keys = resized(b.keys, len(d.keyLengths))
	for k, length := range d.keyLengths {
		if d.next[k] < d.ends[k] {
			b.keys[k] = string(text[:length])
		}
		text = text[length:]
	}
}
