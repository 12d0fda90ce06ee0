package replicate

import (
	"errors"

	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/internal/store/valuehash"
)

// A verdict is what becomes of one key.
type verdict int

const (
	leave     verdict = iota // it is another program's business
	inStep                   // the store has what the stream has
	write                    // or delete
	stray                    // the stream lacks it, and the user has not said what then
	foreign                  // another program made it
	contested                // both another program and the stream have changed it
)

// decide holds the rules for changing a store that others use too. The stored block is nil if there is none.
func (r *run) decide(e *entry, stored *store.Block) (verdict, error) {
	if !e.exists {
		return r.decideDeletion(e, stored)
	}
	if stored == nil {
		// What another program made is not brought back after it has deleted it.
		if e.last.kind != found || r.Overwrite {
			return write, nil
		}
		return r.yield(e, store.Absent), nil
	}
	ours, err := r.isOurs(e, stored)
	if err != nil {
		return leave, err
	}
	mayWrite := ours || r.Overwrite
	if stored.Err == nil {
		wanted := e.record()
		was, now, err := r.compare(stored, wanted)
		if err != nil {
			return leave, err
		}
		// An equal record is written only if it is one that we lay out, and must be laid out anew.
		if value.Equal(was, now) {
			respelled := ours && e.last.kind == written && !r.isUnchanged(e)
			if mayWrite && stored.Version != store.Unversioned && (respelled || !r.isLaidOut(stored, wanted)) {
				return write, nil
			}
			return inStep, nil
		}
	}
	switch {
	// A state that has no memory of a record cannot tell who has changed it since it got its version.
	case !r.Overwrite && e.last.kind == none && (!ours || r.State != nil):
		return foreign, nil
	case mayWrite:
		return write, nil
	}
	return r.yield(e, stored.Version), nil
}

// yield is the verdict on a record that another program has changed, and which has this version in the store.
func (r *run) yield(e *entry, version int64) verdict {
	arrived := e.last.kind != inDoubt || version == e.last.version
	if arrived && e.last.digest == r.digest(e) {
		return leave
	}
	return contested
}

func (r *run) decideDeletion(e *entry, stored *store.Block) (verdict, error) {
	if stored == nil || errors.Is(stored.Err, store.ErrNoRecord) {
		return inStep, nil
	} else if r.Mirror {
		return write, nil
	}
	ours, err := r.isOurs(e, stored)
	remembered := e.last.kind != none && e.last.kind != deleted
	switch {
	case err != nil:
		return leave, err
	case e.last.kind == deleted && ours:
		return write, nil
	case !e.named && r.isPlain():
		return stray, nil
	case !e.named && (r.Upsert || !remembered):
		return leave, nil
	// A filter or an earlier time also leaves a record out, so its absence alone does not delete what another program made.
	case !e.named && !r.Overwrite && e.last.kind == found && stored.Version == store.Unversioned:
		return foreign, nil
	case r.Overwrite || ours && (remembered || r.State == nil):
		return write, nil
	case !remembered && r.State == nil:
		return foreign, nil
	case !remembered || e.last.neverArrived(stored.Version):
		return inStep, nil // nothing of ours is there
	}
	return contested, nil
}

// isOurs reports whether a block is as we left it. With no memory of it, its version tells who made it.
func (r *run) isOurs(e *entry, stored *store.Block) (bool, error) {
	if e.last.kind == none || !stored.IsReadable() {
		return stored.Version != store.Unversioned, nil
	}
	whole, err := stored.Value()
	if err != nil {
		return false, err
	}
	if r.State != nil && e.last.isShort() && stored.Version == e.last.version {
		return r.matchesShortRow(e, stored, whole)
	}
	rolledBack := r.rolledBack[classOf(e.key)]
	return e.last.matches(stored.Version, r.hash(e.key, whole), rolledBack) ||
		// It may have been written before the history began to ignore some of it.
		r.ignored[classOf(e.key)] != nil && e.last.matches(stored.Version, valuehash.Of(r.respell(e.key, whole)), rolledBack), nil
}

// isUnchanged reports whether the stream's record is the one that the store was last known to have.
func (r *run) isUnchanged(e *entry) bool {
	return e.exists && (e.last.kind == written || e.last.kind == found) && e.last.digest == r.digest(e)
}

func (r *run) digest(e *entry) uint64 {
	if r.State == nil {
		return e.digest()
	}
	return r.State.settings + e.digest()
}
