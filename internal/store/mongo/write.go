package mongo

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"go.mongodb.org/mongo-driver/v2/bson"
	driver "go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/deltapipe/deltapipe/internal/store"
)

// While the server takes one bulk, the next is spelled.
const (
	bulkRecords = 2000
	inFlight    = 2
)

// Write makes the changes with bulk writes.
func (s *Store) Write(ctx context.Context, changes []store.Change) error {
	return store.WriteParts(changes, bulkRecords, inFlight, func(some []store.Change) error {
		left := &store.Unwritten{}
		for class, changes := range store.ByClass(some) {
			clashes, collided, err := s.bulk(ctx, class, changes)
			if err != nil {
				return err
			}
			for _, c := range clashes {
				left.Keys, left.Err = append(left.Keys, c.Key), cmp.Or(left.Err, c.explain())
			}
			left.Keys, left.Err = append(left.Keys, collided...), store.Worse(left.Err, store.Collided(collided))
		}
		if left.Err == nil {
			return nil
		}
		return left
	})
}

// bulk returns the changes that a unique index refused, and the keys of those that may have met another writer.
func (s *Store) bulk(ctx context.Context, class string, changes []store.Change) (clashes []clash, collided []string, err error) {
	models := make([]driver.WriteModel, len(changes))
	for i, change := range changes {
		if models[i], err = s.model(change); err != nil {
			return nil, nil, err
		}
	}
	result, err := s.db.Collection(class).BulkWrite(ctx, models, options.BulkWrite().SetOrdered(false))
	failure, refused := errors.AsType[driver.BulkWriteException](err)
	if err != nil && (!refused || failure.WriteConcernError != nil || len(failure.WriteErrors) == 0) {
		return nil, nil, err
	}
	for _, refusal := range failure.WriteErrors {
		switch change := changes[refusal.Index]; {
		case refusal.Code != duplicateKey:
			return nil, nil, fmt.Errorf("%.200s: %w", change.Key, refusal.WriteError)
		case isOfID(refusal.WriteError):
			collided = append(collided, change.Key)
		default:
			clashes = append(clashes, clash{change, refusal.WriteError})
		}
	}
	if int(result.MatchedCount+result.DeletedCount+result.InsertedCount)+len(failure.WriteErrors) < len(changes) {
		for _, change := range changes { // the result does not say whose condition failed
			if change.Before != nil {
				collided = append(collided, change.Key)
			}
		}
	}
	return clashes, collided, nil
}

// model returns the write for a change, with its condition. A document keeps the _id that it has.
func (s *Store) model(change store.Change) (driver.WriteModel, error) {
	switch {
	case change.IsBlind(): // the key names no one document
		return nil, change.Before.Err
	case change.Before == nil:
		document, err := s.layout.document(change.After, newID(change.After.Record))
		return driver.NewInsertOneModel().SetDocument(document), err
	}
	stored := change.Before.Stored.(bson.Raw)
	if change.After == nil {
		return driver.NewDeleteOneModel().SetFilter(unchanged(stored, 0)), nil
	}
	layout := cmp.Or(s.layout, layoutOf(change.After, change.Before))
	u, err := difference(change, layout)
	if err != nil {
		return nil, err
	}
	operators, err := bson.Marshal(u.operators())
	if err != nil {
		return nil, err
	}
	if len(operators) > maxDocument/2 {
		document, err := layout.document(change.After, stored.Lookup(idField))
		return driver.NewReplaceOneModel().SetFilter(unchanged(stored, len(document))).SetReplacement(document), err
	}
	filter, err := bson.Marshal(append(u.filter, bson.E{Key: idField, Value: stored.Lookup(idField)}))
	write := driver.NewUpdateOneModel().SetFilter(bson.Raw(filter)).SetUpdate(bson.Raw(operators))
	if change.Exact || len(filter) > maxDocument/4 {
		write.SetFilter(unchanged(stored, len(operators)))
	}
	return write, err
}

// unchanged returns the condition that a whole document is as it was read. If
// that does not fit in a request beside a write of the given size, its size and version have to do.
func unchanged(stored bson.Raw, size int) bson.D {
	equal := func(a, b any) bson.E { return bson.E{Key: "$expr", Value: bson.D{{Key: "$eq", Value: bson.A{a, b}}}} }
	id := bson.E{Key: idField, Value: stored.Lookup(idField)}
	const overhead = 4 << 10
	if len(stored)+size+overhead < maxDocument {
		return bson.D{id, equal("$$ROOT", bson.D{{Key: "$literal", Value: stored}})}
	}
	u := update{stored: stored, filter: bson.D{id, equal(bson.D{{Key: "$bsonSize", Value: "$$ROOT"}}, len(stored))}}
	u.require(store.VersionField, nil)
	return u.filter
}
