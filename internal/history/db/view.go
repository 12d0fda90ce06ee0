package db

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"sync"

	"github.com/deltapipe/deltapipe/internal/base/bucket"
	"github.com/deltapipe/deltapipe/internal/history/classlog"
	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/history/local"
	"github.com/deltapipe/deltapipe/internal/history/manifest"
	"github.com/deltapipe/deltapipe/internal/history/remote"
	"github.com/deltapipe/deltapipe/internal/history/segment"
	"github.com/deltapipe/deltapipe/internal/history/vfs"
	"github.com/deltapipe/deltapipe/internal/model/classglob"
	"github.com/deltapipe/deltapipe/stream"
)

// ClassInfo is what is known about a class without reading its log.
type ClassInfo = manifest.Class

// ErrNoDatabase is wrapped by the error for a place that is not a database yet.
var ErrNoDatabase = manifest.ErrNoDatabase

// A View is a database as of one commit. It takes no lock and writes nothing.
type View struct {
	Place    string
	Manifest *manifest.Manifest
	Files    vfs.Source

	walks map[string]walk // nil unless files are far away
}

// Read returns the view of the last commit.
func Read(place string) (v *View, err error) {
	v = &View{Place: place}
	if bucket.IsURL(place) {
		v.walks = map[string]walk{}
	} else {
		dir := vfs.Dir{Root: place}
		v.Files = dir
		if v.Manifest, _, err = local.Read(dir); err != nil {
			return nil, err
		}
	}
	if v.Manifest == nil || v.Manifest.Objects != nil { // another tool may have copied a bucket into a directory
		if v.Manifest, v.Files, err = remote.Read(place); err != nil {
			return nil, err
		}
	}
	return v, nil
}

// Classes returns the names of the classes, in order.
func (v *View) Classes() []string { return v.Manifest.Names() }

// Class returns what is known about a class without reading its log, or nil.
func (v *View) Class(name string) *ClassInfo { return v.Manifest.Classes[name] }

// Feeds returns what is remembered about the sources of snapshots, by name.
func (v *View) Feeds() map[string]*ledger.Feed { return v.Manifest.Feeds }

// Log returns the files of a class. Unlike Segment, it takes one that a writer has replaced for damage.
func (v *View) Log(class string) classlog.Log { return classlog.Of(v.Files, v.Manifest, class) }

// Size returns the bytes that a class takes on disk, or in a bucket.
func (v *View) Size(class string) (int64, error) {
	size, err := v.Files.Size(v.Class(class).Dir)
	if err != nil {
		if newer, _ := v.Newer(); newer != nil && newer.Class(class) != nil {
			return newer.Size(class) // a revision has moved it
		}
	}
	return size, err
}

// Newer returns the view of a later commit, or nil if there is none yet.
func (v *View) Newer() (*View, error) {
	if opening, err := v.opening(); err == nil && string(opening) == v.Manifest.Opening { // which is far cheaper than reading it all
		return nil, nil
	}
	newer, err := Read(v.Place)
	switch {
	case err != nil || newer.Manifest.Commits == v.Manifest.Commits:
		return nil, err
	case newer.Manifest.Repairs != v.Manifest.Repairs || newer.Manifest.Commits < v.Manifest.Commits:
		return nil, v.replaced()
	}
	return newer, nil
}

func (v *View) opening() ([]byte, error) {
	if bucket.IsURL(v.Place) {
		return remote.Opening(v.Place)
	}
	return vfs.ReadStart(vfs.Dir{Root: v.Place}, vfs.ManifestFile, manifest.OpeningSize)
}

// ErrReplaced is wrapped by the error of Newer for a database that does not go on from the view.
var ErrReplaced = errors.New("was repaired or replaced while it was being read; run the query again")

func (v *View) replaced() error { return fmt.Errorf("%s %w", v.Place, ErrReplaced) }

// unlessReplaced keeps a reader from taking another process's repair for damage.
func (v *View) unlessReplaced(err error) error {
	if _, newerErr := v.Newer(); errors.Is(newerErr, ErrReplaced) {
		return newerErr
	}
	return err
}

