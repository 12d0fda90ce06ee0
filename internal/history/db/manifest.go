package db

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/deltapipe/deltapipe/internal/base/bucket"
	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/stream"
)

// No class's directory can have these names, since a class has no dot.
const (
	manifestFile = "manifest.json"
	lockFile     = "writer.lock"
	asideDir     = "damaged.d"
	tempSuffix   = ".tmp"

	// Each of these becomes the manifest, by a rename.
	markerFile     = manifestFile + tempSuffix // exists from the start of a transaction
	draftFile      = manifestFile + ".new"     // for commits that append nothing, and so need no marker
	unfinishedFile = "backup.unfinished"       // exists from the start of a backup
)

type manifest struct {
	Format  Format `json:"format"`
	Commits int64  `json:"commits"`
	Repairs int64  `json:"repairs,omitempty"`
	// Revisions is how many of the repairs were changes to a class's past.
	Revisions int64                   `json:"revisions,omitempty"`
	Classes   map[string]*ClassInfo   `json:"classes"`
	Feeds     map[string]*ledger.Feed `json:"feeds,omitempty"`
	Ancestry  ancestry                `json:"ancestry,omitzero"`
	// Kept is how much history the last prune left, by the class that it named, or under "" if it named none.
	Kept map[string]stream.Time `json:"kept,omitempty"`
	// Erased holds the commit that erased a whole class, by its first directory. Older directories of that name must go.
	Erased map[string]int64 `json:"erased,omitempty"`
	// Objects is set in a bucket.
	Objects *inventory `json:"objects,omitempty"`

	oneCopyDamaged bool
	etag           string // in a bucket
	opening        string // the first bytes of the file, as read
}

// ClassInfo is what the manifest holds about one class.
type ClassInfo struct {
	ledger.Meta
	Dir     string `json:"dir"`
	Changed int64  `json:"changed"` // the number of the last commit that touched it

	// The sealed segments are those from Oldest up to Next. Open, if there is one, is number Next.
	Oldest int      `json:"oldest"`
	Next   int      `json:"next"`
	Open   *segment `json:"open,omitempty"`
	// Sealed describes the sealed ones, in format 2.
	Sealed []listed `json:"sealed,omitempty"`

	Notes   *notesRef `json:"notes,omitempty"`
	Pruned  *Pruned   `json:"pruned,omitempty"`
	Gaps    []Gap     `json:"gaps,omitempty"`
	Revised Revised   `json:"revised,omitzero"`
}

// Pruned tells of the history that a class no longer has.
type Pruned struct {
	// Through is the last time whose deltas may be gone, and Before the time that was asked for.
	Through stream.Time `json:"through"`
	Before  stream.Time `json:"before"`
	// Shift is how far the deltas of the oldest segment have moved towards its start, since it was first written.
	Shift int64 `json:"shift,omitempty"`
}

func (info *ClassInfo) shift(number int) int64 {
	if info.Pruned == nil || number != info.Oldest {
		return 0
	}
	return info.Pruned.Shift
}

// past names the class's history. It changes when an answer does, and so not with a prune.
func (info *ClassInfo) past() string { return cmp.Or(info.Revised.Continues, info.Dir) }

// A Gap is a time whose deltas were lost to damage.
type Gap struct {
	From stream.Time `json:"from"`
	// To is stream.MaxTime until the class is written to again.
	To stream.Time `json:"to"`
}

