package encoding

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"sync"
)

// A list of integers is stored as small unsigned codes. The lowest bytes of all
// the codes make one plane, the next bytes another, and each is packed by itself:
//
//	count  mode  origin  unit  width  plane 1 … plane width
//
// An empty list ends after its count.
type integerMode uint8

const (
	aboveOrigin   integerMode = iota // n = origin + unit × code
	aroundOrigin                     // n = origin + unit × Unzigzag(code)
	afterPrevious                    // n = previous + unit × Unzigzag(code), starting from origin
)

// A coding is one way to turn a list into codes.
type coding struct {
	mode         integerMode
	origin, unit int64
}

// Zigzag gives small codes to numbers near 0, and unzigzag undoes that.
func Zigzag(n int64) uint64      { return uint64(n<<1 ^ n>>63) }
func Unzigzag(code uint64) int64 { return int64(code>>1) ^ -int64(code&1) }

// code needs no more than that all of list lies within ±2⁶¹.
func (c coding) code(list []int64, i int) uint64 {
	from := c.origin
	if c.mode == afterPrevious && i > 0 {
		from = list[i-1]
	}
	steps := list[i] - from
	if c.unit > 1 {
		steps /= c.unit
	}
	if c.mode == aboveOrigin {
		return uint64(steps)
	}
	return Zigzag(steps)
}

// CommonUnit returns the largest number that divides the difference of any two in list.
func CommonUnit(list []int64) int64 {
	var unit int64
	for i := 1; i < len(list) && unit != 1; i++ {
		for n := max(list[i]-list[0], list[0]-list[i]); n != 0; {
			unit, n = n, unit%n
		}
	}
	return max(unit, 1)
}

// bestCoding returns the coding under which list packs smallest, and about how many bits that takes.
func bestCoding(list []int64) (best coding, size float64) {
	if len(list) == 0 {
		return best, 0
	}
	unit, middle := CommonUnit(list), make([]int64, 0, 16)
	for i := 0; i < len(list); i += len(list)/15 + 1 {
		middle = append(middle, list[i])
	}
	slices.Sort(middle)
	size = math.Inf(1)
	for _, c := range []coding{{aboveOrigin, slices.Min(list), unit}, {aroundOrigin, middle[len(middle)/2], unit}, {afterPrevious, list[0], unit}} {
		if estimate := c.estimate(list); estimate < size {
			best, size = c, estimate
		}
	}
	return best, size
}

// estimate adds up the entropy of each plane, over a sample of list.
func (c coding) estimate(list []int64) (size float64) {
	var counts [8][256]uint16
	sampled, all := 0, uint64(0)
	for i := 0; i < len(list); i += len(list)/1024 | 1 {
		code := c.code(list, i)
		for plane := 0; code>>(8*plane) != 0; plane++ {
			counts[plane][byte(code>>(8*plane))]++
		}
		sampled, all = sampled+1, all|code
	}
	for plane := range widthOf(all) {
		zeros := sampled
		for _, n := range counts[plane][1:] {
			if n > 0 {
				zeros -= int(n)
				size += entropy(int(n), sampled)
			}
		}
		size += entropy(zeros, sampled) + float64(sampled)/8 // even a plane of zeros costs something
	}
	return size * float64(len(list)) / float64(sampled)
}

func entropy(n, of int) float64 { return float64(n) * math.Log2(float64(of)/float64(max(n, 1))) }
func widthOf(code uint64) int   { return (bits.Len64(code) + 7) / 8 }

type planeRoom struct {
	codes []uint64
	plane []byte
}

var planeRooms = sync.Pool{New: func() any { return &planeRoom{} }}

