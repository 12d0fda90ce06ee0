package ledger

import (
	"encoding/base64"
	"encoding/binary"

	"github.com/cespare/xxhash/v2"

	"github.com/deltapipe/deltapipe/stream"
)

// Logs is what a class remembers of the events that it was given, to know them again. It holds only times and hashes.
type Logs struct {
	// Before Unknown, the class may have had events that neither these notes nor its history show, as when one was erased.
	Unknown stream.Time `json:"unknown"`
	Marks   Marks       `json:"marks,omitempty"`
	// Recent has every event that is later than Since, in the order of their times.
	Since  stream.Time `json:"since"`
	Recent Recent      `json:"recent,omitempty"`
	// Stragglers has the events that were stored at a later time than their own, in the order of their own.
	Stragglers Recent `json:"stragglers,omitempty"`
	// Shapes lists the hashes of the names that some recent patch has set.
	Shapes [][]uint32 `json:"shapes,omitempty"`
}

// A Mark sums up a log that was stored. Sum adds up the hashes of its events, so it can be matched from either end of a longer one.
type Mark struct {
	Count, Sum, Head uint64 // Head is the hash of its first event
	Last             stream.Time
}

// A Logged is one event.
type Logged struct {
	Time      stream.Time
	Hash, Key uint64
	Shape     uint64 // counts from 1 in Shapes, or is 0 if the event was about its whole record
}

// KeyHash returns the Key of a record's events.
func KeyHash(key string) uint64 { return xxhash.Sum64String(key) }

// Forget removes what tells of a key, and reports whether there was any. Its events are still known, so that they do not come back.
func (l *Logs) Forget(key string) (found bool) {
	for i, hash := 0, KeyHash(key); l != nil && i < len(l.Recent); i++ {
		if l.Recent[i].Key == hash {
			l.Recent[i].Key, found = 0, true
		}
	}
	return found
}

// Marks and Recent are stored as Base64 of four little-endian words for each element, since they are written at every commit.
type (
	Marks  []Mark
	Recent []Logged
)

// MarshalText implements encoding.TextMarshaler.
func (m Marks) MarshalText() ([]byte, error) {
	return packWords(m, func(m Mark) [4]uint64 { return [4]uint64{m.Count, m.Sum, m.Head, uint64(m.Last)} }), nil
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (m *Marks) UnmarshalText(text []byte) (err error) {
	*m, err = unpackWords(text, func(w [4]uint64) Mark { return Mark{w[0], w[1], w[2], stream.Time(w[3])} })
	return err
}

// MarshalText implements encoding.TextMarshaler.
func (r Recent) MarshalText() ([]byte, error) {
	return packWords(r, func(e Logged) [4]uint64 { return [4]uint64{uint64(e.Time), e.Hash, e.Key, e.Shape} }), nil
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (r *Recent) UnmarshalText(text []byte) (err error) {
	*r, err = unpackWords(text, func(w [4]uint64) Logged { return Logged{stream.Time(w[0]), w[1], w[2], w[3]} })
	return err
}

func packWords[T any](list []T, words func(T) [4]uint64) []byte {
	packed := make([]byte, 0, 32*len(list))
	for _, element := range list {
		for _, word := range words(element) {
			packed = binary.LittleEndian.AppendUint64(packed, word)
		}
	}
	return base64.StdEncoding.AppendEncode(nil, packed)
}

func unpackWords[T any](text []byte, element func([4]uint64) T) ([]T, error) {
	packed, err := base64.StdEncoding.AppendDecode(nil, text)
	list, word := make([]T, 0, len(packed)/32), binary.LittleEndian.Uint64
	for ; len(packed) >= 32; packed = packed[32:] {
		list = append(list, element([4]uint64{word(packed), word(packed[8:]), word(packed[16:]), word(packed[24:])}))
	}
	return list, err
}
