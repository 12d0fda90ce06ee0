package replicate

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/deltapipe/deltapipe/stream"
)

// checkEvery is how often a live stream's store is checked for a loss.
const checkEvery = 5 * time.Second

// A backlog is the part of a stream that comes after its snapshot.
type backlog struct {
	events  chan *stream.Event
	failure error // the feed's, once events is closed
}

// readAhead returns once the table has the stream's snapshot, and goes on reading the rest.
func (r *run) readAhead(ctx context.Context, feed Feed) (*backlog, error) {
	// The channel lets the deltas of a record merge when the store is slow, yet bounds the lag.
	rest, snapshot := &backlog{events: make(chan *stream.Event, 4*batchRecords)}, make(chan error, 1)
	go func() {
		defer close(rest.events)
		whole := false
		rest.failure = feed(stream.SinkFunc(func(e *stream.Event) (err error) {
			if !whole {
				if whole, err = r.takeSnapshot(e); whole {
					snapshot <- nil
				}
				return err
			}
			select {
			case rest.events <- e.Clone():
			case <-ctx.Done():
			}
			return ctx.Err()
		}))
		if !whole {
			snapshot <- cmp.Or(rest.failure, stream.ErrCutShort)
		}
	}()
	return rest, <-snapshot
}

// takeSnapshot reports whether it is now known which records the stream has.
func (r *run) takeSnapshot(e *stream.Event) (whole bool, err error) {
	if e.Op == stream.Begin {
		return false, r.start(e)
	}
	r.take(e, r.Options)
	return r.endsSnapshot(e), nil
}

// follow writes the rest of a stream. Batches grow when the store is slow, so they need no timer.
func (r *run) follow(ctx context.Context, rest *backlog) error {
	checks := time.NewTicker(checkEvery)
	defer checks.Stop()
	for open, planned := true, len(r.classes); open; {
		var changed []*entry
		var due, atTick bool
		select {
		case e := <-rest.events:
			changed, atTick, open = r.gather(e, rest.events)
		case <-checks.C:
			due = true
		}
		if err := r.checkFit(changed); err != nil {
			return err
		}
		if err := r.sync(ctx, changed, r.Store.Write); err != nil {
			return err
		}
		// A mirror has yet to delete the strays of a class that is new to the stream.
		newClass := atTick && len(r.classes) > planned
		if due || !open || newClass || r.hasNews() {
			if err := r.recover(ctx, newClass); err != nil {
				return err
			}
		}
		if atTick {
			planned = len(r.classes)
			if err := r.retryRefused(ctx); err != nil {
				return err
			}
		}
		r.tellConflicts()
	}
	return rest.failure
}

// gather takes in e and the events that wait behind it. It stops at a tick if records
// wait for that. A nil event is the close of the channel.
func (r *run) gather(e *stream.Event, waiting <-chan *stream.Event) (changed []*entry, atTick, open bool) {
	seen := map[*entry]bool{}
	for n := 0; e != nil; n++ {
		if changes := r.take(e, r.Options); changes != nil && !seen[changes] {
			changed, seen[changes] = append(changed, changes), true
		}
		atTick = e.Op == stream.Tick || e.Op == stream.End
		if len(waiting) == 0 || n >= cap(waiting) || atTick && len(r.refused) > 0 {
			return changed, atTick, true
		}
		e = <-waiting
	}
	return changed, false, false
}

func (r *run) hasNews() bool { return slices.Contains(slices.Collect(maps.Values(r.conflicts)), false) }

// tellConflicts warns at once, since a live stream may not end for months.
func (r *run) tellConflicts() {
	for key, told := range r.conflicts {
		if !told && r.begin.Live() {
			r.Warn.Printf("leaving %.200s alone, since another program has made or changed it; with --overwrite the stream wins", key)
		}
		r.conflicts[key] = true
	}
}

// recover plans anew if told to, or if the store may have lost writes. Drivers reconnect
// without a word, so the signs are a new epoch, or a record that has gone.
func (r *run) recover(ctx context.Context, anyway bool) error {
	lost, err := r.mayHaveLost(ctx)
	if err != nil || !lost && !anyway {
		return cmp.Or(err, r.State.commit())
	}
	p, err := r.plan(ctx)
	if err != nil {
		return err
	} else if p.tooMany != nil {
		return p.tooMany
	}
	return r.carryOut(ctx, p)
}

func (r *run) mayHaveLost(ctx context.Context) (bool, error) {
	epoch, err := r.Epoch(ctx)
	if err != nil || epoch != r.epoch {
		return true, err
	}
	if r.sentinel == nil {
		r.chooseSentinel()
	}
	if r.sentinel == nil {
		return false, nil
	}
	blocks, err := r.Read(ctx, r.sentinel.key)
	if err != nil || blocks[0] == nil || r.sentinel.wasLost {
		return true, err
	}
	r.chooseSentinel()
	return false, nil
}

// chooseSentinel takes a recent write, which a cache is the least likely to evict.
func (r *run) chooseSentinel() {
	isWritten := func(e *entry) bool { return e != nil && e.exists && e.last.kind == written }
	r.sentinel = r.latest
	for e := range r.all() {
		if isWritten(r.sentinel) {
			break
		}
		r.sentinel = e
	}
	if !isWritten(r.sentinel) {
		r.sentinel = nil
	} else {
		r.sentinel.wasLost = false
	}
}
