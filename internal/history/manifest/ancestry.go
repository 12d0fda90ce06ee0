package manifest

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"io/fs"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/deltapipe/deltapipe/internal/history/vfs"
)

// AncestryFile holds the older steps of an Ancestry.
const AncestryFile = "ancestry.bin"

const (
	idSize   = 8
	stepSize = 4
	// stepBatch is how many bytes of steps the manifest collects before they move to the file.
	stepBatch = 64 * stepSize
)

// An Ancestry tells which commits a database has been through, even after prune or erase has removed their data.
//
// Each commit draws a random step, and its ID is a hash of the ID before and that step. So copies part ways
// at their first commit, however they were made. A database descends from another if its last steps lead
// from the other's ID to its own. Steps that are lost or damaged can hide a descent, but cannot feign one.
type Ancestry struct {
	ID    []byte `json:"id"`
	Steps int64  `json:"steps,omitempty"`
	// The steps are the first Filed bytes of AncestryFile, and then Recent.
	Filed  int64  `json:"filed,omitempty"`
	Recent []byte `json:"recent,omitempty"`
}

func nextID(id, step []byte) []byte {
	sum := sha256.Sum256(slices.Concat(id, step))
	return sum[:idSize]
}

// firstID is the ID of a manifest that was stored without one. Its copies have the same.
func firstID(line []byte) []byte {
	return nextID(nil, []byte(gjson.GetBytes(line, "[commits,classes]").Raw))
}

func (a *Ancestry) extend(disk vfs.Disk) {
	step := make([]byte, stepSize)
	rand.Read(step)
	a.ID, a.Steps, a.Recent = nextID(a.ID, step), a.Steps+1, slices.Concat(a.Recent, step)
	if len(a.Recent) < stepBatch {
		return
	}
	// A full disk must not stop a prune, so the next commit tries again. A file that keeps failing is started anew.
	offset := a.Filed
	if len(a.Recent) > 2*stepBatch {
		offset = 0
	}
	if vfs.WriteSynced(disk, AncestryFile, offset, a.Recent) == nil {
		a.Filed, a.Recent = offset+int64(len(a.Recent)), nil
	}
}

// ReadFiled returns the committed part of AncestryFile, or nothing if that is lost.
func (a Ancestry) ReadFiled(files vfs.Source) ([]byte, error) {
	if a.Filed == 0 {
		return nil, nil
	}
	steps, err := vfs.ReadStart(files, AncestryFile, a.Filed)
	if errors.Is(err, fs.ErrNotExist) || err == nil && int64(len(steps)) < a.Filed {
		return nil, nil
	}
	return steps, err
}

// LeadsFrom reports whether the last steps lead here from an earlier ancestry, which may be the same.
func (a Ancestry) LeadsFrom(earlier Ancestry, filed []byte) bool {
	steps, since := slices.Concat(filed, a.Recent), (a.Steps-earlier.Steps)*stepSize
	if since < 0 || since > int64(len(steps)) {
		return false
	}
	id := earlier.ID
	for step := range slices.Chunk(steps[int64(len(steps))-since:], stepSize) {
		id = nextID(id, step)
	}
	return bytes.Equal(id, a.ID)
}
