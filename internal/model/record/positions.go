package record

import (
	"hash/maphash"
	"math"
	"math/bits"

	"github.com/deltapipe/deltapipe/stream"
)

// positions finds a long record's attributes by name. It is a hash table that
// leaves the names in the attributes, and so takes a sixth of a map's memory.
type positions struct {
	slots []uint32 // an attribute's position counted from 1, or one of the two below
	used  int      // slots that are not free
}

const (
	free    = 0
	vacated = math.MaxUint32
)

var nameSeed = maphash.MakeSeed()

// newPositions indexes attrs, and has room for expected of them.
func newPositions(attrs []stream.Attr, expected int) *positions {
	p := &positions{slots: make([]uint32, 1<<bits.Len(uint(expected+expected/2)))}
	for i := range attrs {
		p.add(attrs, i)
	}
	return p
}

func (p *positions) isFull() bool { return p.used >= len(p.slots)/4*3 }

func (p *positions) add(attrs []stream.Attr, i int) {
	*p.slot(attrs, attrs[i].Name) = uint32(i + 1)
	p.used++
}

// slot returns the slot that has a name's position, or else the free one where that belongs.
func (p *positions) slot(attrs []stream.Attr, name string) *uint32 {
	for at := maphash.String(nameSeed, name); ; at++ {
		slot := &p.slots[at&uint64(len(p.slots)-1)]
		if *slot == free || *slot != vacated && attrs[*slot-1].Name == name {
			return slot
		}
	}
}
