package column

import (
	"encoding/binary"
	"slices"
	"sort"

	"github.com/deltapipe/deltapipe/internal/history/column/encoding"
	"github.com/deltapipe/deltapipe/stream"
)

// Records that each report at a pace of their own come in an order that looks random, though each one's
// times are easy to foresee. Such an order is stored by key instead, after a 0 that no list of times has:
//
//	0  first time  unit  starts  gaps  places
//
// A key's first line is so many units from the first time, and each later one so many from the line
// before. A place counts the lines that have the same time and come earlier.

// mostUnits bounds the table that sorts the lines again.
func mostUnits(lines int) int64 { return min(32*int64(lines), 1<<20) }

// appendOrderByKey returns nil if the times do not allow it. The lines of key k start at starts[k] in the stripes.
func appendOrderByKey(lines []line, starts []int) []byte {
	times := make([]int64, len(lines))
	for i, l := range lines {
		times[i] = int64(l.time)
	}
	unit := encoding.CommonUnit(times)
	if !slices.IsSorted(times) || (times[len(times)-1]-times[0])/unit >= mostUnits(len(lines)) {
		return nil
	}
	units, places, counts := make([]int64, len(lines)), make([]int64, len(lines)), make([]int64, len(starts)-2)
	instant := 0
	for i, l := range lines {
		if times[i] != times[instant] {
			instant = i
		}
		at := starts[l.key] + int(counts[l.key])
		units[at], places[at] = (times[i]-times[0])/unit, int64(i-instant)
		counts[l.key]++
	}
	firsts, gaps := encoding.Chain(nil, nil, units, counts)
	dst := binary.AppendUvarint(binary.AppendUvarint([]byte{0}, encoding.Zigzag(times[0])), uint64(unit))
	return encoding.AppendIntegers(encoding.AppendIntegers(encoding.AppendIntegers(dst, firsts), gaps), places)
}

// An orderByKey is such an order, once it is read. Its lists go through the lines key by key.
type orderByKey struct {
	first, unit int64
	units       []int64
	starts      []int32         // key k's lines are those from starts[k] up to starts[k+1]
	lines       []int32         // each one's number in the block
	rest        encoding.Reader // from which those come

	before []int32 // by unit, how many lines are earlier
	taken  []bool  // by number
}

// read takes the times. counts are each key's lines.
func (y *orderByKey) read(r *encoding.Reader, counts []int64, lines int, s *encoding.Scratch) {
	_, y.first, y.unit = r.Unsigned(), encoding.Unzigzag(r.Unsigned()), int64(r.Count(int(stream.MaxTime-stream.MinTime)))
	s.Starts = r.Integers(s.Starts, len(counts), &s.Plane)
	if s.Spare = r.Integers(s.Spare, lines, &s.Plane); len(s.Starts) != len(counts) || len(s.Starts)+len(s.Spare) != lines || y.unit == 0 {
		r.Fail("the lists of its order do not match its keys")
		return
	}
	y.units, y.rest = encoding.Unchain(y.units, s.Starts, s.Spare, counts), *r
	y.starts = append(y.starts[:0], 0)
	for k, count := range counts {
		y.starts = append(y.starts, y.starts[k]+int32(count))
	}
}

// numberLines reads the rest of the order.
func (y *orderByKey) numberLines(s *encoding.Scratch) error {
	s.Spare = y.rest.Integers(s.Spare, len(y.units), &s.Plane)
	if y.rest.Err == nil && (len(s.Spare) != len(y.units) || !y.countUnits() || !y.number(s.Spare)) {
		return errBadOrder
	}
	return y.rest.Err
}

// bounds returns the times of the first line and of the last.
func (y *orderByKey) bounds() (first, last stream.Time) {
	first = min(max(stream.Time(y.first), stream.MinTime), stream.MaxTime)
	last = first
	for _, end := range y.starts[1:] {
		last = max(last, y.time(int(end)-1))
	}
	return first, min(last, stream.MaxTime)
}

func (y *orderByKey) time(i int) stream.Time { return stream.Time(y.first + y.units[i]*y.unit) }

// countBefore returns how many lines are earlier than t. It cuts each key's count down to those.
func (y *orderByKey) countBefore(t stream.Time, counts []int64) (lines int64) {
	start := 0
	for k, count := range counts {
		counts[k] = int64(sort.Search(int(count), func(i int) bool { return y.time(start+i) >= t }))
		start, lines = start+int(count), lines+counts[k]
	}
	return lines
}

func (y *orderByKey) countUnits() (ok bool) {
	var last uint64
	for _, unit := range y.units {
		last = max(last, uint64(unit))
	}
	if first := stream.Time(y.first); last >= uint64(mostUnits(len(y.units))) ||
		first < stream.MinTime || first > stream.MaxTime || int64(last) > int64(stream.MaxTime-first)/y.unit {
		return false
	}
	before := encoding.Resized(y.before, int(last)+2)
	clear(before)
	for _, unit := range y.units {
		before[unit+1]++
	}
	sum := int32(0)
	for i, n := range before {
		sum += n
		before[i] = sum
	}
	y.before = before
	return true
}

// number also checks that each line has a number of its own.
func (y *orderByKey) number(places []int64) (ok bool) {
	y.lines, y.taken = encoding.Resized(y.lines, len(y.units)), encoding.Resized(y.taken, len(y.units))
	lines, before, taken := y.lines, y.before, y.taken
	clear(taken)
	for i, unit := range y.units {
		n := uint64(before[unit]) + uint64(places[i])
		if places[i] < 0 || n >= uint64(before[unit+1]) || taken[n] {
			return false
		}
		lines[i], taken[n] = int32(n), true
	}
	return true
}

// list makes a row of each line, given their shapes.
func (y *orderByKey) list(rows []line, counts []int64, shapes []int32) {
	i := 0
	for k, count := range counts {
		for end := i + int(count); i < end; i++ {
			rows[y.lines[i]] = line{time: y.time(i), key: int32(k), shape: shapes[i]}
		}
	}
}