func newManifest(format Format) *manifest {
	return &manifest{Format: format, Classes: map[string]*ClassInfo{}}
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func checksum(data []byte) uint32 { return crc32.Checksum(data, castagnoli) }

// A checked line is a JSON object whose first field is the checksum of the rest.
const checkedPrefix = `{"crc":"%08x",`

const checkedPrefixLen = len(`{"crc":"00000000",`)

func encodeChecked[T manifest | sealedIndex](content *T) ([]byte, error) {
	object, err := json.Marshal(content)
	if err != nil {
		return nil, err
	}
	rest := append(object[1:], '\n')
	return append(fmt.Appendf(nil, checkedPrefix, checksum(rest)), rest...), nil
}

func isChecked(line []byte) bool {
	return len(line) > checkedPrefixLen && string(line[:checkedPrefixLen]) == fmt.Sprintf(checkedPrefix, checksum(line[checkedPrefixLen:]))
}

// ErrNoDatabase is wrapped by the error for a directory that is not a database yet.
var ErrNoDatabase = errors.New("there is no database")

func noDatabase(place string) error {
	if bucket.IsURL(place) && !bucket.IsWritable(place) {
		return fmt.Errorf("%w at %s; give the address of the directory that holds %s", ErrNoDatabase, place, manifestFile)
	}
	return fmt.Errorf("%w at %s; name one with --db or DELTAPIPE_DB, or start one with noam-ingest", ErrNoDatabase, place)
}

var errUnfinished = errors.New("is a backup that was not finished; run the same deltapipe backup again, or the same restore")

func unfinishedBackup(place string) error { return fmt.Errorf("%s %w", place, errUnfinished) }

func readManifest(place string) (m *manifest, err error) {
	if bucket.IsURL(place) {
		m, err = remoteAt(place).readManifest()
	} else {
		m, err = readManifestIn(place)
	}
	if err == nil && m.Objects != nil && m.Objects.Unfinished {
		return nil, unfinishedBackup(place)
	}
	return m, err
}

func readManifestIn(dir string) (*manifest, error) {
	path := filepath.Join(dir, manifestFile)
	m, err := readManifestFile(path)
	switch {
	case !errors.Is(err, fs.ErrNotExist):
		return m, err
	case !isMissing(filepath.Join(dir, unfinishedFile)):
		return nil, unfinishedBackup(dir)
	case !holdsSegments(dir):
		return nil, noDatabase(dir)
	}
	if _, err := os.Stat(path); err == nil {
		return readManifestIn(dir) // its first writer was just then creating it
	}
	return nil, manifestDamage(dir, "is missing")
}

func readManifestFile(path string) (*manifest, error) {
	data, err := readFile(directory(filepath.Dir(path)), filepath.Base(path), math.MaxInt64)
	if err != nil {
		return nil, err
	}
	return parseManifest(data, filepath.Dir(path))
}

// parseManifest takes either of the file's two copies of the manifest.
func parseManifest(data []byte, dir string) (*manifest, error) {
	first := data[:bytes.IndexByte(data, '\n')+1]
	for _, line := range [][]byte{first, data[len(first):], data[len(data)/2:]} {
		if isChecked(line) {
			m, err := decodeManifest(line, dir)
			m.opening = string(data[:min(len(data), openingSize)])
			m.oneCopyDamaged = !bytes.Equal(first, data[len(first):])
			return m, err
		}
	}
	return nil, manifestDamage(dir, "fails its checksum")
}

// openingSize covers a manifest's checksum and its count of commits.
const openingSize = 64

// isCurrent reports whether the file still starts as it did, which is far cheaper than reading it again.
func (m *manifest) isCurrent(dir string) bool {
	now, err := opening(dir)
	return err == nil && len(now) > 0 && string(now) == m.opening
}

func decodeManifest(line []byte, dir string) (*manifest, error) {
	m := newManifest(RowFormat)
	err := json.Unmarshal(line, m)
	if m.Format > NewestFormat {
		return m, fmt.Errorf("the database %s has format %d, and this program reads up to format %d; upgrade deltapipe", dir, m.Format, NewestFormat)
	}
	if m.Ancestry.ID == nil {
		m.Ancestry.ID = firstID(line)
	}
	for name, info := range m.Classes {
		if err == nil && (info == nil || !filepath.IsLocal(info.Dir) || strings.Contains(info.Dir, "/")) {
			err = fmt.Errorf("class %s has no directory of its own", name)
		}
	}
	if err != nil {
		return m, fmt.Errorf("%s: %w", within(dir, manifestFile), err)
	}
	return m, nil
}

func holdsSegments(dir string) bool {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if files, _ := listSegments(filepath.Join(dir, entry.Name())); len(files) > 0 {
			return true
		}
	}
	return false
}

// encode returns the file, with its two copies.
func (m *manifest) encode() ([]byte, error) {
	line, err := encodeChecked(m)
	return append(line, line...), err
}

// write replaces the manifest by way of the named file, which is the moment of a commit. It returns what it wrote.
func (m *manifest) write(disk Disk, dir, via string) ([]byte, error) {
	content, err := m.encode()
	if err != nil {
		return nil, err
	}
	if err := writeSynced(disk, filepath.Join(dir, via), content); err != nil {
		return nil, err
	}
	if err := disk.Rename(filepath.Join(dir, via), filepath.Join(dir, manifestFile)); err != nil {
		return nil, err
	}
	if err := disk.Sync(dir); err != nil {
		return nil, &Committed{"it could not be synced, and may be lost in a power cut", err}
	}
	return content, nil
}

// newClass picks a directory that differs from the others even where letter case does not count.
func (m *manifest) newClass(name string) *ClassInfo {
	base := strings.ToValidUTF8(name[:min(len(name), 100)], "")
	taken := map[string]bool{}
	for _, other := range m.Classes {
		origin, _ := parseClassDir(other.Dir)
		taken[strings.ToLower(origin)] = true
	}
	dir := base
	for n := 2; taken[strings.ToLower(dir)]; n++ {
		dir = fmt.Sprintf("%s.%d", base, n)
	}
	if commit, ok := m.Erased[dir]; ok {
		dir = revisedDir(dir, commit)
	}
	return &ClassInfo{Dir: dir, Oldest: 1, Next: 1}
}
