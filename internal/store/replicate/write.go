package replicate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/store"
)

// uniqueRounds bounds the tries, each of which may free only one value of a long chain.
const uniqueRounds = 8

// A writer is a store's Write or Exchange.
type writer func(context.Context, []store.Change) error

func (r *run) carryOut(ctx context.Context, p *plan) error {
	if p.lost > 0 {
		r.Warn.Printf("%s has lost %s; making them again", r.Name, fault.Count(p.lost, "write"))
	}
	if _, err := r.staleRankings(ctx, p.classes, true); err != nil {
		return err
	}
	for _, entries := range [][]*entry{p.deletes, p.writes} {
		if err := r.sync(ctx, entries, r.Store.Write); err != nil {
			return err
		}
	}
	for _, class := range p.classes {
		if r.rolledBack[class] {
			r.epochs[class] = p.epoch
			r.State.noteEpoch(class, p.epoch)
		}
	}
	r.State.confirm(r.version)
	r.epoch, r.rolledBack = p.epoch, nil
	r.chooseSentinel()
	return nil
}

func (r *run) staleRankings(ctx context.Context, classes []string, rebuild bool) (stale []string, err error) {
	ranked, ok := r.Store.(store.Ranked)
	if !ok {
		return nil, nil
	}
	names := make([]string, len(classes))
	for i, class := range classes {
		names[i] = r.Names.Of(class)
	}
	err = r.Retry(ctx, func() (err error) {
		stale, err = ranked.StaleRankings(ctx, names, rebuild)
		return err
	})
	return stale, err
}

// sync brings some records up to date. It tries again with what is left after a transient fault or a collision.
func (r *run) sync(ctx context.Context, left []*entry, send writer) error {
	err := r.RetryCollisions(ctx, func() error {
		return r.RetryInParts(ctx, func() (progress bool, err error) {
			tried := len(left)
			left, err = r.try(ctx, left, send)
			return len(left) < tried, err
		})
	})
	if errors.Is(err, store.ErrTaken) {
		r.refused, r.taken = append(r.refused, left...), err
		return nil
	} else if errors.Is(err, store.ErrCollision) {
		return fmt.Errorf("%.200s: %w", left[0].key, err)
	}
	return err
}

// retryRefused is for the end of an instant. Deltas merge, so until then the
// record that has a unique value may just not have had its turn to give it up.
func (r *run) retryRefused(ctx context.Context) error {
	for round, stuck := 1, false; len(r.refused) > 0; round++ {
		slices.SortFunc(r.refused, byKey)
		waiting := slices.DeleteFunc(r.refused, func(e *entry) bool { return e.removed })
		waiting, r.refused = slices.Compact(waiting), nil
		if stuck || round > uniqueRounds {
			if err := r.sync(ctx, waiting, r.Store.(store.Indexed).Exchange); err != nil || len(r.refused) == 0 {
				return err
			}
			return r.taken
		}
		if round%2 == 1 {
			slices.Reverse(waiting) // a chain that runs against one order runs with the other
		}
		if err := r.sync(ctx, waiting, r.Store.Write); err != nil {
			return err
		}
		stuck = len(r.refused) == len(waiting)
	}
	return nil
}
