// Package disksort sorts more data than memory holds, by a number or a text:
//
//	var sorter disksort.Sorter
//	defer sorter.Close()
//	err := sorter.Add(time, event)
//	err = sorter.Each(func(time int64, event []byte) error { … })
//
// The sort is stable. Its files are spools, so not even a kill leaves one behind.
package disksort

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"io"
	"slices"

	"github.com/deltapipe/deltapipe/internal/base/spool"
)

// A Key is what entries are sorted by.
type Key interface{ int64 | string }

// A Sorter sorts by a number.
type Sorter = By[int64]

// By gathers entries in memory, and writes each load of them to disk as
// one sorted run. The zero value is ready to use.
type By[K Key] struct {
	// Memory is the size of a load in bytes. Zero means 16 MiB.
	Memory int

	data    []byte
	entries []entry[K]
	runs    *runs[K]
}

// An entry's data is By.data[start:end].
type entry[K Key] struct {
	key        K
	start, end int
}

const (
	entrySize = 24
	// mostMerged bounds the runs that are read at once, since each needs a buffer.
	mostMerged = 256
)

// Add takes a copy of data.
func (s *By[K]) Add(key K, data []byte) error {
	start := len(s.data)
	s.data = append(s.data, data...)
	s.entries = append(s.entries, entry[K]{key, start, len(s.data)})
	if len(s.data)+entrySize*len(s.entries) < cmp.Or(s.Memory, 16<<20) {
		return nil
	}
	return s.spill()
}

func (s *By[K]) spill() error {
	if s.runs == nil {
		s.runs = &runs[K]{}
	}
	err := s.eachInMemory(s.runs.add)
	s.runs.endRun()
	s.data, s.entries = s.data[:0], s.entries[:0]
	return err
}

func (s *By[K]) eachInMemory(visit func(key K, data []byte) error) error {
	// An empty entry has the same start as the next one, so the end counts too.
	slices.SortFunc(s.entries, func(a, b entry[K]) int {
		return cmp.Or(cmp.Compare(a.key, b.key), a.start-b.start, a.end-b.end)
	})
	for _, e := range s.entries {
		if err := visit(e.key, s.data[e.start:e.end:e.end]); err != nil {
			return err
		}
	}
	return nil
}

// Each visits the entries by key, and those with one key in the order in which
// they were added. data is valid until visit returns. Call Each after the last Add, as often as need be.
func (s *By[K]) Each(visit func(key K, data []byte) error) error {
	if s.runs == nil {
		return s.eachInMemory(visit)
	}
	if err := s.spill(); err != nil {
		return err
	}
	s.data, s.entries = nil, nil
	for len(s.runs.all) > mostMerged {
		if err := s.lengthenRuns(); err != nil {
			return err
		}
	}
	return merge(s.runs.all, visit)
}

// lengthenRuns merges neighbouring runs, which keeps the sort stable.
func (s *By[K]) lengthenRuns() error {
	short := s.runs
	defer short.spool.Close()
	s.runs = &runs[K]{}
	for group := range slices.Chunk(short.all, mostMerged) {
		if err := merge(group, s.runs.add); err != nil {
			return err
		}
		s.runs.endRun()
	}
	return nil
}

// Close frees the disk space.
func (s *By[K]) Close() {
	if s.runs != nil {
		s.runs.spool.Close()
	}
}

// runs are written one after another to a spool. An entry is its key, the
// length of its data, and then the data.
type runs[K Key] struct {
	spool spool.Spool
	all   []run
	start int64 // of the run that is being written
	head  []byte
}

func (r *runs[K]) add(key K, data []byte) error {
	r.head = binary.AppendUvarint(appendKey(r.head[:0], key), uint64(len(data)))
	if _, err := r.spool.Write(r.head); err != nil {
		return err
	}
	_, err := r.spool.Write(data)
	return err
}

func (r *runs[K]) endRun() {
	r.all = append(r.all, run{&r.spool, r.start, r.spool.Size()})
	r.start = r.spool.Size()
}

// A run is a stretch of a spool that holds sorted entries.
type run struct {
	spool      *spool.Spool
	start, end int64
}

// appendKey spells a number as a varint, and a text after its length.
func appendKey[K Key](dst []byte, key K) []byte {
	if text, isText := any(key).(string); isText {
		return append(binary.AppendVarint(dst, int64(len(text))), text...)
	}
	return binary.AppendVarint(dst, any(key).(int64))
}

func readKey[K Key](in *bufio.Reader, into *K) error {
	n, err := binary.ReadVarint(in)
	switch key := any(into).(type) {
	case *int64:
		*key = n
	case *string:
		if err == nil {
			text := make([]byte, n)
			_, err = io.ReadFull(in, text)
			*key = string(text)
		}
	}
	return err
}
