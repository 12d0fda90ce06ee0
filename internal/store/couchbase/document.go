package couchbase

import (
	"fmt"
	"strconv"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/stream"
)

const (
	// MaxKey holds in the default collection. In any other, the collection's id takes four of the bytes.
	MaxKey      = 250
	maxDocument = 20 << 20
	// leastVersion is the clock in 2001. It has as many digits as any later version.
	leastVersion = 1e15
)

// CheckKey explains why a key is too long, or returns nil.
func CheckKey(key string, limit int) error {
	if len(key) > limit {
		return fmt.Errorf("its key takes %d bytes, over Couchbase's limit of %d; choose a shorter one", len(key), limit)
	}
	return nil
}

func (s *Store) checkKey(key string) error {
	limit := MaxKey
	if s.scope != defaultName || s.collection != defaultName {
		limit -= 4
	}
	return misfit(key, CheckKey(key, limit))
}

func misfit(key string, err error) error {
	if err != nil {
		return fmt.Errorf("%.300s does not fit: %w", key, err)
	}
	return nil
}

// Check explains why r does not fit in a document, or returns nil.
func (s *Store) Check(r *record.Record) error {
	if err := s.checkKey(r.Key); err != nil {
		return err
	}
	_, err := versioned(&store.Block{Record: r, Version: leastVersion})
	return err
}

func versioned(b *store.Block) (text []byte, err error) {
	if b.Version == store.Unversioned {
		text, err = asItIs(b.Record)
	}
	if text == nil && err == nil {
		text, err = document(b.Record, member(store.VersionField, strconv.AppendInt(nil, max(b.Version, leastVersion), 10)))
	}
	return text, misfit(b.Key, err)
}

// asItIs returns r's value as another program would store it, or nil if that would read as another record.
func asItIs(r *record.Record) ([]byte, error) {
	whole, err := r.Value()
	if err != nil {
		return nil, err
	}
	if back, err := blockOf(r.Key, whole).Value(); err != nil || !value.Equal(back, whole) {
		return nil, err
	}
	return whole, nil
}

// ForImport returns r's document with its key in @id, for cbimport to take.
func ForImport(r *record.Record) ([]byte, error) {
	return document(r, member(store.IDField, jsontext.Quote(r.Key)))
}

func member(name string, v []byte) value.Member {
	return value.Member{Step: stream.Step{Field: name}, Value: v}
}

// document returns r's value as an object that starts with a field of ours.
func document(r *record.Record, ours value.Member) ([]byte, error) {
	whole, err := r.Value()
	if err != nil {
		return nil, err
	}
	members, l := []value.Member{ours}, layout{key: r.Key, imported: ours.Step.Field == store.IDField}
	if value.KindOf(whole) != value.Object {
		members = append(members, member(store.ValueField, whole))
	} else {
		for step, v := range value.Distinct(whole) {
			members = append(members, member(l.wrap(step.Field, v), v))
		}
	}
	text := value.Join(value.Object, members)
	if len(text) > maxDocument {
		return nil, fmt.Errorf("it takes %d bytes, over Couchbase's limit of 20 MiB a document; "+store.ExtractHint, len(text))
	}
	return text, nil
}

// A layout tells our fields in one document from the record's own, which may
// have the same names: Logstash's events have a @version, and JSON-LD has all three.
type layout struct {
	key string
	// imported is set if a load script made the document. It then has its key in @id, and no version.
	imported bool
}

func (l layout) isKey(name string, v []byte) bool {
	return name == store.IDField && value.Equal(v, jsontext.Quote(l.key))
}

func (l layout) isVersion(name string, v []byte) bool {
	return name == store.VersionField && !l.imported && store.ParseVersion(string(v)) >= leastVersion
}

// wrap returns the name under which a record's own field is stored.
func (l layout) wrap(name string, v []byte) string {
	ours := store.VersionField
	if l.imported {
		ours = store.IDField
	}
	if name == ours || name == store.ValueField || l.isKey(name, v) || l.unwrap(name) != name {
		return stream.Path{{Field: name}}.String()
	}
	return name
}

// unwrap undoes wrap: ["@id"] stands for @id, and ["[\"@id\"]"] for ["@id"]. Any other name stands for itself.
func (l layout) unwrap(name string) string {
	path := store.PathOf(name)
	if len(path) != 1 || path[0].Field == name {
		return name
	}
	inner := path[0].Field
	if inner == store.IDField || inner == store.ValueField || inner == store.VersionField && !l.imported || l.unwrap(inner) != inner {
		return inner
	}
	return name
}

func blockOf(key string, text []byte) *store.Block {
	whole, err := jsontext.Parse(text)
	if err != nil {
		return store.Unreadable(key, fmt.Errorf("%.300s is not a JSON document: %w; rename or delete it", key, err))
	}
	if value.KindOf(whole) != value.Object {
		return store.NewBlock(key, []stream.Attr{{Name: store.ValueField, Value: whole}})
	}
	l := layout{key: key}
	for step, v := range value.Distinct(whole) {
		l.imported = l.imported || l.isKey(step.Field, v)
	}
	var version, own []stream.Attr
	storedAs := map[string]string{}
	for step, v := range value.Distinct(whole) {
		if l.isVersion(step.Field, v) {
			version = append(version, stream.Attr{Name: store.VersionField, Value: v})
		} else if !l.isKey(step.Field, v) {
			name := l.unwrap(step.Field)
			if other, taken := storedAs[name]; taken {
				return store.Unreadable(key, fmt.Errorf("%.300s has both %.80s and %.80s, which stand for the same field; rename one", key, other, step.Field))
			}
			storedAs[name], own = step.Field, append(own, stream.Attr{Name: stream.Path{{Field: name}}.String(), Value: v})
		}
	}
	if len(own) == 1 && storedAs[store.ValueField] == store.ValueField && value.KindOf(own[0].Value) != value.Object {
		own[0].Name = store.ValueField
	}
	return store.NewBlock(key, append(own, version...))
}
