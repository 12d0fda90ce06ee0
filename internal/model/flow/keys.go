package flow

import (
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
	ids   IDs
	byKey map[string]ID
	keys  ByID[string]
	// recent is by a key's address. A reader hands out the same string for a key each time, so this saves most of the hashing.
	recent *[1 << 15]ID
}

func hashAddress(s string) uint64 {
	return uint64(uintptr(unsafe.Pointer(unsafe.StringData(s)))) * 0x9E3779B97F4A7C15 >> 40
}

// Find returns the number of a key, if that is live.
func (k *Keys) Find(key []byte) (id ID, live bool) {
	id, live = k.byKey[string(key)]
	return id, live
}

// Add numbers a key that is not live.
func (k *Keys) Add(key string) ID {
	if k.byKey == nil {
		k.byKey = map[string]ID{}
	}
	id := k.ids.New()
	k.byKey[key], *k.keys.At(id) = id, key
	return id
}

// Key returns the key that has a number.
func (k *Keys) Key(id ID) string { return k.keys[id] }

// Remove frees the number of a key that is deleted.
func (k *Keys) Remove(id ID) {
	delete(k.byKey, k.keys[id])
	k.keys[id] = ""
	k.ids.Free(id)
}

// number takes in a line about a record. It returns false for a change of one that is not live.
func (k *Keys) number(line *stream.Event, id *ID) bool {
	if k.recent == nil {
		k.recent = new([1 << 15]ID)
	}
	recent := &k.recent[hashAddress(line.Key)%uint64(len(k.recent))]
	if int(*recent) >= len(k.keys) || k.keys[*recent] != line.Key {
		known, live := k.byKey[line.Key]
		if !live && !line.Op.IsWhole() {
			return false
		} else if !live {
			known = k.Add(line.Key)
		}
		*recent, k.keys[known] = known, line.Key
	}
	*id = *recent
	if line.Op == stream.Delete {
		k.Remove(*id)
	}
	return true
}
