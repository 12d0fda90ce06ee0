package ingest

import (
	"cmp"
	"fmt"

	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/ingest/extract"
	"github.com/deltapipe/deltapipe/internal/ingest/feed"
	"github.com/deltapipe/deltapipe/internal/ingest/source"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// A snapshot may be stored this long after its own time, if some other write has moved its class's clock on.
const longestDelay = 31 * clock.Day

// A date places a snapshot in its classes' histories.
type date struct {
	stored stream.Time
	// own is the time that later snapshots must not be older than. It is nil if the snapshot tells nothing of that.
	own *stream.Time
}

// date refuses a snapshot only for a newer one. No other write, and no wrong date, stands in its way.
func (r *run) date(s *extract.Snapshot, classes []*feed.Class) (d date, err error) {
	now := clock.Now()
	switch {
	case s.Unchanged && r.TimeFrom != "": // it has the date of the one before
		d.stored = r.feed.Before.Clock
	case s.Time == nil && r.isPartial():
		d.stored = now // only now, with the lock held, is it in order with other writers
	case s.Time == nil:
		d.stored = cmp.Or(r.Started, now)
		d.own = new(d.stored)
	default:
		if d, err = r.dateByInput(s, classes, now); err != nil {
			return d, err
		}
	}
	for _, class := range classes {
		if class.Meta.Started && d.stored < class.Meta.Clock {
			if err := r.checkDelay(s, class, d, now); err != nil {
				return d, err
			}
			d.stored = class.Meta.Clock
		}
	}
	return d, nil
}

func (r *run) dateByInput(s *extract.Snapshot, classes []*feed.Class, now stream.Time) (date, error) {
	t := r.localTime(s, classes)
	if c := s.Commit; c != nil && r.TimeFrom == "" && c.Time < c.NotBefore {
		r.Warn.Printf("commit %.12s is dated %v, before its predecessor; it takes that one's time, %v", c.Hash, c.Time, c.NotBefore)
		t = c.NotBefore
	}
	if t > now+clock.Minute {
		r.Warn.Printf("%s is dated %v, in the future, and is stored as of now; check --tz and this machine's clock", s.Name, t)
		return date{stored: now}, nil
	}
	if !s.DatedByRecords || r.isPartial() || len(classes) != 1 || !classes[0].Meta.Started || t > classes[0].Meta.NewestIn(r.ScopeText()) {
		return date{t, &t}, nil
	}
	// The latest time in the records does not move when one is deleted.
	rows, unchanged := countHeld(classes[0].Class, s)
	switch {
	case !unchanged:
	case rows == classes[0].Len() || r.scope != nil:
		return date{stored: max(t, classes[0].Meta.Clock)}, nil
	case s.Commit != nil:
		return date{max(s.Commit.Time, classes[0].Meta.Clock), &t}, nil
	case s.Modified == nil:
		return date{cmp.Or(r.Started, now), &t}, nil
	case t == classes[0].Meta.Clock && !r.SkipBad:
		return date{}, fmt.Errorf("it only deletes records, so its latest %s does not tell when; date the snapshots in another way, such as --time-from @name or @mtime", r.TimeFrom)
	}
	return date{t, &t}, nil
}

// countHeld counts a snapshot's rows of a class, as long as the class holds them just so.
func countHeld(class *ledger.Class, s *extract.Snapshot) (rows int, all bool) {
	for key, row := range s.Of(class.Name) {
		if held, err := class.Value(key); err != nil || held == nil || !value.Equal(held, row.Value) {
			return rows, false
		}
		rows++
	}
	return rows, true
}

// checkDelay tells whether a snapshot may take the time of its class's clock, which is past its own.
func (r *run) checkDelay(s *extract.Snapshot, class *feed.Class, d date, now stream.Time) error {
	reached, newest := class.Meta.Clock, class.Meta.NewestIn(r.ScopeText())
	overtaken := d.own != nil && *d.own < newest && newest <= now
	// The files of a backfill would all land on one instant, and --time means what it says.
	isPoll := r.Time == nil && (len(r.reader.Sources) == 1 || s.Commit != nil) || r.scope != nil
	switch {
	case s.Time == nil && overtaken:
		return fmt.Errorf("a poll that started after it has been stored, at %v, and %w", newest, ledger.ErrBehind)
	case s.Time == nil && reached > now+clock.Day:
		_, err := ledger.Present(now, class.Class)
		return source.Fatal(err)
	case s.Time != nil && (overtaken || !isPoll || reached-d.stored > longestDelay || newest == stream.MinTime && r.scope == nil):
		return class.CheckTime(d.stored)
	case s.Time == nil && reached > now+clock.Minute:
		r.Warn.Printf("class %s has a write dated %v, in the future, so %s is stored with that time; check this machine's clock", class.Name, reached, s.Name)
	}
	return nil
}

// localTime returns a snapshot's time, or its second moment if the clocks have gone back since the last poll.
// That does not hold for a run that may be reading files again, whose times go back in any case.
func (r *run) localTime(s *extract.Snapshot, classes []*feed.Class) stream.Time {
	t := s.Time.First
	resuming := r.SkipBad && r.feed.Stored == 0 && r.TimeFrom != "" && s.Path != ""
	if len(r.behind) > 0 || resuming {
		return t
	}
	for _, class := range classes {
		if class.Meta.Started && t < s.Time.Second {
			t = s.Time.After(class.Meta.Clock)
		}
	}
	return t
}
