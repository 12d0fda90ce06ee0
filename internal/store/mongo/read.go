package mongo

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/stream"
)

// Numbers says how Export spells a number whose digits do not tell its type, such as the long 5.
type Numbers string

// Without a choice, numbers are plain, and Export tells of those that lost their type.
const (
	Plain Numbers = "plain" // 5
	Typed Numbers = "typed" // {"$numberLong":"5"}
)

// Read returns a block, or nil.
func (s *Store) Read(ctx context.Context, key string) (*store.Block, error) {
	return s.read(ctx, key, options.Find())
}

// Version returns a block's version.
func (s *Store) Version(ctx context.Context, key string) (int64, error) {
	block, err := s.read(ctx, key, options.Find().SetProjection(bson.D{{Key: store.VersionField, Value: 1}}))
	return store.VersionOf(block), err
}

func (s *Store) read(ctx context.Context, key string, settings *options.FindOptionsBuilder) (*store.Block, error) {
	collection := s.collectionOf(key)
	raw, err := findOne(ctx, collection, key, settings)
	if raw == nil {
		return nil, err
	}
	block, err := new(reader).decode(collection.Name(), raw)
	if err == nil {
		block.Natives, err = nativesOf(raw)
	}
	return block, err
}

// Scan returns the blocks of a class.
func (s *Store) Scan(ctx context.Context, class string) ([]*store.Block, error) {
	return s.scan(ctx, class, new(reader))
}

// Export is Scan, with the numbers as they were asked for.
func (s *Store) Export(ctx context.Context, class string) (blocks []*store.Block, leftOut []string, err error) {
	r := reader{typed: s.Numbers == Typed}
	blocks, err = s.scan(ctx, class, &r)
	if r.untyped.Count > 0 && s.Numbers == "" {
		leftOut = append(leftOut, fmt.Sprintf("the BSON type of %s, first in %s; give --numbers typed to keep it in a copy, or --numbers plain",
			fault.Count(r.untyped.Count, "number"), r.untyped.First))
	}
	if r.renamed.Count > 0 {
		leftOut = append(leftOut, fmt.Sprintf("the exact spelling of %s that apply would percent-encode, first in %s; mongodump copies them as they are",
			fault.Count(r.renamed.Count, "name"), r.renamed.First))
	}
	return blocks, leftOut, err
}

func (s *Store) scan(ctx context.Context, class string, r *reader) (blocks []*store.Block, _ error) {
	ids := map[string]bson.RawValue{}
	err := s.each(ctx, class, options.Find(), func(document bson.Raw) error {
		block, err := r.decode(class, document)
		if err != nil {
			return err
		}
		id := document.Lookup(idField)
		if twin, met := ids[block.Key]; met {
			return errTwins(block.Key, twin, id)
		}
		ids[block.Key], blocks = bson.RawValue{Type: id.Type, Value: slices.Clone(id.Value)}, append(blocks, block)
		return nil
	})
	return blocks, err
}

// Keys returns the keys of a class.
func (s *Store) Keys(ctx context.Context, class string) (keys []string, _ error) {
	err := s.each(ctx, class, onlyIDs(), func(document bson.Raw) error {
		keys = append(keys, stream.JoinKey(class, idText(document.Lookup(idField))))
		return nil
	})
	slices.Sort(keys)
	return slices.Compact(keys), err
}

func (s *Store) each(ctx context.Context, class string, settings *options.FindOptionsBuilder, use func(bson.Raw) error) error {
	// In the order of _id, a document that is replaced meanwhile cannot come twice.
	cursor, err := s.db.Collection(class).Find(ctx, bson.D{}, settings.SetSort(bson.D{{Key: idField, Value: 1}}))
	if err != nil {
		return err
	}
	for cursor.Next(ctx) {
		if err := use(cursor.Current); err != nil {
			return errors.Join(err, cursor.Close(ctx))
		}
	}
	return cursor.Err()
}

// A reader spells documents as JSON, and counts what would not be written back as it is.
type reader struct {
	typed            bool
	key              string // of the document being read
	untyped, renamed store.Tally
}

func (r *reader) decode(class string, raw bson.Raw) (*store.Block, error) {
	id := raw.Lookup(idField)
	r.key = stream.JoinKey(class, idText(id))
	elements, err := raw.Elements()
	if err != nil {
		return nil, fmt.Errorf("%.200s: %w", r.key, err)
	}
	var fields []stream.Attr
	for _, element := range elements {
		name, v := element.Key(), element.Value()
		if name == idField {
			continue
		}
		field, from := stream.Attr{Name: fieldOf(name)}, r
		if name == store.VersionField {
			from = new(reader)
		} else if topName(store.PathOf(field.Name)) != name {
			r.renamed.Add(r.key)
		}
		if field.Value, err = from.toJSON(v); err != nil {
			return nil, fmt.Errorf("%.200s: %w", r.key, err)
		}
		fields = append(fields, field)
	}
	block, err := store.NewBlock(r.key, fields)
	if err != nil || id.Type == bson.TypeString || !hasRoomForID(block) {
		return block, err
	}
	text, err := (&reader{typed: true}).toJSON(id)
	if err != nil {
		return nil, fmt.Errorf("%.200s: %w", r.key, err)
	}
	return store.NewBlock(r.key, append(fields, stream.Attr{Name: idField, Value: text}))
}

// hasRoomForID reports whether a block is an object with no field _id of its own.
func hasRoomForID(b *store.Block) bool {
	whole, err := b.Value()
	return err == nil && value.KindOf(whole) == value.Object && value.Field(whole, idField) == nil
}

// Respell returns a record's value as it would be read back, without the _id that its key spells.
func (s *Store) Respell(key string, whole []byte) []byte {
	if _, own := idIn(key, value.Field(whole, idField)); own {
		whole = value.Join(value.Object, slices.DeleteFunc(value.Members(whole), func(m value.Member) bool { return m.Step.Field == idField }))
	}
	if stored, fits := toRaw(whole); fits {
		if text, err := new(reader).toJSON(stored); err == nil {
			return text
		}
	}
	return whole
}
