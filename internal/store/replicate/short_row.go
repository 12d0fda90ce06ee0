package replicate

import (
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/internal/store/edit"
)

// The first release wrote short rows, which have the digest of a record's attributes but no hash of its value.

func (w writeEntry) isShort() bool { return w.digest != 0 && w.hash == 0 }

// hashShortRows completes the rows of the records that the stream has not changed.
func (r *run) hashShortRows() (err error) {
	r.samples = map[string]*entry{}
	for e := range r.all() {
		if e.last.isShort() && e.exists {
			r.samples[classOf(e.key)] = e
		}
		if !e.last.isShort() || !r.isUnchanged(e) {
			continue
		}
		if e.last.hash, err = r.hashOf(e.record()); err != nil {
			return err
		}
		r.State.note(e.key, e.last)
	}
	return nil
}

// matchesShortRow works back from a block to the attributes that the digest was taken of. A store
// may lose their split and their spelling, so it borrows both from the stream. Where that
// fails, a record of ours passes for another program's, which loses nothing.
func (r *run) matchesShortRow(e *entry, stored *store.Block, whole []byte) (bool, error) {
	written := e.last.digest - r.State.settings
	if digestOf(stored.Attrs()) == written {
		return true, nil
	}
	like := r.likeness(e)
	if like == nil {
		return false, nil
	}
	rules, err := edit.RulesOf(like)
	if err != nil {
		return false, err
	}
	attrs, err := rules.Split(e.key, whole)
	if err != nil {
		return false, err
	}
	attrs = slices.Clone(attrs)
	for i, attr := range attrs {
		if spelled := like.Attr(attr.Name); spelled != nil && value.Equal(withDigitsOf(spelled, attr.Value), spelled) {
			attrs[i].Value = spelled
		}
	}
	found := digestOf(attrs)
	isAsWanted := e.exists && found == e.digest() // so only the settings have changed
	return found == written || isAsWanted, nil
}

// likeness returns an entry's record, or if the stream lacks that, another of its class.
func (r *run) likeness(e *entry) *record.Record {
	if !e.exists {
		e = r.samples[classOf(e.key)]
	}
	if e == nil {
		return nil
	}
	return e.record()
}
