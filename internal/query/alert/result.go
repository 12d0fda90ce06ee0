package alert

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/stream"
)

// A result takes the pipeline's output, and finds the changes after a position.
type result struct {
	*query
	position stream.Time
	// isSilent is set if only the last results count, and not the way there.
	isSilent bool
	// isCaughtUp is set once firing agrees with records, and isClosed once no more output is final.
	isCaughtUp, isClosed bool

	records    record.Table
	unobserved stream.Unobserved
	// instant holds the lines at time now, until it is known to be whole. All is final through reached.
	instant      []*stream.Event
	now, reached stream.Time

	firing map[string]json.RawMessage
	// added stands in for firing if records are only added. It has those of the time addedAt.
	added   map[string]bool
	addedAt stream.Time
	changes []change
}

func newResult(q *query, c cursor, firing map[string]json.RawMessage, fromPresent bool) *result {
	r := &result{
		query: q, position: c.Position, isSilent: fromPresent || q.waitsForEnd, records: record.Table{}, now: stream.MinTime, reached: stream.MinTime,
		firing: maps.Clone(firing), added: map[string]bool{}, addedAt: c.Position,
	}
	for _, key := range c.Added {
		r.added[key] = true
	}
	return r
}

func (r *result) Write(e *stream.Event) error {
	if r.isClosed || e.Op == stream.Begin {
		return nil
	}
	if e.Time > r.now {
		if err := r.endInstant(e.Time - 1); err != nil {
			return err
		}
		r.now = e.Time
	}
	if e.Time > r.position && !r.isSilent {
		if err := r.catchUp(r.position); err != nil {
			return err
		}
	}
	switch {
	case e.Op == stream.Tick:
		if unobserved, isMark := e.Unobserved(); isMark {
			r.unobserved = unobserved
		}
		return r.endInstant(e.Time)
	case !e.Op.HasKey():
	case e.Time >= r.position && !r.waitsForEnd:
		r.instant = append(r.instant, e.Clone())
	case !r.onlyAdds:
		r.records.Apply(e)
	}
	return nil
}

// endInstant takes in the lines that were held, now that all is final through a time.
func (r *result) endInstant(through stream.Time) error {
	var keys []string
	for _, e := range r.instant {
		r.records.Apply(e)
		keys = append(keys, e.Key)
	}
	r.instant, r.reached = r.instant[:0], through
	slices.Sort(keys)
	keys = slices.Compact(keys)
	if r.onlyAdds {
		return r.add(keys)
	}
	if !r.isCaughtUp {
		return nil
	}
	return r.compare(keys, r.now)
}

// catchUp finds what differs from the last run's results, which is nothing unless the past was changed.
// The results of an unobserved class may depend on a time before this run's window, so they stay.
func (r *result) catchUp(t stream.Time) error {
	if r.isCaughtUp || r.onlyAdds {
		return nil
	}
	r.isCaughtUp = true
	keys := slices.Collect(maps.Keys(r.records))
	for key := range r.firing {
		class, _ := stream.SplitKey(key)
		stays := r.looksBack && r.unobserved.Has(class)
		if r.records[key] == nil && !stays {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return r.compare(keys, t)
}

func (r *result) compare(keys []string, t stream.Time) error {
	for _, key := range keys {
		last, isFiring := r.firing[key]
		if r.records[key] == nil {
			if isFiring {
				r.changes = append(r.changes, change{resolved, key, t, last})
				delete(r.firing, key)
			}
			continue
		}
		value, err := r.valueOf(key)
		if err != nil {
			return err
		}
		if !isFiring {
			r.changes = append(r.changes, change{firing, key, t, value})
		}
		r.firing[key] = value
	}
	return nil
}

// add fires for each new record, and forgets it, since it will never leave.
func (r *result) add(keys []string) error {
	defer clear(r.records)
	for _, key := range keys {
		if r.addedAt != r.now {
			r.added, r.addedAt = map[string]bool{}, r.now
		}
		if r.added[key] || r.records[key] == nil {
			continue
		}
		value, err := r.valueOf(key)
		if err != nil {
			return err
		}
		r.added[key] = true
		if !r.isSilent {
			r.changes = append(r.changes, change{firing, key, r.now, value})
		}
	}
	return nil
}

func (r *result) valueOf(key string) (json.RawMessage, error) {
	value, err := r.records[key].Value()
	return slices.Clone(value), err
}

// finish moves a cursor's position on, if the output has got that far.
func (r *result) finish(c *cursor) error {
	if r.waitsForEnd {
		r.reached = c.Through
	}
	if r.reached < c.Position {
		return nil
	}
	c.Position, c.Added = r.reached, nil
	if r.addedAt == r.reached {
		c.Added = slices.Sorted(maps.Keys(r.added))
	}
	return r.catchUp(r.reached)
}
