// Package ledger turns edits of a class's records into deltas. It keeps what
// that takes: the live records, their versions, and the class's rules and clock.
// It knows nothing of files; a database stores what it writes, or a Printed prints it.
package ledger

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/partition"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/shard"
	"github.com/deltapipe/deltapipe/stream"
)

// A Tx is an open transaction on some classes.
type Tx interface {
	// Class returns the named class, which is empty if it is new.
	Class(name string) (*Class, error)
	// Feed returns what is remembered about the named source of snapshots.
	Feed(name string) *Feed
}

// Meta is the part of a class that its deltas do not tell.
type Meta struct {
	// First and Clock are the times of its first and last line, once Started.
	Started bool        `json:"started"`
	First   stream.Time `json:"first"`
	Clock   stream.Time `json:"clock"`

	// Shard is set if the class holds only that shard of its records.
	Shard shard.Shard `json:"share,omitzero"`

	Rules    []string `json:"rules,omitempty"`
	Settings Settings `json:"settings,omitempty"`
	Counter  int64    `json:"counter,omitempty"`
	Ingested int64    `json:"ingested"` // bytes of input
	Events   Events   `json:"events,omitzero"`
	Polls    Polls    `json:"polls,omitzero"`
	Commits  Commits  `json:"commits,omitzero"`
	// Added is the time of the last input whose ids were made up for it, which is neither a poll nor a log.
	Added *stream.Time `json:"added,omitempty"`
	Names Names        `json:"names,omitzero"`
	// Nested are the paths inside those fields, with [1] for any element. Always is then whenever the record had the path above.
	Nested  Names   `json:"nested,omitzero"`
	Repeats Repeats `json:"repeats,omitzero"`

	DeletedIDs DeletedIDs `json:"deleted_ids,omitzero"`
	Partial    Partial    `json:"partial,omitempty"`
	// Latest has the last snapshot of each scope.
	Latest map[string]Latest `json:"latest,omitempty"`
}

// Events tells how many events were stored with the time of the last one.
type Events struct {
	Last   stream.Time `json:"last"`
	AtLast int64       `json:"at_last"`
}

// Notes are facts about single records that are no part of their history.
type Notes struct {
	// Seen holds when each key was last reported, in a class whose records expire.
	Seen map[string]stream.Time `json:"seen,omitzero"`
	// Totals holds the running totals of records that have expired, by key and path.
	Totals map[string]map[string]string `json:"totals,omitempty"`
	Logs   *Logs                        `json:"logs,omitempty"`
}

// A Class is the live records of one class.
type Class struct {
	Name  string
	Meta  *Meta
	Notes Notes
	live

	out      stream.Sink
	rules    partition.Rules
	byField  bool
	retired  int64 // the highest version of a deleted record
	unticked bool
	names    map[string]bool // those of Meta.Names
	nested   *nested

	event   stream.Event
	differ  record.Differ
	layout  layout
	changed []stream.Attr // reused by UpdateFields
}

// NewClass returns an empty class that writes its deltas to out. It writes
// each before it applies it, so that out can take a checkpoint first.
func NewClass(name string, meta *Meta, out stream.Sink) (*Class, error) {
	rules, err := partition.Parse(meta.Rules...)
	return &Class{Name: name, Meta: meta, out: out, rules: rules, byField: rules.ByField(name)}, err
}

// Replay takes in a line that was stored earlier.
func (c *Class) Replay(e *stream.Event) {
	if e.Op == stream.Begin {
		c.retired, _ = strconv.ParseInt(string(e.Field("retired")), 10, 64)
	}
	if !e.Op.HasKey() {
		return
	}
	var held *entry
	isNew := false
	if e.Op.IsWhole() {
		held, isNew = c.entries.Add(e.Key)
	} else if held = c.entries.Get(e.Key); held == nil {
		return
	}
	switch {
	case e.Op == stream.Delete:
		c.retired = max(c.retired, held.version)
		c.remove(e.Key, held)
		return
	case e.Op == stream.State:
		held.version, _ = strconv.ParseInt(string(e.Field("version")), 10, 64)
	case isNew:
		held.version = c.retired + 1
	default:
		held.version++
	}
	c.apply(held, e)
}

