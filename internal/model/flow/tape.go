package flow

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/deltapipe/deltapipe/internal/base/spool"
)

// A Tape is a Sink that keeps events for this process to play later, on disk if they are many. The zero value is ready to use.
//
// It holds chunks: a length, the names, and then each packed event with its key. A key that was given lately is left out.
type Tape struct {
	spool  spool.Spool
	chunk  []byte
	packer packer
	keys   ByID[string]
}

const (
	fullChunk  = 64 << 10
	recentKeys = 1 << 12
)

// Take records an event.
func (t *Tape) Take(e *Event) error {
	t.chunk = t.packer.pack(t.chunk, e, e.ID)
	if e.Op.HasKey() {
		key, known := e.Key, t.keys.At(e.recentID())
		if *known == key {
			key = ""
		}
		t.chunk, *known = appendText(t.chunk, key), e.Key
	}
	if len(t.chunk) < fullChunk {
		return nil
	}
	return t.flush()
}

func (e *Event) recentID() ID {
	if e.IsOnly {
		return 0
	}
	return e.ID % recentKeys
}

func (t *Tape) flush() error {
	if len(t.chunk) == 0 {
		return nil
	}
	names := t.packer.takeNames()
	head := appendCount(make([]byte, 4), len(names))
	for _, name := range names {
		head = appendText(head, name)
	}
	binary.LittleEndian.PutUint32(head, uint32(len(head)-4+len(t.chunk)))
	if _, err := t.spool.Write(head); err != nil {
		return err
	}
	_, err := t.spool.Write(t.chunk)
	t.chunk = t.chunk[:0]
	return err
}

// Close frees the tape's disk space.
func (t *Tape) Close() { t.spool.Close() }

// Play returns a reader of all the events. The tape then takes no more.
func (t *Tape) Play() *Player {
	err := t.flush()
	return &Player{in: t.spool.Reader(), err: err, unpacker: unpacker{data: t.chunk}}
}

// A Player reads a Tape.
type Player struct {
	in  io.Reader
	err error
	unpacker
	keys ByID[string]
}

// Next returns the next event, which is valid until the next call, or io.EOF.
func (p *Player) Next() (*Event, error) {
	if p.isDone() {
		if err := p.readChunk(); err != nil {
			return nil, err
		}
	}
	e := p.unpack()
	e.Key = ""
	if e.Op.HasKey() {
		known := p.keys.At(e.recentID())
		if key := p.text(); len(key) > 0 {
			*known = string(key)
		}
		e.Key = *known
	}
	return e, nil
}

// Copy gives a sink all the events that are left.
func (p *Player) Copy(sink Sink) error {
	for {
		e, err := p.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = sink.Take(e)
		}
		if err != nil {
			return err
		}
	}
}

func (p *Player) readChunk() error {
	var size [4]byte
	if p.err == nil {
		_, p.err = io.ReadFull(p.in, size[:])
	}
	if p.err != nil {
		return p.err
	}
	p.data, p.at, p.names = resized(p.data, int(binary.LittleEndian.Uint32(size[:]))), 0, p.names[:0]
	if _, err := io.ReadFull(p.in, p.data); err != nil {
		return fmt.Errorf("reading a temporary file: %w", err)
	}
	for range p.count() {
		p.names = append(p.names, string(p.text()))
	}
	return nil
}
