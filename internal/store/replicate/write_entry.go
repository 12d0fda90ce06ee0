package replicate

import (
	"encoding/binary"
	"errors"

	"github.com/deltapipe/deltapipe/internal/store"
)

// A writeEntry is what is known of the last write of a key.
type writeEntry struct {
	kind    writeKind
	version int64
	digest  uint64 // of the stream's record and the settings
	// hash is that of the value that the store should have. A short row has none, nor has a deletion.
	hash uint64
	// These are of the block that the write replaced, which the store may still have while it is in doubt.
	earlierVersion int64
	earlierHash    uint64
}

// A writeKind is stored, so the numbers stay.
type writeKind byte

const (
	none    writeKind = 0
	written writeKind = 2 // 1 is read as this too
	inDoubt writeKind = 3
	deleted writeKind = 4 // only in deletedTable
	found   writeKind = 5 // another program had put the stream's value there, so nothing was written
)

const shortRow = 17

func (w writeEntry) encode() []byte {
	row := binary.BigEndian.AppendUint64(make([]byte, 0, shortRow+24), uint64(w.version))
	row = append(binary.BigEndian.AppendUint64(row, w.digest), byte(w.kind))
	rest := []uint64{w.hash, uint64(w.earlierVersion), w.earlierHash}
	for len(rest) > 0 && rest[len(rest)-1] == 0 {
		rest = rest[:len(rest)-1]
	}
	for _, n := range rest {
		row = binary.BigEndian.AppendUint64(row, n)
	}
	return row
}

func decodeWriteEntry(row []byte) (writeEntry, error) {
	var whole [shortRow + 24]byte
	if len(row) < shortRow || len(row) > len(whole) || (len(row)-shortRow)%8 != 0 {
		return writeEntry{}, errors.New("a row has the wrong length")
	}
	copy(whole[:], row)
	at := func(offset int) uint64 { return binary.BigEndian.Uint64(whole[offset:]) }
	return writeEntry{max(written, writeKind(whole[16])), int64(at(0)), at(8), at(17), int64(at(25)), at(33)}, nil
}

// matches reports whether a block is as this write left it. After a rollback, so is any older version of ours.
func (w writeEntry) matches(version int64, hash uint64, rolledBack bool) bool {
	versioned := version > store.Unversioned
	switch {
	case w.hash == 0 && w.earlierHash == 0:
		return versioned && version <= w.version
	case w.kind == inDoubt:
		return hash == w.hash || hash == w.earlierHash || rolledBack && versioned && version < w.earlierVersion
	}
	return hash == w.hash || rolledBack && versioned && version < w.version
}

// neverArrived reports whether the write was to create a record, and the store has another's at this version.
func (w writeEntry) neverArrived(version int64) bool {
	return w.kind == inDoubt && w.earlierVersion == store.Absent && version != w.version
}
