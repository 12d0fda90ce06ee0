package ingest

import (
	"errors"
	"fmt"
	"slices"

	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// lateness is what a run with --late knows of its open transaction.
type lateness struct {
	past *db.Past     // set if it takes late snapshots, and so no others
	last *stream.Time // of the snapshot before
	// grew tells that the snapshot before was not late.
	grew bool
}

func (o *Options) checkLate() error {
	switch {
	case !o.Late:
		return nil
	case o.isPartial() || o.Expire != nil:
		return fault.Usage("--late takes only full snapshots, since the history does not tell what else would have followed; " +
			"leave out --upsert, --patch, --expire, --events, @counter and @uuid, or give the older data a class of its own")
	case o.Time == nil && o.TimeFrom == "":
		return fault.Usage("--late needs each snapshot's time; give --time or --time-from")
	}
	return nil
}

// storeAtAnyTime is store, but with --late it also takes a snapshot that is behind its classes' clocks.
func (j *Job) storeAtAnyTime(s *snapshot) error {
	writer, isDatabase := j.book.(*db.Writer)
	if !j.Late || j.TimeIsNow || !isDatabase {
		return j.store(s)
	}
	t, before := *s.time, j.late
	if err := j.begin(); err != nil {
		return err
	}
	classes, err := j.coveredClasses(s)
	if err != nil {
		return err
	}
	if second := j.pollTime(s, t, classes); second != t {
		return fmt.Errorf("the clocks showed its time twice, so it may be late, at %v, or new, at %v; say which with --time", t, second)
	}
	again := before.grew && *before.last == t
	late := slices.ContainsFunc(classes, func(c *ledger.Class) bool {
		return c.Meta.Started && (t < c.Meta.Clock || t == c.Meta.Clock && !again)
	})
	if before.last != nil && (late == before.grew || t < *before.last) {
		if err := j.commit(); err != nil {
			return err
		}
		j.late = lateness{}
		return j.storeAtAnyTime(s)
	}
	if j.late.last, j.late.grew = &t, !late; !late {
		return j.store(s)
	}
	if j.late.past == nil {
		j.late.past = writer.Past()
	}
	return j.insert(s, classes, t)
}

// insert checks everything before it writes anything, as store does.
func (j *Job) insert(s *snapshot, classes []*ledger.Class, t stream.Time) error {
	if s.incomplete {
		return errors.New("it has a skipped row, and only a full snapshot can be late; mend the row")
	}
	names, err := j.lacking(s, classes, t)
	if err != nil {
		return err
	}
	changes := make([]*change, len(names))
	for i, name := range names {
		class, err := j.late.past.Insert(name, t)
		if err != nil {
			return fatal{err}
		}
		present := classes[slices.IndexFunc(classes, func(c *ledger.Class) bool { return c.Name == name })]
		if _, err := j.adopt(present); err != nil {
			return fatal{err}
		}
		class.Meta.Settings = present.Meta.Settings
		if changes[i], err = j.plan(class, s, t); err != nil {
			return err
		}
	}
	for i, c := range changes {
		if err := j.apply(c, s, t); err != nil {
			return fatal{fmt.Errorf("%s: %w", s.Name, err)}
		}
		j.late.past.Inserted(names[i], t)
	}
	return nil
}

// lacking returns the classes that are to get a late snapshot, unless one of them cannot take it.
func (j *Job) lacking(s *snapshot, classes []*ledger.Class, t stream.Time) (names []string, err error) {
	const cure = "; leave it out, or give it a class or database of its own"
	nextPoll, next := db.NoMore, map[string]stream.Time{}
	for _, class := range classes {
		if class.Meta.Started && j.Rules != nil && !slices.Equal(j.Rules.Strings(), class.Meta.Rules) {
			return nil, fault.Usage("--late does not change the rules of class %s; leave out --rule and --rules", class.Name)
		}
		place, err := j.late.past.Look(class.Name, t)
		if err != nil {
			return nil, fatal{err}
		}
		switch {
		case place.Stored != nil && !holdsJust(place.Stored, s):
			return nil, fmt.Errorf("it is dated %v, and class %s has other records stored with that very time; leave it out, or date it apart with --time", t, class.Name)
		case place.Stored != nil:
			continue
		case j.ClassFrom != "" && len(s.byClass[class.Name]) == 0 && !place.Begun: // the feed had not yet written to it
		case place.Refusal != nil:
			return nil, errors.New(place.Refusal.Error() + cure)
		case class.Notes.Seen != nil:
			return nil, fmt.Errorf("the records of class %s expire, and when each was reported is not kept%s", class.Name, cure)
		default:
			names, next[class.Name] = append(names, class.Name), place.Next
		}
		nextPoll = min(nextPoll, place.Next)
	}
	for _, name := range names {
		if next[name] != nextPoll || nextPoll == db.NoMore {
			return nil, fmt.Errorf("it has records of class %s, which was no part of the feed's next snapshot%s", name, cure)
		}
	}
	return names, nil
}

func holdsJust(class *ledger.Class, s *snapshot) bool {
	rows := 0
	for key, r := range s.of(class.Name) {
		if held, err := class.Value(key); err != nil || held == nil || !value.Equal(held, r.value) {
			return false
		}
		rows++
	}
	return rows == class.Len()
}

// commitBook ends the open transaction.
func (j *Job) commitBook() error {
	past := j.late.past
	if past == nil {
		return j.book.Commit()
	}
	j.late = lateness{}
	return past.Commit()
}
