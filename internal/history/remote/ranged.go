package remote

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync"

	"github.com/deltapipe/deltapipe/internal/base/bucket"
	"github.com/deltapipe/deltapipe/internal/history/column"
	"github.com/deltapipe/deltapipe/internal/history/vfs"
)

const (
	// leastFetched is enough for the index of a sealed segment, and for the head of most blocks.
	leastFetched = 2 << 10
	// mostHeld bounds the fetched bytes that a process keeps for another reading.
	mostHeld = 16 << 20
)

// A fetched is the ranges that have come of one object.
type fetched struct {
	size  int64
	mutex sync.Mutex
	spans []bucket.Reply
}

// A ranged is a File that fetches only the bytes that are read.
type ranged struct {
	*fetched
	remote       *remote
	store        bucket.Store
	name, object string
}

// openRanged fetches the end of an object, which gives its size and has a sealed segment's index.
// The same key always stands for the same bytes.
func (r *remote) openRanged(store bucket.Store, name, object, key string) (vfs.File, error) {
	r.mutex.Lock()
	file := &ranged{r.ranges[key], r, store, r.Path(name), object}
	r.mutex.Unlock()
	if file.fetched != nil {
		return file, nil
	}
	reply, err := store.Get(object, bucket.Range{Offset: -leastFetched})
	if err != nil {
		return nil, err
	}
	file.fetched = &fetched{size: reply.Size}
	file.keep(reply)
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.ranges[key] = file.fetched
	return file, nil
}

func (f *ranged) Name() string { return f.name }

func (f *ranged) Size() int64 { return f.size }

func (f *ranged) Close() error { return nil }

func (f *ranged) ReadAt(data []byte, offset int64) (int, error) {
	end := min(offset+int64(len(data)), f.size)
	if offset >= end {
		return 0, io.EOF
	}
	span, ok := f.find(offset, end)
	if !ok {
		var err error
		if span, err = f.fetch(offset, max(end, offset+leastFetched)); err != nil {
			return 0, err
		}
	}
	n := copy(data, span.Data[min(offset-span.Offset, int64(len(span.Data))):])
	if n < len(data) {
		return n, io.EOF
	}
	return n, nil
}

// A distantBlock is one block of a ranged file.
type distantBlock struct {
	*io.SectionReader
	file     *ranged
	position int64
}

// Section returns one block.
func (f *ranged) Section(position, size int64) column.Source {
	return distantBlock{io.NewSectionReader(f, position, size), f, position}
}

// Expect fetches the ranges side by side, and those with little between them as one.
func (b distantBlock) Expect(ranges []column.Range) {
	var requests []column.Range
	for _, r := range ranges {
		from, to := b.position+r.From, b.position+min(r.To, b.Size())
		if _, ok := b.file.find(from, to); ok || from >= to {
			continue
		}
		if last := len(requests) - 1; last >= 0 && from-requests[last].To <= leastFetched {
			requests[last].To = to
		} else {
			requests = append(requests, column.Range{From: from, To: to})
		}
	}
	var group sync.WaitGroup
	for _, r := range requests {
		group.Go(func() { _, _ = b.file.fetch(r.From, r.To) }) // the read that follows asks again, and reports a failure
	}
	group.Wait()
}

func (f *fetched) find(from, to int64) (bucket.Reply, bool) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	for _, span := range f.spans {
		if span.Offset <= from && to <= span.Offset+int64(len(span.Data)) {
			return span, true
		}
	}
	return bucket.Reply{}, false
}

func (f *ranged) fetch(from, to int64) (bucket.Reply, error) {
	reply, err := f.store.Get(f.object, bucket.Range{Offset: from, Length: min(to, f.size) - from})
	if errors.Is(err, fs.ErrNotExist) {
		return reply, fmt.Errorf("%s was removed while it was being read; run the query again", f.name)
	} else if err == nil {
		f.keep(reply)
	}
	return reply, err
}

// keep forgets all that was fetched once that is too much. A file that is still open holds on to its own.
func (f *ranged) keep(span bucket.Reply) {
	f.mutex.Lock()
	f.spans = append(f.spans, span)
	f.mutex.Unlock()
	r := f.remote
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.held += int64(len(span.Data))
	if r.held > mostHeld {
		clear(r.ranges)
		r.held = 0
	}
}