// KeptFrom returns the first time that prunes have left of all of some classes, or stream.MinTime.
func (v *View) KeptFrom(classes []string) stream.Time {
	first := stream.MinTime
	for _, class := range classes {
		if pruned := v.Class(class).Pruned; pruned != nil {
			first = max(first, pruned.Through+1, pruned.Before)
		}
	}
	return first
}

// CheckPast fails if a revision has changed one of some classes since the view was taken. None means all.
func (v *View) CheckPast(classes classglob.List) error {
	newer, err := v.Newer()
	if newer == nil {
		return err
	}
	for _, class := range classes.Among(v.Classes()) {
		err = cmp.Or(err, v.checkKept(newer, class, math.MaxInt))
	}
	return err
}

var errOvertaken = errors.New("was pruned past the place that this query had reached, or converted; the database is whole, so run the query again")

// checkKept refuses to go on from a place in v to a later view that no longer has that segment.
func (v *View) checkKept(later *View, class string, number int) error {
	switch was, is := v.Class(class), later.Class(class); {
	case is == nil:
		return fmt.Errorf("class %s was erased while it was being read", class)
	case is.Past() != was.Past():
		return fmt.Errorf("the past of class %s was changed by --late or erase while it was being read; the database is whole, so run the query again", class)
	case number < is.Oldest, is.Revised.Segments[number] != was.Revised.Segments[number]:
		return fmt.Errorf("class %s %w", class, errOvertaken)
	}
	return nil
}

// carry returns the offset that a place in a segment has in a later view, where a prune may have cut its start off.
func (v *View) carry(later *View, class string, number int, offset int64) (int64, error) {
	was, is, err := v.Class(class), later.Class(class), v.checkKept(later, class, number)
	if !errors.Is(err, errOvertaken) || number != is.Oldest || is.Revised.Merged != was.Revised.Merged || offset <= 0 {
		return offset, err
	}
	trimmed, openErr := later.Segment(class, number)
	if openErr != nil {
		return 0, openErr
	}
	defer trimmed.Close()
	offset += was.Shift(number) - is.Shift(number)
	if offset < trimmed.Checkpoint {
		return 0, err
	}
	return offset, nil
}

// Segment opens a committed segment. A writer may have sealed or moved it since the view was taken.
func (v *View) Segment(class string, number int) (*segment.Reader, error) {
	v.openAhead(class, number)
	r, err := v.Log(class).Segment(number)
	if damage, ok := errors.AsType[*segment.Damage](err); !ok || !damage.Missing {
		return r, err
	}
	newer, newerErr := v.Newer()
	if newer == nil {
		return nil, cmp.Or(newerErr, err)
	}
	if err := v.checkKept(newer, class, number); err != nil {
		return nil, err
	}
	if r, err = newer.Segment(class, number); err == nil && number == v.Class(class).Next {
		r.Length = v.Class(class).Open.Length
	}
	return r, err
}

// Notes returns the JSON of a class's ledger.Notes. If a writer has replaced them, it returns the view that has others.
func (v *View) Notes(class string) (notes []byte, newer *View, err error) {
	if notes, err = v.Log(class).ReadNotes(); err == nil {
		return notes, nil, nil
	}
	newer, newerErr := v.Newer()
	if newer != nil || errors.Is(newerErr, bucket.ErrUnanswered) {
		return nil, newer, newerErr
	}
	return nil, nil, err
}

// A walk is a run of a class's segments, from first up to next, whose indexes a view has fetched.
type walk struct{ first, next int }

const mostOpenedAhead = 16

// openAhead fetches the indexes of some sealed segments side by side, if a reader has walked up to the first of them.
// It takes half as many as that has passed, so a short query fetches few in vain.
func (v *View) openAhead(class string, number int) {
	w, info := v.walks[class], v.Class(class)
	if v.walks == nil || !info.IsListed() || w.first <= number && number < w.next {
		return
	}
	if number != w.next {
		w.first = number
	}
	w.next = min(info.Next, number+min(mostOpenedAhead, 1+(number-w.first)/2))
	v.walks[class] = w
	var group sync.WaitGroup
	for n := number; n < w.next && w.next > number+1; n++ {
		group.Go(func() { _, _ = v.Files.Open(info.SegmentFile(n)) }) // a failure comes again in its turn
	}
	group.Wait()
}
