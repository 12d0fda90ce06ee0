package column

import (
	"encoding/binary"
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
	flags   []int64
	shapeOf [1 << mostFlags]int32 // by the flags that are read, counted from 1
	bitmaps [][]byte
	merged  []entry
}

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

// addFlagged adds an entry for each line that has one of the flags that were read.
// Such a line may get another shape than its own, which differs only in the other flags.
func (d *decoder) addFlagged(read uint16, lines int) error {
	words := (lines + 63) / 64
	d.bitmaps = d.bitmaps[:0]
	for flag, number := range d.flags {
		if read>>flag&1 == 1 {
			column := &d.columns[d.head.fields[number].column]
			column.Bitmap = append(column.Bitmap, make([]byte, max(0, 8*words-len(column.Bitmap)))...)
			d.bitmaps = append(d.bitmaps, column.Bitmap)
		}
	}
	d.listFlaggedShapes(read)
	merged, listed := encoding.Resized(d.merged, 64*words+len(d.entries))[:0], d.entries
	var flags [mostFlags]uint64
	for word := range words {
		var some uint64
		for i, bitmap := range d.bitmaps {
			flags[i] = binary.LittleEndian.Uint64(bitmap[8*word:])
			some |= flags[i]
		}
		for ; some != 0; some &= some - 1 {
			bit, mask := bits.TrailingZeros64(some), uint64(0)
			for i, set := range flags[:len(d.bitmaps)] {
				mask |= set >> bit & 1 << i
			}
			e := entry{int32(64*word + bit), d.shapeOf[mask%(1<<mostFlags)] - 1}
			for len(listed) > 0 && listed[0].place <= e.place {
				if listed[0].place == e.place {
					return errTooManyShapes
				}
				merged, listed = append(merged, listed[0]), listed[1:]
			}
			if e.shape < 0 || int(e.place) >= lines {
				return errUnlistedShape
			}
			merged = append(merged, e)
		}
	}
	d.entries, d.merged = append(merged, listed...), d.entries
	return nil
}

func (d *decoder) listFlaggedShapes(read uint16) {
	clear(d.shapeOf[:1<<bits.OnesCount16(read)])
	for number, s := range d.head.shapes {
		mask, packed := maskOf(s, d.flags), 0
		for i, rest := 0, read; rest != 0; i, rest = i+1, rest&(rest-1) {
			packed |= int(mask>>bits.TrailingZeros16(rest)&1) << i
		}
		d.shapeOf[packed] = int32(number) + 1
	}
}
