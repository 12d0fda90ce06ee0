package mongo

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
	driver "go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/deltapipe/deltapipe/internal/store"
)

// Write makes the changes with a bulk write or two for each class.
func (s *Store) Write(ctx context.Context, changes []store.Change) error {
	if len(changes) == 0 {
		return s.db.Client().Ping(ctx, nil)
	}
	var all []clash
	for class, changes := range store.ByClass(changes) {
		clashes, err := s.writeClass(ctx, s.db.Collection(class), changes)
		if err != nil {
			return err
		}
		all = append(all, clashes...)
	}
	if len(all) > 0 {
		return &store.Unwritten{Changes: changesOf(all), Err: all[0].explain()}
	}
	return nil
}

// writeClass makes all the changes but those that a unique index refuses.
func (s *Store) writeClass(ctx context.Context, collection *driver.Collection, changes []store.Change) ([]clash, error) {
	targets, err := aim(ctx, collection, changes)
	if err != nil {
		return nil, err
	}
	var updates, wholes []target
	for _, t := range targets {
		if t.IsUpdate() {
			updates = append(updates, t)
		} else {
			wholes = append(wholes, t)
		}
	}
	matched, early, err := bulk(ctx, collection, updates, func(t target) (driver.WriteModel, error) {
		return guarded(t, s.layout, s.layout)
	})
	if err != nil {
		return nil, err
	}
	if matched+len(early) < len(updates) {
		wholes, early = targets, nil // the result does not say which one another writer touched
	}
	_, late, err := bulk(ctx, collection, wholes, s.overwrite)
	if err != nil {
		return nil, err
	}
	return slices.Concat(early, late), nil
}

func bulk(ctx context.Context, collection *driver.Collection, targets []target, model func(target) (driver.WriteModel, error)) (matched int, _ []clash, err error) {
	if len(targets) == 0 {
		return 0, nil, nil
	}
	models := make([]driver.WriteModel, len(targets))
	for i, t := range targets {
		if models[i], err = model(t); err != nil {
			return 0, nil, err
		}
	}
	result, err := collection.BulkWrite(ctx, models, options.BulkWrite().SetOrdered(false))
	clashes, err := clashesIn(err, targets)
	if err != nil {
		return 0, nil, err
	}
	return int(result.MatchedCount + result.DeletedCount + result.InsertedCount), clashes, nil
}

// overwrite makes a change whatever is there.
func (s *Store) overwrite(t target) (driver.WriteModel, error) {
	if t.After == nil {
		return driver.NewDeleteOneModel().SetFilter(byID(t.id)), nil
	}
	document, err := s.layout.document(t.After, t.id)
	if t.isNew { // an upsert would merge the records whose _ids are 1 and 1.0
		return driver.NewInsertOneModel().SetDocument(document), err
	}
	return driver.NewReplaceOneModel().SetFilter(byID(t.id)).SetReplacement(document).SetUpsert(true), err
}

// guarded makes a change only if the document has Before's version.
func guarded(t target, from, to Layout) (driver.WriteModel, error) {
	if t.Before == nil {
		document, err := to.document(t.After, t.id)
		return driver.NewInsertOneModel().SetDocument(document), err
	}
	version := bson.D{{Key: "$eq", Value: t.Before.Version}}
	if t.Before.Version == store.Unversioned {
		version = bson.D{{Key: "$not", Value: bson.D{{Key: "$gt", Value: store.Unversioned}}}}
	}
	filter := append(byID(t.id), bson.E{Key: store.VersionField, Value: version})
	if t.After == nil {
		return driver.NewDeleteOneModel().SetFilter(filter), nil
	}
	if operators, err := difference(t, from, to); err != nil || operators != nil {
		return driver.NewUpdateOneModel().SetFilter(filter).SetUpdate(operators), err
	}
	document, err := to.document(t.After, t.id)
	return driver.NewReplaceOneModel().SetFilter(filter).SetReplacement(document), err
}

// Swap makes the change if the document has Before's version.
func (s *Store) Swap(ctx context.Context, change store.Change) error {
	collection := s.collectionOf(change.Key)
	targets, err := aim(ctx, collection, []store.Change{change})
	if err != nil {
		return err
	}
	matched, clashes, err := bulk(ctx, collection, targets, func(t target) (driver.WriteModel, error) {
		// The attributes of a block that was read are its document's own fields.
		return guarded(t, Flat, cmp.Or(s.layout, layoutOf(t.Before)))
	})
	switch {
	case len(clashes) > 0 && !strings.Contains(clashes[0].refusal.Message, "index: _id_ "):
		return clashes[0].explain()
	case err == nil && matched == 0:
		return store.ErrCollision
	}
	return err
}
