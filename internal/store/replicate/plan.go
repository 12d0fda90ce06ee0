package replicate

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/droplimit"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/stream"
)

// A plan says what brings a store up to a snapshot. The snapshot's other
// records are in the store already.
type plan struct {
	*snapshot
	review
	deletes, writes []string // keys, in order
	shares          map[string]*droplimit.Share
}

// plan reads the store, and writes nothing to it.
func (c Replica) plan(ctx context.Context, from *snapshot) (p *plan, err error) {
	p = &plan{snapshot: from, shares: map[string]*droplimit.Share{}}
	s := p.scope.State
	if s != nil {
		if p.review, err = c.review(ctx, s, from, false); err != nil {
			return nil, err
		}
	}
	var gone []string
	p.writes = p.keys(func(key string, it *item) bool {
		class, _ := stream.SplitKey(key)
		if it.memo.mayBeStored() && p.scope.Covers(class) {
			if p.share(class).Of++; !it.exists {
				gone = append(gone, key)
			}
		} else if s == nil && !it.exists {
			p.deletes = append(p.deletes, key)
		}
		return it.exists && (s == nil || !s.hasUnchanged(it))
	})
	if p.scope.Mirror {
		if gone, err = c.planMirror(ctx, p, gone); err != nil {
			return nil, err
		}
	}
	if err := c.planGone(ctx, p, gone); err != nil {
		return nil, err
	}
	slices.Sort(p.deletes)
	p.deletes = slices.Compact(p.deletes)
	if limits, ok := c.Store.(store.Limited); ok {
		for _, key := range p.writes {
			if err := limits.Check(p.items[key].unpack()); err != nil {
				return nil, err
			}
		}
	}
	return p, nil
}

func (p *plan) share(class string) *droplimit.Share {
	if p.shares[class] == nil {
		p.shares[class] = &droplimit.Share{Class: class}
	}
	return p.shares[class]
}

// delete counts against --max-drop only a record that the stream does not itself delete.
func (p *plan) delete(key string) {
	p.deletes = append(p.deletes, key)
	if it := p.items[key]; it == nil || !it.named {
		class, _ := stream.SplitKey(key)
		p.share(class).Absent++
	}
}

// planMirror makes the covered classes equal to the stream, whoever wrote them.
// It returns the gone records that it has not dealt with.
func (c Replica) planMirror(ctx context.Context, p *plan, gone []string) ([]string, error) {
	strays := map[string]bool{}
	for _, class := range p.covered() {
		keys, err := c.keys(ctx, class)
		if err != nil {
			return nil, err
		}
		p.share(class).Of = len(keys)
		for _, key := range keys {
			if it := p.items[key]; it == nil || !it.exists {
				strays[key] = true
				p.delete(key)
			}
		}
	}
	if s := p.scope.State; s != nil {
		unchanged := p.keys(func(_ string, it *item) bool { return s.hasUnchanged(it) })
		blocks, err := c.blocks(ctx, unchanged)
		if err != nil {
			return nil, err
		}
		for _, key := range unchanged {
			stored, wanted, err := c.valuesOf(blocks[key], p.items[key].unpack())
			// An equal record that another wrote is written too, or a later run would not dare to delete it.
			if err != nil || !value.Equal(stored, wanted) || !s.owns(p.items[key].memo, store.VersionOf(blocks[key])) {
				p.writes = append(p.writes, key)
			}
		}
		slices.Sort(p.writes)
	}
	return slices.DeleteFunc(gone, func(key string) bool { return strays[key] }), nil
}

// planGone deletes the records that the state has and the stream lacks, if they are still ours.
func (c Replica) planGone(ctx context.Context, p *plan, gone []string) error {
	versions, err := c.versions(ctx, gone)
	if err != nil {
		return err
	}
	var taken []string
	_, ranked := c.Store.(store.Keyspace)
	for _, key := range gone {
		m := &p.items[key].memo
		if p.scope.State.owns(*m, versions[key]) {
			p.delete(key)
			continue
		} else if ranked && versions[key] == store.Absent {
			p.deletes = append(p.deletes, key) // it expired or was deleted, but its places in rankings are left
			continue
		}
		p.scope.State.bury(key, m.version)
		if versions[key] != store.Absent {
			taken = append(taken, key)
		}
	}
	if len(taken) > 0 {
		c.Warn.Printf("keeping %s that the stream no longer has but another writer has changed, first %s",
			fault.Count(len(taken), "record"), slices.Min(taken))
	}
	return nil
}

// guard refuses a plan that deletes too much, or warns of it.
func (c Replica) guard(p *plan) error {
	if p.lost > 0 && !p.scope.Mirror {
		c.Warn.Printf("%s has lost %s since the last run; apply makes them again", c.Name, fault.Count(p.lost, "write"))
	}
	for _, class := range slices.Sorted(maps.Keys(p.shares)) {
		if err := c.guardShare(*p.shares[class], p.scope); err != nil {
			return err
		}
	}
	return nil
}

func (c Replica) guardShare(share droplimit.Share, scope Scope) error {
	if err := share.Check(scope.MaxDrop); err != nil {
		return fmt.Errorf("the stream is refused: %w", err)
	}
	share.Warn(scope.MaxDrop, c.Warn, "the stream")
	return nil
}
