package column

import (
	"slices"
	"sync"

	"github.com/deltapipe/deltapipe/stream"
)

// A decoder is the memory that reading a block takes, beyond that of the Batch that results.
type decoder struct {
	source Source
	head   head
	order  order
	scratch

	interests []Interest // by key
	// counts are each key's lines, and wanted those of them before the selection's end.
	counts, wanted []int64
	// Key k's wanted lines are found[next[k]:ends[k]]. A key with only lines that are left out has none.
	next, ends []int32
	found      []found
	shapes     []int64

	columns               [mostColumns]values
	forUpdates, forOthers [mostColumns]bool
}

type scratch struct {
	stored, plane, unpacked []byte
	lengths, starts, spare  []int64
}

// A found is a line as its stripe has it. form is -1 for one that is left out.
type found struct{ form, first int32 }

// A database of many classes has a Batch under way for each, but needs only a decoder for each core.
var decoders = sync.Pool{New: func() any { return &decoder{} }}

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
	if err := b.Decode(source, Selection{Ticks: true}); err != nil {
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
	d := decoders.Get().(*decoder)
	defer decoders.Put(d)
	b.rows, b.position, b.text, b.ends = b.rows[:0], 0, b.text[:0], append(b.ends[:0], 0)
	d.source = source
	if err := d.readHead(); err != nil {
		return err
	}
	b.forms = d.narrow(b.forms, &s)
	b.listChoices()
	if wantsAny, err := d.readKeys(b, &s); !wantsAny || err != nil {
		return err
	}
	lines, hasOrder := int64(d.head.lines), s.To != nil
	if d.wanted = append(d.wanted[:0], d.counts...); hasOrder {
		err := d.readOrder()
		if err == nil {
			lines, err = d.order.countBefore(*s.To, d.wanted)
		}
		if err != nil {
			return err
		}
	}
	if err := d.readStripes(b, s.Thinned); err != nil || len(d.found) == 0 {
		return err
	}
	if s.Unordered {
		d.list(b)
		return nil
	}
	if !hasOrder {
		if err := d.readOrder(); err != nil {
			return err
		}
	}
	return d.arrange(b, lines)
}

func (d *decoder) readOrder() error {
	r := d.open(orderPart)
	d.order.read(r, d.head.lines, &d.plane)
	return r.err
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
	if d.lengths = r.integers(d.lengths, d.head.lines, &d.plane); len(d.lengths) != len(d.counts) || !addsUpTo(d.counts, d.head.lines) {
		r.fail("its keys do not have %d lines", d.head.lines)
	}
	text := r.packed(&d.unpacked, d.head.text)
	d.interests, b.keys = resized(d.interests, len(d.lengths)), resized(b.keys, len(d.lengths))
	onlyTicks := !slices.ContainsFunc(b.forms, func(f form) bool { return !f.op.HasKey() && !f.dropped })
	for k, length := range d.lengths {
		if length < 0 || length > int64(len(text)) {
			r.fail("its keys are cut short")
			break
		}
		if d.interests[k], b.keys[k] = s.InterestIn(text[:length]), (key{}); length == 0 && onlyTicks {
			d.interests[k] = Nothing
		} else if d.interests[k] != Nothing {
			b.keys[k].text, wantsAny = string(text[:length]), true
		}
		text = text[length:]
	}
	return wantsAny, r.err
}

// list makes rows of the found lines, key by key.
func (d *decoder) list(b *Batch) {
	for k, start := range d.next {
		for _, f := range d.found[start:d.ends[k]] {
			if f.form >= 0 {
				b.rows = append(b.rows, line{stream.MinTime, int32(k), f.form, f.first})
			}
		}
	}
}

func (d *decoder) arrange(b *Batch, lines int64) (err error) {
	from, to := 0, len(d.next)
	for d.next[from] == d.ends[from] {
		from++
	}
	for d.next[to-1] == d.ends[to-1] {
		to--
	}
	b.rows, err = d.order.arrange(b.rows, d.found, d.next, d.ends, int64(from), int64(to), lines)
	return err
}
