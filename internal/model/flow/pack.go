package flow

import (
	"encoding/binary"
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// A packer turns events into bytes, less their keys. Those take a tenth of the memory, and
// the collector need not look into them. Nothing is spelled or parsed. The zero value is ready to use.
type packer struct {
	time stream.Time
	// names has each by the number that stands for it.
	names   []string
	numbers map[string]int
	// recent is by a name's address, and saves most of the hashing.
	recent [64]numberedName
}

type numberedName struct {
	name   string
	number int
}

// An event starts with its op and these bits.
const (
	onlyBit = 1 << (4 + iota)
	runBit
	moreBit // it has Unset or Extra
	opBits  = onlyBit - 1
)

// textTag stands in for the scale of a value that is no decimal.
const textTag = 0

// pack appends an event, with the given number for its key.
func (p *packer) pack(dst []byte, e *Event, id ID) []byte {
	head := byte(e.Op)
	if e.IsOnly {
		head |= onlyBit
	}
	if e.Op == stream.Update && e.IsRun() {
		head |= runBit
	}
	if len(e.Unset)+len(e.Extra) > 0 {
		head |= moreBit
	}
	dst = binary.AppendVarint(append(dst, head), int64(e.Time-p.time))
	dst = appendCount(appendCount(dst, int(id)), len(e.Set))
	p.time = e.Time
	for i := range e.Set {
		f := &e.Set[i]
		dst = appendCount(dst, p.number(f.Name))
		if head&runBit == 0 {
			dst = appendValue(dst, f.Last())
			continue
		}
		dst = appendCount(dst, len(f.Points))
		for n := range f.Points {
			dst = appendValue(binary.LittleEndian.AppendUint64(dst, uint64(f.Points[n].Time)), f.Points[n].Value)
		}
	}
	if head&moreBit == 0 {
		return dst
	}
	dst = appendCount(dst, len(e.Unset))
	for _, name := range e.Unset {
		dst = appendCount(dst, p.number(name))
	}
	dst = appendCount(dst, len(e.Extra))
	for _, field := range e.Extra {
		dst = appendText(appendCount(dst, p.number(field.Name)), field.Value)
	}
	return dst
}

func (p *packer) number(name string) int {
	slot := &p.recent[hashAddress(name)%uint64(len(p.recent))]
	if identical(slot.name, name) && name != "" {
		return slot.number
	}
	number, isKnown := p.numbers[name]
	if !isKnown {
		if p.numbers == nil {
			p.numbers = map[string]int{}
		}
		number, p.names = len(p.names), append(p.names, name)
		p.numbers[name] = number
	}
	*slot = numberedName{name, number}
	return number
}

// takeNames returns the names of the events so far, and numbers later ones anew. Names can be ids, without end.
func (p *packer) takeNames() []string {
	names := p.names
	*p = packer{time: p.time}
	return names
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

// An unpacker reads what a packer wrote, given its names.
type unpacker struct {
	names []string
	data  []byte
	at    int

	time   stream.Time
	event  Event
	points []Point
}

func (u *unpacker) isDone() bool { return u.at == len(u.data) }

// unpack returns the next event, without a key. It shares the memory of the data, and is valid until the next call.
func (u *unpacker) unpack() *Event {
	e, head := &u.event, u.count()
	u.time += stream.Time(u.signed())
	e.Time, e.Op, e.IsOnly, e.ID = u.time, stream.Op(head&opBits), head&onlyBit != 0, ID(u.count())
	count := u.count()
	e.Set, e.Unset, e.Extra = resized(e.Set, count), e.Unset[:0], e.Extra[:0]
	if head&runBit != 0 {
		u.unpackRun()
	} else {
		u.points = resized(u.points, count)
		for i := range e.Set {
			e.Set[i].Name, e.Set[i].Points = u.name(), u.points[i:i+1]
			u.points[i].Time, u.points[i].Value = e.Time, u.value()
		}
	}
	if head&moreBit == 0 {
		return e
	}
	for range u.count() {
		e.Unset = append(e.Unset, u.name())
	}
	for range u.count() {
		e.Extra = append(e.Extra, stream.Attr{Name: u.name(), Value: u.text()})
	}
	return e
}

func (u *unpacker) unpackRun() {
	u.points = u.points[:0]
	for i := range u.event.Set {
		name, count, start := u.name(), u.count(), len(u.points)
		u.points = slices.Grow(u.points, count)[:start+count]
		points := u.points[start:]
		for n := range points {
			points[n].Time = stream.Time(binary.LittleEndian.Uint64(u.data[u.at:]))
			u.at += 8
			points[n].Value = u.value()
		}
		u.event.Set[i].Name, u.event.Set[i].Points = name, points
	}
}

func (u *unpacker) unsigned() (n uint64) {
	for shift := 0; ; shift += 7 { // unlike binary.Uvarint, this is inlined
		b := u.data[u.at]
		u.at++
		n |= uint64(b&0x7f) << (shift & 63)
		if b < 0x80 {
			return n
		}
	}
}

func (u *unpacker) count() int { return int(u.unsigned()) }

func (u *unpacker) signed() int64 {
	n := u.unsigned()
	return int64(n>>1) ^ -int64(n&1)
}

func (u *unpacker) name() string { return u.names[u.count()] }

func (u *unpacker) text() []byte {
	length := u.count()
	u.at += length
	return u.data[u.at-length : u.at : u.at]
}

func (u *unpacker) value() value.Value {
	if tag := u.count(); tag != textTag {
		return value.Decimal(u.signed(), tag-1)
	}
	return value.Of(u.text())
}

// resized returns a slice of n elements, in the memory of s if that has room. They may hold anything.
func resized[T any](s []T, n int) []T {
	if n <= cap(s) {
		return s[:n]
	}
	return slices.Grow(s[:0], n)[:n]
}
