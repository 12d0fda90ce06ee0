package db

import (
	"cmp"
	"errors"
	"io"
	"path/filepath"

	"github.com/deltapipe/deltapipe/internal/base/access"
	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/stream"
)

// A revision changes the past of one class. It builds the whole log anew in another directory,
// where the segments that it leaves alone are hard links, and the commit switches the class over.
// So no file ever changes under a reader, and a kill leaves one whole log or the other.
type revision struct {
	writer  *Writer
	before  *View
	present *ledger.Class
	log     *classLog // the new one
	next    int       // the first old segment that it has not come to
	// splits lets a segment that has grown far too long become several.
	splits bool
}

// Revised is what a class remembers of the changes to its past.
type Revised struct {
	// Versions is at least the highest version in any rewritten segment.
	Versions int64 `json:"versions"`
	// Segments holds, by number, the commit that last rewrote each. A file from before that is stale.
	Segments map[int]int64 `json:"segments,omitempty"`
	// Continues is an earlier directory of the class, if no answer has changed since the class was there.
	Continues string `json:"continues,omitempty"`
}

// revise starts on a class that this transaction has not written to.
func (w *Writer) revise(name string) (*revision, error) {
	present, err := w.Class(name)
	if err != nil {
		return nil, err
	}
	old, commit := w.manifest.Classes[name], w.manifest.Commits+1
	origin, _ := parseClassDir(old.Dir)
	info := &ClassInfo{Dir: revisedDir(origin, commit), Oldest: old.Oldest, Next: old.Oldest}
	// Where the newest segment stays, its versions go on from where they are, and must not reach the new ones.
	info.Revised = Revised{Versions: max(present.HighestVersion(), old.Revised.Versions) + lostVersions, Segments: map[int]int64{}}
	draft := &manifest{Format: w.manifest.Format, Commits: commit, Classes: map[string]*ClassInfo{name: info}}
	r := &revision{writer: w, before: w.view(), present: present, next: old.Oldest}
	r.log = &classLog{writer: &Writer{dir: w.dir, disk: w.disk, stage: w.stage, manifest: draft}, info: info}
	if err := errors.Join(r.newState(), r.log.reshape()); err != nil {
		return nil, err
	}
	if err := access.Narrow(r.log.dir(), r.before.classDir(name)); err != nil {
		return nil, err
	}
	if err := writeSynced(w.disk, r.path(unrevisedFile), nil); err != nil {
		return nil, err
	}
	return r, w.disk.Sync(r.log.dir())
}

func (r *revision) path(name string) string { return filepath.Join(r.log.dir(), name) }

func (r *revision) commit() int64 { return r.log.writer.manifest.Commits }

func (r *revision) newState() (err error) {
	r.log.class, err = ledger.NewClass(r.present.Name, &ledger.Meta{Rules: r.present.Meta.Rules}, r)
	return err
}

// keepUntil takes over the old segments before the given one as they are.
func (r *revision) keepUntil(number int) error {
	for ; r.next < number; r.next++ {
		source, err := r.before.open(r.present.Name, r.next)
		if err != nil {
			return err
		}
		err = r.keep(source)
		if source.close(); err != nil {
			return err
		}
	}
	return nil
}

func (r *revision) keep(source *openedSegment) error {
	info, kept := r.log.info, source.segment
	if kept.Number != info.Next {
		kept.Number, kept.Revision = info.Next, r.commit()
	}
	if kept.Revision > 0 {
		info.Revised.Segments[kept.Number] = kept.Revision
	}
	format := sealedAs(source.file.Name())
	if format == 0 {
		info.Open = &kept
		return r.writer.copyText(source, r.path(kept.name(openSuffix)), 0)
	}
	info.Next++
	// A better copy of a damaged file may lie beside it, and is about to go with the directory. A bucket has none.
	if r.writer.stage == nil {
		if err := source.verify(); err != nil {
			return err
		}
	}
	path := r.path(kept.name(format.suffix()))
	if kept.Number != source.Number {
		return r.renumber(source, kept, path)
	}
	if r.writer.disk.Link(source.file.Name(), path) != nil { // not every file system has links
		return r.writer.copyFile(source.file, path)
	}
	return nil
}

