package events

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/deltapipe/deltapipe/internal/base/number"
	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/history/rewrite"
	"github.com/deltapipe/deltapipe/internal/ingest/feed"
	"github.com/deltapipe/deltapipe/internal/ingest/source"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// lateLimit is how far behind its class an event from a file can be. All the history since then is written again.
const lateLimit = 7 * clock.Day

// A past is a class that is being written again, with late events among the old lines. A record that
// has had one is astray: what followed it is applied anew, as events, so that the newer values win and the totals add up.
type past struct {
	*rewrite.Rewind
	state  *feed.Class
	astray map[uint64]*astray // by the hash of the key
	// recent has the events that the class remembers and that are still to come. They tell what an event set without changing it.
	recent ledger.Recent
}

type astray struct {
	key string
	old *record.Record // as the old lines have it; nil while they do not
}

// canRewind reports whether a class takes late events into its past. When records expired is not kept.
func (b *batch) canRewind(c *class) bool {
	_, isDatabase := b.tx.Book.(*db.Tx)
	return isDatabase && !b.endless && !b.onArrival && b.Expire == nil && c.Notes.Seen == nil
}

func (b *batch) isLate(c *class, e *event) bool {
	return e.Time < c.clock && e.Reading.After(c.clock) < c.clock && b.canRewind(c)
}

func (b *batch) checkLate(c *class, e *event) error {
	earliest, why := c.clock-lateLimit, "a week behind it"
	if !b.leavesTrace && c.before.Since > earliest {
		earliest, why = c.before.Since, "as far as it remembers what each event set"
	}
	if polled := c.Meta.NewestIn(""); polled > earliest { // it has confirmed values that left no line
		earliest, why = polled, "when it got its last snapshot"
	}
	if c.settled >= earliest {
		earliest, why = c.settled+1, "where its history was pruned or damaged"
	}
	if e.Time >= earliest {
		return nil
	}
	return fmt.Errorf("it is dated %v, and class %s takes late events only back to %v, %s, since %w; give older data a class of its own, or leave it out with --skip-bad",
		e.Time, c.Name, earliest, why, ledger.ErrBehind)
}

// storeLate puts the late events where they belong.
func (b *batch) storeLate() error {
	err := b.eachNew(func(c *class, e *event, refusal error) error {
		switch {
		case e.otherShards || refusal != nil && b.SkipBad || !b.isLate(c, e):
			return nil // the next pass deals with it
		case refusal != nil:
			return b.refuse(e, refusal)
		}
		err := b.checkLate(c, e)
		if err == nil {
			err = b.insert(c, e)
		}
		return b.count(c, e, err)
	})
	for name, c := range b.classes {
		if err != nil || c.past == nil {
			continue
		}
		logs := c.Notes.Logs
		if err = cmp.Or(b.catchUp(c, c.clock), c.past.Finish()); err == nil {
			c.Class, err = b.tx.Reload(name)
		}
		if err == nil {
			c.Notes.Logs, c.past = logs, nil
		}
	}
	return err
}

func (b *batch) insert(c *class, e *event) (err error) {
	if c.past == nil {
		c.past = &past{astray: map[uint64]*astray{}, recent: c.before.Recent}
		c.past.Rewind, err = rewrite.NewRewind(b.tx.Book.(*db.Tx), c.Name, e.Time, func(line *stream.Event) (bool, error) { return b.replay(c.past, line) })
		if err != nil {
			return source.Fatal(err)
		}
		c.past.state = c.Earlier(c.past.State())
	}
	p := c.past
	if err := b.catchUp(c, e.Time); err != nil {
		return source.Fatal(err)
	}
	if e.Key == "" {
		e.Key = c.NewKey()
	} else { // it may repeat the event before it, or be repeated by the next
		c.repeats.Add(ledger.WholeRecord, e.Time)
		c.repeats.Add(ledger.WholeRecord, c.clock)
	}
	if hash := ledger.KeyHash(e.Key); p.astray[hash] == nil {
		p.astray[hash] = &astray{key: e.Key}
		if r := p.state.Record(e.Key); r != nil {
			p.astray[hash].old = &record.Record{Key: e.Key}
			p.astray[hash].old.Replace(r.Attrs())
		}
	}
	return b.apply(p.state, e)
}

// catchUp goes over the old lines and the remembered events up to and including t.
func (b *batch) catchUp(c *class, t stream.Time) error {
	p := c.past
	for ; len(p.recent) > 0 && p.recent[0].Time <= t; p.recent = p.recent[1:] {
		logged := p.recent[0]
		if p.astray[logged.Key] == nil {
			continue
		}
		if err := p.Through(logged.Time); err != nil {
			return err
		}
		if a := p.astray[logged.Key]; a != nil {
			if err := b.restore(p, a, logged.Time, nil, func(name string) bool { return sets(&c.before.Logs, logged, name) }); err != nil {
				return err
			}
		}
	}
	return p.Through(t)
}

// replay reports whether an old line stays. If it does not, it has been applied as an event.
func (b *batch) replay(p *past, line *stream.Event) (stays bool, err error) {
	hash := ledger.KeyHash(line.Key)
	a := p.astray[hash]
	if a == nil || !line.Op.HasKey() {
		return true, nil
	}
	if line.Op == stream.Delete {
		delete(p.astray, hash)
		return p.state.Has(line.Key), nil
	}
	before := b.totalsOf(a.old)
	if a.old == nil {
		a.old = &record.Record{Key: line.Key}
	}
	a.old.Apply(line)
	var amounts [][]byte
	for i, total := range b.totalsOf(a.old) {
		amounts = append(amounts, total.Sub(before[i]).Append(nil))
	}
	changed := map[string]bool{} // top-level fields
	for _, name := range slices.Concat(line.Unset, namesOf(line.Set)) {
		if path, _ := stream.ParsePath(name); len(path) > 0 {
			changed[path[0].Field] = true
		}
	}
	return false, b.restore(p, a, line.Time, amounts, func(name string) bool { return changed[name] })
}

func namesOf(attrs []stream.Attr) (names []string) {
	for _, attr := range attrs {
		names = append(names, attr.Name)
	}
	return names
}

func (l *log) totalsOf(r *record.Record) []number.Number {
	totals := make([]number.Number, len(l.totals))
	for i := 0; i < len(totals) && r != nil; i++ {
		held, _ := l.totals[i].Read(r) // the record was within the limits when it was stored
		totals[i], _ = value.Numeric(held)
	}
	return totals
}

// restore gives a record the value that the old lines have, or with --patch some fields of that, and adds to its totals.
func (b *batch) restore(p *past, a *astray, t stream.Time, amounts [][]byte, wasSet func(name string) bool) (err error) {
	e := &event{}
	e.Key, e.Time, e.Gone, e.Amounts = a.key, t, a.old == nil, amounts
	if amounts == nil {
		e.Amounts = slices.Repeat([][]byte{[]byte("0")}, len(b.totals))
	}
	if e.Gone {
		return b.apply(p.state, e)
	}
	if e.Value, err = a.old.Value(); err != nil {
		return err
	}
	if !b.Patch {
		return b.apply(p.state, e)
	}
	old := e.Value
	e.Value = fieldsOf(old, wasSet)
	if err := b.apply(p.state, e); err != nil {
		return err
	}
	now, err := p.state.Value(a.key)
	if err != nil {
		return err
	}
	return p.state.Put(t, a.key, fieldsOf(now, func(name string) bool { return !wasSet(name) || value.Field(old, name) != nil })) // an edit may have removed one
}
