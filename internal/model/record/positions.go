package record

import (
	"hash/maphash"
	"math"
	"math/bits"
)

// Positions finds a long record's attributes by name. It is a hash table that
// leaves the names in the attributes, and so takes a sixth of a map's memory.
type Positions struct {
	slots []uint32 // an attribute's position counted from 1, or one of the two below
	used  int      // slots that are not free
}

const (
	free    = 0
	vacated = math.MaxUint32
)

var nameSeed = maphash.MakeSeed()

// A NameAt returns the name of the attribute at a position.
type NameAt = func(position int) string

// Add returns the Positions of a record that has just got the last of count attributes, and has room for some. p may be nil.
func (p *Positions) Add(count, room int, nameAt NameAt) *Positions {
	first := count - 1
	if p == nil || p.used >= len(p.slots)/4*3 {
		p, first = &Positions{slots: make([]uint32, 1<<bits.Len(uint(room+room/2)))}, 0
	}
	for i := first; i < count; i++ {
		*p.slot(nameAt(i), nameAt) = uint32(i + 1)
		p.used++
	}
	return p
}

// Find returns the position of a name, or -1.
func (p *Positions) Find(name string, nameAt NameAt) int { return int(*p.slot(name, nameAt)) - 1 }

// Move notes that an attribute is about to take another position, or with -1 to go. p may be nil.
func (p *Positions) Move(name string, to int, nameAt NameAt) {
	switch {
	case p == nil:
	case to < 0:
		*p.slot(name, nameAt) = vacated
	default:
		*p.slot(name, nameAt) = uint32(to + 1)
	}
}

// slot returns the slot that has a name's position, or else the free one where that belongs.
func (p *Positions) slot(name string, nameAt NameAt) *uint32 {
	for at := maphash.String(nameSeed, name); ; at++ {
		slot := &p.slots[at&uint64(len(p.slots)-1)]
		if *slot == free || *slot != vacated && nameAt(int(*slot-1)) == name {
			return slot
		}
	}
}
