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
	_, err := versioned(&store.Block{Record: r, Version: 1e15}) // as long as any version
	return err
}

func versioned(b *store.Block) ([]byte, error) {
	text, err := document(b.Record, member(store.VersionField, strconv.AppendInt(nil, b.Version, 10)))
	return text, misfit(b.Key, err)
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
	members := []value.Member{ours}
	if value.KindOf(whole) != value.Object {
		members = append(members, member(store.ValueField, whole))
	} else {
		for step, v := range value.Distinct(whole) {
			name := step.Field
			if name == ours.Step.Field || isOurs(r.Key, name, v) || unwrap(name) != name {
				name = stream.Path{step}.String()
			}
			members = append(members, member(name, v))
		}
	}
	text := value.Join(value.Object, members)
	if len(text) > maxDocument {
		return nil, fmt.Errorf("it takes %d bytes, over Couchbase's limit of 20 MiB a document; "+store.ExtractCure, len(text))
	}
	return text, nil
}

// isOurs reports whether a field of a document is no field of the record. An
// @id that is not the key is the record's own, as in JSON-LD.
func isOurs(key, name string, v []byte) bool {
	return name == store.VersionField || name == store.ValueField || name == store.IDField && value.Equal(v, jsontext.Quote(key))
}

// unwrap undoes the renaming of a record's own field: ["@id"] stands for @id,
// and ["[\"@id\"]"] for ["@id"]. Any other name stands for itself.
func unwrap(name string) string {
	path := store.PathOf(name)
	if len(path) != 1 || path[0].Field == name {
		return name
	}
	inner := path[0].Field
	if inner == store.IDField || inner == store.VersionField || inner == store.ValueField || unwrap(inner) != inner {
		return inner
	}
	return name
}

func blockOf(key string, text []byte) (*store.Block, error) {
	whole, err := jsontext.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("%.300s is not a JSON document: %w; rename or delete it", key, err)
	}
	if value.KindOf(whole) != value.Object {
		return store.NewBlock(key, []stream.Attr{{Name: store.ValueField, Value: whole}})
	}
	var fields []stream.Attr
	for step, v := range value.Distinct(whole) {
		if name := step.Field; !isOurs(key, name, v) {
			fields = append(fields, stream.Attr{Name: stream.Path{{Field: unwrap(name)}}.String(), Value: v})
		} else if name != store.IDField {
			fields = append(fields, stream.Attr{Name: name, Value: v})
		}
	}
	return store.NewBlock(key, fields)
}
