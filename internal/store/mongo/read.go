package mongo

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
	driver "go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"golang.org/x/sync/errgroup"

	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/stream"
)

// Numbers says how Scan spells a number whose digits do not tell its type, such as the long 5.
type Numbers string

// Without a choice, numbers are typed.
const (
	Plain Numbers = "plain" // 5
	Typed Numbers = "typed" // {"$numberLong":"5"}
)

// Read returns a block or nil for each key. Its numbers are plain, and their types are in its Natives.
func (s *Store) Read(ctx context.Context, keys []string) ([]*store.Block, error) {
	classes := map[string][]string{}
	for _, key := range keys {
		class, _ := stream.SplitKey(key)
		classes[class] = append(classes[class], key)
	}
	found := map[string][]bson.Raw{}
	for class, keys := range classes {
		if err := findKeys(ctx, s.db.Collection(class), keys, found); err != nil {
			return nil, err
		}
	}
	blocks := make([]*store.Block, len(keys))
	for i, key := range keys {
		document, err := choose(key, found[key])
		if document != nil {
			class, _ := stream.SplitKey(key)
			blocks[i] = new(reader).decode(class, document)
			blocks[i].Stored = document
			blocks[i].Natives, err = nativesOf(document)
		}
		if err != nil {
			blocks[i] = store.Unreadable(key, err)
		}
	}
	return blocks, nil
}

// Scan visits the blocks of a class.
func (s *Store) Scan(ctx context.Context, class string, visit func(*store.Block) error) error {
	return s.each(ctx, class, options.Find(), func(document bson.Raw) error { return visit(s.reader().decode(class, document)) })
}

func (s *Store) reader() *reader { return &reader{typed: s.Numbers != Plain} }

// Keys returns the keys of a class.
func (s *Store) Keys(ctx context.Context, class string) (keys []string, _ error) {
	err := s.each(ctx, class, onlyIDs(), func(document bson.Raw) error {
		keys = append(keys, stream.JoinKey(class, idText(document.Lookup(idField))))
		return nil
	})
	return keys, err
}

func (s *Store) each(ctx context.Context, class string, settings *options.FindOptionsBuilder, use func(bson.Raw) error) error {
	// In the order of _id, a document that is replaced meanwhile cannot come twice.
	cursor, err := s.db.Collection(class).Find(ctx, bson.D{}, settings.SetSort(bson.D{{Key: idField, Value: 1}}).SetBatchSize(10_000))
	if err != nil {
		return err
	}
	// The server's next reply is fetched while the last one is being used.
	ahead := make(chan []bson.Raw, 1)
	tasks, running := errgroup.WithContext(ctx)
	tasks.Go(func() error { return fetch(running, cursor, ahead) })
	tasks.Go(func() error {
		for documents := range ahead {
			for _, document := range documents {
				if err := use(document); err != nil {
					return err
				}
			}
		}
		return nil
	})
	if err := tasks.Wait(); err != nil {
		return errors.Join(err, cursor.Close(ctx))
	}
	return nil
}

// fetch sends the documents of each reply, and closes to.
func fetch(ctx context.Context, cursor *driver.Cursor, to chan<- []bson.Raw) error {
	defer close(to)
	var documents []bson.Raw
	for cursor.Next(ctx) {
		documents = append(documents, slices.Clone(cursor.Current))
		if cursor.RemainingBatchLength() > 0 {
			continue
		}
		select {
		case to <- documents:
			documents = nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return cursor.Err()
}

// A reader spells one document as JSON.
type reader struct {
	typed   bool
	renames bool // a name would not be written back as it is
}

func (r *reader) decode(class string, raw bson.Raw) *store.Block {
	id := raw.Lookup(idField)
	key := stream.JoinKey(class, idText(id))
	fields, err := r.fields(raw)
	if err == nil && id.Type != bson.TypeString && hasRoomForID(key, fields) {
		var text []byte
		text, err = (&reader{typed: true}).toJSON(id)
		fields = append(fields, stream.Attr{Name: idField, Value: text})
	}
	if err != nil {
		return store.Unreadable(key, fmt.Errorf("%.200s: %w", key, err))
	}
	block := store.NewBlock(key, fields)
	if r.renames {
		block.Lacks = "the exact spelling of a name with a dot or a $"
	}
	return block
}

// fields returns all but the _id.
func (r *reader) fields(raw bson.Raw) ([]stream.Attr, error) {
	elements, err := raw.Elements()
	if err != nil {
		return nil, err
	}
	fields := make([]stream.Attr, 0, len(elements))
	for _, element := range elements {
		name, from := element.Key(), r
		if name == idField {
			continue
		}
		field := stream.Attr{Name: fieldOf(name)}
		if name == store.VersionField {
			from = new(reader)
		} else if !isPlain(name) && topName(store.PathOf(field.Name)) != name {
			r.renames = true
		}
		if field.Value, err = from.toJSON(element.Value()); err != nil {
			return nil, err
		}
		fields = append(fields, field)
	}
	return fields, nil
}

// hasRoomForID reports whether some fields make an object with no field _id of its own.
func hasRoomForID(key string, fields []stream.Attr) bool {
	if !slices.ContainsFunc(fields, func(f stream.Attr) bool {
		return f.Name != store.VersionField && (f.Name == idField || !isPlain(f.Name))
	}) {
		return true
	}
	whole, err := store.NewBlock(key, fields).Value()
	return err == nil && value.KindOf(whole) == value.Object && value.Field(whole, idField) == nil
}

// Respell returns a record's value as Read would give it back, without the _id that its key spells.
func (s *Store) Respell(key string, whole []byte) []byte {
	if field := value.Field(whole, idField); field != nil {
		if _, own := idIn(key, field); own {
			whole = value.Remove(whole, idPath)
		}
	}
	if !hasDollar(whole) {
		return whole
	}
	if stored, fits := toRaw(whole); fits {
		if text, err := new(reader).toJSON(stored); err == nil {
			return text
		}
	}
	return whole
}

// Retype keeps a long, a double or a decimal what it is.
func (s *Store) Retype(like any, number []byte) any {
	old, _ := like.(bson.RawValue)
	wrapper := map[bson.Type]string{bson.TypeInt64: "$numberLong", bson.TypeDouble: "$numberDouble", bson.TypeDecimal128: "$numberDecimal"}[old.Type]
	typed, ok := fromWrapper(fmt.Appendf(nil, `{%q:%q}`, wrapper, number))
	if !ok {
		return nil
	}
	if back, err := new(reader).toJSON(typed); err != nil || !sameNumber(back, number) {
		return nil
	}
	return typed
}
