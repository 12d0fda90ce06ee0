// Package spool keeps data for a second pass without holding it in memory.
package spool

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"os"
	"slices"
)

// A Spool is written once and then read. Beyond a megabyte it uses a file in
// TMPDIR that has no name, so that nothing is left behind, even by a kill.
// The zero value is ready to use.
type Spool struct {
	tail    []byte
	file    *os.File
	size    int64 // of the file
	largest int   // of the writes, which is room enough for a line that came in one
}

const mostInMemory = 1 << 20

func (s *Spool) Write(data []byte) (int, error) {
	s.largest = max(s.largest, len(data))
	if len(s.tail)+len(data) < mostInMemory {
		if len(s.tail) >= mostInMemory/4 { // append would grow it several times more
			s.tail = slices.Grow(s.tail, mostInMemory-len(s.tail))
		}
		s.tail = append(s.tail, data...)
		return len(data), nil
	}
	if err := s.spill(data); err != nil {
		return 0, fmt.Errorf("cannot spool to disk: %w; point TMPDIR at a directory with room", err)
	}
	return len(data), nil
}

// spill writes the tail and then data to the file.
func (s *Spool) spill(data []byte) error {
	if s.file == nil {
		file, err := os.CreateTemp("", "deltapipe-")
		if err != nil {
			return err
		}
		if err := os.Remove(file.Name()); err != nil {
			return errors.Join(err, file.Close())
		}
		s.file = file
	}
	for _, part := range [][]byte{s.tail, data} {
		if _, err := s.file.Write(part); err != nil {
			return err
		}
		s.size += int64(len(part))
	}
	s.tail = s.tail[:0]
	return nil
}

// Size returns the number of bytes written.
func (s *Spool) Size() int64 { return s.size + int64(len(s.tail)) }

// Reader returns a reader of all that was written. It can be called again.
func (s *Spool) Reader() io.Reader { return s.Section(0, s.Size()) }

// Section returns a reader of the bytes from start up to end.
func (s *Spool) Section(start, end int64) io.Reader {
	tail := bytes.NewReader(s.tail[max(0, start-s.size):max(0, end-s.size)])
	if start >= s.size {
		return tail
	}
	return io.MultiReader(io.NewSectionReader(s.file, start, min(end, s.size)-start), tail)
}

// Lines yields the lines that were written, of any length and without their
// newlines. Each is valid until the next.
func (s *Spool) Lines() iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		lines := bufio.NewScanner(s.Reader())
		lines.Buffer(make([]byte, max(s.largest+1, 64<<10)), math.MaxInt)
		for lines.Scan() {
			if !yield(lines.Bytes(), nil) {
				return
			}
		}
		if err := lines.Err(); err != nil {
			yield(nil, err)
		}
	}
}

// Close frees the disk space.
func (s *Spool) Close() {
	if s.file != nil {
		_ = s.file.Close() // the data is no longer wanted
	}
}
