package mongo

import (
	"context"
	"errors"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
	driver "go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/deltapipe/deltapipe/internal/store"
)

// HasTable reports whether a class has a collection.
func (s *Store) HasTable(ctx context.Context, class string) (bool, error) {
	names, err := s.db.ListCollectionNames(ctx, bson.D{{Key: "name", Value: class}}, options.ListCollections().SetAuthorizedCollections(true))
	return len(names) > 0, err
}

// Classes returns the names of the collections, without the views and the server's own.
func (s *Store) Classes(ctx context.Context) ([]string, error) {
	names, err := s.db.ListCollectionNames(ctx, bson.D{{Key: "type", Value: "collection"}}, options.ListCollections().SetAuthorizedCollections(true))
	return slices.DeleteFunc(names, func(name string) bool { return strings.HasPrefix(name, "system.") }), err
}

// A description is what a collection has beside its documents, in the terms of the commands that make them.
type description struct {
	Mongo struct {
		Options bson.D   `bson:"options,omitempty"`
		Indexes []bson.D `bson:"indexes,omitempty"`
	} `bson:"mongodb"`
}

const (
	unauthorized    = 13
	namespaceExists = 48
)

func hasCode(err error, codes ...int) bool {
	server, ok := errors.AsType[driver.ServerError](err)
	return ok && slices.ContainsFunc(codes, server.HasErrorCode)
}

// Describe returns a collection's indexes, and options such as its collation and validator.
func (s *Store) Describe(ctx context.Context, class string, _ bool) ([]byte, error) {
	found, err := s.db.ListCollectionSpecifications(ctx, bson.D{{Key: "name", Value: class}, {Key: "type", Value: "collection"}})
	if hasCode(err, unauthorized) {
		return nil, store.Lacking("any indexes, since this user may not list them")
	} else if err != nil || len(found) == 0 {
		return nil, err
	}
	var d description
	if err := bson.Unmarshal(found[0].Options, &d.Mongo.Options); err != nil {
		return nil, err
	}
	cursor, err := s.db.Collection(class).Indexes().List(ctx)
	if err == nil {
		err = cursor.All(ctx, &d.Mongo.Indexes)
	}
	d.Mongo.Indexes = slices.DeleteFunc(d.Mongo.Indexes, func(index bson.D) bool {
		return slices.ContainsFunc(index, func(e bson.E) bool { return e.Key == "clustered" || e.Key == "name" && e.Value == "_id_" })
	})
	if err != nil || len(d.Mongo.Options)+len(d.Mongo.Indexes) == 0 {
		return nil, err
	}
	return bson.MarshalExtJSON(d, false, false)
}

// Prepare gives a new or empty collection what Describe found. One that has documents stays as it is.
func (s *Store) Prepare(ctx context.Context, class string, text []byte) error {
	var d description
	if err := bson.UnmarshalExtJSON(text, false, &d); err != nil || len(d.Mongo.Options)+len(d.Mongo.Indexes) == 0 {
		return err
	}
	if err := s.db.Collection(class).FindOne(ctx, bson.D{}).Err(); !errors.Is(err, driver.ErrNoDocuments) {
		return err
	}
	err := s.db.RunCommand(ctx, append(bson.D{{Key: "create", Value: class}}, d.Mongo.Options...)).Err()
	if err != nil && !hasCode(err, namespaceExists) {
		return err
	} else if len(d.Mongo.Indexes) == 0 {
		return nil
	}
	return s.db.RunCommand(ctx, bson.D{{Key: "createIndexes", Value: class}, {Key: "indexes", Value: d.Mongo.Indexes}}).Err()
}
