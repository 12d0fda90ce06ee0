package mongo

import (
	"fmt"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/stream"
)

const maxDocument = 16 << 20

// A Layout says what the top-level fields of a document are.
type Layout string

// The layouts. A reader need not be told which one a document has.
const (
	Nested Layout = "nested" // the fields of the record's value
	Flat   Layout = "flat"   // the record's attributes
)

// A part is a field of a document or an element of an array, under its name there.
type part struct {
	name    string
	value   []byte
	natives *store.Natives
}

// entries returns the top-level fields of b's document, which has the given _id.
func (l Layout) entries(b *store.Block, id bson.RawValue) (_ []part, err error) {
	attrs := b.Attrs()
	if l == Flat {
		err = b.CheckSplit()
	} else {
		attrs, err = b.Fields()
	}
	if err != nil {
		return nil, err
	}
	entries := make([]part, 0, len(attrs))
	for _, attr := range attrs {
		if attr.Name == idField {
			if own, isTheID := idIn(b.Key, attr.Value); isTheID && (own.Type == bson.TypeString) == (id.Type == bson.TypeString) {
				continue
			}
		}
		if isPlain(attr.Name) && attr.Name != idField && b.Natives == nil {
			entries = append(entries, part{name: attr.Name, value: attr.Value})
			continue
		}
		path, err := stream.ParsePath(attr.Name)
		if err != nil {
			return nil, err
		}
		entries = append(entries, part{topName(path), attr.Value, b.Natives.At(path...)})
	}
	return entries, nil
}

// layoutOf returns the layout in which to change a block that was read. A flat one stays so while the new record is split.
func layoutOf(after, before *store.Block) Layout {
	if !before.IsByField() && !after.IsByField() {
		return Flat
	}
	return Nested
}

// document returns a block's whole document, or the limit that it breaks.
func (l Layout) document(b *store.Block, id bson.RawValue) (bson.Raw, error) {
	entries, err := l.entries(b, id)
	if err != nil {
		return nil, err
	}
	size := len(id.Value) + 64
	for _, entry := range entries {
		size += len(entry.name) + len(entry.value) + 16
	}
	start, raw := bsoncore.AppendDocumentStart(make([]byte, 0, size))
	raw = append(bsoncore.AppendHeader(raw, bsoncore.Type(id.Type), idField), id.Value...)
	if b.Version != store.Unversioned {
		raw = bsoncore.AppendInt64Element(raw, store.VersionField, b.Version)
	}
	for _, entry := range entries {
		if raw, err = appendElement(raw, entry.name, value.TreeOf(entry.value), entry.natives, 1); err != nil {
			return nil, fmt.Errorf("%.200s does not fit, at %.80s: %w", b.Key, unescape(entry.name), err)
		}
	}
	raw, err = bsoncore.AppendDocumentEnd(raw, start)
	if len(raw) > maxDocument {
		return nil, fmt.Errorf("%.200s takes %d bytes, over MongoDB's limit of 16 MiB a document; "+store.ExtractHint,
			b.Key, len(raw))
	}
	return raw, err
}
