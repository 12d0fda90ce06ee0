package ingest

import (
	"fmt"
	"maps"
	"slices"

	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/droplimit"
	"github.com/deltapipe/deltapipe/internal/model/partition"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// A change is what a snapshot does to one class.
type change struct {
	class       *ledger.Class
	rules       partition.Rules
	rows, known int      // how many records it reports, and how many of those are live
	absent      []string // the keys that it deletes
}

// store checks everything before it writes anything, so that a snapshot is refused whole.
func (j *Job) store(s *snapshot) error {
	if err := j.begin(); err != nil {
		return err
	}
	t := clock.Now() // only now, with the lock held, is it in order with other writers
	if s.time != nil {
		t = *s.time
	}
	classes, err := j.coveredClasses(s)
	if err != nil {
		return err
	}
	t = j.pollTime(s, t, classes)
	if s.time == nil || j.TimeIsNow {
		if t, err = ledger.Present(t, classes...); err != nil {
			return fatal{err}
		}
	}
	changes := make([]*change, len(classes))
	for i, class := range classes {
		if changes[i], err = j.plan(class, s, t); err != nil {
			return err
		}
	}
	for _, c := range changes {
		if err := j.apply(c, s, t); err != nil {
			return fatal{fmt.Errorf("%s: %w", s.Name, err)}
		}
	}
	j.remember(classes)
	return nil
}

// coveredClasses returns the classes of a snapshot, and those that the feed is answerable for.
func (j *Job) coveredClasses(s *snapshot) (classes []*ledger.Class, err error) {
	names := map[string]bool{}
	if j.ClassFrom == "" {
		names[j.Class] = true
	} else {
		for _, name := range j.feed().Classes {
			names[name] = true
		}
		for name := range s.byClass {
			names[name] = true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(names)) {
		class, err := j.claim(name)
		if err != nil {
			return nil, err
		}
		classes = append(classes, class)
	}
	if j.ClassFrom == "" {
		return classes, nil
	}
	return classes, fatally(j.feed().Claim(j.Class, j.Shard))
}

// claim returns a class, if it holds the share that this run brings.
func (j *Job) claim(name string) (*ledger.Class, error) {
	if slices.Contains(j.IDs, counterID) {
		if err := j.book.LearnDeletedIDs(name); err != nil {
			return nil, fatally(err)
		}
	}
	class, err := j.book.Class(name)
	if err == nil {
		err = class.Claim(j.Shard)
	}
	return class, fatally(err)
}

// remember notes what a feed with several classes has fed, and under which rules.
func (j *Job) remember(classes []*ledger.Class) {
	if j.ClassFrom == "" {
		return
	}
	feed := j.feed()
	feed.Classes = nil
	for _, class := range classes {
		feed.Classes = append(feed.Classes, class.Name)
	}
	if j.Rules != nil {
		feed.Rules = j.Rules.Strings()
	}
}

func (j *Job) rulesFor(class *ledger.Class) (partition.Rules, error) {
	if j.Rules != nil {
		return j.Rules, nil
	}
	if !class.Meta.Started && j.ClassFrom != "" {
		return partition.Parse(j.feed().Rules...)
	}
	return class.Rules(), nil
}

func (j *Job) plan(class *ledger.Class, s *snapshot, t stream.Time) (c *change, err error) {
	if err := class.CheckTime(t); err != nil {
		return nil, err
	}
	c = &change{class: class}
	if c.rules, err = j.rulesFor(class); err != nil {
		return nil, fatal{err}
	}
	ignored, err := j.adopt(class)
	if err != nil {
		return nil, fatal{err}
	}
	byField := c.rules.ByField(class.Name)
	for key, r := range s.of(class.Name) {
		if c.rows++; class.Has(key) {
			c.known++
		}
		if !ignored.IsEmpty() {
			r.value, r.attrs = ignored.Remove(r.value), nil
		}
		if err := j.prepare(c, byField, key, r, t); err != nil {
			return nil, fmt.Errorf("%v: %w", r.place(), err)
		}
	}
	if j.isPartial() || s.incomplete || c.known == class.Len() {
		return c, nil
	}
	for key := range class.All() {
		if !s.has(key) && (j.Expire == nil || j.hasExpired(class, key, t)) {
			c.absent = append(c.absent, key)
		}
	}
	slices.Sort(c.absent)
	if err := c.dropped().Check(j.MaxDrop); err != nil {
		return nil, err
	}
	return c, nil
}

func (c *change) dropped() droplimit.Share {
	return droplimit.Share{Class: c.class.Name, Absent: len(c.absent), Of: c.class.Len()}
}

// prepare settles a row's value, and makes sure that it can be split.
func (j *Job) prepare(c *change, byField bool, key string, r *row, t stream.Time) error {
	if j.makesIDs() {
		key = stream.JoinKey(c.class.Name, "new")
	} else if j.Patch && !j.hasExpired(c.class, key, t) {
		old, err := c.class.Value(key)
		if err != nil {
			return err
		}
		r.value = value.Merge(old, r.value)
	}
	if r.attrs != nil || byField && ledger.IsSmall(key, r.value) {
		return nil
	}
	attrs, err := ledger.Split(c.rules, key, r.value)
	if r.unchanged = err == nil && !j.makesIDs() && c.class.Holds(key, attrs); !r.unchanged {
		r.attrs = new(attrs)
	}
	return err
}

func (j *Job) apply(c *change, s *snapshot, t stream.Time) error {
	class := c.class
	c.dropped().Warn(j.MaxDrop, j.warn, s.Name)
	if c.known < c.rows && !j.makesIDs() {
		for key := range s.of(class.Name) {
			j.warnOfTwin(class, key, s.has)
		}
	}
	// In a full snapshot a record is there or not; only time tells that of a partial one.
	if err := j.expire(class, t, func(key string) bool { return s.has(key) && !j.isPartial() }); err != nil {
		return err
	}
	j.warnOfFooter(class, s)
	for _, key := range slices.Concat(c.absent, s.gone) {
		if class.Has(key) {
			if err := class.Delete(t, key); err != nil {
				return err
			}
		}
	}
	if err := class.SetRules(t, c.rules, s.has); err != nil {
		return err
	}
	for key, r := range s.of(class.Name) {
		if err := j.putRow(class, key, r, t); err != nil {
			return err
		}
	}
	if s.rows.Len() == 0 || j.ClassFrom == "" {
		class.Meta.Ingested += s.size
	} else {
		class.Meta.Ingested += s.size * int64(c.rows) / int64(s.rows.Len())
	}
	if j.isPartial() || j.Expire != nil || s.incomplete {
		class.MarkPartial(t)
	}
	if s.commit != nil {
		return class.Commit(t)
	}
	if j.makesIDs() { // new records come at no steady pace
		return class.Tick(t)
	}
	return class.Poll(t)
}

func (j *Job) putRow(class *ledger.Class, key string, r *row, t stream.Time) (err error) {
	if j.makesIDs() {
		key = class.NewKey(j.IDs[0] == uuidID)
	}
	if r.attrs != nil {
		err = class.PutSplit(t, key, *r.attrs)
	} else if !r.unchanged || !class.Has(key) { // it may have expired just now
		err = class.Put(t, key, r.value)
	}
	j.markSeen(class, key, t)
	return err
}

func (j *Job) put(class *ledger.Class, it *item, t stream.Time) error {
	if it.key == "" {
		it.key = class.NewKey(j.IDs[0] == uuidID)
	}
	if err := class.PutSplit(t, it.key, it.attrs); err != nil {
		return err
	}
	j.markSeen(class, it.key, t)
	return nil
}
