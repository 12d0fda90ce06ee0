package flow

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/deltapipe/deltapipe/internal/base/spool"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// A Tape is a Sink that keeps events for this process to play later, on disk if they are many.
// Nothing is spelled or parsed on the way. The zero value is ready to use.
//
// It holds chunks, each after its length. A key that was given lately is left out, and a chunk gives each name once.
type Tape struct {
	spool spool.Spool
	chunk []byte
	tables
	numbers map[string]int // of the names
}

// tables are what the writer and the reader of a tape both know.
type tables struct {
	time  stream.Time
	keys  ByID[string]
	names []string
}

const (
	fullChunk  = 64 << 10
	recentKeys = 1 << 12
	// textTag stands in for the scale of a value that is no decimal.
	textTag = 0
	onlyBit = 1 << 6
)

// Take records an event.
func (t *Tape) Take(e *Event) error {
	op := byte(e.Op)
	if e.IsOnly {
		op |= onlyBit
	}
	dst := binary.AppendVarint(append(t.chunk, op), int64(e.Time-t.time))
	t.time = e.Time
	if e.Op.HasKey() {
		key, known := e.Key, t.keys.At(e.ID%recentKeys)
		if *known == key {
			key = ""
		}
		dst, *known = appendText(appendCount(dst, int(e.ID)), key), e.Key
	}
	dst = appendCount(dst, len(e.Set))
	for i := range e.Set {
		dst = appendCount(t.appendName(dst, e.Set[i].Name), len(e.Set[i].Points))
		for _, p := range e.Set[i].Points {
			dst = appendValue(appendCount(dst, int(p.Time-e.Time)), p.Value)
		}
	}
	dst = appendCount(dst, len(e.Unset))
	for _, name := range e.Unset {
		dst = t.appendName(dst, name)
	}
	dst = appendCount(dst, len(e.Extra))
	for _, field := range e.Extra {
		dst = appendText(t.appendName(dst, field.Name), field.Value)
	}
	t.chunk = dst
	if len(dst) < fullChunk {
		return nil
	}
	return t.flush()
}

func appendCount(dst []byte, n int) []byte { return binary.AppendUvarint(dst, uint64(n)) }

func appendText[Text string | []byte](dst []byte, text Text) []byte {
	return append(appendCount(dst, len(text)), text...)
}

func appendValue(dst []byte, v value.Value) []byte {
	if digits, scale, ok := v.Decimal(); ok {
		return binary.AppendVarint(appendCount(dst, scale+1), digits)
	}
	return appendText(append(dst, textTag), v.JSON())
}

func (t *Tape) appendName(dst []byte, name string) []byte {
	number, known := t.numbers[name]
	if known {
		return appendCount(dst, number)
	}
	if t.numbers == nil {
		t.numbers = map[string]int{}
	}
	number = len(t.numbers)
	t.numbers[name] = number
	return appendText(appendCount(dst, number), name)
}

func (t *Tape) flush() error {
	if len(t.chunk) == 0 {
		return nil
	}
	if _, err := t.spool.Write(binary.LittleEndian.AppendUint32(nil, uint32(len(t.chunk)))); err != nil {
		return err
	}
	_, err := t.spool.Write(t.chunk)
	t.chunk = t.chunk[:0]
	clear(t.numbers)
	return err
}

// Close frees the tape's disk space.
func (t *Tape) Close() { t.spool.Close() }

// Play returns a reader of all the events. The tape then takes no more.
func (t *Tape) Play() *Player {
	err := t.flush()
	return &Player{in: t.spool.Reader(), err: err}
}

// A Player reads a Tape.
type Player struct {
	in          io.Reader
	err         error
	chunk, rest []byte
	tables
	event  Event
	points []Point
}

// Next returns the next event, which is valid until the next call, or io.EOF.
func (p *Player) Next() (*Event, error) {
	if len(p.rest) == 0 {
		if err := p.readChunk(); err != nil {
			return nil, err
		}
	}
	e := &p.event
	op := p.count()
	e.Op, e.IsOnly, e.Key = stream.Op(op&^onlyBit), op&onlyBit != 0, ""
	p.time += stream.Time(p.signed())
	e.Time = p.time
	if e.Op.HasKey() {
		e.ID = ID(p.count())
		known := p.keys.At(e.ID % recentKeys)
		if key := p.text(); len(key) > 0 {
			*known = string(key)
		}
		e.Key = *known
	}
	e.Set, e.Unset, e.Extra, p.points = e.Set[:0], e.Unset[:0], e.Extra[:0], p.points[:0]
	for range p.count() {
		name, start := p.name(), len(p.points)
		for range p.count() {
			p.points = append(p.points, Point{e.Time + stream.Time(p.count()), p.value()})
		}
		e.Set = append(e.Set, Field{name, p.points[start:]})
	}
	for range p.count() {
		e.Unset = append(e.Unset, p.name())
	}
	for range p.count() {
		e.Extra = append(e.Extra, stream.Attr{Name: p.name(), Value: p.text()})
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
	length := int(binary.LittleEndian.Uint32(size[:]))
	p.chunk, p.names = slices.Grow(p.chunk[:0], length)[:length], p.names[:0]
	if _, err := io.ReadFull(p.in, p.chunk); err != nil {
		return fmt.Errorf("reading a temporary file: %w", err)
	}
	p.rest = p.chunk
	return nil
}

func (p *Player) count() int {
	if first := p.rest[0]; first < 0x80 {
		p.rest = p.rest[1:]
		return int(first)
	}
	n, size := binary.Uvarint(p.rest)
	p.rest = p.rest[size:]
	return int(n)
}

func (p *Player) signed() int64 {
	n, size := binary.Varint(p.rest)
	p.rest = p.rest[size:]
	return n
}

func (p *Player) text() []byte {
	n := p.count()
	text := p.rest[:n:n]
	p.rest = p.rest[n:]
	return text
}

func (p *Player) name() string {
	number := p.count()
	if number == len(p.names) {
		p.names = append(p.names, string(p.text()))
	}
	return p.names[number]
}

func (p *Player) value() value.Value {
	if tag := p.count(); tag != textTag {
		return value.Decimal(p.signed(), tag-1)
	}
	return value.Of(p.text())
}
