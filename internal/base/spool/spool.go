// Package spool keeps data for a second pass without holding it in memory.
package spool

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
)

// A Spool is written once and then read. Beyond a megabyte it uses a file in
// TMPDIR that has no name, so that nothing is left behind, even by a kill.
// The zero value is ready to use.
type Spool struct {
	tail []byte
	file *os.File
	size int64
}

func (s *Spool) Write(data []byte) (int, error) {
	if s.tail = append(s.tail, data...); len(s.tail) >= 1<<20 {
		if err := s.spill(); err != nil {
			return 0, fmt.Errorf("cannot spool to disk: %w; point TMPDIR at a directory with room", err)
		}
	}
	return len(data), nil
}

func (s *Spool) spill() error {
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
	n, err := s.file.Write(s.tail)
	s.size, s.tail = s.size+int64(n), s.tail[:0]
	return err
}

// Reader returns a reader of all that was written. It can be called again.
func (s *Spool) Reader() io.Reader {
	if s.file == nil {
		return bytes.NewReader(s.tail)
	}
	return io.MultiReader(io.NewSectionReader(s.file, 0, s.size), bytes.NewReader(s.tail))
}

// Close frees the disk space.
func (s *Spool) Close() {
	if s.file != nil {
		_ = s.file.Close() // the data is no longer wanted
	}
}
