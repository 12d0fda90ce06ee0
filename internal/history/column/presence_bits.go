package column

import (
	"math/bits"
	"slices"

	"github.com/deltapipe/deltapipe/internal/history/column/encoding"
	"github.com/deltapipe/deltapipe/stream"
)

// Where a few attributes change apart from each other, their combinations make the shapes large. A stripe can
// then flag those fields: each one's column has a bit for every line, and a reader of one needs nothing about the others.
// The shapes part lists only the lines that are not an update of just flagged fields, in the order of the flags.
const mostFlags = 12

// maskOf returns a bit for each flag that a shape has, or 0 if the flags cannot stand for it.
func maskOf(s shape, flags []int64) (mask uint16) {
	next := 0
	for _, number := range s.fields {
		i := slices.Index(flags[next:], int64(number))
		if i < 0 || s.op != stream.Update {
			return 0
		}
		mask, next = mask|1<<(next+i), next+i+1
	}
	return mask
}

// chooseFlags returns the busiest fields of updates that have columns to themselves, in the order that lines have them.
func (e *Encoder) chooseFlags() (flags []int64) {
	for _, number := range byUse(e.uses) {
		if f := e.head.fields[number]; f.role == setRole && f.column >= firstOwnColumn && !e.wholes[number] && len(flags) < mostFlags {
			flags = append(flags, int64(number))
		}
	}
	var earlier precedence
	for _, s := range e.head.shapes { // the most used first, so those win where shapes disagree
		last := -1
		for _, number := range s.fields {
			if i := slices.Index(flags, int64(number)); i >= 0 {
				earlier.add(last, i)
				last = i
			}
		}
	}
	rank := func(number int64) int { return bits.OnesCount16(earlier[slices.Index(flags, number)]) }
	return slices.SortedStableFunc(slices.Values(flags), func(a, b int64) int { return rank(a) - rank(b) })
}

// A precedence has, for each flag, a bit for all those that come before it.
type precedence [mostFlags]uint16

// add puts a before b, unless that contradicts what is known.
func (p *precedence) add(a, b int) {
	if a < 0 || a == b || p[a]>>b&1 == 1 || p[b]>>a&1 == 1 {
		return
	}
	for i := range p {
		if i == b || p[i]>>b&1 == 1 {
			p[i] |= p[a] | 1<<a
		}
	}
}

// flagged returns a stripe's shapes part with flags, what each flag adds to its column, and the size of them all.
func (e *Encoder) flagged(lines []line) (shapes []byte, bitmaps [][]byte, size int) {
	var others, gaps []int64
	bitmaps, gap := make([][]byte, len(e.flags)), int64(0)
	for place, l := range lines {
		mask := e.masks[l.shape]
		if gap++; mask == 0 {
			others, gaps, gap = append(others, int64(l.shape)), append(gaps, gap-1), 0
		}
		for ; mask != 0; mask &= mask - 1 {
			bitmap := &bitmaps[bits.TrailingZeros16(mask)]
			if *bitmap == nil {
				*bitmap = make([]byte, (len(lines)+7)/8)
			}
			(*bitmap)[place/8] |= 1 << (place % 8)
		}
	}
	if len(others) == len(lines) {
		return nil, nil, 0
	}
	shapes = encoding.AppendIntegers(encoding.AppendIntegers(encoding.AppendIntegers(nil, others), gaps), e.flags)
	for i, bitmap := range bitmaps {
		if bitmap != nil {
			bitmaps[i] = encoding.AppendPacked(nil, bitmap)
			size += len(bitmaps[i])
		}
	}
	return shapes, bitmaps, size + len(shapes)
}

// A flagReader is the memory that reading flags takes.
type flagReader struct {
	flags []int64
	// masks has four lines to a word.
	masks   [][2]uint64
	shapeOf [1 << mostFlags]int32
	listed  []int64
}

// spread has a byte's bits, one to each lane of sixteen.
var spread = func() (table [256][2]uint64) {
	for b := range table {
		for bit := range 8 {
			table[b][bit/4] |= uint64(b>>bit&1) << (bit % 4 * 16)
		}
	}
	return table
}()

// readFlags returns the flags whose columns were read. If there are none, no flagged line matters.
func (d *decoder) readFlags(r *encoding.Reader, interest Interest) (read uint16) {
	d.flags = r.Integers(d.flags, mostFlags, &d.scratch.Plane)
	for i, number := range d.flags {
		if uint64(number) >= uint64(len(d.head.fields)) {
			r.Fail("it flags a field that is not listed")
			return 0
		} else if interest == Everything && d.forUpdates[d.head.fields[number].column] {
			read |= 1 << i
		}
	}
	return read
}

// unflag makes the shapes a list of every line. A line may get another shape than its own, which differs only in flags that were not read.
func (d *decoder) unflag(read uint16, lines int) error {
	shapeOf := d.shapeOf[:1<<len(d.flags)]
	for i := range shapeOf {
		shapeOf[i] = -1
	}
	for number, s := range d.head.shapes {
		if mask := maskOf(s, d.flags); mask != 0 {
			shapeOf[mask&read] = int32(number)
		}
	}
	d.masks = encoding.Resized(d.masks, (lines+7)/8)
	clear(d.masks)
	for flag, number := range d.flags {
		if bitmap := d.columns[d.head.fields[number].column].Bitmap; read>>flag&1 == 1 {
			for i, b := range bitmap[:min(len(bitmap), len(d.masks))] {
				d.masks[i][0] |= spread[b][0] << flag
				d.masks[i][1] |= spread[b][1] << flag
			}
		}
	}
	shapes := encoding.Resized(d.listed, 8*len(d.masks))
	for i := range 2 * len(d.masks) {
		word, four := d.masks[i/2][i%2], shapes[4*i:4*i+4]
		four[0], four[1], four[2], four[3] = int64(shapeOf[uint16(word)]), int64(shapeOf[uint16(word>>16)]), int64(shapeOf[uint16(word>>32)]), int64(shapeOf[word>>48])
	}
	place := int64(0)
	for i, gap := range d.gaps {
		if uint64(gap) >= uint64(int64(lines)-place) {
			return errTooManyShapes
		}
		shapes[place+gap], place = d.shapes[i], place+gap+1
	}
	d.shapes, d.listed, d.gaps = shapes[:lines], d.shapes, d.gaps[:0]
	return nil
}
