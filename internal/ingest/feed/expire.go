package feed

import (
	"cmp"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/stream"
)

// An expiry queues a class's records by when they were last reported, so that
// an event costs no search through them all.
type expiry struct {
	class *ledger.Class // it is stale once the book has loaded the class anew
	queue []sighting    // may hold older sightings of a key too
}

type sighting struct {
	key  string
	time stream.Time
}

// lastSeen takes a record that came by other means for one reported with the class's last line.
func (c *Class) lastSeen(key string) stream.Time {
	if t, ok := c.Notes.Seen[key]; ok {
		return t
	}
	return c.Meta.Clock
}

func (c *Class) deadline(seen stream.Time) stream.Time {
	return c.feed.Expire.Add(seen, 1, c.feed.Zone)
}

// HasExpired reports whether a record has gone unreported for too long by t.
func (c *Class) HasExpired(key string, t stream.Time) bool {
	return c.feed.Expire != nil && c.deadline(c.lastSeen(key)) <= t
}

func (c *Class) expiry() *expiry {
	e := c.feed.expiries[c.Name]
	if e != nil && e.class == c.Class && len(e.queue) <= 2*c.Len()+1024 {
		return e
	}
	e = &expiry{class: c.Class}
	seen := make(map[string]stream.Time, c.Len())
	for key := range c.All() {
		seen[key] = c.lastSeen(key)
		e.queue = append(e.queue, sighting{key, seen[key]})
	}
	slices.SortFunc(e.queue, func(a, b sighting) int { return cmp.Or(cmp.Compare(a.time, b.time), strings.Compare(a.key, b.key)) })
	c.Notes.Seen, c.feed.expiries[c.Name] = seen, e
	return e
}

// MarkSeen notes that a record was reported. It also serves a run without --expire, in a class that has used it before.
func (c *Class) MarkSeen(key string, t stream.Time) {
	if c.feed.Expire != nil {
		e := c.expiry()
		e.queue = append(e.queue, sighting{key, t})
	}
	if c.Notes.Seen != nil {
		c.Notes.Seen[key] = t
	}
}

// MarkSeenAgain is MarkSeen for the records of the last poll.
func (c *Class) MarkSeenAgain(t stream.Time) {
	last, _ := c.Meta.Polls.Last()
	for key, seen := range c.Notes.Seen {
		if seen == last {
			c.MarkSeen(key, t)
		}
	}
}

// Expire deletes the records that have gone unreported for too long by t, each
// at the moment that it had. It asks mayGo about each, just before.
func (c *Class) Expire(t stream.Time, mayGo func(key string) bool) error {
	if c.feed.Expire == nil {
		return nil
	}
	e := c.expiry()
	for ; len(e.queue) > 0 && c.deadline(e.queue[0].time) <= t; e.queue = e.queue[1:] {
		oldest := e.queue[0]
		if !c.Has(oldest.key) || c.lastSeen(oldest.key) != oldest.time || !mayGo(oldest.key) {
			continue
		}
		if err := c.Delete(max(c.deadline(oldest.time), c.Meta.Clock), oldest.key); err != nil {
			return err
		}
	}
	return nil
}
