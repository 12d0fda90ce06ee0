package backup

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/deltapipe/deltapipe/internal/history/classlog"
	"github.com/deltapipe/deltapipe/internal/history/column"
	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/history/manifest"
	"github.com/deltapipe/deltapipe/internal/history/remote"
	"github.com/deltapipe/deltapipe/internal/history/segment"
	"github.com/deltapipe/deltapipe/stream"
)

// A target is the place of a backup, with what it already holds of the source.
type target struct {
	*db.View
	source *db.View
	// descends tells that the source has been through the target's last commit.
	descends bool
	held     map[segmentID]heldSegment
	// present are the files that a bucket's listing has shown.
	present map[string]bool
}

type segmentID struct {
	class  string
	number int
}

// A heldSegment is a file of the target that need not be copied again.
type heldSegment struct {
	sealed string // its name, if it is sealed
	length int64  // how much it has, if it is open
}

var errNotInSource = errors.New("holds history that the database lacks")

// compare accepts a target that the source descends from, and so follows it through prune and erase.
// Any other target must hold nothing that the source lacks.
func compare(view, source *db.View, steps []byte) (t *target, err error) {
	t = &target{View: view, source: source, held: map[segmentID]heldSegment{}}
	if t.present, err = remote.Present(view.Files); err != nil {
		return nil, err
	}
	if t.descends, err = t.isAncestor(steps); err != nil {
		return nil, err
	}
	if view.Manifest.Commits > source.Manifest.Commits {
		err = errNotInSource
	}
	for _, class := range view.Classes() {
		if err == nil {
			err = t.compareClass(class)
		}
	}
	if errors.Is(err, errNotInSource) {
		return nil, fmt.Errorf("%s holds history that %s lacks, and a backup never overwrites that; name a new directory or prefix", view.Place, source.Place)
	}
	return t, err
}

// isAncestor is false across a repair, which may have lost what only the target still has.
func (t *target) isAncestor(steps []byte) (bool, error) {
	is, was := t.source.Manifest, t.Manifest
	switch {
	case was.Repairs != is.Repairs:
		return false, nil
	case is.Ancestry.LeadsFrom(was.Ancestry, steps):
		return true, nil
	case was.Ancestry.Steps > 0:
		return false, nil
	}
	for _, class := range t.Classes() {
		if same, err := t.endsAsTheSourceWas(class); !same {
			return false, err
		}
	}
	return true, nil
}

// endsAsTheSourceWas stands in for the ancestry that an older target lacks. A version counts a record's
// changes, so the source has been through a class's history if it had the same versions and values at its end.
func (t *target) endsAsTheSourceWas(class string) (bool, error) {
	old, now := t.Class(class), t.source.Class(class)
	switch {
	case now == nil, now.Clock < old.Clock, now.Pruned != nil && now.Pruned.Through > old.Clock:
		return false, nil
	case old.Dir != manifest.Origin(old.Dir) && old.Past() != now.Past(): // the source may lack that revision
		return false, nil
	}
	was, targetErr := statesAt(t.View, class, old.Clock)
	is, sourceErr := statesAt(t.source, class, old.Clock)
	if err := cmp.Or(targetErr, sourceErr); segment.IsDamage(err) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	return slices.Contains(is, was[len(was)-1]), nil
}

// statesAt returns a digest of a class after each of its commits with one time. Events and edits often have several.
func statesAt(v *db.View, class string, t stream.Time) (digests []string, err error) {
	from := t
	if pruned := v.Class(class).Pruned; pruned != nil {
		from = max(t, pruned.Through+1)
	}
	cursor, state, err := v.Seek(class, from, &db.Scan{Selection: column.Selection{Ticks: true}})
	if err != nil {
		return nil, err
	}
	for {
		if next, _, err := cursor.Peek(); err != nil || next > t {
			return append(digests, state.Digest()), err
		}
		switch e, err := cursor.Next(); {
		case err != nil:
			return nil, err
		case e == nil:
		case e.Op == stream.Tick:
			digests = append(digests, state.Digest())
		default:
			state.Replay(e)
		}
	}
}

func (t *target) compareClass(class string) error {
	old, now := t.Class(class), t.source.Class(class)
	if !t.descends && !spans(now, old) {
		return errNotInSource
	}
	if origin := manifest.Origin(old.Dir); now == nil || t.Manifest.Erased[origin] != t.source.Manifest.Erased[origin] {
		return nil // it was erased, and another class may have its name
	}
	for number := max(old.Oldest, now.Oldest); number <= min(old.Newest(), now.Newest()); number++ {
		err := t.compareSegment(class, number)
		// Damage in the source must stop the backup here, before it is copied over the good file.
		damage, isDamage := errors.AsType[*segment.Damage](err)
		isStale := errors.Is(err, errNotInSource) || isDamage && damage.File == t.Files.Path(old.SegmentFile(number))
		if err != nil && (!t.descends || !isStale) {
			return err
		}
	}
	return nil
}

// spans reports whether a class, which may be nil, has a segment in the place of each of another's.
func spans(c, other *manifest.Class) bool {
	return c != nil && c.Dir == other.Dir && c.First == other.First && c.Clock >= other.Clock &&
		c.Oldest <= other.Oldest && c.Newest() >= other.Newest()
}

// compareSegment notes a file that can stay. Given descent, it fetches no sealed segment that both manifests list alike.
func (t *target) compareSegment(class string, number int) error {
	old, now, id := t.Log(class), t.source.Class(class), segmentID{class, number}
	name := old.SegmentFile(number)
	opens := func() bool { return old.With(number, func(*segment.Reader) error { return nil }) == nil }
	if t.descends && areListedAlike(old.Class, now, number) && (t.present[name] || opens()) {
		t.held[id] = heldSegment{sealed: name}
		return nil
	}
	held, err := old.Segment(number)
	if err != nil {
		return err
	}
	defer held.Close()
	source, err := t.source.Segment(class, number)
	if err != nil {
		return err
	}
	defer source.Close()
	isOpen, staysOpen := number == old.Next, number == now.Next
	switch {
	case held.Revision != source.Revision || held.Length > source.Length, !isOpen && (staysOpen || held.Length != source.Length):
		return errNotInSource
	case !isOpen && path.Base(name) == path.Base(now.SegmentFile(number)) && slices.Equal(held.Blocks, source.Blocks):
		t.held[id] = heldSegment{sealed: name}
		return nil
	}
	if err := checkBeginsWith(source, held); err != nil {
		return err
	}
	if staysOpen && old.Dir == now.Dir {
		t.held[id] = heldSegment{length: held.Length}
	}
	return nil
}

func areListedAlike(old, now *manifest.Class, number int) bool {
	return number < min(old.Next, now.Next) && now.IsListed() &&
		old.Sealed[number-old.Oldest] == now.Sealed[number-now.Oldest] && old.Revised.Segments[number] == now.Revised.Segments[number]
}

func checkBeginsWith(whole, start *segment.Reader) error {
	got, want := sha256.New(), sha256.New()
	if err := cmp.Or(whole.WriteText(got, 0, start.Length), start.WriteText(want, 0, start.Length)); err != nil {
		return err
	}
	if !bytes.Equal(got.Sum(nil), want.Sum(nil)) {
		return errNotInSource
	}
	return nil
}

func (t *target) hasNotes(now classlog.Log) bool {
	old := t.Log(now.Name)
	if old.Class == nil || old.Dir != now.Dir || old.Notes == nil || *old.Notes != *now.Notes {
		return false
	}
	_, err := old.ReadNotes()
	return err == nil
}
