package mongo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
	driver "go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/deltapipe/deltapipe/internal/store"
)

const duplicateKey = 11000

// A clash is a write that a unique index refused.
type clash struct {
	store.Change
	refusal driver.WriteError
}

func (c clash) explain() error {
	return fmt.Errorf("%.200s: %w: %s; change the record, or the document that has the value", c.Key, store.ErrTaken, c.refusal.Message)
}

// isOfID reports whether a refusal is that of a new document whose _id is there already.
func isOfID(refusal driver.WriteError) bool {
	pattern, _ := refusal.Raw.Lookup("keyPattern").DocumentOK()
	fields, _ := pattern.Elements()
	return len(fields) == 1 && fields[0].Key() == idField || strings.Contains(refusal.Message, "index: _id_ ")
}

// Exchange is for documents that wait for each other, as when two swap a value.
// No order will do, and MongoDB checks an index at each write even within a
// transaction. So they are deleted and written anew, or put back if that fails.
func (s *Store) Exchange(ctx context.Context, changes []store.Change) error {
	for class, changes := range store.ByClass(changes) {
		clashes, collided, err := s.bulk(ctx, class, changes)
		if len(collided) > 0 {
			return store.ErrCollision
		} else if len(clashes) > 0 {
			err = s.exchange(ctx, s.db.Collection(class), clashes)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) exchange(ctx context.Context, collection *driver.Collection, clashes []clash) error {
	var old, next []bson.Raw
	for _, c := range clashes {
		id := newID(c.After.Record)
		if c.Before != nil {
			stored := c.Before.Stored.(bson.Raw)
			old, id = append(old, stored), stored.Lookup(idField)
		}
		document, err := s.layout.document(c.After, id)
		if err != nil {
			return err
		}
		next = append(next, document)
	}
	if err := checkHolders(ctx, collection, clashes, old); err != nil {
		return err
	}
	insert := func(documents []bson.Raw) (err error) {
		if len(documents) > 0 {
			_, err = collection.InsertMany(ctx, documents, options.InsertMany().SetOrdered(false))
		}
		return err
	}
	deleted, err := deleteUnchanged(ctx, collection, old)
	if err == nil && len(deleted) < len(old) {
		err = store.ErrCollision
	} else if err == nil {
		if err = insert(next); driver.IsDuplicateKeyError(err) {
			_, err = deleteUnchanged(ctx, collection, next)
			err = cmp.Or(err, clashes[0].explain())
		}
	}
	if err != nil {
		return errors.Join(err, insert(deleted))
	}
	return nil
}

// deleteUnchanged deletes those documents that are as given, and returns them.
func deleteUnchanged(ctx context.Context, collection *driver.Collection, documents []bson.Raw) (deleted []bson.Raw, _ error) {
	for _, document := range documents {
		result, err := collection.DeleteOne(ctx, unchanged(document, 0))
		if err != nil {
			return deleted, err
		} else if result.DeletedCount > 0 {
			deleted = append(deleted, document)
		}
	}
	return deleted, nil
}

// checkHolders refuses the clashes that an exchange of the old documents could not cure.
func checkHolders(ctx context.Context, collection *driver.Collection, clashes []clash, old []bson.Raw) error {
	if len(old) < 2 {
		return clashes[0].explain()
	}
	waiting := map[string]bool{}
	for _, document := range old {
		waiting[idText(document.Lookup(idField))] = true
	}
	for _, c := range clashes {
		// The refusal names the indexed fields and their values, which serve as a filter.
		taken, named := c.refusal.Raw.Lookup("keyValue").DocumentOK()
		if !named {
			continue
		}
		cursor, err := collection.Find(ctx, taken, onlyIDs().SetLimit(2))
		var holders []bson.Raw
		if err == nil {
			err = cursor.All(ctx, &holders)
		}
		if err != nil {
			return err
		}
		// Under a partial index, documents outside of it match too, so only a sole match is surely the holder.
		if len(holders) == 1 && !waiting[idText(holders[0].Lookup(idField))] {
			return c.explain()
		}
	}
	return nil
}
