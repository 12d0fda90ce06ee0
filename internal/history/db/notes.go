package db

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"path/filepath"

	"github.com/deltapipe/deltapipe/stream"
)

// A notesRef names the file with a class's ledger.Notes. They grow with the
// records, so the manifest, which every reader parses, is no place for them.
type notesRef struct {
	File string `json:"file"`
	CRC  uint32 `json:"crc"`
}

const notesPrefix = "notes-"

func (v *View) readNotes(info *ClassInfo) ([]byte, error) {
	if info.Notes == nil {
		return []byte("{}"), nil
	}
	path := within(v.dir, info.Dir, filepath.Base(info.Notes.File))
	data, err := readFile(v.source, info.Dir+"/"+filepath.Base(info.Notes.File), math.MaxInt64)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, &Damage{path, v.absence(info, info.Notes.File), stream.MaxTime, stream.MaxTime}
	case err == nil && checksum(data) != info.Notes.CRC:
		return nil, &Damage{path, "fails its checksum", stream.MaxTime, stream.MaxTime}
	}
	return data, err
}

func (l *classLog) loadNotes() (err error) {
	if l.notes, err = l.writer.view().readNotes(l.info); err != nil {
		return err
	}
	return json.Unmarshal(l.notes, &l.class.Notes)
}

func (l *classLog) saveNotes() error {
	data, err := json.Marshal(l.class.Notes)
	if err != nil || bytes.Equal(data, l.notes) || l.notes == nil && string(data) == "{}" {
		return err
	}
	if err := l.reshape(); err != nil {
		return err
	}
	l.notes, l.info.Notes = data, &notesRef{fmt.Sprintf("%s%d.json", notesPrefix, l.writer.manifest.Commits), checksum(data)}
	return writeSynced(l.writer.disk, filepath.Join(l.dir(), l.info.Notes.File), data)
}
