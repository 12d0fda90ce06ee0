package column

import (
	"slices"

	"github.com/deltapipe/deltapipe/stream"
)

func (d *decoder) readStripes(b *Batch, thinned bool) error {
	d.next, d.ends, d.found = resized(d.next, len(d.interests)), resized(d.ends, len(d.interests)), d.found[:0]
	clear(d.next)
	clear(d.ends)
	from := 0
	for stripe, keys := range d.head.stripes {
		if keys == 0 || from+keys > len(d.interests) {
			break
		}
		if interest := slices.Max(d.interests[from : from+keys]); interest != Nothing {
			if err := d.load(firstStripePart+stripe*(1+d.head.columns), interest); err != nil {
				return err
			}
			if err := d.walk(b, from, from+keys, interest, thinned); err != nil {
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
	for _, number := range d.shapes {
		if uint64(number) >= uint64(len(d.head.shapes)) {
			r.fail("a line has a shape that is not listed")
		}
	}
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
func (d *decoder) walk(b *Batch, from, to int, loaded Interest, thinned bool) error {
	shapes := d.shapes
	for k := from; k < to; k++ {
		count, wanted, interest := int(d.counts[k]), int(d.wanted[k]), d.interests[k]
		if count > len(shapes) || wanted > count {
			return corrupt("a stripe has too few shapes")
		} else if interest == Nothing {
			wanted = 0
		}
		start := len(d.found)
		d.found = slices.Grow(d.found, wanted)[:start+wanted]
		if !b.choose(shapes[:wanted], d.found[start:], interest) {
			d.found = d.found[:start]
		} else if thinned {
			b.thin(d.found[start:])
		}
		d.next[k], d.ends[k] = int32(start), int32(len(d.found))
		if err := b.take(shapes[:count], d.found[start:], loaded == Everything); err != nil {
			return err
		}
		shapes = shapes[count:]
	}
	return nil
}

// choose notes the form of each of a key's lines that is wanted, and reports whether any is.
func (b *Batch) choose(shapes []int64, into []found, interest Interest) (wantsAny bool) {
	choices, all := b.choices[interest], int32(-1)
	for i, number := range shapes {
		into[i] = found{form: choices[number]}
		all &= choices[number]
	}
	return all >= 0
}

// thin leaves out each update whose attributes were all set before and are all set again.
func (b *Batch) thin(lines []found) {
	var before, after uint64
	for i := range lines { // first has no meaning yet, and marks the lines that bring nothing new
		if lines[i].form < 0 {
			continue
		}
		if sets := b.forms[lines[i].form].onlySets; sets == 0 {
			before = 0
		} else if sets&^before == 0 {
			lines[i].first = 1
		} else {
			before |= sets
		}
	}
	for i, l := range slices.Backward(lines) {
		if l.form < 0 {
			continue
		}
		if sets := b.forms[l.form].onlySets; sets == 0 {
			after = 0
		} else if sets&^after == 0 && l.first == 1 {
			lines[i].form = -1
		} else {
			after |= sets
		}
	}
}

// take goes through one key's values. It spells those of the chosen lines, and skips the rest.
func (b *Batch) take(shapes []int64, chosen []found, hasUpdates bool) error {
	for i, number := range shapes {
		f := &b.forms[number]
		if len(f.steps) == 0 || !hasUpdates && f.op == stream.Update {
			continue
		}
		wanted := i < len(chosen) && chosen[i].form >= 0
		if wanted {
			chosen[i].first = int32(len(b.ends) - 1)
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
