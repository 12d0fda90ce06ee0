// Package manifest is the one file that says what a database has committed: its
// contents, its encoding, and the names that it gives to the other files.
package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/deltapipe/deltapipe/internal/base/bucket"
	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/history/segment"
	"github.com/deltapipe/deltapipe/internal/history/vfs"
	"github.com/deltapipe/deltapipe/stream"
)

// A Manifest is a database as of one commit.
type Manifest struct {
	Format  segment.Format `json:"format"`
	Commits int64          `json:"commits"`
	// Migrated is how many of the steps in package migrate the database has been through.
	Migrated int `json:"migrated,omitempty"`
	// Repairs tells readers and writers to start again, and Revisions tells a backup that something may have been erased.
	Repairs   int64 `json:"repairs,omitempty"`
	Revisions int64 `json:"revisions,omitempty"`

	Classes map[string]*Class       `json:"classes"`
	Feeds   map[string]*ledger.Feed `json:"feeds,omitempty"`
	// Kept is how much history the last prune left, by the class that it named, or under "" if it named none.
	Kept map[string]stream.Time `json:"kept,omitempty"`
	// Erased holds the commit that erased a whole class, by its first directory. Older directories of that name must go.
	Erased   map[string]int64 `json:"erased,omitempty"`
	Ancestry Ancestry         `json:"ancestry,omitzero"`
	// Objects is set in a bucket, and only package remote looks inside.
	Objects json.RawMessage `json:"objects,omitempty"`

	// Opening is the first OpeningSize bytes of the file, as read.
	Opening string `json:"-"`
	// OneCopy is set if one of the file's two copies was damaged.
	OneCopy *segment.Damage `json:"-"`
}

// OpeningSize covers a manifest's checksum and its count of commits.
const OpeningSize = 64

// New returns the manifest of an empty database.
func New() *Manifest {
	return &Manifest{
		Format: segment.Columns, Classes: map[string]*Class{}, Feeds: map[string]*ledger.Feed{},
		Kept: map[string]stream.Time{}, Erased: map[string]int64{},
	}
}

// Names returns those of the classes, in order.
func (m *Manifest) Names() []string { return slices.Sorted(maps.Keys(m.Classes)) }

// Advance makes m the manifest of the next commit.
func (m *Manifest) Advance(disk vfs.Disk) {
	m.Commits++
	m.Ancestry.extend(disk)
}

// Files returns the names of all the files that the manifest stands for.
func (m *Manifest) Files() (names []string) {
	if m.Ancestry.Filed > 0 {
		names = append(names, AncestryFile)
	}
	for _, c := range m.Classes {
		for number := c.Oldest; number <= c.Newest(); number++ {
			names = append(names, c.SegmentFile(number))
		}
		if c.Notes != nil {
			names = append(names, c.File(c.Notes.File))
		}
	}
	return names
}

// Errors for a place that has no manifest to go by.
var (
	ErrNoDatabase = errors.New("there is no database")
	ErrUnfinished = errors.New("is a backup that was not finished; run the same deltapipe backup again, or the same restore")
)

// NoDatabase wraps ErrNoDatabase.
func NoDatabase(place string) error {
	if bucket.IsURL(place) && !bucket.IsWritable(place) {
		return fmt.Errorf("%w at %s; give the address of the directory that holds %s", ErrNoDatabase, place, vfs.ManifestFile)
	}
	return fmt.Errorf("%w at %s; name one with --db or DELTAPIPE_DB, or start one with noam-ingest", ErrNoDatabase, place)
}

// Damage returns the error for a manifest that cannot be used.
func Damage(place, reason string) *segment.Damage {
	return &segment.Damage{File: vfs.Join(place, vfs.ManifestFile), Reason: reason, From: stream.MinTime, To: stream.MaxTime}
}

// Encode returns the file, with its two copies.
func (m *Manifest) Encode() ([]byte, error) {
	object, err := json.Marshal(m)
	if err != nil {
		return nil, err
	}
	return bytes.Repeat(segment.Checked(object), 2), nil
}

// Decode takes either of the file's two copies.
func Decode(data []byte, place string) (*Manifest, error) {
	first := data[:bytes.IndexByte(data, '\n')+1]
	copies := [][]byte{first, data[len(first):], data[len(data)/2:]}
	whole := slices.IndexFunc(copies, segment.IsChecked)
	if whole < 0 {
		return nil, Damage(place, "fails its checksum")
	}
	m := New()
	err := json.Unmarshal(copies[whole], m)
	if m.Format > segment.Columns {
		return nil, fmt.Errorf("the database %s has format %d, and this program reads up to format %d; upgrade deltapipe", place, m.Format, segment.Columns)
	}
	for name, c := range m.Classes {
		if err == nil && !c.isValid() {
			err = fmt.Errorf("class %s has no directory of its own, or a file of an unknown format", name)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", vfs.Join(place, vfs.ManifestFile), err)
	}
	if m.Ancestry.ID == nil {
		m.Ancestry.ID = firstID(copies[whole])
	}
	if !bytes.Equal(copies[0], copies[1]) {
		m.OneCopy = Damage(place, "fails its checksum in one of its two copies")
		m.OneCopy.From = stream.MaxTime
	}
	m.Opening = string(data[:min(len(data), OpeningSize)])
	return m, nil
}
