// Package load is deltapipe append: it stores a stream in a database.
package load

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/model/header"
	"github.com/deltapipe/deltapipe/internal/model/ignore"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// An appender stores a stream. The stream and the class may be partitioned
// differently, so an update is read against the stream's own attributes.
type appender struct {
	Options
	in    *stream.Reader
	begin *stream.Event

	replica
	checkpoint checkpoint
	ignored    map[string]*ignore.Set // by class, nil where nothing is

	tx      *db.Tx
	classes map[string]*ledger.Class // those that tx has loaded
	// theirs holds the records that the stream has introduced: as it has them,
	// or nil while that is simply by top-level field.
	theirs map[string]*record.Record
	// latest holds the classes of the lines at latestTime, the last that were about records.
	latest     []string
	latestTime stream.Time
	// pauses holds those that the stream has begun to mark, by class.
	pauses map[string]ledger.Pause
	// holds tells how long a poll's values hold, for the classes that go stale.
	holds map[string]header.Time
	// eventClasses are those that events have fed.
	eventClasses []string

	committed bool
	checked   stream.Time
	line      []byte
}

// Append stores the stream that begin opened and in goes on with. It commits a
// live stream at each tick, and any other whole or not at all.
func Append(w *db.Writer, begin *stream.Event, in *stream.Reader, o Options) (err error) {
	a := &appender{Options: o, in: in, begin: begin.Clone(), checkpoint: newCheckpoint(begin, o), theirs: map[string]*record.Record{}, checked: stream.MinTime}
	a.eventClasses = header.Texts(begin.Field(header.Events))
	if begin.Live() {
		a.followed, err = header.Read[header.Class](begin, header.Followed)
	} else {
		a.holds, err = header.Read[header.Time](begin, header.Stale)
	}
	if err != nil {
		return in.Locate(err)
	}
	for {
		e, err := in.Next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err == nil && a.needsCommit(e):
			err = a.commit(w, e)
		case err == nil:
			if err = a.take(e); err != nil {
				err = in.Locate(err)
			}
		}
		if err != nil {
			return err
		}
	}
}

// tickFields are those with which a tick has something to store.
var tickFields = []string{header.Position, header.Polled, header.Followed}

func (a *appender) needsCommit(e *stream.Event) bool {
	hasNews := func(field string) bool { return e.Field(field) != nil }
	return e.Op.HasKey() || e.Op == stream.Tick && (len(a.latest) > 0 || slices.ContainsFunc(tickFields, hasNews)) ||
		len(a.checkpoint.named) > 0 && a.checkpoint.endsAt(e)
}

// endsCommit keeps the past that tau --follow replays in one transaction.
func (a *appender) endsCommit(e *stream.Event) bool {
	return e.Op == stream.End || a.begin.Live() && e.Op == stream.Tick && (a.followed == nil || a.committed || header.IsPresent(e))
}

// commit stores a line and those after it, up to the stream's end or a live stream's next tick.
func (a *appender) commit(w *db.Writer, next *stream.Event) error {
	var kept *journal
	if w.MayRepeat() {
		kept = a.newJournal()
		defer kept.lines.Close()
	}
	defer func() { a.committed = true }()
	ended, from, through := false, max(a.begin.Time, a.checked), stream.MaxTime
	return w.Update(func(tx *db.Tx) error {
		a.tx, a.classes, a.ignored, a.pauses = tx, map[string]*ledger.Class{}, map[string]*ignore.Set{}, map[string]ledger.Pause{}
		if !a.committed {
			a.restart()
			if err := cmp.Or(a.checkResumption(), a.checkGap()); err != nil {
				return err
			}
		}
		err := kept.replay(a)
		for err == nil && !ended {
			if next == nil {
				if next, err = a.in.Next(); err != nil {
					return err
				}
			}
			e := next
			next, ended = nil, a.endsCommit(e)
			if !a.begin.Live() { // a live stream has no line for an event that changes nothing
				through = e.Time
			}
			if err = kept.add(a, e); err == nil {
				err = a.take(e)
			}
		}
		if err != nil {
			return a.in.Locate(err)
		}
		a.noteEvents(from, through)
		return nil
	})
}

func (a *appender) class(name string) (class *ledger.Class, err error) {
	if class = a.classes[name]; class != nil {
		return class, nil
	}
	if class, err = a.tx.Class(name); err != nil {
		return nil, err
	}
	a.classes[name] = class
	class.Meta.Polls.Resume(a.begin.Time)
	if paths := class.Meta.Settings[ledger.IgnoreSetting]; len(paths) > 0 {
		a.ignored[name], err = ignore.Parse(paths)
	}
	return class, err
}

