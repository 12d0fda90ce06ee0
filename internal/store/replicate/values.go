package replicate

import (
	"fmt"
	"slices"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/base/number"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/internal/store/edit"
	"github.com/deltapipe/deltapipe/internal/store/valuehash"
	"github.com/deltapipe/deltapipe/stream"
)

// compare returns the values of two sides of a record, spelled alike where the store
// could not tell them apart, and without what the history ignores. Either may be nil.
func (r *run) compare(stored *store.Block, wanted *record.Record) (was, now []byte, err error) {
	if wanted != nil {
		if now, err = inTypesOf(stored, wanted).Value(); err != nil {
			return nil, nil, err
		}
	}
	if stored != nil && stored.IsReadable() {
		whole, err := stored.Value()
		if err != nil {
			return nil, nil, err
		}
		was = r.withoutIgnored(stored.Key, whole)
		if now != nil && len(r.withoutIgnored(stored.Key, now)) < len(now) { // the stream speaks for some of those fields
			if merged, ok := keepIgnored(whole, was, now); ok {
				was, now = whole, merged
			}
		}
	}
	if was != nil && now != nil && !value.Equal(was, now) {
		now = r.respell(wanted.Key, now)
		was = withDigitsOf(now, r.respell(wanted.Key, was))
	}
	return was, now, nil
}

func (r *run) withoutIgnored(key string, whole []byte) []byte {
	if ignored := r.ignored[classOf(key)]; ignored != nil {
		return ignored.Remove(whole)
	}
	return whole
}

func (r *run) respell(key string, whole []byte) []byte {
	if respeller, ok := r.Store.(store.Respeller); ok {
		return respeller.Respell(key, whole)
	}
	return whole
}

// hash is the same for a value as it is written and as it is read back.
func (r *run) hash(key string, whole []byte) uint64 {
	return valuehash.Of(r.respell(key, r.withoutIgnored(key, whole)))
}

// inTypesOf returns a record as a block could hold it.
func inTypesOf(stored *store.Block, wanted *record.Record) *record.Record {
	if stored == nil || !stored.AllText || !stored.IsReadable() {
		return wanted
	}
	attrs := slices.Clone(wanted.Attrs())
	for i, attr := range attrs {
		attrs[i].Value = jsontext.Quote(string(value.Text(attr.Value)))
	}
	return store.NewRecord(wanted.Key, attrs)
}

func (r *run) ignoresPartition() bool {
	unsplit, ok := r.Store.(store.Unsplit)
	return ok && unsplit.IgnoresPartition()
}

// isLaidOut reports whether a block is split and kept as an equal record would be.
func (r *run) isLaidOut(stored *store.Block, wanted *record.Record) bool {
	if stored.Outdated {
		return false
	} else if r.ignoresPartition() {
		whole := stored.Attr("") // where a value that is no object stands
		return stored.IsByField() || whole != nil && len(stored.Attrs()) == 1 && value.KindOf(whole) != value.Object
	}
	lacks := func(r *record.Record) func(stream.Attr) bool {
		return func(attr stream.Attr) bool { return !record.IsField(attr.Name) && r.Attr(attr.Name) == nil }
	}
	return !slices.ContainsFunc(wanted.Attrs(), lacks(stored.Record)) &&
		(r.ignored[classOf(stored.Key)] != nil || !slices.ContainsFunc(stored.Attrs(), lacks(wanted)))
}

// replacement returns the record to write in place of a block, which may be nil.
// It keeps the fields that the history ignores, since the stream cannot speak for them.
func (r *run) replacement(stored *store.Block, wanted *record.Record) (*record.Record, error) {
	wanted = inTypesOf(stored, wanted)
	if r.ignoresPartition() && !wanted.IsByField() {
		fields, err := wanted.Fields()
		if err != nil {
			return nil, err
		}
		wanted = store.NewRecord(wanted.Key, fields)
	}
	ignored := r.ignored[classOf(wanted.Key)]
	if ignored == nil || stored == nil || !stored.IsReadable() {
		return wanted, nil
	}
	was, err := stored.Value()
	if err != nil {
		return nil, err
	}
	now, err := wanted.Value()
	if err != nil {
		return nil, err
	}
	merged, ok := keepIgnored(was, ignored.Remove(was), now)
	if !ok {
		return nil, fmt.Errorf("%.200s has ignored fields in a list whose elements the stream has both changed and moved, so their places are unknown; "+
			"bring the list up to date with noam-store put", wanted.Key)
	}
	rules, err := edit.RulesOf(wanted)
	if err != nil {
		return nil, err
	}
	attrs, err := rules.Split(wanted.Key, merged)
	return store.NewRecord(wanted.Key, attrs), err
}

// withDigitsOf spells each number in stored as wanted does, where the two are
// equal. A store may give 1.1 back for 1.10, and no write could change that.
func withDigitsOf(wanted, stored []byte) []byte {
	kind := value.KindOf(stored)
	if kind != value.KindOf(wanted) || value.Equal(stored, wanted) {
		return stored
	}
	switch kind {
	case value.Number:
		x, xFits := number.Parse(stored)
		if y, yFits := number.Parse(wanted); xFits && yFits && x.Cmp(y) == 0 {
			return wanted
		}
	case value.Array, value.Object:
		others := map[stream.Step][]byte{}
		for _, member := range value.Members(wanted) {
			others[member.Step] = member.Value
		}
		members := value.Members(stored)
		for i, member := range members {
			members[i].Value = withDigitsOf(others[member.Step], member.Value)
		}
		return value.Join(kind, members)
	}
	return stored
}
