package flow

import (
	"hash/maphash"
	"math/bits"
	"unsafe"

	"github.com/deltapipe/deltapipe/stream"
)

// IDs gives out numbers for keys. The zero value is ready to use.
type IDs struct {
	next ID
	free []ID
}

// New returns a number that no live key has.
func (ids *IDs) New() ID {
	if n := len(ids.free) - 1; n >= 0 {
		id := ids.free[n]
		ids.free = ids.free[:n]
		return id
	}
	ids.next++
	return ids.next - 1
}

// Free takes back the number of a key that was deleted.
func (ids *IDs) Free(id ID) { ids.free = append(ids.free, id) }

// Keys numbers the live keys of a stream. The zero value is ready to use.
type Keys struct {
	ids  IDs
	keys ByID[string]
	// slots is a hash table that leaves the keys where they are. It takes a third of a map's time and memory.
	slots  []slot
	hashes ByID[uint32]
	// recent is by a key's address. A reader hands out the same string for a key each time, so this saves most of the hashing.
	recent *[1 << 15]ID
}

type slot struct {
	hash uint32
	id   ID // plus one, so that it is 0 in a free slot
}

var keySeed = maphash.MakeSeed()

func hashAddress(s string) uint64 {
	return uint64(uintptr(unsafe.Pointer(unsafe.StringData(s)))) * 0x9E3779B97F4A7C15 >> 40
}

// placeInMemory counts in steps of about a string's length. Strings that were allocated
// together get distinct numbers that are close, so a table of them takes few cache lines.
func placeInMemory(s string) uintptr {
	return uintptr(unsafe.Pointer(unsafe.StringData(s))) >> bits.Len(uint(len(s)/2))
}

// identical reports whether two strings share their memory, and so are equal. Unlike ==, it makes no call.
func identical(a, b string) bool {
	return len(a) == len(b) && unsafe.StringData(a) == unsafe.StringData(b)
}

// Number returns the number of the key that a line of the given kind is about. If
// the key is not live, it gets one if the line is a whole record, and otherwise ok is false.
func (k *Keys) Number(op stream.Op, key []byte) (id ID, ok bool) {
	id, isNew, ok := k.find(op, unsafe.String(unsafe.SliceData(key), len(key)))
	if isNew {
		k.keys[id] = string(key)
	}
	return id, ok
}

// Add returns the number of a key, and gives it one if it is not live.
func (k *Keys) Add(key string) ID {
	id, _, _ := k.find(stream.Create, key)
	return id
}

func (k *Keys) find(op stream.Op, key string) (id ID, isNew, ok bool) {
	if 2*(len(k.keys)-len(k.ids.free)) >= len(k.slots) {
		k.Reserve(1)
	}
	hash, mask := uint32(maphash.String(keySeed, key)), uint32(len(k.slots)-1)
	at := hash & mask
	for ; k.slots[at].id != 0; at = (at + 1) & mask {
		if s := k.slots[at]; s.hash == hash && k.keys[s.id-1] == key {
			return s.id - 1, false, true
		}
	}
	if !op.IsWhole() {
		return -1, false, false
	}
	id = k.ids.New()
	k.slots[at], *k.keys.At(id), *k.hashes.At(id) = slot{hash, id + 1}, key, hash
	return id, true, true
}

// FindAll calls found with the number of each of n distinct keys, or with -1 for one that is not live, which found may then add.
// It takes each step for several keys in a row, so that their waits for memory overlap.
func (k *Keys) FindAll(n int, key func(i int) []byte, found func(i int, id ID)) {
	var hashes [64]uint32
	var slots [len(hashes)]slot
	var known [len(hashes)]string
	var firsts [len(hashes)]byte
	for start := 0; start < n; start += len(hashes) {
		size, mask := min(len(hashes), n-start), uint32(len(k.slots)-1)
		for i := range size {
			hashes[i] = uint32(maphash.Bytes(keySeed, key(start+i)))
		}
		for i := range size {
			slots[i] = k.slots[hashes[i]&mask]
		}
		for i := range size {
			for at := hashes[i]; slots[i].id != 0 && slots[i].hash != hashes[i]; at++ {
				slots[i] = k.slots[(at+1)&mask]
			}
		}
		for i := range size {
			known[i] = ""
			if slots[i].id != 0 {
				known[i] = k.keys[slots[i].id-1]
			}
		}
		for i := range size {
			if known[i] != "" {
				firsts[i] = known[i][0]
			}
		}
		for i := range size {
			id, text := slots[i].id-1, key(start+i)
			if id >= 0 && (len(text) == 0 || firsts[i] != text[0] || known[i] != string(text)) { // another key has its hash
				id, _, _ = k.find(stream.Update, string(text))
			}
			found(start+i, id)
		}
	}
}

// Limit returns a number that no key has had, nor any above it.
func (k *Keys) Limit() ID { return k.ids.next }

// Reserve makes room for some more keys.
func (k *Keys) Reserve(more int) {
	old, needed := k.slots, len(k.keys)-len(k.ids.free)+more
	if 2*needed < len(old) {
		return
	}
	k.slots = make([]slot, max(256, 1<<bits.Len(uint(2*needed))))
	k.keys, k.hashes = withRoom(k.keys, len(k.slots)/2), withRoom(k.hashes, len(k.slots)/2)
	mask := uint32(len(k.slots) - 1)
	for _, s := range old {
		at := s.hash & mask
		for s.id != 0 && k.slots[at].id != 0 {
			at = (at + 1) & mask
		}
		if s.id != 0 {
			k.slots[at] = s
		}
	}
}

// Key returns the key that has a number.
func (k *Keys) Key(id ID) string { return k.keys[id] }

// Remove frees the number of a key that is deleted.
func (k *Keys) Remove(id ID) {
	mask := uint32(len(k.slots) - 1)
	free := k.hashes[id] & mask
	for k.slots[free].id != id+1 {
		free = (free + 1) & mask
	}
	// Each later key moves up if a search for it would otherwise stop at the free slot.
	for at := (free + 1) & mask; k.slots[at].id != 0; at = (at + 1) & mask {
		if (at-k.slots[at].hash)&mask >= (at-free)&mask {
			k.slots[free], free = k.slots[at], at
		}
	}
	k.slots[free], k.keys[id] = slot{}, ""
	k.ids.Free(id)
}

// take is Number for a line, and also removes a key that it deletes.
func (k *Keys) take(line *stream.Event) (id ID, ok bool) {
	if k.recent == nil {
		k.recent = new([1 << 15]ID)
	}
	recent := &k.recent[placeInMemory(line.Key)%uintptr(len(k.recent))]
	if int(*recent) >= len(k.keys) || !identical(k.keys[*recent], line.Key) {
		if id, _, ok = k.find(line.Op, line.Key); !ok {
			return 0, false
		}
		*recent, k.keys[id] = id, line.Key
	}
	if line.Op == stream.Delete {
		k.Remove(*recent)
	}
	return *recent, true
}
