package load

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/model/classglob"
	"github.com/deltapipe/deltapipe/internal/model/droplimit"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/header"
	"github.com/deltapipe/deltapipe/stream"
)

// Options say what becomes of the live records that a stream's checkpoint lacks. With none, it is refused.
type Options struct {
	// Mirror deletes them, and counts the checkpoint as a poll. Upsert leaves them.
	Mirror, Upsert bool
	// Classes are mirrored even if the stream has no record of them.
	Classes classglob.List
	// MaxDrop, if set, is the percentage of a class that a mirror may delete.
	MaxDrop *float64
}

// A checkpoint is the state lines of a stream, or else its first span. A stream
// with neither may be mere edits, and says nothing of the records that it lacks.
type checkpoint struct {
	time   stream.Time
	exists bool
	isSpan bool
	ended  bool
	// sizes has the classes that the stream speaks for, and how many records each had before.
	sizes map[string]int
	// named are those that it speaks for though it may have no record of them.
	named classglob.List
}

func newCheckpoint(begin *stream.Event, o Options) checkpoint {
	named := slices.Concat(o.Classes, header.Texts(begin.Field(header.Empty)))
	return checkpoint{time: begin.Time, exists: o.Mirror || len(named) > 0, named: named, sizes: map[string]int{}}
}

func (c checkpoint) clone() checkpoint {
	c.sizes = maps.Clone(c.sizes)
	return c
}

// endsAt reports whether e is the first line after the checkpoint.
func (c *checkpoint) endsAt(e *stream.Event) bool {
	switch {
	case c.ended || e.Op == stream.State:
		return false
	case c.isSpan:
		return !e.Op.HasKey() || e.Time > c.time
	}
	return e.Op != stream.Span || len(c.sizes) > 0
}

// compare comes before each line. It deals with the records that the checkpoint lacks, once it is known which.
func (a *appender) compare(e *stream.Event) error {
	c := &a.checkpoint
	if c.endsAt(e) {
		if err := a.endCheckpoint(e); err != nil {
			return err
		}
	} else if !c.ended {
		c.exists = true
		if e.Op == stream.Span {
			c.isSpan, c.time = true, e.Time
		}
	}
	name, _ := stream.SplitKey(e.Key)
	if _, met := c.sizes[name]; met || !e.Op.HasKey() || !c.exists {
		return nil
	}
	if err := a.measure(name); err != nil || !c.ended || !e.Op.IsWhole() {
		return err
	}
	return a.dropUnchecked(name) // the checkpoint had none of this class
}

func (a *appender) measure(name string) error {
	class, err := a.class(name)
	if _, met := a.checkpoint.sizes[name]; err == nil && !met {
		a.checkpoint.sizes[name] = class.Len()
	}
	return err
}

func (a *appender) endCheckpoint(next *stream.Event) error {
	c := &a.checkpoint
	c.ended = true
	named := c.named.Names()
	if len(named) < len(c.named) {
		named = append(named, c.named.Among(a.tx.View.Classes())...)
	}
	for _, name := range named {
		if err := a.measure(name); err != nil {
			return err
		}
	}
	if a.Mirror && len(c.sizes) == 0 && next.Op == stream.End {
		return errors.New("the stream has no record, so --mirror cannot tell which classes to empty; name them with --class")
	}
	names := slices.Sorted(maps.Keys(c.sizes))
	for _, name := range names {
		if err := a.dropUnchecked(name); err != nil {
			return err
		}
	}
	if !a.Mirror {
		return nil
	}
	a.latest, a.latestTime = names, c.time
	if next.Op == stream.Tick && next.Time == c.time {
		return nil // which is the poll
	}
	return a.poll(c.time, names)
}

// dropUnchecked deals with the live records of a class that the checkpoint lacks.
func (a *appender) dropUnchecked(name string) error {
	class, err := a.class(name)
	if err != nil || a.followed != nil && class.Meta.Clock > a.checkpoint.time { // its overlap is still to come
		return err
	}
	return a.dropAbsent(class, a.checkpoint.time, a.checkpoint.sizes[name])
}

// dropAbsent deals with the live records that the stream lacks at t. The class had a number of records before.
func (a *appender) dropAbsent(class *ledger.Class, t stream.Time, before int) error {
	if a.Upsert || before == 0 {
		return nil
	}
	var absent []string
	for key := range class.All() {
		if _, introduced := a.theirs[key]; !introduced {
			absent = append(absent, key)
		}
	}
	if len(absent) == 0 {
		return nil
	}
	slices.Sort(absent)
	if !a.Mirror {
		return fmt.Errorf("the stream's checkpoint lacks %s of the class %s, first %.200s; add --mirror to delete what it lacks, or --upsert to leave that",
			fault.Count(len(absent), "live record"), class.Name, absent[0])
	}
	share := droplimit.Share{Class: class.Name, Absent: len(absent), Of: before, Added: class.Len() - before}
	if err := share.CheckShrinking(a.MaxDrop); err != nil {
		return fmt.Errorf("the stream is refused: %w", err)
	}
	for _, key := range absent {
		if err := a.delete(class, t, key); err != nil {
			return err
		}
	}
	return nil
}

// checkResumption refuses a stream that goes on from another position than the history's.
func (a *appender) checkResumption() error {
	where, given, err := header.WhereOf(a.begin)
	if given && a.tx.Feed(where.Feed).Positions[where.Source()] != where.At {
		return errors.New("the stream goes on from a position that this history does not have; give watch and append the same --db, and run only one such pipeline")
	}
	return err
}

// tick records a tick. Unless it is a follower's, it names no class, so it is a poll of those that changed last, and the others keep their clocks.
// One that tells a source's position is a poll only if it says so, since changes come at no regular pace.
func (a *appender) tick(e *stream.Event) error {
	if err := a.follow(e); err != nil {
		return err
	}
	if a.keepsClasses() {
		return a.copyPolls(e)
	}
	where, given, err := header.WhereOf(e)
	if err != nil {
		return err
	} else if !given {
		if a.takeMark(e) {
			return nil
		}
		return a.poll(e.Time, a.latest)
	}
	a.tx.Feed(where.Feed).SetPosition(where.Source(), where.At)
	if where.Poll {
		return a.poll(e.Time, where.Classes)
	}
	return nil
}
