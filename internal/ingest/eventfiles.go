package ingest

import (
	"context"
	"encoding/binary"
	"errors"

	"github.com/deltapipe/deltapipe/internal/base/disksort"
	"github.com/deltapipe/deltapipe/stream"
)

var errInterrupted = errors.New("interrupted; nothing was stored")

// storeFiles sorts all the events on disk, and stores them whole or not at all.
func (l *eventLog) storeFiles(ctx context.Context, origins []Origin) error {
	var sorted sortedEvents
	defer sorted.sorter.Close()
	for a := range l.arrivals(origins, false) {
		var err error
		switch {
		case ctx.Err() != nil:
			err = errInterrupted
		case a.err != nil:
			err = l.refuse(a.origin, a.err)
		default:
			err = sorted.add(&a)
		}
		if err != nil {
			return err
		}
	}
	if err := l.checkIgnored(); err != nil {
		return err
	}
	return l.retryBatch(func() error { return l.storeSorted(ctx, &sorted) })
}

func (l *eventLog) storeSorted(ctx context.Context, sorted *sortedEvents) error {
	err := sorted.each(l.extractor, func(a *arrival) error {
		if ctx.Err() != nil {
			return errInterrupted
		}
		return l.storeArrival(a)
	})
	if err != nil {
		return err
	}
	return l.endBatch()
}

// sortedEvents puts arrivals in the order of their times. Of an event it keeps
// only the record and where that was found, from which the rest follows.
type sortedEvents struct {
	sorter  disksort.Sorter
	origins []string
	foreign arrival // the latest, while it may still absorb more
	packed  []byte
}

// The first byte of a packed arrival.
const (
	packedForeign byte = iota // then its until and its class
	packedAtPath              // then its origin, line, the length of its path, the path and the record
	packedInside              // the same, where the path ends in the step to the record
)

func (s *sortedEvents) add(a *arrival) error {
	if s.foreign.absorb(a) {
		return nil
	}
	if err := s.flushForeign(); err != nil {
		return err
	}
	if a.foreign {
		s.foreign = *a
		return nil
	}
	if len(s.origins) == 0 || s.origins[len(s.origins)-1] != a.origin {
		s.origins = append(s.origins, a.origin)
	}
	kind, path := packedAtPath, a.place.path
	if a.place.inside {
		kind, path = packedInside, path.Child(a.place.step)
	}
	spelled := path.String()
	s.packed = append(s.packed[:0], kind)
	for _, n := range []int{len(s.origins) - 1, a.place.line, len(spelled)} {
		s.packed = binary.AppendVarint(s.packed, int64(n))
	}
	s.packed = append(append(s.packed, spelled...), a.place.value...)
	return s.sorter.Add(int64(a.time), s.packed)
}

func (s *sortedEvents) flushForeign() error {
	if !s.foreign.foreign {
		return nil
	}
	s.foreign.foreign = false
	s.packed = append(binary.AppendVarint(append(s.packed[:0], packedForeign), int64(s.foreign.until)), s.foreign.class...)
	return s.sorter.Add(int64(s.foreign.time), s.packed)
}

// each visits the arrivals in order. Each is valid until visit returns.
func (s *sortedEvents) each(x *extractor, visit func(*arrival) error) error {
	if err := s.flushForeign(); err != nil {
		return err
	}
	var a arrival
	return s.sorter.Each(func(t int64, packed []byte) (err error) {
		if a, err = s.unpack(x, stream.Time(t), packed); err != nil {
			return err
		}
		return visit(&a)
	})
}

func (s *sortedEvents) unpack(x *extractor, t stream.Time, packed []byte) (a arrival, err error) {
	kind, rest := packed[0], packed[1:]
	number := func() int64 {
		n, width := binary.Varint(rest)
		rest = rest[width:]
		return n
	}
	if kind == packedForeign {
		until := stream.Time(number())
		return arrival{item: item{class: string(rest), time: t}, foreign: true, until: until}, nil
	}
	a.origin = s.origins[number()]
	f := found{line: int(number()), inside: kind == packedInside}
	length := number()
	if f.path, err = stream.ParsePath(string(rest[:length])); err != nil {
		return a, err
	}
	if f.value = rest[length:]; f.inside {
		f.path, f.step = f.path[:len(f.path)-1], f.path[len(f.path)-1]
	}
	a.item, _, err = x.event(f)
	a.time = t // its place in the log may have decided between two
	return a, err
}
