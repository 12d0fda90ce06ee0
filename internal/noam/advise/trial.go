package advise

import (
	"bytes"
	"errors"

	"github.com/deltapipe/deltapipe/internal/model/partition"
	"github.com/deltapipe/deltapipe/stream"
)

// A Trial is the history of one class, replayed under one partition.
type Trial struct {
	Name  string // EAO, ETF, EAV or derived
	Rules partition.Rules

	Writes     int     // attributes set or unset, and records deleted
	Bytes      int     // of the names and values in those writes
	Attributes float64 // the mean of the records, each as it was last seen
	Largest    int     // the bytes of the largest record
	Cost       float64
	OverLimit  bool // at any time

	store   Store
	stored  map[string]*storedRecord
	changed []sized
}

// write brings the stored record up to a new version.
func (t *Trial) write(v *version, changes []change) error {
	if v.isNew {
		t.stored[v.key] = &storedRecord{pieces: map[string]piece{}}
	}
	r, restChanged := t.stored[v.key], false
	t.changed = t.changed[:0]
	for _, c := range changes {
		now, err := t.split(v.key, c)
		if err != nil {
			return err
		}
		old := r.pieces[c.name]
		t.changed, restChanged = appendChanges(t.changed, old.own, now.own), restChanged || !bytes.Equal(old.rest, now.rest)
		r.count(old, -1)
		r.count(now, +1)
		if r.pieces[c.name] = now; c.after == nil {
			delete(r.pieces, c.name)
		}
	}
	if restChanged {
		t.changed = append(t.changed, sized{"", r.restLen()})
	}
	weight, longest, sizeBefore := 0, 0, r.size
	for _, attr := range t.changed {
		n := len(attr.name) + attr.length
		t.Writes, t.Bytes, longest = t.Writes+1, t.Bytes+n, max(longest, n)
		weight += t.store.weigh(v.key, attr)
	}
	if r.size = len(v.key) + r.ownBytes + r.restLen(); t.store.nested {
		r.size = len(v.key) + v.size
	}
	if beyond(r.size, t.store.recordLimit) || beyond(len(v.key)+longest, t.store.attributeLimit) {
		t.OverLimit = true
	}
	t.Largest = max(t.Largest, r.size)
	t.pay(1, t.store.writeUnit, weight, max(sizeBefore, r.size))
	return nil
}

func (t *Trial) split(key string, c change) (piece, error) {
	if c.after == nil {
		return piece{}, nil
	}
	attrs, err := t.Rules.Split(key, c.alone())
	if errors.Is(err, partition.ErrTooLarge) { // these rules are out; the field is counted as one attribute
		t.OverLimit = true
		return piece{own: []stream.Attr{{Name: c.name, Value: c.after}}}, nil
	}
	if len(attrs) > 0 && attrs[0].Name == "" {
		return piece{attrs[0].Value, attrs[1:]}, err
	}
	return piece{nil, attrs}, err
}

func beyond(size, limit int) bool { return limit > 0 && size > limit }

func (t *Trial) delete(key string) {
	t.Writes++
	t.pay(1, t.store.writeUnit, t.store.overhead(key), t.stored[key].size)
	delete(t.stored, key)
}

// read fetches the attributes that hold any part of the paths.
func (t *Trial) read(key string, paths []stream.Path, times float64) {
	r, weight := t.stored[key], 0
	attrs, fetched := r.attrs(), map[sized]bool{}
	for _, path := range paths {
		var nearestAbove sized
		for _, attr := range attrs { // each comes before those below it
			if at, _ := stream.ParsePath(attr.name); path.HasPrefix(at) {
				nearestAbove = attr
			} else if at.HasPrefix(path) {
				fetched[attr] = true
			}
		}
		if nearestAbove.length > 0 {
			fetched[nearestAbove] = true
		}
	}
	for attr := range fetched {
		weight += t.store.weigh(key, attr)
	}
	t.pay(times, t.store.readUnit, weight, r.size)
}

func (t *Trial) pay(times float64, unit, weight, recordSize int) {
	t.Cost += times * float64(charge(unit, weight, recordSize))
}
