package ingest

import (
	"fmt"
	"slices"

	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/ingest/extract"
	"github.com/deltapipe/deltapipe/internal/ingest/feed"
	"github.com/deltapipe/deltapipe/internal/ingest/source"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// A change is what a snapshot does to one class.
type change struct {
	*feed.Class
	rows, known int      // how many records it reports, and how many of those are live
	absent      []string // the keys that it deletes
}

// write checks everything before it writes anything, so that a snapshot is refused whole.
func (r *run) write(s *extract.Snapshot, classes []*feed.Class, t stream.Time) (err error) {
	changes := make([]*change, len(classes))
	for i, class := range classes {
		if changes[i], err = r.plan(class, s, t); err != nil {
			return err
		}
	}
	for _, c := range changes {
		if err := r.apply(c, s, t); err != nil {
			return source.Fatal(fmt.Errorf("%s: %w", s.Name, err))
		}
	}
	return nil
}

func (r *run) plan(class *feed.Class, s *extract.Snapshot, t stream.Time) (*change, error) {
	if err := class.CheckTime(t); err != nil {
		return nil, err
	}
	c, byField := &change{Class: class}, class.Rules.ByField(class.Name)
	for key, row := range s.Of(c.Name) {
		c.rows++
		if c.Has(key) {
			c.known++
		}
		if err := r.prepare(c, byField, key, row, t); err != nil {
			return nil, fmt.Errorf("%v: %w", row.Place(), err)
		}
	}
	if r.isPartial() || s.Unchanged {
		return c, nil
	}
	return c, r.planDeletions(c, s, t)
}

// prepare settles a row's value, and makes sure that it can be split.
func (r *run) prepare(c *change, byField bool, key string, row *extract.Row, t stream.Time) error {
	if !c.Ignored.IsEmpty() {
		row.Value, row.Attrs = c.Ignored.Remove(row.Value), nil
	}
	if r.makesIDs() {
		key = stream.JoinKey(c.Name, "new")
	}
	if row.Attrs != nil || byField && ledger.IsSmall(key, row.Value) {
		return nil
	}
	if r.Patch && !c.HasExpired(key, t) {
		old, err := c.Value(key)
		if err != nil {
			return err
		}
		row.Value = value.Merge(old, row.Value)
	}
	attrs, err := ledger.Split(c.Rules, key, row.Value)
	row.Unchanged = err == nil && !r.makesIDs() && c.Holds(key, attrs)
	if !row.Unchanged {
		row.Attrs = new(attrs)
	}
	return err
}

func (r *run) apply(c *change, s *extract.Snapshot, t stream.Time) error {
	if c.known < c.rows && !r.makesIDs() {
		for key := range s.Of(c.Name) {
			c.WarnOfTwin(key, s.Has)
		}
	}
	if s.Unchanged {
		c.MarkSeenAgain(t)
	}
	// In a full snapshot a record is there or not; only time tells that of a partial one.
	if err := c.Expire(t, func(key string) bool { return r.isPartial() || !s.Has(key) }); err != nil {
		return err
	}
	for _, key := range slices.Concat(c.absent, s.Gone) {
		if !c.Has(key) {
			continue
		}
		if err := c.Delete(t, key); err != nil {
			return err
		}
	}
	if err := c.SetRules(t, c.Rules, s.Has); err != nil {
		return err
	}
	for key, row := range s.Of(c.Name) {
		if err := r.put(c, key, row, t); err != nil {
			return err
		}
	}
	if s.Len() == 0 || r.ClassFrom == "" {
		c.Meta.Ingested += s.Size
	} else {
		c.Meta.Ingested += s.Size * int64(c.rows) / int64(s.Len())
	}
	if r.isPartial() || r.Expire != nil || r.scope != nil || s.Bad.Refused+s.Bad.Skipped > 0 {
		c.MarkPartial(t)
	}
	switch {
	case s.Commit != nil:
		return c.Commit(t)
	case r.makesIDs(): // new records come at no steady pace
		c.Meta.Added = &t
		return c.Tick(t)
	}
	return c.Poll(t)
}

func (r *run) put(c *change, key string, row *extract.Row, t stream.Time) (err error) {
	if r.makesIDs() {
		key = c.NewKey()
	}
	switch {
	case row.Attrs != nil:
		err = c.PutSplit(t, key, *row.Attrs)
	case row.Unchanged && c.Has(key): // it may have expired just now
	case r.Patch:
		err = c.Patch(t, key, row.Value)
	default:
		err = c.Put(t, key, row.Value)
	}
	c.MarkSeen(key, t)
	row.Value, row.Attrs = nil, nil // the class has its own copy, and a large snapshot should not be held twice
	return err
}