// renumber copies a sealed file's blocks, and gives them another index.
func (r *revision) renumber(source *openedSegment, as segment, path string) error {
	index, err := readIndex(source.file)
	if err != nil {
		return err
	}
	index.segment = as
	frame, err := index.frame()
	if err != nil {
		return err
	}
	var size int64
	for _, b := range as.Blocks {
		size += b.Packed
	}
	if err := r.writer.copyFile(io.NewSectionReader(source.file, 0, size), path); err != nil {
		return err
	}
	return errors.Join(r.writer.disk.WriteAt(path, size, frame), r.writer.disk.Sync(path))
}

// enter starts to rewrite a segment from its checkpoint, of which filter returns each line as it is to be, or nil.
// The records get versions that none has had, since the deltas that count them up are about to change.
func (r *revision) enter(source *segmentLines, begin stream.Time, filter func(*stream.Event) (*stream.Event, error)) error {
	if err := errors.Join(r.keepUntil(source.Number), r.newState()); err != nil {
		return err
	}
	state := r.log.class
	for {
		_, op, err := source.peek()
		if err != nil {
			return err
		} else if op != stream.Begin && op != stream.State {
			break
		}
		e, err := source.next()
		if err == nil {
			e, err = filter(e)
		}
		if err != nil {
			return err
		} else if e != nil {
			state.Replay(e)
		}
	}
	state.SkipVersions(max(1, r.log.info.Revised.Versions+1-state.HighestVersion()))
	return r.checkpoint(begin)
}

func (r *revision) checkpoint(t stream.Time) error {
	info := r.log.info
	info.Open = &segment{Number: info.Next, Begin: t, Last: t, Checkpoint: -1, Revision: r.commit()}
	info.Revised.Segments[info.Next] = r.commit()
	err := r.log.class.Checkpoint(t, stream.SinkFunc(r.log.append))
	info.Open.Checkpoint = info.Open.Length
	return err
}

// Write takes a line that the new state has not yet applied. A segment may grow to
// twice the usual length, since dividing it gives each later one another number.
func (r *revision) Write(e *stream.Event) error {
	l, open := r.log, r.log.info.Open
	full := max(cmp.Or(r.writer.options.SealAfter, r.before.Format().sealAfter()), checkpointRatio*open.Checkpoint)
	if r.splits && (l.ticked || e.Time > open.Last) && open.Length-open.Checkpoint >= 2*full {
		if err := l.seal(); err != nil {
			return err
		}
		if err := r.checkpoint(open.Last); err != nil {
			return err
		}
	}
	l.info.Open.Last, l.ticked = e.Time, e.Op == stream.Tick
	return l.append(e)
}

// copyLine writes a line as it is.
func (r *revision) copyLine(e *stream.Event) error {
	if err := r.Write(e); err != nil {
		return err
	}
	r.log.class.Replay(e)
	return nil
}

// leave ends the segment that enter started.
func (r *revision) leave(source *segmentLines) error {
	info := r.log.info
	info.Open.Last, info.Revised.Versions = source.Last, r.log.class.HighestVersion()
	if r.next++; source.Number == r.before.Class(r.present.Name).Next {
		return nil
	}
	return r.log.seal()
}

// finish makes the new log durable, and puts it in the transaction's manifest.
func (r *revision) finish() error {
	w, name, built := r.writer, r.present.Name, r.log.info
	info := w.manifest.Classes[name]
	if err := r.keepUntil(info.newest() + 1); err != nil {
		return err
	}
	r.log.class.Notes = r.present.Notes
	if err := r.log.sync(); err != nil {
		return err
	}
	if err := w.disk.Remove(r.path(unrevisedFile)); err != nil {
		return err
	}
	built.Meta, built.Pruned, built.Gaps = info.Meta, info.Pruned, info.Gaps
	w.manifest.Classes[name] = built
	delete(w.logs, name)
	// The first release knows only the count of repairs, and its followers must stop too.
	w.manifest.Repairs++
	w.manifest.Revisions++
	return w.disk.Sync(r.log.dir())
}
