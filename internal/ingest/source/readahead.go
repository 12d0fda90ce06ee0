package source

import "slices"

// A ReadAhead reads snapshots on another core while earlier ones are stored.
type ReadAhead[T any] struct {
	Sources []Source
	// Read returns a snapshot and its size in bytes.
	Read func(Source) (T, int64)

	next    int     // the source that current is, or will be
	current *T      // nil until it is read
	queue   chan *T // nil if nothing is being read
	stopped chan struct{}
}

// Many snapshots can queue up while a segment is sealed. A large one is followed
// by nils, which take the room of others and so bound the memory.
const (
	smallSnapshot = 256 << 10
	mostQueued    = 96
)

// Peek returns the snapshot of a source. Sources may be asked for in any order, but the next is the quickest.
func (r *ReadAhead[T]) Peek(i int) T {
	if i != r.next {
		r.Stop()
		r.next, r.current = i, nil
	}
	// A read from a pipe cannot be called off.
	if r.queue == nil && r.current == nil && i+1 < len(r.Sources) && !slices.ContainsFunc(r.Sources, func(s Source) bool { return s.Pipe }) {
		r.queue, r.stopped = make(chan *T, mostQueued), make(chan struct{})
		go r.fill(r.Sources[i:])
	}
	for r.current == nil {
		if r.queue != nil {
			r.current = <-r.queue
		} else {
			snapshot, _ := r.Read(r.Sources[i])
			r.current = &snapshot
		}
	}
	return *r.current
}

// Drop moves on from the snapshot that Peek returned. It is read anew if it is asked for again.
func (r *ReadAhead[T]) Drop() { r.next, r.current = r.next+1, nil }

func (r *ReadAhead[T]) fill(sources []Source) {
	defer close(r.queue)
	for _, s := range sources {
		select {
		case <-r.stopped:
			return
		default:
		}
		snapshot, size := r.Read(s)
		r.queue <- &snapshot
		for range min(size/smallSnapshot, mostQueued) {
			r.queue <- nil
		}
	}
}

// Stop returns once nothing is being read.
func (r *ReadAhead[T]) Stop() {
	if r.queue != nil {
		close(r.stopped)
		for range r.queue {
		}
		r.queue = nil
	}
}
