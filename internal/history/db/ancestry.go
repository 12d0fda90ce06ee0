package db

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"path/filepath"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/deltapipe/deltapipe/internal/base/bucket"
)

const (
	ancestryFile = "ancestry.bin"
	idSize       = 8
	stepSize     = 4
	// stepBatch is how many bytes of steps the manifest collects before they move to the file.
	stepBatch = 64 * stepSize
)

// An ancestry tells which commits a database has been through, even after prune or erase has removed their data.
//
// Each commit draws a random step, and its ID is a hash of the ID before and that step. So copies part ways
// at their first commit, however they were made. A database descends from another if its last steps lead
// from the other's ID to its own. Steps that are lost or damaged can hide a descent, but cannot feign one.
type ancestry struct {
	ID    []byte `json:"id"`
	Steps int64  `json:"steps,omitempty"`
	// The steps are the first Filed bytes of ancestryFile, and then Recent.
	Filed  int64  `json:"filed,omitempty"`
	Recent []byte `json:"recent,omitempty"`
}

func nextID(id, step []byte) []byte {
	sum := sha256.Sum256(slices.Concat(id, step))
	return sum[:idSize]
}

// firstID is the ID of a manifest that was stored without one. Its copies have the same.
func firstID(manifest []byte) []byte {
	return nextID(nil, []byte(gjson.GetBytes(manifest, "[commits,classes]").Raw))
}

// extendAncestry gives the coming commit an ID of its own.
func (w *Writer) extendAncestry() {
	a, step := &w.manifest.Ancestry, make([]byte, stepSize)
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
	if w.fileSteps(offset, a.Recent) == nil {
		a.Filed, a.Recent = offset+int64(len(a.Recent)), nil
	}
}

func (w *Writer) fileSteps(offset int64, steps []byte) error {
	path := filepath.Join(w.dir, ancestryFile)
	if err := w.disk.WriteAt(path, offset, steps); err != nil {
		return err
	}
	return w.disk.Sync(path)
}

// filedSteps returns the committed part of ancestryFile, or nothing if that is lost.
func (v *View) filedSteps() ([]byte, error) {
	size := v.manifest.Ancestry.Filed
	if size == 0 {
		return nil, nil
	}
	steps, err := readFile(v.source, ancestryFile, size)
	switch {
	case errors.Is(err, bucket.ErrUnanswered), errors.Is(err, ErrLost):
		return nil, err
	case int64(len(steps)) < size:
		return nil, nil
	}
	return steps, nil
}

// leadsFrom reports whether the last steps lead here from an earlier ancestry, which may be the same.
func (a ancestry) leadsFrom(earlier ancestry, filed []byte) bool {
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
