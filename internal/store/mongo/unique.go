package mongo

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
	driver "go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/deltapipe/deltapipe/internal/store"
)

const duplicateKey = 11000

// untangleRounds bounds the tries, each of which may free only one value of a long chain.
const untangleRounds = 8

// A clash is a write that a unique index refused.
type clash struct {
	target
	refusal driver.WriteError
}

func (c clash) explain() error {
	return fmt.Errorf("%.200s: %w: %s; change the record, or the document that has the value", c.Key, store.ErrTaken, c.refusal.Message)
}

// clashesIn returns the writes of a bulk that unique indexes refused, or err if anything else went wrong.
func clashesIn(err error, targets []target) (clashes []clash, _ error) {
	failure, ok := errors.AsType[driver.BulkWriteException](err)
	if !ok || failure.WriteConcernError != nil || len(failure.WriteErrors) == 0 {
		return nil, err
	}
	for _, refusal := range failure.WriteErrors {
		if refusal.Code != duplicateKey {
			return nil, fmt.Errorf("%.200s: %w", targets[refusal.Index].Key, refusal.WriteError)
		}
		clashes = append(clashes, clash{targets[refusal.Index], refusal.WriteError})
	}
	return clashes, nil
}

func changesOf(clashes []clash) []store.Change {
	changes := make([]store.Change, len(clashes))
	for i, c := range clashes {
		changes[i] = store.Change{Key: c.Key, After: c.After}
	}
	return changes
}

// Untangle writes changes that may each need a value which another one gives up.
func (s *Store) Untangle(ctx context.Context, changes []store.Change) error {
	for class, changes := range store.ByClass(changes) {
		if err := s.untangleClass(ctx, s.db.Collection(class), changes); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) untangleClass(ctx context.Context, collection *driver.Collection, changes []store.Change) error {
	for round := 1; ; round++ {
		clashes, err := s.writeClass(ctx, collection, changes)
		if len(clashes) == 0 {
			return err
		}
		if len(clashes) == len(changes) || round == untangleRounds {
			return s.exchange(ctx, collection, clashes)
		}
		changes = changesOf(clashes)
		slices.Reverse(changes) // a chain that runs against one order runs with the other
	}
}

// exchange is for documents that wait for each other, as when two swap a value.
// No order will do, and MongoDB checks an index at each write even within a
// transaction. So they are deleted and written anew, or put back if that fails.
func (s *Store) exchange(ctx context.Context, collection *driver.Collection, clashes []clash) error {
	ids := make([]bson.RawValue, len(clashes))
	for i, c := range clashes {
		ids[i] = c.id
	}
	old, err := findByIDs(ctx, collection, ids, options.Find())
	if err != nil {
		return err
	}
	if err := checkHolders(ctx, collection, clashes, old); err != nil {
		return err
	}
	targets, deletions := make([]target, len(clashes)), make([]target, len(clashes))
	for i, c := range clashes {
		targets[i], deletions[i] = c.target, target{Change: store.Change{Key: c.Key}, id: c.id}
	}
	if _, _, err := bulk(ctx, collection, deletions, s.overwrite); err != nil {
		return err
	}
	_, left, err := bulk(ctx, collection, targets, s.overwrite)
	if len(left) == 0 {
		return err
	}
	if _, _, err = bulk(ctx, collection, deletions, s.overwrite); err == nil {
		_, err = collection.InsertMany(ctx, old, options.InsertMany().SetOrdered(false))
	}
	return errors.Join(left[0].explain(), err)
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
