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
	"net/url"
	"regexp"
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
	// Numbers may be set before the first Scan.
	Numbers Numbers

	db     *driver.Database
	layout Layout
}

// Open prepares to connect. The password counts only if the URL has none. With
// no layout, documents are written nested, and an edit keeps a flat one flat.
func Open(address, password string, layout Layout) (*Store, error) {
	settings := settingsFor(address, password)
	if !settings.WriteConcern.Acknowledged() {
		return nil, fault.Usage("with w=0 a lost write would go unnoticed; leave it out of the URL")
	}
	client, err := driver.Connect(settings)
	if err != nil {
		return nil, fmt.Errorf("%w; the form is mongodb://HOST:PORT/DATABASE", err)
	}
	return &Store{db: client.Database(databaseIn(address)), layout: layout}, nil
}

func settingsFor(address, password string) *options.ClientOptions {
	settings := options.Client().
		SetServerSelectionTimeout(2 * time.Second). // the Client retries
		SetTimeout(time.Minute).
		SetWriteConcern(&writeconcern.WriteConcern{Journal: new(true)}).
		ApplyURI(withPassword(address, password)).
		SetReadPreference(readpref.Primary()) // a secondary would give stale versions
	if settings.WriteConcern.W == nil { // any one of the URL's options replaces the whole write concern
		settings.WriteConcern.W = writeconcern.WCMajority
	}
	return settings
}

var (
	userAlone       = regexp.MustCompile(`^[^:]+://[^:@/?]+@`)
	takesNoPassword = regexp.MustCompile(`(?i)[?&;]authMechanism=MONGODB-(X509|OIDC)`)
)

// withPassword puts the password in the URL, which the driver refuses if it names a mechanism and lacks one.
func withPassword(address, password string) string {
	if password == "" || !userAlone.MatchString(address) || takesNoPassword.MatchString(address) {
		return address
	}
	return strings.Replace(address, "@", ":"+strings.ReplaceAll(url.QueryEscape(password), "+", "%20")+"@", 1)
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

// transientCodes are those of a server that is stopping, or no longer the primary.
var transientCodes = []int{91, 189, 10107, 11600, 11602, 13435, 13436}

// IsTransient reports whether err is a broken connection or a server that is not ready.
func (s *Store) IsTransient(err error) bool {
	if server, ok := errors.AsType[driver.ServerError](err); ok && server.HasErrorLabel("RetryableWriteError") || hasCode(err, transientCodes...) {
		return true
	}
	// A failure to get a connection has no label.
	pool, ofPool := errors.AsType[poolError](err)
	return driver.IsNetworkError(err) || driver.IsTimeout(err) || store.IsBroken(err) || ofPool && pool.Retryable()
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
	_, err := s.layout.document(&store.Block{Record: r}, stringID(r.Key))
	return cmp.Or(err, store.CheckUnicode(r))
}

// IgnoresPartition is true of the nested layout.
func (s *Store) IgnoresPartition() bool { return s.layout != Flat }

// Epoch is the id of the primary's process, which any user may ask for.
func (s *Store) Epoch(ctx context.Context) (string, error) {
	var hello struct {
		Topology struct {
			Process bson.ObjectID `bson:"processId"`
		} `bson:"topologyVersion"`
	}
	err := s.db.RunCommand(ctx, bson.D{{Key: "hello", Value: 1}}).Decode(&hello)
	return hello.Topology.Process.Hex(), err
}
