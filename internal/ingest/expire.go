package ingest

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
func lastSeen(class *ledger.Class, key string) stream.Time {
	if t, ok := class.Notes.Seen[key]; ok {
		return t
	}
	return class.Meta.Clock
}

func (j *Job) deadline(seen stream.Time) stream.Time { return j.Expire.Add(seen, 1, j.Zone) }

func (j *Job) hasExpired(class *ledger.Class, key string, t stream.Time) bool {
	return j.Expire != nil && j.deadline(lastSeen(class, key)) <= t
}

func (j *Job) expiryOf(class *ledger.Class) *expiry {
	e := j.expiries[class.Name]
	if e != nil && e.class == class && len(e.queue) <= 2*class.Len()+1024 {
		return e
	}
	e = &expiry{class: class}
	seen := make(map[string]stream.Time, class.Len())
	for key := range class.All() {
		seen[key] = lastSeen(class, key)
		e.queue = append(e.queue, sighting{key, seen[key]})
	}
	slices.SortFunc(e.queue, func(a, b sighting) int { return cmp.Or(cmp.Compare(a.time, b.time), strings.Compare(a.key, b.key)) })
	class.Notes.Seen, j.expiries[class.Name] = seen, e
	return e
}

// markSeen also serves a run without --expire, in a class that has used it before.
func (j *Job) markSeen(class *ledger.Class, key string, t stream.Time) {
	if j.Expire != nil {
		e := j.expiryOf(class)
		e.queue = append(e.queue, sighting{key, t})
	}
	if class.Notes.Seen != nil {
		class.Notes.Seen[key] = t
	}
}

// expire deletes the records that have gone unreported for too long by t, each at the moment that it had.
func (j *Job) expire(class *ledger.Class, t stream.Time, spared func(key string) bool) error {
	if j.Expire == nil {
		return nil
	}
	e := j.expiryOf(class)
	for ; len(e.queue) > 0 && j.deadline(e.queue[0].time) <= t; e.queue = e.queue[1:] {
		oldest := e.queue[0]
		if !class.Has(oldest.key) || lastSeen(class, oldest.key) != oldest.time || spared(oldest.key) {
			continue
		}
		if err := j.keepTotals(class, oldest.key); err != nil {
			return err
		}
		if err := class.Delete(max(j.deadline(oldest.time), class.Meta.Clock), oldest.key); err != nil {
			return err
		}
	}
	return nil
}
