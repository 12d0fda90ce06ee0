package db

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/stream"
)

// A View is a database as of one commit. It takes no lock and writes nothing.
type View struct {
	dir      string
	source   Source
	manifest *manifest
	listings map[string][]segmentFile // the committed sealed segments of each class
	walks    map[string]walk
}

// Read returns the view of the last commit.
func Read(dir string) (*View, error) {
	m, _, err := readCurrent(dir)
	if err != nil {
		return nil, err
	}
	return newView(dir, m), nil
}

func newView(dir string, m *manifest) *View {
	return &View{dir, sourceOf(dir, m), m, map[string][]segmentFile{}, map[string]walk{}}
}

// exists reports whether dir holds a database, whole or not.
func exists(dir string) bool {
	_, err := readManifest(dir)
	return !errors.Is(err, ErrNoDatabase)
}

// Newer returns the view of a later commit, or nil if there is none yet.
func (v *View) Newer() (*View, error) {
	if v.manifest.isCurrent(v.dir) {
		return nil, nil
	}
	m, err := readManifest(v.dir)
	switch {
	case err != nil || m.Commits == v.manifest.Commits:
		return nil, err
	case m.Repairs-m.Revisions != v.manifest.Repairs-v.manifest.Revisions || m.Commits < v.manifest.Commits:
		return nil, v.replaced()
	}
	return newView(v.dir, m), nil
}

var errReplaced = errors.New("was repaired or replaced while it was being read; run the query again")

func (v *View) replaced() error { return fmt.Errorf("%s %w", v.dir, errReplaced) }

// unlessReplaced keeps a reader from taking another process's repair for damage.
func (v *View) unlessReplaced(err error) error {
	if _, newerErr := v.Newer(); errors.Is(newerErr, errReplaced) {
		return newerErr
	}
	return err
}

// checkKept refuses to go on from a place in v to a later view that no longer has that segment.
func (v *View) checkKept(later *View, class string, number int) error {
	switch info := later.Class(class); {
	case info == nil:
		return fmt.Errorf("class %s was erased while it was being read", class)
	case info.past() != v.Class(class).past():
		return fmt.Errorf("the past of class %s was changed by --late or erase while it was being read; the database is whole, so run the query again", class)
	case number < info.Oldest, info.Revised.Segments[number] != v.Class(class).Revised.Segments[number]:
		return fmt.Errorf("class %s %w", class, errOvertaken)
	}
	return nil
}

var errOvertaken = errors.New("was pruned past the place that this query had reached; the database is whole, so run the query again")

// carry returns the offset that a place in a segment has in a later view, where a prune may have cut its start off.
func (v *View) carry(later *View, class string, number int, offset int64) (int64, error) {
	err := v.checkKept(later, class, number)
	if !errors.Is(err, errOvertaken) || number != later.Class(class).Oldest || offset <= 0 {
		return offset, err
	}
	trimmed, openErr := later.open(class, number)
	if openErr != nil {
		return 0, openErr
	}
	defer trimmed.close()
	offset += v.Class(class).shift(number) - later.Class(class).shift(number)
	if offset < trimmed.Checkpoint {
		return 0, err
	}
	return offset, nil
}

// Classes returns the names of the classes, in order.
func (v *View) Classes() []string { return slices.Sorted(maps.Keys(v.manifest.Classes)) }

// Class returns what is known about a class without reading its log, or nil.
func (v *View) Class(name string) *ClassInfo { return v.manifest.Classes[name] }

// Feeds returns what is remembered about the sources of snapshots, by name.
func (v *View) Feeds() map[string]*ledger.Feed { return v.manifest.Feeds }

func (v *View) classDir(class string) string { return within(v.dir, v.Class(class).Dir) }

func (info *ClassInfo) newest() int {
	if info.Open != nil {
		return info.Next
	}
	return info.Next - 1
}

// segmentBefore returns the last segment whose checkpoint is surely older than t, or else the oldest.
func (v *View) segmentBefore(class string, t stream.Time) (int, error) {
	info := v.Class(class)
	if info.Open != nil && info.Open.Begin < t {
		return info.Next, nil
	}
	if t > info.Clock {
		return info.newest(), nil
	}
	files, err := v.sealedFiles(class)
	for _, file := range slices.Backward(files) {
		if file.begin+stream.Second <= t {
			return file.number, nil
		}
	}
	return info.Oldest, err
}

