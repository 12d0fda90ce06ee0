package mongo

import (
	"fmt"

	"go.mongodb.org/mongo-driver/v2/bson"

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
	fields := append(make(bson.D, 0, len(entries)+2), bson.E{Key: idField, Value: id})
	if b.Version != store.Unversioned {
		fields = append(fields, bson.E{Key: store.VersionField, Value: b.Version})
	}
	for _, entry := range entries {
		v, err := toBSON(value.TreeOf(entry.value), entry.natives, 1)
		if err != nil {
			return nil, fmt.Errorf("%.200s does not fit, at %.80s: %w", b.Key, unescape(entry.name), err)
		}
		fields = append(fields, bson.E{Key: entry.name, Value: v})
	}
	raw, err := bson.Marshal(fields)
	if len(raw) > maxDocument {
		return nil, fmt.Errorf("%.200s takes %d bytes, over MongoDB's limit of 16 MiB a document; "+store.ExtractHint,
			b.Key, len(raw))
	}
	return raw, err
}
