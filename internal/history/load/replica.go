package load

import (
	"fmt"
	"maps"
	"slices"

	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/model/header"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/stream"
)

// A replica is what an appender knows of a stream from tau --follow. Such a stream may
// start before the time that the copy has reached, but not after it, or changes would be missed.
type replica struct {
	// followed is nil for any other stream.
	followed map[string]header.Class
	// isResumed is set if the copy had some of those classes before.
	isResumed bool
	// met has the classes of which the stream has had a record, and overlaps those that it is still catching up with.
	met      map[string]bool
	overlaps map[string]*overlap
}

// An overlap follows the stream's records of a class through the time that the copy already has.
type overlap struct {
	through stream.Time
	records record.Table
	// changedLast has the keys with a delta at that very time, which the copy may not have got.
	changedLast map[string]bool
}

// pastsFeed is the feed whose positions hold the header.Class.Past of each class that was copied.
const pastsFeed = "tau --follow"

// restart comes before each attempt at the first transaction, which lasts until the stream has caught up.
func (r *replica) restart() { r.met, r.overlaps = map[string]bool{}, map[string]*overlap{} }

// checkGap refuses a stream that starts after commits which the copy lacks, or whose past is no longer the copy's.
func (a *appender) checkGap() error {
	if a.Mirror || a.Upsert {
		return nil
	}
	from, lagging := a.begin.Time, ""
	for _, name := range slices.Sorted(maps.Keys(a.followed)) {
		ours, theirs := a.tx.View.Class(name), a.followed[name]
		if ours == nil {
			continue
		}
		if past := a.tx.Feed(pastsFeed).Positions[name]; past != "" && past != theirs.Past {
			return fmt.Errorf("the past of class %s was changed by --late or erase after this database copied it; "+
				"make a new copy, or add --mirror to go on from the stream's state", name)
		}
		a.isResumed = true
		if ours.Clock < min(from, stream.Time(theirs.Clock)) {
			from, lagging = ours.Clock, name
		}
	}
	if lagging == "" {
		return nil
	}
	return a.gapError(lagging, from)
}

func (a *appender) gapError(class string, from stream.Time) error {
	return fmt.Errorf("the stream starts at %v, so this database would miss the changes to class %s from %v until then; "+
		"start it earlier, as with tau %[3]v --follow, or add --mirror to go on without them", a.begin.Time, class, from)
}

// skip reports whether the copy already has what a line says.
func (a *appender) skip(e *stream.Event) (skipped bool, err error) {
	if !e.Op.HasKey() {
		if e.Op == stream.End || header.IsPresent(e) {
			err = a.catchUpAll(e.Time)
		}
		return false, err
	}
	name, _ := stream.SplitKey(e.Key)
	if !a.met[name] {
		if err := a.meet(name, e); err != nil {
			return false, err
		}
	}
	o := a.overlaps[name]
	if o == nil || e.Time > o.through {
		return false, a.catchUp(name)
	}
	o.records.Apply(e)
	if e.Time == o.through && e.Op != stream.State {
		o.changedLast[e.Key] = true
	}
	return true, nil
}

// meet comes before the stream's first line about a class.
func (a *appender) meet(name string, e *stream.Event) error {
	class, err := a.class(name)
	if err != nil {
		return err
	}
	a.met[name] = true
	theirs, isFollowed := a.followed[name]
	if isFollowed && !a.checkpoint.isSpan {
		a.copyClass(class, theirs)
	}
	switch isNew := !class.Meta.Started; {
	case isNew && isFollowed && a.isResumed && e.Op == stream.State:
		return a.gapError(name, stream.Time(theirs.First))
	case !isNew && !a.committed && e.Time <= class.Meta.Clock:
		a.overlaps[name] = &overlap{class.Meta.Clock, record.Table{}, map[string]bool{}}
		a.checkpoint.sizes[name] = 0 // catchUp compares the class, in place of the checkpoint
	}
	return nil
}

// copyClass takes over what a follower tells of a class.
func (a *appender) copyClass(class *ledger.Class, theirs header.Class) {
	a.tx.Feed(pastsFeed).SetPosition(class.Name, theirs.Past)
	if _, err := ledger.ParseStale(theirs.Stale); err == nil && theirs.Stale != "" {
		class.Meta.Settings = class.Meta.Settings.With(ledger.Settings{ledger.StaleSetting: {theirs.Stale}})
	}
}

// follow takes in the classes that a tick tells of.
func (a *appender) follow(tick *stream.Event) error {
	followed, err := header.Read[header.Class](tick, header.Followed)
	if err != nil || a.followed == nil {
		return err
	}
	for name, theirs := range followed {
		if theirs.Events && !a.followed[name].Events {
			a.eventClasses = append(a.eventClasses, name)
		}
		a.followed[name] = theirs
		if !a.met[name] || a.checkpoint.isSpan {
			continue
		}
		class, err := a.class(name)
		if err != nil {
			return err
		}
		a.copyClass(class, theirs)
	}
	return nil
}

func (a *appender) catchUpAll(present stream.Time) error {
	for _, name := range slices.Sorted(maps.Keys(a.overlaps)) {
		if err := a.classes[name].CheckTime(present); err != nil {
			return err
		}
		if err := a.catchUp(name); err != nil {
			return err
		}
	}
	return nil
}

// catchUp ends a class's overlap, if it has one. The stream and the copy must then agree.
func (a *appender) catchUp(name string) error {
	o, class := a.overlaps[name], a.classes[name]
	if o == nil {
		return nil
	}
	delete(a.overlaps, name)
	before := class.Len()
	for _, key := range slices.Sorted(maps.Keys(o.records)) {
		version := class.Version(key)
		if err := a.put(class, o.through, o.records[key]); err != nil {
			return err
		}
		if class.Version(key) != version && !o.changedLast[key] && !a.Mirror && !a.Upsert {
			return fmt.Errorf("the stream and this database differ in %.200s at %v, as when the past of one was changed; "+
				"make a new copy, or add --mirror to go on from the stream's state", key, o.through)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(o.changedLast)) {
		if o.records[key] == nil && class.Has(key) {
			if err := a.delete(class, o.through, key); err != nil {
				return err
			}
		}
	}
	return a.dropAbsent(class, o.through, before)
}

// keepsClasses reports whether the stream's records are those of the followed classes, and so share their polls.
// The results of phi and psi are not.
func (a *appender) keepsClasses() bool {
	for name := range a.followed {
		if a.met[name] {
			return !a.checkpoint.isSpan
		}
	}
	return a.followed != nil && len(a.met) == 0
}

// copyPolls records the polls that a tick tells of, unless the copy has them.
func (a *appender) copyPolls(tick *stream.Event) error {
	polls, err := header.Read[[]header.Time](tick, header.Polled)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(polls)) {
		if !a.met[name] && a.tx.View.Class(name) == nil {
			continue
		}
		for _, t := range polls[name] {
			if err := a.copyPoll(name, stream.Time(t)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (a *appender) copyPoll(name string, t stream.Time) error {
	class, err := a.class(name)
	if err != nil {
		return err
	}
	if last, polled := class.Meta.Polls.Last(); polled && t <= last || t < class.Meta.Clock && class.Meta.Started {
		return nil
	}
	if o := a.overlaps[name]; o != nil && t > o.through {
		if err := a.catchUp(name); err != nil {
			return err
		}
	}
	if err := ledger.CheckNotFuture(t); err != nil {
		return err
	}
	return class.Poll(t)
}
