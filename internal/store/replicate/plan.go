package replicate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/deltapipe/deltapipe/internal/model/droplimit"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/store"
)

// A plan says what brings the store up to the table.
type plan struct {
	epoch   string
	classes []string
	// deletes go before writes, since a new record may take over a value that must be unique.
	deletes, writes []*entry
	lost            int // the writes that are made again
	shares          map[string]*droplimit.Share

	strays, foreign []string
	// tooMany refuses the deletions, and refusal is every reason not to start.
	tooMany, refusal error
}

// firstPlan also loads the state, and finds the reasons to refuse the run. It writes nothing to the store.
func (r *run) firstPlan(ctx context.Context) (*plan, error) {
	if err := r.loadState(); err != nil {
		return nil, err
	}
	if len(r.covered(r.Options)) == 0 && r.Mirror && !r.begin.Live() {
		return nil, errors.New("the stream has no record, so --mirror cannot tell which classes to empty; name them with --class")
	}
	for _, class := range r.covered(r.Options) {
		if !r.classes[class] && !r.Mirror && r.State == nil {
			r.Warn.Printf("the stream has no record of the class %s", class)
		}
	}
	p, err := r.plan(ctx)
	if err != nil {
		return nil, err
	}
	if ranked, ok := r.Store.(store.Ranked); ok {
		keys, err := r.Names.Keys(append(keysOf(p.writes), p.foreign...))
		if err != nil {
			return nil, err
		}
		p.refusal = r.Retry(ctx, func() error { return ranked.Vet(ctx, keys) })
	}
	if len(p.foreign) > 0 {
		p.refusal = cmp.Or(p.refusal, r.refuseForeign(p.foreign))
	}
	if len(p.strays) > 0 {
		p.refusal = errors.Join(p.refusal, fmt.Errorf("%s has records that the stream lacks, such as %.200s; %s", r.Name, slices.Min(p.strays), choices))
	}
	p.refusal = errors.Join(p.refusal, p.tooMany)
	return p, nil
}

func (r *run) refuseForeign(keys []string) error {
	first, maker, cure := slices.Min(keys), "another program made", "if the stream should win, add --overwrite"
	if !r.entries[first].named {
		cure = "the stream lacks it, so add --upsert to leave it, or give a stream with its delete line, as tau without --at does; " + cure
	} else if r.State != nil {
		maker += ", or a run without this --state"
	}
	return fmt.Errorf("the stream would change %s that %s, first %.200s; %s", fault.Count(len(keys), "record"), maker, first, cure)
}

// loadState gives the entries their last writes. It refuses a state that shares no class
// with the stream, which is another pipeline's or follows a mistake in this one.
func (r *run) loadState() (err error) {
	if r.State == nil {
		return nil
	}
	var remembered string
	shared := false
	r.version, err = r.State.each(recordsTable, func(key []byte, last writeEntry) error {
		e := r.entries[string(key)]
		if e == nil && r.Covers(classOf(string(key))) {
			e = r.entry(string(key))
		}
		if e != nil {
			e.last, remembered = last, classOf(e.key)
			shared = shared || r.classes[remembered]
		}
		return nil
	})
	if err != nil {
		return err
	}
	if err := r.hashShortRows(); err != nil {
		return err
	}
	if allowsAll := r.MaxDrop != nil && *r.MaxDrop == 100; remembered != "" && !shared && len(r.Classes.Names()) == 0 && !allowsAll && !r.Upsert {
		return fmt.Errorf("the state in %s has the class %s, and the stream has no record of any of the state's classes; "+
			"give each pipeline its own --state, or if the class is now empty, name it with --class", r.State.dir, remembered)
	}
	return r.State.readEpochs(r.epochs)
}

