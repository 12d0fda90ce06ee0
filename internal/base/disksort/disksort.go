// Package disksort sorts more data than memory holds, by a number:
//
//	var sorter disksort.Sorter
//	defer sorter.Close()
//	err := sorter.Add(time, event)
//	err = sorter.Each(func(time int64, event []byte) error { … })
//
// The sort is stable. Its files are spools, so not even a kill leaves one behind.
package disksort

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/deltapipe/deltapipe/internal/base/spool"
)

// A Sorter gathers entries in memory, and writes each load of them to disk as
// one sorted run. The zero value is ready to use.
type Sorter struct {
	// Memory is the size of a load in bytes. Zero means 16 MiB.
	Memory int

	data    []byte
	entries []entry
	runs    *runs
}

// An entry's data is Sorter.data[start:end].
type entry struct {
	key        int64
	start, end int
}

const (
	entrySize = 24
	// mostMerged bounds the runs that are read at once, since each needs a buffer.
	mostMerged = 256
)

// Add takes a copy of data.
func (s *Sorter) Add(key int64, data []byte) error {
	start := len(s.data)
	s.data = append(s.data, data...)
	s.entries = append(s.entries, entry{key, start, len(s.data)})
	if len(s.data)+entrySize*len(s.entries) < cmp.Or(s.Memory, 16<<20) {
		return nil
	}
	return s.spill()
}

func (s *Sorter) spill() error {
	if s.runs == nil {
		s.runs = &runs{}
	}
	err := s.eachInMemory(s.runs.add)
	s.runs.endRun()
	s.data, s.entries = s.data[:0], s.entries[:0]
	return err
}

func (s *Sorter) eachInMemory(visit func(key int64, data []byte) error) error {
	// An empty entry has the same start as the next one, so the end counts too.
	slices.SortFunc(s.entries, func(a, b entry) int {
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
func (s *Sorter) Each(visit func(key int64, data []byte) error) error {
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
func (s *Sorter) lengthenRuns() error {
	short := s.runs
	defer short.spool.Close()
	s.runs = &runs{}
	for group := range slices.Chunk(short.all, mostMerged) {
		if err := merge(group, s.runs.add); err != nil {
			return err
		}
		s.runs.endRun()
	}
	return nil
}

// Close frees the disk space.
func (s *Sorter) Close() {
	if s.runs != nil {
		s.runs.spool.Close()
	}
}

// runs are written one after another to a spool. An entry is its key and the
// length of its data, as varints, and then the data.
type runs struct {
	spool spool.Spool
	all   []run
	start int64 // of the run that is being written
	head  []byte
}

func (r *runs) add(key int64, data []byte) error {
	r.head = binary.AppendUvarint(binary.AppendVarint(r.head[:0], key), uint64(len(data)))
	if _, err := r.spool.Write(r.head); err != nil {
		return err
	}
	_, err := r.spool.Write(data)
	return err
}

func (r *runs) endRun() {
	r.all = append(r.all, run{&r.spool, r.start, r.spool.Size()})
	r.start = r.spool.Size()
}

// A run is a stretch of a spool that holds sorted entries.
type run struct {
	spool      *spool.Spool
	start, end int64
}
