package events

import (
	"cmp"
	"encoding/binary"

	"github.com/deltapipe/deltapipe/internal/base/disksort"
	"github.com/deltapipe/deltapipe/internal/ingest/extract"
	"github.com/deltapipe/deltapipe/internal/ingest/source"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/stream"
)

// An event is an extract.Event that has been sorted.
type event struct {
	extract.Event
	size int
	// It is the event with this number in its part. sum adds up the hashes to it.
	part              int
	number, hash, sum uint64
	// otherShards is set if it only stands for other shards' events of its class, from its time until this one.
	otherShards bool
	until       stream.Time
}

// sorted puts events in the order of their times, on disk if they are many.
type sorted struct {
	disksort.Sorter
	count, size int
	others      event // the latest, while it may still stand for more
	packed      []byte
}

func (s *sorted) add(e *event) error {
	s.count++
	return cmp.Or(s.flushOthers(), s.pack(e))
}

// addOthers takes an event of another shard, so that a batch grows only with its own.
func (s *sorted) addOthers(e *extract.Event) (err error) {
	s.count++
	if s.others.otherShards && s.others.Class == e.Class {
		s.others.Time, s.others.until = min(s.others.Time, e.Time), max(s.others.until, e.Time)
		return nil
	}
	err = s.flushOthers()
	s.others.otherShards, s.others.Class, s.others.Time, s.others.until = true, e.Class, e.Time, e.Time
	return err
}

func (s *sorted) flushOthers() error {
	if !s.others.otherShards {
		return nil
	}
	defer func() { s.others.otherShards = false }()
	return s.pack(&s.others)
}

// pack writes an event's numbers as varints, its two hashes, and then each of its texts after its length.
func (s *sorted) pack(e *event) error {
	var flags int64
	if e.otherShards {
		flags = 1
	} else if e.Gone {
		flags = 2
	}
	p := s.packed[:0]
	for _, n := range [...]int64{flags, int64(e.until), int64(e.Reading.Second - e.Time), int64(e.part), int64(e.number), int64(e.size), int64(e.Place.Line)} {
		p = binary.AppendVarint(p, n)
	}
	p = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(p, e.hash), e.sum)
	p = appendText(appendText(appendText(appendText(p, e.Class), e.Key), e.Place.FullPath().String()), e.Value)
	for _, amount := range e.Amounts {
		p = appendText(p, amount)
	}
	s.packed, s.size = p, s.size+len(p)
	return source.Fatal(s.Add(int64(e.Time), p))
}

func appendText[T string | []byte](p []byte, text T) []byte {
	return append(binary.AppendVarint(p, int64(len(text))), text...)
}

// each visits the events in order. Each is valid until visit returns.
func (s *sorted) each(visit func(*event) error) error {
	if err := s.flushOthers(); err != nil {
		return err
	}
	var e event
	return s.Each(func(t int64, p []byte) error {
		number := func() int64 {
			n, width := binary.Varint(p)
			p = p[width:]
			return n
		}
		text := func() (text []byte) {
			n := number()
			text, p = p[:n:n], p[n:]
			return text
		}
		flags := number()
		e.Time, e.otherShards, e.Gone, e.until = stream.Time(t), flags == 1, flags == 2, stream.Time(number())
		e.Reading = clock.Reading{First: e.Time, Second: e.Time + stream.Time(number())}
		e.part, e.number, e.size, e.Place.Line = int(number()), uint64(number()), int(number()), int(number())
		e.hash, e.sum, p = binary.LittleEndian.Uint64(p), binary.LittleEndian.Uint64(p[8:]), p[16:]
		e.Class, e.Key = string(text()), string(text())
		e.Place.Path, _ = stream.ParsePath(string(text())) // pack has spelled it
		for e.Value, e.Amounts = text(), e.Amounts[:0]; len(p) > 0; {
			e.Amounts = append(e.Amounts, text())
		}
		return visit(&e)
	})
}
