package ingest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/history/rewrite"
	"github.com/deltapipe/deltapipe/internal/ingest/extract"
	"github.com/deltapipe/deltapipe/internal/ingest/feed"
	"github.com/deltapipe/deltapipe/internal/ingest/source"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/stream"
)

// isLate reports whether a snapshot is to go into its classes' past. previous is the time of the one that the transaction has just added to their present.
func (r *run) isLate(s *extract.Snapshot, classes []*feed.Class, previous *stream.Time) (bool, error) {
	t := s.Time.First
	if second := r.localTime(s, classes); second != t {
		return false, fmt.Errorf("the clocks showed its time twice, so it may be late, at %v, or new, at %v; say which with --time", t, second)
	}
	again := previous != nil && *previous == t
	return slices.ContainsFunc(classes, func(c *feed.Class) bool {
		return c.Meta.Started && (t < c.Meta.Clock || t == c.Meta.Clock && !again)
	}), nil
}

// errOtherTransaction is for a snapshot that cannot follow the one before it in a transaction.
var errOtherTransaction = errors.New("it needs a transaction of its own")

// storeAtAnyTime is store for --late. A transaction takes either late snapshots, in the order of their times, or others.
func (b *batch) storeAtAnyTime(s *extract.Snapshot, classes []*feed.Class) error {
	var grown *stream.Time
	if b.past == nil {
		grown = b.last
	}
	late, err := b.isLate(s, classes, grown)
	if err != nil {
		return err
	}
	if b.last != nil && (late != (b.past != nil) || s.Time.First < *b.last) {
		return errOtherTransaction
	}
	b.last = &s.Time.First
	if !late {
		return b.store(s, classes)
	}
	if b.past == nil {
		b.past = rewrite.NewPast(b.tx.Book.(*db.Tx))
	}
	return b.insert(s, classes, s.Time.First)
}

// insert checks everything before it writes anything, as store does.
func (b *batch) insert(s *extract.Snapshot, classes []*feed.Class, t stream.Time) error {
	if bad := cmp.Or(s.Bad.FirstRefusal, s.Bad.FirstSkip); bad != nil {
		return fmt.Errorf("%w; only a full snapshot can be late, so mend the row", bad)
	}
	classes, err := b.lacking(s, classes, t)
	if err != nil {
		return err
	}
	for i, class := range classes {
		state, err := b.past.Insert(class.Name, t)
		if err != nil {
			return source.Fatal(err)
		}
		classes[i] = class.Earlier(state)
	}
	if err := b.write(s, classes, t); err != nil {
		return err
	}
	for _, class := range classes {
		b.past.Inserted(class.Name, t)
	}
	return nil
}

// lacking returns the classes that are to get a late snapshot, unless one of them cannot take it.
func (b *batch) lacking(s *extract.Snapshot, classes []*feed.Class, t stream.Time) (lacking []*feed.Class, err error) {
	const hint = "; leave it out, or give it a class or database of its own"
	nextPoll, next := db.NoMore, map[string]stream.Time{}
	for _, class := range classes {
		if class.Meta.Started && b.Rules != nil && !slices.Equal(b.Rules.Strings(), class.Meta.Rules) {
			return nil, fault.Usage("--late does not change the rules of class %s; leave out --rule and --rules", class.Name)
		}
		place, err := b.past.Look(class.Name, t)
		if err != nil {
			return nil, source.Fatal(err)
		}
		switch {
		case place.Stored != nil && !holdsJust(place.Stored, s):
			return nil, fmt.Errorf("it is dated %v, and class %s has other records stored with that very time; leave it out, or date it apart with --time", t, class.Name)
		case place.Stored != nil:
			continue
		case b.ClassFrom != "" && !slices.Contains(s.Classes(), class.Name) && !place.Begun: // the feed had not yet written to it
		case place.Refusal != nil:
			return nil, errors.New(place.Refusal.Error() + hint)
		case class.Notes.Seen != nil:
			return nil, fmt.Errorf("the records of class %s expire, and when each was reported is not kept%s", class.Name, hint)
		default:
			lacking, next[class.Name] = append(lacking, class), place.Next
		}
		nextPoll = min(nextPoll, place.Next)
	}
	for _, class := range lacking {
		if next[class.Name] != nextPoll || nextPoll == db.NoMore {
			return nil, fmt.Errorf("it has records of class %s, which was no part of the feed's next snapshot%s", class.Name, hint)
		}
	}
	return lacking, nil
}

func holdsJust(class *ledger.Class, s *extract.Snapshot) bool {
	rows, all := countHeld(class, s)
	return all && rows == class.Len()
}
