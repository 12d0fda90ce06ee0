package migrate

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/deltapipe/deltapipe/internal/history/classlog"
	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/history/manifest"
	"github.com/deltapipe/deltapipe/internal/history/segment"
	"github.com/deltapipe/deltapipe/stream"
)

// leaveFormat1 lets a damaged class stay as it is, since that must not stop the writes to the database.
func (g *Migration) leaveFormat1(log classlog.Log) error {
	if !slices.ContainsFunc(log.Sealed, isFormat1) {
		return nil
	}
	runs, err := g.plan(log)
	if damage, ok := errors.AsType[*segment.Damage](err); ok {
		g.Warnf("class %s stays in format 1, since %s; run deltapipe repair, and then deltapipe convert", log.Name, damage.Describe(time.UTC))
		return nil
	} else if err != nil {
		return err
	}
	return g.rewrite(log, runs)
}

func isFormat1(l manifest.Listed) bool { return l.Format() == segment.Rows }

// Convert gives every class the sealed segments that it would have if it had been recorded today.
func (g *Migration) Convert() error {
	for _, name := range g.Manifest.Names() {
		log := classlog.Of(g.Files, g.Manifest, name)
		runs, err := g.plan(log)
		if err == nil && (len(runs) < len(log.Sealed) || slices.ContainsFunc(log.Sealed, isFormat1)) {
			err = g.rewrite(log, runs)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// A run is the sealed segments that become one, from first through last.
type run struct{ first, last int }

// plan adds segments to a run until it is full. It verifies the whole class, so that rewrite meets no damage.
//
// A merge drops the checkpoints inside a run. A repair or a revision leaves one that does not
// follow from the deltas before it, if only in its versions, and that starts a new run.
func (g *Migration) plan(log classlog.Log) (runs []run, err error) {
	var room int64
	var state *ledger.Class // at the end of the last run, if that has room
	for number := log.Oldest; number <= log.Newest() && err == nil; number++ {
		err = log.With(number, func(r *segment.Reader) error {
			if err := r.Verify(); err != nil || number == log.Next {
				return err
			}
			start, err := ledger.NewClass(log.Name, &ledger.Meta{}, nil)
			if err == nil {
				err = r.Replay(0, r.Checkpoint, start.Replay)
			}
			if err != nil {
				return err
			}
			if room > 0 && state.Digest() == start.Digest() {
				runs[len(runs)-1].last, room = number, room-(r.Length-r.Checkpoint)
			} else {
				runs, room = append(runs, run{number, number}), r.Room(g.SealAfter)
			}
			state = start
			if room <= 0 {
				return nil
			}
			return r.Replay(r.Checkpoint, r.Length, state.Replay)
		})
	}
	if err == nil {
		_, err = log.ReadNotes()
	}
	return runs, err
}

// rewrite numbers the runs back from the open segment, which so stays what it is to a follower.
func (g *Migration) rewrite(log classlog.Log, runs []run) error {
	r, err := classlog.Revise(g.Files, log, log.Next-len(runs), g.Manifest.Commits+1)
	if err != nil {
		return err
	}
	r.Revised.Merged = g.Manifest.Commits + 1
	for i, run := range runs {
		if run.first == run.last && !isFormat1(log.Sealed[run.first-log.Oldest]) {
			err = r.KeepUntil(run.last + 1)
		} else {
			err = merge(r, run)
		}
		if err != nil {
			return err
		}
		if g.Progress != nil {
			g.Progress(i+1, len(runs))
		}
	}
	if err := r.Finish(); err != nil {
		return err
	}
	g.Manifest.Classes[log.Name] = r.Class
	return nil
}

// merge writes a run as one segment, and reads that back.
func merge(r *classlog.Revision, run run) error {
	var begin, last stream.Time // a listing of format 1 has only whole seconds
	want, got := sha256.New(), sha256.New()
	each := func(use func(*segment.Reader) error) (err error) {
		for number := run.first; number <= run.last && err == nil; number++ {
			err = r.Old.With(number, use)
		}
		return err
	}
	err := each(func(source *segment.Reader) error {
		last = source.Last
		if source.Number > run.first {
			return source.WriteText(want, source.Checkpoint, source.Length)
		}
		begin = source.Begin
		return source.WriteText(want, 0, source.Length)
	})
	if err != nil {
		return err
	}
	if err := r.Rewrite(begin, last, func(s *segment.Sealer) error { return each(s.Append) }); err != nil {
		return err
	}
	written := r.SegmentFile(r.Next - 1)
	var file *segment.Reader
	if file, err = segment.OpenSealed(r.Files, written); err == nil {
		err = file.WriteText(got, 0, file.Length)
		file.Close()
	}
	if segment.IsDamage(err) || errors.Is(err, segment.ErrBadIndex) || err == nil && !bytes.Equal(got.Sum(nil), want.Sum(nil)) {
		return fmt.Errorf("%s did not read back as it was written, so the database is left as it was; check the disk", r.Files.Path(written))
	} else if err != nil {
		return err
	}
	return r.Replaced(run.last)
}
