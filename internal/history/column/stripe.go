package column

import (
	"slices"

	"github.com/deltapipe/deltapipe/internal/history/column/encoding"
	"github.com/deltapipe/deltapipe/stream"
)

// A stripe's shapes are one list of integers if it has an entry for each line. If most lines
// have shape 0, the list has only the others, and a second one how many lines come before each.
func appendShapes(dst []byte, lines []line) []byte {
	var all, others, gaps []int64
	gap := int64(0)
	for _, l := range lines {
		if all = append(all, int64(l.shape)); l.shape == 0 {
			gap++
		} else {
			others, gaps, gap = append(others, int64(l.shape)), append(gaps, gap), 0
		}
	}
	if len(others) > len(all)/4 {
		return encoding.AppendIntegers(dst, all)
	}
	return encoding.AppendIntegers(encoding.AppendIntegers(dst, others), gaps)
}

// An entry is a line of a stripe that may be wanted, or that has a value to be skipped.
type entry struct{ place, shape int32 }

// eachStripe loads each stripe that has a key of interest, and then calls use with its keys.
func (d *decoder) eachStripe(b *Batch, use func(from, to int) error) error {
	from := 0
	for stripe, keys := range d.head.stripes {
		if keys == 0 || from+keys > len(d.interests) {
			break
		}
		lines := 0
		for _, count := range d.counts[from : from+keys] {
			lines += int(count)
		}
		if interest := slices.Max(d.interests[from : from+keys]); interest != Nothing {
			part := firstStripePart + stripe*(1+d.head.columns)
			if err := d.loadColumns(part+1, interest); err != nil {
				return err
			}
			if err := d.readEntries(b, part, lines, interest); err != nil {
				return err
			}
			if err := use(from, from+keys); err != nil {
				return err
			}
		}
		from += keys
	}
	if from != len(d.interests) {
		return encoding.Corrupt("its stripes do not match its keys")
	}
	return nil
}

// readEntries leaves out the lines that cannot matter at the stripe's highest interest.
func (d *decoder) readEntries(b *Batch, part, lines int, interest Interest) error {
	d.matters = encoding.Resized(d.matters, len(b.forms))
	for i, f := range b.forms {
		if d.matters[i] = 0; (!f.dropped || len(f.steps) > 0) && (f.op != stream.Update || interest == Everything) {
			d.matters[i] = 1
		}
	}
	r := d.open(part)
	if d.shapes, d.gaps = r.Integers(d.shapes, lines, &d.scratch.Plane), d.gaps[:0]; len(d.shapes) < lines {
		if d.gaps = r.Integers(d.gaps, lines, &d.scratch.Plane); len(d.gaps) != len(d.shapes) || len(d.matters) == 0 {
			r.Fail("a stripe's shapes do not match their gaps")
		}
	}
	isFlagged, read := len(r.Rest) > 0, uint16(0)
	if isFlagged {
		read = d.readFlags(r, interest)
	}
	if r.Err != nil {
		return r.Err
	}
	entries, n, place := encoding.Resized(d.entries, lines+1), 0, int64(0)
	plain := func(until int64) { // the lines of shape 0
		for ; !isFlagged && d.matters[0] == 1 && place < until; place, n = place+1, n+1 {
			entries[n] = entry{place: int32(place)}
		}
		place = until
	}
	if len(d.gaps) == 0 {
		n, place = sift(entries, d.shapes, d.matters), int64(len(d.shapes))
	}
	for i, gap := range d.gaps {
		if uint64(gap) >= uint64(int64(lines)-place) {
			return errTooManyShapes
		}
		shape := d.shapes[i]
		if plain(place + gap); uint64(shape) >= uint64(len(d.matters)) {
			return errUnlistedShape
		}
		entries[n] = entry{place: int32(place), shape: int32(shape)}
		place, n = place+1, n+int(d.matters[shape]) // a branch would mispredict
	}
	if n < 0 {
		return errUnlistedShape
	}
	plain(int64(lines))
	d.entries = entries[:n]
	if read != 0 {
		return d.addFlagged(read, lines)
	}
	return nil
}

var (
	errUnlistedShape = encoding.Corrupt("a line has a shape that is not listed")
	errTooManyShapes = encoding.Corrupt("a stripe has too many shapes")
)

// sift makes entries of the lines that matter, given the shape of each. It returns how many, or -1.
func sift(entries []entry, shapes []int64, matters []uint8) (n int) {
	for place, shape := range shapes {
		if uint64(shape) >= uint64(len(matters)) {
			return -1
		}
		entries[n] = entry{place: int32(place), shape: int32(shape)}
		n += int(matters[shape])
	}
	return n
}

// loadColumns reads those that are needed, of the columns from the given part on.
func (d *decoder) loadColumns(firstPart int, interest Interest) error {
	room := d.head.text / len(`"":0`) // for values, in all columns together
	for i := range d.head.columns {
		column, needed := &d.columns[i], d.needsColumn(i, interest)
		if column.Kinds, column.NextKind, column.Bitmap = column.Kinds[:0], 0, column.Bitmap[:0]; needed && d.head.parts[firstPart+i].size > 0 {
			r := d.open(firstPart + i)
			if column.Load(r, room, &d.scratch); r.Err != nil {
				return r.Err
			}
			room -= len(column.Kinds)
		}
	}
	return nil
}
