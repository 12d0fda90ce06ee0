// Package mongo keeps each class as a collection, and each block as a document
// with native types:
//
//	nested  {_id: "mary", "@version": …, name: "Mary", games: [{game: "Game:7"}]}
//	flat    {_id: "mary", "@version": …, name: "Mary", "games[1]": {game: "Game:7"}}
package mongo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"slices"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	driver "go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/readpref"
	"go.mongodb.org/mongo-driver/v2/mongo/writeconcern"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/stream"
)

const (
	defaultDatabase = "deltapipe"
	maxNamespace    = 255
)

// A Store is one MongoDB database.
type Store struct {
	db     *driver.Database
	layout Layout
}

// Open prepares to connect. The password counts only if the URL has none. With
// no layout, documents are written nested, and an edit keeps a flat one flat.
func Open(address, password string, layout Layout) (*Store, error) {
	settings := options.Client().
		SetServerSelectionTimeout(2 * time.Second). // the Client retries
		SetTimeout(time.Minute).
		SetWriteConcern(&writeconcern.WriteConcern{W: "majority", Journal: new(true)}).
		ApplyURI(address).
		SetReadPreference(readpref.Primary()) // a secondary would give stale versions
	if settings.Auth != nil && !settings.Auth.PasswordSet && password != "" {
		settings.Auth.Password, settings.Auth.PasswordSet = password, true
	}
	if !settings.WriteConcern.Acknowledged() {
		return nil, fault.Usage("with w=0 a lost write would go unnoticed; leave it out of the URL")
	}
	client, err := driver.Connect(settings)
	if err != nil {
		return nil, fmt.Errorf("%w; the form is mongodb://HOST:PORT/DATABASE", err)
	}
	return &Store{client.Database(databaseIn(address)), layout}, nil
}

// databaseIn does without url.Parse, which refuses a list of hosts.
func databaseIn(address string) string {
	_, rest, _ := strings.Cut(address, "://")
	rest, _, _ = strings.Cut(rest, "?")
	_, escaped, _ := strings.Cut(rest, "/")
	name, _ := url.PathUnescape(escaped) // the driver has checked it
	return cmp.Or(name, defaultDatabase)
}

// Close closes the connections.
func (s *Store) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	return s.db.Client().Disconnect(ctx)
}

// passingCodes are those of a server that is stopping, or no longer the primary.
var passingCodes = []int{91, 189, 10107, 11600, 11602, 13435, 13436}

// Passing reports whether err is a broken connection or a server that is not ready.
func (s *Store) Passing(err error) bool {
	if server, ok := errors.AsType[driver.ServerError](err); ok {
		if server.HasErrorLabel("RetryableWriteError") || slices.ContainsFunc(passingCodes, server.HasErrorCode) {
			return true
		}
	}
	// A failure to get a connection has no label.
	_, unreachable := errors.AsType[net.Error](err)
	pool, ofPool := errors.AsType[poolError](err)
	return driver.IsNetworkError(err) || driver.IsTimeout(err) || unreachable || ofPool && pool.Retryable() ||
		errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}

type poolError interface {
	error
	Retryable() bool
}

// Check explains why r does not fit in a document, or returns nil.
func (s *Store) Check(r *record.Record) error {
	if class, _ := stream.SplitKey(r.Key); len(s.db.Name())+1+len(class) > maxNamespace {
		return fmt.Errorf("%.300s: MongoDB allows 255 bytes for the names of a database and a collection together; shorten the class", r.Key)
	}
	_, err := s.layout.document(&store.Block{Record: r})
	return cmp.Or(err, store.CheckUnicode(r))
}

func (s *Store) locate(key string) (*driver.Collection, bson.D) {
	class, id := stream.SplitKey(key)
	return s.db.Collection(class), bson.D{{Key: idField, Value: id}}
}

// Read returns a block, or nil.
func (s *Store) Read(ctx context.Context, key string) (*store.Block, error) {
	return s.findOne(ctx, key, options.FindOne())
}

// Version returns a block's version.
func (s *Store) Version(ctx context.Context, key string) (int64, error) {
	block, err := s.findOne(ctx, key, options.FindOne().SetProjection(bson.D{{Key: store.VersionField, Value: 1}}))
	return store.VersionOf(block), err
}

func (s *Store) findOne(ctx context.Context, key string, settings *options.FindOneOptionsBuilder) (*store.Block, error) {
	collection, filter := s.locate(key)
	raw, err := collection.FindOne(ctx, filter, settings).Raw()
	if errors.Is(err, driver.ErrNoDocuments) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	block, err := decode(collection.Name(), raw)
	if err == nil {
		block.Natives, err = nativesOf(raw)
	}
	return block, err
}

// Scan returns the blocks of a class.
func (s *Store) Scan(ctx context.Context, class string) ([]*store.Block, error) {
	return s.find(ctx, class, bson.D{}, options.Find())
}

// Keys returns the keys of a class. A document whose _id is no string is no record.
func (s *Store) Keys(ctx context.Context, class string) ([]string, error) {
	anyString := bson.D{{Key: idField, Value: bson.D{{Key: "$gt", Value: ""}}}}
	blocks, err := s.find(ctx, class, anyString, options.Find().SetProjection(bson.D{{Key: idField, Value: 1}}))
	return store.KeysOf(blocks), err
}

func (s *Store) find(ctx context.Context, class string, filter bson.D, settings *options.FindOptionsBuilder) ([]*store.Block, error) {
	// In the order of _id, a document that is replaced meanwhile cannot come twice.
	cursor, err := s.db.Collection(class).Find(ctx, filter, settings.SetSort(bson.D{{Key: idField, Value: 1}}))
	if err != nil {
		return nil, err
	}
	var blocks []*store.Block
	for cursor.Next(ctx) {
		block, err := decode(class, cursor.Current)
		if err != nil {
			return nil, errors.Join(err, cursor.Close(ctx))
		}
		blocks = append(blocks, block)
	}
	return blocks, cursor.Err()
}
