package classlog

import (
	"cmp"

	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/history/manifest"
	"github.com/deltapipe/deltapipe/internal/history/segment"
	"github.com/deltapipe/deltapipe/internal/history/vfs"
	"github.com/deltapipe/deltapipe/stream"
)

// UnfinishedFile is in a revision's directory until that holds the whole log.
const UnfinishedFile = "revision.unfinished"

// A Revision builds a class's whole log anew in another directory, where the segments that it leaves alone are
// hard links. The commit switches the class over, so no file changes under a reader, and a kill leaves one log or the other.
type Revision struct {
	Appender
	Old    Log
	commit int64
	taken  int // the first old segment that it has not come to
	// doubled are the segments with a second file. That may be the better one, and is about to go with the directory.
	doubled map[int]bool
}

// Revise starts on a log that has nothing unsynced. The new segments are numbered from oldest.
// It is taken to give the same answers as the old one, until Revised.Continues is cleared.
func Revise(files vfs.FS, old Log, oldest int, commit int64) (*Revision, error) {
	built := &manifest.Class{Dir: manifest.RevisedDir(old.Dir, commit), Oldest: oldest, Next: oldest, Pruned: old.Pruned, Gaps: old.Gaps}
	built.Revised = manifest.Revised{Versions: old.Revised.Versions, Segments: map[int]int64{}, Continues: old.Past(), Merged: old.Revised.Merged}
	r := &Revision{Appender{Class: built, Name: old.Name, Files: files, added: true}, old, commit, old.Oldest, map[int]bool{}}
	names, err := segment.List(files, old.Dir)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		r.doubled[name.Number] = r.doubled[name.Number] || old.File(name.String()) != old.SegmentFile(name.Number)
	}
	if err := vfs.MkdirLike(files, built.Dir, files.Path(old.Dir)); err != nil {
		return nil, err
	}
	if err := vfs.WriteSynced(files, built.File(UnfinishedFile), 0, nil); err != nil {
		return nil, err
	}
	return r, files.Sync(built.Dir)
}

// Restart opens the next segment, with a checkpoint of state.
func (r *Revision) Restart(t stream.Time, state *ledger.Class) error {
	r.Revised.Segments[r.Next] = r.commit
	return r.Start(t, state, r.commit)
}

// Rewrite adds a sealed segment with the given times.
func (r *Revision) Rewrite(begin, last stream.Time, fill func(*segment.Sealer) error) error {
	r.Revised.Segments[r.Next] = r.commit
	info := segment.Info{Begin: begin, Last: last, Revision: r.commit}
	sealer := r.newSealer(info)
	if err := fill(sealer); err != nil {
		return err
	}
	return r.addSealed(sealer, info)
}

// Replaced says that the old segments through the given one are written anew, or left out.
// What was written in the place of a sealed one is sealed too.
func (r *Revision) Replaced(number int) error {
	r.taken = number + 1
	if r.Open == nil || number == r.Old.Next {
		return nil
	}
	return r.Seal()
}

// KeepUntil takes over the old segments before the given one as they are.
func (r *Revision) KeepUntil(number int) error {
	for ; r.taken < number; r.taken++ {
		if r.link(r.taken) {
			continue
		}
		if err := r.Old.With(r.taken, r.copy); err != nil {
			return err
		}
	}
	return nil
}

// link reads nothing, so that a small change to a long log is quick. Not every file system has links.
func (r *Revision) link(number int) bool {
	if number != r.Next || number == r.Old.Next || r.doubled[number] {
		return false
	}
	name := r.Old.SegmentFile(number)
	if r.Files.Link(name, r.File(name)) != nil {
		return false
	}
	if commit, ok := r.Old.Revised.Segments[number]; ok {
		r.Revised.Segments[number] = commit
	}
	r.list(r.Old.Sealed[number-r.Old.Oldest])
	return true
}

func (r *Revision) copy(source *segment.Reader) error {
	if source.Number != r.Next {
		source.Number, source.Revision = r.Next, r.commit
	}
	if source.Revision > 0 {
		r.Revised.Segments[r.Next] = source.Revision
	}
	name := r.File(source.Name(source.Format()))
	if source.Format() == segment.Open {
		r.Open = &source.Info
		return source.CopyText(r.Files, name, 0)
	}
	size, err := source.CopySealed(r.Files, name)
	if err == nil {
		r.list(manifest.List(source.Format(), size, source.Begin, source.Last))
	}
	return err
}

// Finish keeps the rest of the old log, its Meta, and its notes unless SaveNotes gave others.
// The new log is then durable, and its Class can take the old one's place in the manifest.
func (r *Revision) Finish() error {
	if err := r.KeepUntil(r.Old.Newest() + 1); err != nil {
		return err
	}
	r.Meta = r.Old.Meta
	if r.Notes == nil && r.Old.Notes != nil {
		notes, err := r.Old.ReadNotes()
		if err == nil {
			err = r.SaveNotes(notes, r.commit)
		}
		if err != nil {
			return err
		}
	}
	if err := r.Sync(r.commit); err != nil {
		return err
	}
	if err := r.Files.Remove(r.File(UnfinishedFile)); err != nil {
		return err
	}
	return r.Files.Sync(r.Dir)
}

// Discard takes back all that the revision has written.
func (r *Revision) Discard() error {
	names, err := r.Files.List(r.Dir) // of which UnfinishedFile is the last
	for _, name := range names {
		err = cmp.Or(err, r.Files.Remove(r.File(name)))
	}
	return cmp.Or(err, r.Files.Remove(r.Dir))
}