// AppendIntegers appends list in the coding that packs smallest.
func AppendIntegers(dst []byte, list []int64) []byte {
	if dst = AppendCount(dst, len(list)); len(list) == 0 {
		return dst
	}
	c, _ := bestCoding(list)
	room := planeRooms.Get().(*planeRoom)
	defer planeRooms.Put(room)
	room.codes, room.plane = Resized(room.codes, len(list)), Resized(room.plane, len(list))
	codes, plane, all := room.codes, room.plane, uint64(0)
	for i := range list {
		codes[i] = c.code(list, i)
		all |= codes[i]
	}
	dst = binary.AppendUvarint(append(dst, byte(c.mode)), Zigzag(c.origin))
	dst = AppendCount(binary.AppendUvarint(dst, uint64(c.unit)), widthOf(all))
	for shift := 0; all>>shift != 0; shift += 8 {
		for i, code := range codes {
			plane[i] = byte(code >> shift)
		}
		dst = AppendPacked(dst, plane)
	}
	return dst
}

// Integers reads a list of at most limit into the memory of list. plane is scratch space.
func (r *Reader) Integers(list []int64, limit int, plane *[]byte) []int64 {
	count := r.Count(limit)
	if count == 0 {
		return list[:0]
	}
	mode, origin, unit, width := integerMode(r.Count(int(afterPrevious))), Unzigzag(r.Unsigned()), int64(r.Unsigned()), r.Count(8)
	list = Resized(list, count)
	if width == 0 {
		for i := range list {
			list[i] = origin
		}
		return list
	}
	for n := range width {
		bytes := r.Packed(plane, count)
		if len(bytes) != count {
			r.Fail("a plane has %d bytes for %d integers", len(bytes), count)
			return list[:0]
		}
		if n == 0 {
			widen(list, bytes)
		} else {
			addPlane(list, bytes, 8*n)
		}
	}
	coding{mode, origin, unit}.decode(list)
	return list
}

// smallIntegers is integers for a list of bytes. It is quick if they are all the same.
func (r *Reader) smallIntegers(list []byte, limit int, s *Scratch) []byte {
	whole := *r
	count := r.Count(limit)
	if count == 0 {
		return list[:0]
	}
	list = Resized(list, count)
	if _, origin, _, width := r.Unsigned(), Unzigzag(r.Unsigned()), r.Unsigned(), r.Unsigned(); width == 0 {
		list[0] = byte(origin)
		for n := 1; n < count; n *= 2 {
			copy(list[n:], list[:n])
		}
		return list
	}
	*r = whole
	s.Spare = r.Integers(s.Spare, limit, &s.Plane)
	for i, n := range s.Spare {
		list[i] = byte(n)
	}
	return list
}

func widen(list []int64, plane []byte) {
	for ; len(plane) >= 8 && len(list) >= 8; list, plane = list[8:], plane[8:] {
		list[0], list[1], list[2], list[3] = int64(plane[0]), int64(plane[1]), int64(plane[2]), int64(plane[3])
		list[4], list[5], list[6], list[7] = int64(plane[4]), int64(plane[5]), int64(plane[6]), int64(plane[7])
	}
	for i, b := range plane {
		list[i] = int64(b)
	}
}

// addPlane passes over eight zeros at once, since a higher plane often has little else.
func addPlane(list []int64, plane []byte, shift int) {
	for ; len(plane) >= 8 && len(list) >= 8; list, plane = list[8:], plane[8:] {
		if binary.LittleEndian.Uint64(plane) != 0 {
			for i, b := range plane[:8] {
				list[i] |= int64(b) << (shift & 63)
			}
		}
	}
	for i, b := range plane {
		list[i] |= int64(b) << (shift & 63)
	}
}

// decode turns codes into their integers, in place.
func (c coding) decode(list []int64) {
	switch {
	case c == coding{aboveOrigin, 0, 1}:
	case c.mode == aboveOrigin:
		for i, code := range list {
			list[i] = c.origin + c.unit*code
		}
	case c.mode == aroundOrigin:
		for i, code := range list {
			list[i] = c.origin + c.unit*Unzigzag(uint64(code))
		}
	default:
		n := c.origin
		for i, code := range list {
			n += c.unit * Unzigzag(uint64(code))
			list[i] = n
		}
	}
}

// AddsUpTo reports whether counts are all positive, and have that total.
func AddsUpTo(counts []int64, total int) bool {
	rest := int64(total)
	for _, n := range counts {
		if n < 1 || n > rest {
			return false
		}
		rest -= n
	}
	return rest == 0
}