// Checkpoint writes the begin and state lines from which Replay restores c.
func (c *Class) Checkpoint(t stream.Time, out stream.Sink) error {
	e := stream.NewBegin(t, "", false)
	if c.retired > 0 {
		e.Extra = []stream.Attr{{Name: "retired", Value: strconv.AppendInt(nil, c.retired, 10)}}
	}
	if err := out.Write(e); err != nil {
		return err
	}
	e.Op, e.Extra = stream.State, []stream.Attr{{Name: "version"}}
	for _, key := range c.Keys() {
		e.Key, e.Set = key, c.Record(key).Attrs()
		e.Extra[0].Value = strconv.AppendInt(e.Extra[0].Value[:0], c.Version(key), 10)
		if err := out.Write(e); err != nil {
			return err
		}
	}
	return nil
}

// SkipVersions moves every version past all that the next n deltas could have given out.
func (c *Class) SkipVersions(n int64) {
	for _, held := range c.entries.All() {
		c.retired = max(c.retired, held.version)
	}
	c.retired += n
	for _, held := range c.entries.All() {
		held.version = c.retired
	}
}

// ErrBehind is wrapped by the error of CheckTime.
var ErrBehind = errors.New("a history only grows forward")

// CheckTime refuses a time that is behind the class's clock.
func (c *Class) CheckTime(t stream.Time) error {
	if c.Meta.Started && t < c.Meta.Clock {
		return fmt.Errorf("it is dated %v, but class %s has reached %v, and %w; noam-ingest --late stores an older full snapshot, and other data needs a class of its own",
			t, c.Name, c.Meta.Clock, ErrBehind)
	}
	return nil
}

// Present returns the time for a write to some classes when this machine's clock reads now.
// If that clock has stepped back by up to a minute, as NTP can make it, the write takes the classes' time.
func Present(now stream.Time, classes ...*Class) (stream.Time, error) {
	t := now
	for _, c := range classes {
		if !c.Meta.Started {
			continue
		}
		if t = max(t, c.Meta.Clock); t-now > clock.Minute {
			return 0, fmt.Errorf("this machine's clock reads %v, which is %s behind the last write to class %s, at %v; set the clock right, or if that write was dated ahead, wait until then",
				now, clock.Describe(t-now), c.Name, t)
		}
	}
	return t, nil
}

// CheckNotFuture keeps one wrong date from blocking a class until that day.
func CheckNotFuture(t stream.Time) error {
	if t > clock.Now()+clock.Day {
		return fmt.Errorf("it is dated %v, more than a day in the future; check where its time comes from, and this machine's clock", t)
	}
	return nil
}

func (c *Class) write(e stream.Event) error {
	if err := c.CheckTime(e.Time); err != nil {
		return err
	}
	c.event = e
	if err := c.out.Write(&c.event); err != nil {
		return err
	}
	c.learnNames(&c.event)
	c.Replay(&c.event)
	if !c.Meta.Started {
		c.Meta.Started, c.Meta.First, c.Meta.DeletedIDs.Known = true, e.Time, true
	}
	if e.Op == stream.Delete {
		c.Meta.Retire(e.Key)
	}
	c.Meta.Clock, c.unticked = e.Time, e.Op != stream.Tick
	return nil
}

// Tick moves the clock to t, and ends the instant.
func (c *Class) Tick(t stream.Time) error {
	err := c.write(stream.Event{Time: t, Op: stream.Tick})
	if err == nil {
		c.MarkPartial(t)
	}
	return err
}

// Settle ends the instant, if deltas were written since the last tick.
func (c *Class) Settle() error {
	if !c.unticked {
		return nil
	}
	return c.Tick(c.Meta.Clock)
}

// Poll is Tick for the end of a snapshot, which a regular job is expected to repeat.
func (c *Class) Poll(t stream.Time) error {
	if err := c.endSnapshot(t); err != nil {
		return err
	}
	c.Meta.Polls.add(t)
	return nil
}