// plan reads only the records that the stream has changed, unless the server may have gone back in time, or the stream is to win.
func (r *run) plan(ctx context.Context) (p *plan, err error) {
	p = &plan{shares: map[string]*droplimit.Share{}}
	if p.epoch, err = r.Epoch(ctx); err != nil {
		return nil, err
	}
	for _, class := range r.covered(r.Options) {
		p.share(class)
	}
	for e := range r.all() {
		e.listed = false
		if e.last.kind != none && !r.Mirror {
			p.share(classOf(e.key)).Of++
		} else if e.last.kind != none {
			p.share(classOf(e.key))
		}
	}
	p.classes, r.rolledBack = slices.Sorted(maps.Keys(p.shares)), map[string]bool{}
	for _, class := range p.classes {
		epoch, known := r.epochs[class]
		r.rolledBack[class] = !known || epoch != p.epoch
	}
	unread, err := r.list(ctx, p)
	if err != nil {
		return nil, err
	}
	for some := range slices.Chunk(unread, batchRecords) {
		blocks, err := r.Read(ctx, keysOf(some)...)
		if err != nil {
			return nil, err
		}
		for i, e := range some {
			if err := r.consider(p, e, blocks[i]); err != nil {
				return nil, err
			}
		}
		if len(p.strays) > 0 {
			break // the run is refused, and the class may be large
		}
	}
	for _, class := range p.classes {
		if err := p.shares[class].CheckShrinking(r.MaxDrop); err != nil {
			p.tooMany = cmp.Or(p.tooMany, fmt.Errorf("the stream is refused: %w", err))
		}
	}
	return p, r.checkFit(p.writes)
}

func (p *plan) share(class string) *droplimit.Share {
	if p.shares[class] == nil {
		p.shares[class] = &droplimit.Share{Class: class}
	}
	return p.shares[class]
}

// list asks the store for its keys, and plans for those that it lacks. It returns the entries that must be read, with the strays last.
func (r *run) list(ctx context.Context, p *plan) (unread []*entry, err error) {
	lists := r.State != nil || !r.Upsert
	var strays []*entry
	if lists {
		if strays, err = r.listStrays(ctx, p); err != nil {
			return nil, err
		}
	}
	for e := range r.all() {
		switch {
		case lists && !e.listed:
			if err := r.consider(p, e, nil); err != nil {
				return nil, err
			}
		case !lists || r.Overwrite || r.rolledBack[classOf(e.key)] || !r.isUnchanged(e):
			unread = append(unread, e)
		}
	}
	return append(unread, strays...), nil
}

// listStrays marks the entries that the store has. It returns new ones for those other keys that may have to go.
func (r *run) listStrays(ctx context.Context, p *plan) ([]*entry, error) {
	covered, strays, returned := r.covered(r.Options), []*entry{}, map[string]bool{}
	for _, class := range p.classes {
		keys, err := r.Keys(ctx, class)
		if err != nil {
			return nil, err
		}
		matter := (r.Mirror || r.isPlain()) && slices.Contains(covered, class)
		var others []string
		for _, key := range keys {
			if e := r.entries[key]; e != nil {
				e.listed = true
			} else if matter {
				others = append(others, key)
			} else if r.rolledBack[class] {
				returned[key] = true
			}
		}
		slices.Sort(others)
		for _, key := range slices.Compact(others) {
			strays = append(strays, &entry{key: key})
		}
		if r.Mirror {
			p.shares[class].Of = len(keys)
		}
	}
	if len(returned) == 0 {
		return strays, nil
	}
	if err := r.State.commit(); err != nil {
		return nil, err
	}
	_, err := r.State.each(deletedTable, func(key []byte, last writeEntry) error {
		if returned[string(key)] {
			strays = append(strays, &entry{key: string(key), last: last})
		}
		return nil
	})
	return strays, err
}

// consider adds one key to a plan.
func (r *run) consider(p *plan, e *entry, stored *store.Block) error {
	v, err := r.decide(e, stored)
	if err != nil {
		return err
	}
	share := p.share(classOf(e.key))
	if v == write && !r.Overwrite && (e.last.kind == deleted || r.isUnchanged(e)) {
		p.lost++
	}
	switch {
	case v == write && e.exists:
		if stored == nil && e.last.kind == none {
			share.Added++
		}
		p.writes, e.absent = append(p.writes, e), stored == nil
		return nil
	case v == write:
		if !e.named && e.last.kind != deleted {
			share.Absent++
		}
		p.deletes = append(p.deletes, e)
		return nil
	case v == stray:
		p.strays = append(p.strays, e.key)
		return nil
	case v == foreign:
		p.foreign = append(p.foreign, e.key)
	}
	return r.settle(e, stored, v)
}

// checkFit explains why one of the stream's records does not fit in the store, or returns nil.
func (r *run) checkFit(entries []*entry) error {
	if _, limited := r.Store.(store.Limited); !limited {
		return nil
	}
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for some := range slices.Chunk(entries, batchRecords) {
		group.Go(func() (err error) {
			for i := 0; i < len(some) && err == nil; i++ {
				if some[i].exists {
					err = r.Check(some[i].record())
				}
			}
			return err
		})
	}
	return group.Wait()
}
