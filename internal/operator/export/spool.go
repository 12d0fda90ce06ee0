package export

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"github.com/klauspost/compress/s2"

	"github.com/deltapipe/deltapipe/internal/base/disksort"
	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/base/spool"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// lasting is the end of a version that still holds when the stream ends.
const lasting stream.Time = math.MaxInt64

// groupBytes bounds the changes in a group. Encoding them takes several times as much memory.
const groupBytes = 12 << 20

// A rowID is a row's group, counted from 1, and its place there.
type rowID struct{ group, place int32 }

// A groupSpool keeps groups of rows on disk.
type groupSpool struct {
	mostRows int
	open     group
	bytes    int // of the changes in open
	spooled  int32
	quoted   []byte

	spool      spool.Spool
	compressor *s2.Writer
	// A row may end after its group is spooled. Such ends gather by group in recentEnds, and move to ends with each flush.
	recentEnds map[int32][]byte
	ends       disksort.Sorter
}

// lateEndSize is that of a row's place and its end.
const lateEndSize = 4 + 8

// holds reports whether a row is in the open group.
func (s *groupSpool) holds(row rowID) bool { return row.group > s.spooled }

// makeRoom is called before each row.
func (s *groupSpool) makeRoom() error {
	if len(s.open.slots) < s.mostRows && s.bytes < groupBytes {
		return nil
	}
	return s.flush()
}

// newSlot is for the row that starts next.
func (s *groupSpool) newSlot(key string) int32 {
	s.quoted = jsontext.AppendString(s.quoted[:0], key)
	s.bytes += s.open.keys.add(len(s.open.slots), value.Of(s.quoted))
	s.open.slotCount++
	return s.open.slotCount - 1
}

func (s *groupSpool) startRow(slot int32, t stream.Time) rowID {
	g := &s.open
	g.slots, g.from, g.to = append(g.slots, slot), append(g.from, t), append(g.to, lasting)
	return rowID{s.spooled + 1, int32(len(g.slots) - 1)}
}

// set gives the latest row a value.
func (s *groupSpool) set(column int, v value.Value) {
	for column >= len(s.open.columns) {
		s.open.columns = append(s.open.columns, changes{})
	}
	s.bytes += s.open.columns[column].add(len(s.open.slots)-1, v)
}

func (s *groupSpool) endRow(row rowID, t stream.Time) {
	if s.holds(row) {
		s.open.to[row.place] = t
		return
	}
	s.recentEnds[row.group] = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint32(s.recentEnds[row.group], uint32(row.place)), uint64(t))
}

func (s *groupSpool) flush() error {
	if s.compressor == nil {
		s.compressor = s2.NewWriter(&s.spool, s2.WriterConcurrency(2))
	}
	for number, ends := range s.recentEnds {
		if err := s.ends.Add(int64(number), ends); err != nil {
			return err
		}
	}
	err := s.open.writeTo(s.compressor)
	s.open.reset()
	s.bytes, s.spooled, s.recentEnds = 0, s.spooled+1, map[int32][]byte{}
	return err
}

func (s *groupSpool) finish() error {
	if len(s.open.slots) == 0 { // so there is no row at all
		return nil
	}
	err := s.flush()
	s.open = group{}
	return errors.Join(err, s.compressor.Close())
}

// each visits the groups. Their rows are in order of their start, and then of their key. visit may swap its group for another.
func (s *groupSpool) each(ctx context.Context, visit func(*group) error) error {
	in, g, number := bufio.NewReader(s2.NewReader(s.spool.Reader())), &group{}, int64(0)
	// advance leaves g at the group with some number, and visits the ones before.
	advance := func(to int64) error {
		for number < to {
			if number > 0 {
				if err := visit(g); err != nil {
					return err
				}
			}
			number++
			if err := context.Cause(ctx); err != nil || number > int64(s.spooled) {
				return err
			}
			if err := g.readFrom(in); err != nil {
				return err
			}
		}
		return nil
	}
	if err := s.ends.Each(func(number int64, ends []byte) error {
		if err := advance(number); err != nil {
			return err
		}
		for end := range slices.Chunk(ends, lateEndSize) {
			g.to[binary.LittleEndian.Uint32(end)] = stream.Time(binary.LittleEndian.Uint64(end[4:]))
		}
		return nil
	}); err != nil {
		return err
	}
	return advance(int64(s.spooled) + 1)
}

func (s *groupSpool) close() {
	s.spool.Close()
	s.ends.Close()
}
