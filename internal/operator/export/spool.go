package export

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"math"

	"github.com/klauspost/compress/s2"

	"github.com/deltapipe/deltapipe/internal/base/disksort"
	"github.com/deltapipe/deltapipe/internal/base/spool"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// lasting is the end of a version that still holds when the stream ends.
const lasting stream.Time = math.MaxInt64

// groupBytes bounds the changes in a group. Encoding them takes several times as much memory.
const groupBytes = 12 << 20

// A groupSpool keeps groups of rows on disk.
type groupSpool struct {
	mostRows int
	open     group
	bytes    int // of the changes in open

	spool      spool.Spool
	compressor *s2.Writer
	// ends has, by row number, those that came after their group was spooled.
	ends disksort.Sorter
}

// holds reports whether a row is in the open group.
func (s *groupSpool) holds(row int64) bool { return row >= s.open.first }

// makeRoom is called before each row.
func (s *groupSpool) makeRoom() error {
	if len(s.open.slots) < s.mostRows && s.bytes < groupBytes {
		return nil
	}
	return s.flush()
}

// newSlot is for the row that starts next.
func (s *groupSpool) newSlot(key string) int32 {
	s.bytes += s.open.keys.add(len(s.open.slots), value.FromText(key))
	s.open.slotCount++
	return s.open.slotCount - 1
}

func (s *groupSpool) startRow(slot int32, t stream.Time) (row int64) {
	g := &s.open
	g.slots, g.from, g.to = append(g.slots, slot), append(g.from, t), append(g.to, lasting)
	return g.end() - 1
}

// set gives the latest row a value.
func (s *groupSpool) set(column int, v value.Value) {
	for column >= len(s.open.columns) {
		s.open.columns = append(s.open.columns, changes{})
	}
	s.bytes += s.open.columns[column].add(len(s.open.slots)-1, v)
}

func (s *groupSpool) endRow(row int64, t stream.Time) error {
	if s.holds(row) {
		s.open.to[row-s.open.first] = t
		return nil
	}
	return s.ends.Add(row, binary.LittleEndian.AppendUint64(make([]byte, 0, 8), uint64(t)))
}

func (s *groupSpool) flush() error {
	if s.compressor == nil {
		s.compressor = s2.NewWriter(&s.spool, s2.WriterConcurrency(2))
	}
	err := s.open.writeTo(s.compressor)
	s.open.reset()
	s.bytes = 0
	return err
}

func (s *groupSpool) finish() error {
	if s.open.end() == 0 {
		return nil
	}
	err := s.flush()
	s.open = group{first: s.open.first}
	return errors.Join(err, s.compressor.Close())
}

// each visits the groups. Their rows are in order of their start, and then of their key.
func (s *groupSpool) each(ctx context.Context, visit func(*group) error) error {
	in, g := bufio.NewReader(s2.NewReader(s.spool.Reader())), &group{}
	// advance leaves g at the group that has a row, and visits the ones before.
	advance := func(row int64) error {
		for g.end() <= row {
			if len(g.slots) > 0 {
				if err := visit(g); err != nil {
					return err
				}
			}
			if err := context.Cause(ctx); err != nil || g.end() == s.open.first {
				return err
			}
			if err := g.readNext(in); err != nil {
				return err
			}
		}
		return nil
	}
	if err := s.ends.Each(func(row int64, end []byte) error {
		if err := advance(row); err != nil {
			return err
		}
		g.to[row-g.first] = stream.Time(binary.LittleEndian.Uint64(end))
		return nil
	}); err != nil {
		return err
	}
	return advance(s.open.first)
}

func (s *groupSpool) close() {
	s.spool.Close()
	s.ends.Close()
}
