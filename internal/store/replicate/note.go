package replicate

import (
	"github.com/deltapipe/deltapipe/internal/model/patch"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/internal/store/valuehash"
)

// intend returns the change for a record, and notes it as made.
func (r *run) intend(e *entry, stored *store.Block) (change store.Change, err error) {
	after := e.record()
	if after != nil {
		if after, err = r.replacement(stored, after); err != nil {
			return change, err
		}
	}
	change = store.NewChange(e.key, stored, after, r.version)
	if err := change.KeepNatives(patch.Result{}); err != nil {
		return change, err
	}
	e.wasLost = e.wasLost || stored == nil && e.last.kind == written
	e.last = writeEntry{kind: written, version: r.version, earlierVersion: store.VersionOf(stored)}
	if !r.remembers() {
		return change, nil
	}
	if stored != nil && stored.Err == nil {
		if e.last.earlierHash, err = r.hashOf(stored.Record); err != nil {
			return change, err
		}
	}
	if after == nil {
		e.last.kind = inDoubt
	} else {
		e.last.digest = r.digest(e)
		e.last.hash, err = r.hashOf(after)
	}
	r.State.note(e.key, e.last)
	return change, err
}

// remembers reports whether a record may be met again, so that its hashes are worth their time.
func (r *run) remembers() bool { return r.State != nil || r.begin.Live() }

func (r *run) hashOf(of *record.Record) (uint64, error) {
	if _, respells := r.Store.(store.Respeller); !respells && r.ignored[classOf(of.Key)] == nil {
		return valuehash.OfRecord(of)
	}
	whole, err := of.Value()
	if err != nil {
		return 0, err
	}
	return r.hash(of.Key, whole), nil
}

// settle takes note of a verdict that needs no write.
func (r *run) settle(e *entry, stored *store.Block, v verdict) error {
	if v == foreign || v == contested {
		if _, known := r.conflicts[e.key]; !known {
			r.conflicts[e.key] = false
		}
		return nil
	}
	delete(r.conflicts, e.key)
	if !e.exists {
		if v == inStep || e.last.kind == none {
			r.forget(e)
		}
		return nil
	}
	last := e.last
	if v == inStep && r.remembers() {
		ours, err := r.isOurs(e, stored)
		if err != nil {
			return err
		}
		last = writeEntry{kind: found, version: stored.Version, digest: r.digest(e)}
		if r.Mirror || ours && e.last.kind != found {
			last.kind = written
		}
		if last.hash, err = r.hashOf(stored.Record); err != nil {
			return err
		}
	} else if last.kind == inDoubt {
		last.kind = written
	}
	if last.kind != e.last.kind || last.hash != e.last.hash || last.digest != e.last.digest {
		e.last, r.version = last, max(r.version, last.version)
		r.State.note(e.key, last)
	}
	return nil
}

// forget drops the entry of a record that neither the stream nor the store has.
func (r *run) forget(e *entry) {
	if e.last.kind != none {
		r.State.bury(e.key, e.last.version)
	}
	if r.entries[e.key] == e {
		r.remove(e)
	}
	if r.sentinel == e {
		r.sentinel = nil
	}
}