func (a *appender) take(e *stream.Event) error {
	if e.Time > a.checked && e.Op != stream.End {
		if err := ledger.CheckNotFuture(e.Time); err != nil {
			return err
		}
		a.checked = e.Time
	}
	if a.followed != nil {
		if skipped, err := a.skip(e); skipped || err != nil {
			return err
		}
	}
	if err := a.compare(e); err != nil {
		return err
	}
	if e.Op == stream.Tick {
		return a.tick(e)
	}
	if e.Op == stream.End && !a.begin.Live() {
		a.endObservation(e.Time)
	}
	if !e.Op.HasKey() {
		return nil
	}
	for _, attr := range e.Set {
		if err := jsontext.CheckNames(attr.Value); err != nil {
			return err
		}
	}
	name, _ := stream.SplitKey(e.Key)
	class, err := a.class(name)
	if err != nil {
		return err
	}
	if e.Time != a.latestTime {
		a.latest, a.latestTime = a.latest[:0], e.Time
	}
	if !slices.Contains(a.latest, name) {
		a.latest = append(a.latest, name)
	}
	a.line, _ = stream.AppendLine(a.line[:0], e.Verbatim()) // only to measure it
	class.Meta.Ingested += int64(len(a.line))
	switch {
	case e.Op.IsWhole():
		theirs := &record.Record{Key: e.Key}
		theirs.Apply(e)
		version := class.Version(e.Key)
		err := a.put(class, e.Time, theirs)
		if e.Op == stream.State && class.Version(e.Key) != version {
			a.noteState(class, e.Time)
		}
		return err
	case !class.Has(e.Key):
		return fmt.Errorf("cannot %v %s, which is not live; keep its create or state line in the stream", e.Op, e.Key)
	case e.Op == stream.Delete:
		delete(a.theirs, e.Key)
		return a.delete(class, e.Time, e.Key)
	}
	return a.update(class, e)
}

func (a *appender) delete(class *ledger.Class, t stream.Time, key string) error {
	_, id := stream.SplitKey(key)
	if n, err := strconv.ParseInt(id, 10, 32); err == nil { // a copy must not give the id out again
		class.Meta.Counter = max(class.Meta.Counter, n)
	}
	return class.Delete(t, key)
}

// store puts a value, less what the class ignores.
func (a *appender) store(class *ledger.Class, t stream.Time, key string, whole []byte) error {
	if ignored := a.ignored[class.Name]; ignored != nil {
		whole = ignored.Remove(whole)
	}
	return class.Put(t, key, whole)
}

func (a *appender) poll(t stream.Time, classes []string) error {
	for _, name := range classes {
		class, err := a.class(name)
		if err == nil && class.CheckTime(t) == nil {
			err = class.Poll(t)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (a *appender) put(class *ledger.Class, t stream.Time, theirs *record.Record) error {
	if a.theirs[theirs.Key] = theirs; theirs.IsByField() {
		a.theirs[theirs.Key] = nil
	}
	whole, err := theirs.Value()
	if err != nil {
		return err
	}
	return a.store(class, t, theirs.Key, whole)
}

func (a *appender) update(class *ledger.Class, e *stream.Event) error {
	theirs, introduced := a.theirs[e.Key]
	if theirs == nil {
		if a.ignored[class.Name] == nil {
			if done, err := class.UpdateFields(e); done || err != nil {
				return err
			}
		}
		whole, err := class.Value(e.Key)
		if err != nil {
			return err
		}
		if !introduced {
			if whole, err = edited(whole, e); err != nil {
				return err
			}
			return a.store(class, e.Time, e.Key, whole)
		}
		theirs = &record.Record{Key: e.Key}
		theirs.Replace(record.Fields(whole))
	}
	theirs.Apply(e)
	return a.put(class, e.Time, theirs)
}

// edited applies an update to a value, for a stream that never said how it is partitioned.
func edited(whole []byte, e *stream.Event) (_ []byte, err error) {
	paths := func(names []string) (paths []stream.Path) {
		for _, name := range names {
			path, _ := stream.ParsePath(name) // the reader has checked it
			paths = append(paths, path)
		}
		return paths
	}
	unset := paths(e.Unset)
	lastPosition := func(p stream.Path) int { return slices.Concat(stream.Path{{}}, p)[len(p)].Position }
	slices.SortStableFunc(unset, func(a, b stream.Path) int { return lastPosition(b) - lastPosition(a) })
	for _, path := range unset {
		if position := lastPosition(path); position > 0 && value.Get(whole, path[:len(path)-1].Child(stream.Step{Position: position + 1})) != nil {
			whole, err = value.Set(whole, path, []byte("null")) // later elements keep their positions
		} else if whole = value.Remove(whole, path); whole == nil {
			whole = []byte("{}")
		}
		if err != nil {
			return nil, err
		}
	}
	return value.Assemble(append([]stream.Attr{{Value: whole}}, e.Set...))
}
