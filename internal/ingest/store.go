package ingest

import (
	"fmt"
	"maps"
	"slices"

	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/drop"
	"github.com/deltapipe/deltapipe/internal/model/partition"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// A change is what a snapshot does to one class.
type change struct {
	class    *ledger.Class
	rules    partition.Rules
	items    []*item
	reported map[string]bool
	absent   []string // the keys that it deletes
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
	classes, err := j.coveredClasses(s.items)
	if err != nil {
		return err
	}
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

// coveredClasses returns the classes of the items, and those that the feed is answerable for.
func (j *Job) coveredClasses(items []item) (classes []*ledger.Class, err error) {
	names := map[string]bool{}
	if j.ClassFrom == "" {
		names[j.Class] = true
	} else {
		for _, name := range j.feed().Classes {
			names[name] = true
		}
		for _, it := range items {
			names[it.class] = true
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
	c = &change{class: class, reported: make(map[string]bool, class.Len())}
	if c.rules, err = j.rulesFor(class); err != nil {
		return nil, fatal{err}
	}
	for i := range s.items {
		if it := &s.items[i]; it.class == class.Name {
			if err := j.prepare(class, c.rules, it, t); err != nil {
				return nil, fmt.Errorf("%v: %w", it.place, err)
			}
			c.items, c.reported[it.key] = append(c.items, it), true
		}
	}
	if j.isPartial() {
		return c, nil
	}
	for key := range class.All() {
		if !c.reported[key] && (j.Expire == nil || j.hasExpired(class, key, t)) {
			c.absent = append(c.absent, key)
		}
	}
	slices.Sort(c.absent)
	if err := c.dropped().Check(j.MaxDrop); err != nil {
		return nil, err
	}
	return c, nil
}

func (c *change) dropped() drop.Share {
	return drop.Share{Class: c.class.Name, Absent: len(c.absent), Of: c.class.Len()}
}

// prepare settles an item's value and its attributes.
func (j *Job) prepare(class *ledger.Class, rules partition.Rules, it *item, t stream.Time) (err error) {
	if j.Patch && !j.hasExpired(class, it.key, t) {
		old, err := class.Value(it.key)
		if err != nil {
			return err
		}
		it.value = value.Merge(old, it.value)
	}
	if key := it.key; it.attrs == nil {
		if key == "" {
			key = stream.JoinKey(class.Name, "new")
		}
		it.attrs, err = ledger.Split(rules, key, it.value)
	}
	return err
}

func (j *Job) apply(c *change, s *snapshot, t stream.Time) error {
	class := c.class
	c.dropped().Warn(j.MaxDrop, j.warn, s.Name)
	for _, it := range c.items {
		j.warnOfTwin(class, it.key, c.reported)
	}
	// In a full snapshot a record is there or not; only time tells that of a partial one.
	if err := j.expire(class, t, func(key string) bool { return c.reported[key] && !j.isPartial() }); err != nil {
		return err
	}
	for _, key := range c.absent {
		if class.Has(key) {
			if err := class.Delete(t, key); err != nil {
				return err
			}
		}
	}
	if err := class.SetRules(t, c.rules, func(key string) bool { return c.reported[key] }); err != nil {
		return err
	}
	for _, it := range c.items {
		if err := j.put(class, it, t); err != nil {
			return err
		}
	}
	if len(s.items) == 0 || j.ClassFrom == "" {
		class.Meta.Ingested += s.size
	} else {
		class.Meta.Ingested += s.size * int64(len(c.items)) / int64(len(s.items))
	}
	if s.commit != nil {
		return class.Commit(t)
	}
	if j.makesIDs() { // new records come at no steady pace
		return class.Tick(t)
	}
	return class.Poll(t)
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
