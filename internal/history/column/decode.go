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
	counts, wanted []int32
	// next is where in found each key's next line is.
	next   []int32
	found  []found
	shapes []int64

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
	from, to, err := d.readKeys(b, &s)
	if err != nil || from >= to {
		return err
	}
	r, keys, lines := d.open(orderPart), len(d.interests), d.head.lines
	if d.order.read(r, lines, keys, &d.plane); r.err != nil {
		return r.err
	}
	if s.To != nil {
		lines = d.order.linesBefore(*s.To)
	}
	d.counts, d.wanted = d.order.countByKey(d.counts, keys, d.head.lines), d.order.countByKey(d.wanted, keys, lines)
	if err := d.readStripes(b); err != nil {
		return err
	}
	return d.arrange(b, from, to, lines)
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

// readKeys returns the range of key numbers outside which nothing is wanted.
func (d *decoder) readKeys(b *Batch, s *Selection) (from, to int, err error) {
	r := d.open(keysPart)
	d.lengths = r.integers(d.lengths, d.head.lines, &d.plane)
	text := r.packed(&d.unpacked, d.head.text)
	d.interests, b.keys = resized(d.interests, len(d.lengths)), resized(b.keys, len(d.lengths))
	onlyTicks := !slices.ContainsFunc(b.forms, func(f form) bool { return !f.op.HasKey() && !f.dropped })
	from = len(d.lengths)
	for k, length := range d.lengths {
		if length < 0 || length > int64(len(text)) {
			r.fail("its keys are cut short")
			break
		}
		if d.interests[k], b.keys[k] = s.InterestIn(text[:length]), (key{}); length == 0 && onlyTicks {
			d.interests[k] = Nothing
		} else if d.interests[k] != Nothing {
			b.keys[k].text, from, to = string(text[:length]), min(from, k), k+1
		}
		text = text[length:]
	}
	return from, to, r.err
}

func (d *decoder) readStripes(b *Batch) error {
	d.next, d.found = resized(d.next, len(d.interests)), d.found[:0]
	from := 0
	for stripe, keys := range d.head.stripes {
		if keys == 0 || from+keys > len(d.interests) {
			break
		}
		if interest := slices.Max(d.interests[from : from+keys]); interest != Nothing {
			if err := d.load(firstStripePart+stripe*(1+d.head.columns), interest); err != nil {
				return err
			}
			if err := d.walk(b, from, from+keys, interest); err != nil {
				return err
			}
		}
		from += keys
	}
	if from != len(d.interests) {
		return corrupt("its stripes do not match its keys")
	}
	return nil
}

// load reads a stripe's shapes, which are in the given part, and the columns that are needed.
func (d *decoder) load(shapesPart int, interest Interest) error {
	r := d.open(shapesPart)
	d.shapes = r.integers(d.shapes, d.head.lines, &d.plane)
	room := d.head.text / len(`"":0`) // for values, in all columns together
	for i := 0; i < d.head.columns && r.err == nil; i++ {
		column, needed := &d.columns[i], d.forOthers[i] || d.forUpdates[i] && interest == Everything
		if column.kinds = column.kinds[:0]; needed && d.head.parts[shapesPart+1+i].size > 0 {
			r = d.open(shapesPart + 1 + i)
			column.load(r, room, &d.scratch)
			room -= len(column.kinds)
		}
	}
	return r.err
}

// walk goes through the lines of a stripe's keys, and spells the values of those that are wanted.
func (d *decoder) walk(b *Batch, from, to int, loaded Interest) error {
	shapes := d.shapes
	for k := from; k < to; k++ {
		count, wanted, interest := int(d.counts[k]), int(d.wanted[k]), d.interests[k]
		if count > len(shapes) {
			return corrupt("a stripe has too few shapes")
		} else if interest == Nothing {
			wanted = 0
		}
		d.next[k] = int32(len(d.found))
		d.found = slices.Grow(d.found, wanted)[:len(d.found)+wanted]
		if err := b.take(shapes[:count], d.found[d.next[k]:], interest == Everything, loaded == Everything); err != nil {
			return err
		}
		shapes = shapes[count:]
	}
	return nil
}

// take goes through one key's lines, and notes the first of them in into.
func (b *Batch) take(shapes []int64, into []found, wantsUpdates, hasUpdates bool) error {
	for i, number := range shapes {
		if uint64(number) >= uint64(len(b.forms)) {
			return corrupt("a line has a shape that is not listed")
		}
		f := &b.forms[number]
		wanted := i < len(into) && !f.dropped && (wantsUpdates || f.op != stream.Update)
		if wanted {
			into[i] = found{int32(number), int32(len(b.ends) - 1)}
		} else if i < len(into) {
			into[i].form = -1
		}
		if !hasUpdates && f.op == stream.Update {
			continue
		}
		for _, s := range f.steps {
			switch {
			case s.column.done():
				return corrupt("a column has too few values")
			case wanted && s.kept:
				b.text = s.column.append(b.text)
				b.ends = append(b.ends, uint32(len(b.text)))
			default:
				s.column.skip()
			}
		}
	}
	return nil
}

// arrange puts the wanted ones of the first lines back in their order. Only keys from from up to to have any.
func (d *decoder) arrange(b *Batch, from, to, lines int) error {
	o := &d.order
	start, instant, instantEnd := 0, -1, 0
	for run := 0; start < lines; run++ {
		first, length := int(o.jumps[run]), min(int(o.lengths[run]), lines-start)
		for k := max(first, from); k < min(first+length, to); k++ {
			if d.interests[k] == Nothing {
				continue
			}
			f := d.found[d.next[k]]
			if d.next[k]++; f.form < 0 {
				continue
			}
			for start+k-first >= instantEnd {
				instant++
				instantEnd += int(o.counts[instant])
			}
			t := stream.Time(o.times[instant])
			if t < stream.MinTime || t > stream.MaxTime {
				return corrupt("a line's time is out of range")
			}
			b.rows = append(b.rows, line{t, int32(k), f.form, f.first})
		}
		start += length
	}
	return nil
}
