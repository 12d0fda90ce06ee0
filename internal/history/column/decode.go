package column

import (
	"runtime"
	"slices"

	"github.com/deltapipe/deltapipe/internal/history/column/encoding"
	"github.com/deltapipe/deltapipe/stream"
)

// A decoder is the memory that reading a block takes, beyond that of the Batch that results.
type decoder struct {
	source           Source
	head             head
	scratch          encoding.Scratch
	stored, unpacked []byte

	// The order is read once, if it is needed. It is in orderByKey if byKey is set.
	hasOrder, hasTimes, byKey bool
	storedOrder               []byte
	order                     order
	orderByKey                orderByKey
	lineIndex                 lineIndex

	interests  []Interest // by key
	wantedKeys int
	keyLengths []int64
	// counts are each key's lines, and wanted those of them before the selection's end.
	counts, wanted []int64

	rowMaker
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

// Count returns the numbers of lines and of keys in a block of columns, or zeros if its head cannot be read.
func Count(source Source) (lines, keys int) {
	d := takeDecoder()
	defer d.release()
	d.source = source
	if d.readHead() != nil {
		return 0, 0
	}
	for _, inStripe := range d.head.stripes {
		keys += inStripe
	}
	return d.head.lines, keys
}

// Decode makes b the selected lines of a block of columns. It reads, and verifies, only the parts that they need.
func (b *Batch) Decode(source Source, s Selection) error {
	d := takeDecoder()
	defer d.release()
	b.rows, b.position, b.points, b.series = b.rows[:0], 0, b.points[:0], b.series[:0]
	b.text, b.formatted, b.keys = b.text[:0], b.formatted[:0], b.keys[:0]
	b.stretchEnds, b.isLocalised = b.stretchEnds[:0], false
	d.source, d.selection, d.hasOrder, d.hasTimes = source, &s, false, false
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
	if err := d.readKeys(b, &s); d.wantedKeys == 0 || err != nil {
		return err
	}
	if s.AsText && !d.canFormat() {
		s.AsText = false
		return b.Decode(source, s)
	}
	d.prefetch(s.To != nil || !s.Unordered)
	d.wanted = append(d.wanted[:0], d.counts...)
	lines := int64(d.head.lines)
	if s.To != nil {
		var err error
		if lines, err = d.countBefore(*s.To); err != nil {
			return err
		}
	}
	if s.AsText {
		return d.format(b, lines, s.Ticks)
	}
	return d.makeRows(b)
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

func (d *decoder) readKeys(b *Batch, s *Selection) error {
	d.wantedKeys = 0
	r := d.open(keysPart)
	d.counts = r.Integers(d.counts, d.head.lines, &d.scratch.Plane)
	if d.keyLengths = r.Integers(d.keyLengths, d.head.lines, &d.scratch.Plane); len(d.keyLengths) != len(d.counts) || !encoding.AddsUpTo(d.counts, d.head.lines) {
		r.Fail("its keys do not have %d lines", d.head.lines)
	}
	text := r.Packed(&b.keyText, d.head.text)
	d.interests = encoding.Resized(d.interests, len(d.keyLengths))
	b.keyEnds, b.ids = append(b.keyEnds[:0], 0), encoding.Resized(b.ids, len(d.keyLengths))
	clear(b.ids)
	onlyTicks := !slices.ContainsFunc(b.forms, func(f form) bool { return !f.op.HasKey() && !f.dropped })
	for k, length := range d.keyLengths {
		if length < 0 || length > int64(len(text)) {
			r.Fail("its keys are cut short")
			break
		}
		d.interests[k] = s.InterestIn(text[:length])
		if length == 0 && onlyTicks {
			d.interests[k] = Nothing
		} else if d.interests[k] != Nothing {
			d.wantedKeys++
		}
		text, b.keyEnds = text[length:], append(b.keyEnds, b.keyEnds[k]+uint32(length))
	}
	return r.Err
}