// open returns a committed segment. A writer may have sealed or pruned it since the view was taken.
func (v *View) open(class string, number int) (*openedSegment, error) {
	opened, err := v.openAsCommitted(class, number)
	if !errors.Is(err, fs.ErrNotExist) {
		return opened, err
	}
	newer, err := v.Newer()
	switch {
	case err != nil:
		return nil, err
	case newer == nil:
		return nil, v.missing(class, number)
	}
	if err := v.checkKept(newer, class, number); err != nil {
		return nil, err
	}
	if opened, err = newer.open(class, number); err == nil && number == v.Class(class).Next {
		opened.Length = v.Class(class).Open.Length
	}
	return opened, err
}

func (v *View) openAsCommitted(class string, number int) (*openedSegment, error) {
	if info := v.Class(class); number == info.Next {
		file, err := v.source.Open(path.Join(info.Dir, info.openName()))
		return &openedSegment{*info.Open, file}, err
	}
	files, err := v.sealedFiles(class)
	if err != nil {
		return nil, err
	}
	i, found := slices.BinarySearchFunc(files, number, func(f segmentFile, number int) int { return f.number - number })
	if !found {
		return nil, fs.ErrNotExist
	}
	v.openAhead(class, files[i:])
	until := v.beginAfter(class, files[i+1:])
	opened, err := v.openSealed(class, files[i], until)
	if err != nil {
		return nil, err
	}
	nextIsThere := number+1 == v.Class(class).Next || i+1 < len(files) && files[i+1].number == number+1
	if nextIsThere && opened.Last < until || !v.Class(class).allowsSize(number, opened.file.Size()) {
		opened.close()
		return nil, &Damage{opened.file.Name(), namesake, opened.Begin, until}
	}
	return opened, nil
}

// namesake describes a whole file with other deltas, such as a copy of the database has if it was sealed by itself.
const namesake = "is not the file that this database stored under that name"

// beginAfter returns when the first of the later segments begins.
func (v *View) beginAfter(class string, later []segmentFile) stream.Time {
	switch info := v.Class(class); {
	case len(later) > 0:
		return later[0].begin
	case info.Open != nil:
		return info.Open.Begin
	default:
		return info.Clock
	}
}

// missing describes a segment that is gone, by its neighbours.
func (v *View) missing(class string, number int) *Damage {
	info := v.Class(class)
	if number == info.Next {
		return &Damage{within(v.classDir(class), info.Open.name(openSuffix)), v.absence(info, info.openName()), info.Open.Begin, info.Open.Last}
	}
	files, _ := v.sealedFiles(class)
	i, isListed := slices.BinarySearchFunc(files, number, func(f segmentFile, number int) int { return f.number - number })
	if isListed && info.isListed() {
		return &Damage{within(v.classDir(class), files[i].name), v.absence(info, files[i].name), files[i].begin, stream.Time(info.Sealed[i][listedLast])}
	} else if isListed && v.manifest.Objects != nil {
		return &Damage{within(v.classDir(class), files[i].name), v.absence(info, files[i].name), files[i].begin, v.beginAfter(class, files[i+1:])}
	}
	name := fmt.Sprintf("%06d-*%s", number, v.Format().suffix())
	damage := &Damage{within(v.classDir(class), name), "is missing", info.First, v.beginAfter(class, files[i:])}
	if i > 0 {
		damage.From = files[i-1].begin
		if before, err := v.openSealed(class, files[i-1], 0); err == nil {
			damage.From = before.Last
			before.close()
		}
	}
	return damage
}

// absence says that a file is missing, and in a bucket which objects to restore.
func (v *View) absence(info *ClassInfo, name string) string {
	if v.manifest.Objects == nil {
		return "is missing"
	}
	var names []string
	for _, p := range v.manifest.Objects.Files[path.Join(info.Dir, name)] {
		names = append(names, objectsDir+p.Object)
	}
	return fmt.Sprintf("is missing (it was kept in %s)", strings.Join(names, " and "))
}

// Size returns the bytes that a class takes on disk, or in a bucket.
func (v *View) Size(class string) (size int64, err error) {
	switch source := v.source.(type) {
	case objects:
		return source.inventory.storedSize(v.Class(class).Dir), nil
	case published:
		return v.Class(class).listedSize(), nil
	}
	entries, err := os.ReadDir(v.classDir(class))
	if newer, _ := v.Newer(); err != nil && newer != nil && newer.Class(class) != nil {
		return newer.Size(class) // a revision has moved it
	}
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil { // a writer may have removed it since
			size += info.Size()
		}
	}
	return size, err
}

// Segments returns how many segments a class has.
func (info *ClassInfo) Segments() int { return info.newest() - info.Oldest + 1 }
