// Package cassandra keeps each class as a table, and each block as one row with
// a map of its attributes, whose values are spelled as in Redis:
//
//	id   | attributes
//	mary | {'@version': '…', 'games[1]': '{"game":"Game:7"}', 'name': 'Mary'}
//
// A row for each attribute could not be replaced atomically. In a batch, the
// deletion of the old rows would share a timestamp with the new ones, and win.
package cassandra

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	gocql "github.com/apache/cassandra-gocql-driver/v2"
	"golang.org/x/sync/singleflight"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/store"
)

// A Store is one keyspace.
type Store struct {
	address  store.Address
	keyspace string

	connecting sync.Mutex
	session    *gocql.Session // nil before the first request, and after a broken connection
	tellsLives atomic.Bool    // the node can tell the time to live of a map's entries

	creating singleflight.Group // by class
	vetted   sync.Map           // the classes whose tables were found to have our layout
}

// Open prepares to connect. The password counts only if the URL has none.
func Open(address, password string) (*Store, error) {
	const form = "cassandra://HOST:PORT/KEYSPACE"
	parsed, err := store.ParseAddress(address, password, form)
	if err != nil {
		return nil, err
	}
	if len(parsed.Path) != 1 || !schemaName.MatchString(parsed.Path[0]) {
		return nil, fault.Usage("write %s; a keyspace's name is %s", form, schemaNameRule)
	}
	return &Store{address: parsed, keyspace: parsed.Path[0]}, nil
}

// Close closes the connections.
func (s *Store) Close() error {
	s.connecting.Lock()
	defer s.connecting.Unlock()
	if s.session != nil {
		s.session.Close()
	}
	return nil
}

// transientCodes are those of a cluster that is busy, or short of replicas.
var transientCodes = []int{
	gocql.ErrCodeUnavailable, gocql.ErrCodeOverloaded, gocql.ErrCodeBootstrapping,
	gocql.ErrCodeWriteTimeout, gocql.ErrCodeReadTimeout, gocql.ErrCodeCASWriteUnknown,
}

// IsTransient reports whether err is a broken connection or a cluster that is not ready.
func (s *Store) IsTransient(err error) bool {
	return isBroken(err) || slices.Contains(transientCodes, codeOf(err)) || errors.Is(err, errNoTable) || errors.Is(err, errNotReady)
}

var brokenConnection = []error{
	errNoAnswer, gocql.ErrConnectionClosed, gocql.ErrNoConnections,
	gocql.ErrTimeoutNoResponse, gocql.ErrSessionClosed,
}

func isBroken(err error) bool {
	return store.IsBroken(err) || slices.ContainsFunc(brokenConnection, func(known error) bool { return errors.Is(err, known) })
}

// codeOf returns the code of an error that the server sent, or -1.
func codeOf(err error) int {
	if refusal, ok := errors.AsType[gocql.RequestError](err); ok {
		return refusal.Code()
	}
	return -1
}

// Epoch names the node in use, the time of its start, and its tables' last truncations.
func (s *Store) Epoch(ctx context.Context) (string, error) {
	var node string
	var started int
	var truncations map[string][]byte
	err := s.withSession(ctx, func(session *gocql.Session) error {
		return session.Query(`SELECT host_id, gossip_generation, truncated_at FROM system.local WHERE key = 'local'`).
			Consistency(gocql.One).ScanContext(ctx, &node, &started, &truncations)
	})
	var epoch strings.Builder
	fmt.Fprint(&epoch, node, " ", started)
	for _, table := range slices.Sorted(maps.Keys(truncations)) {
		fmt.Fprintf(&epoch, " %x", truncations[table])
	}
	return epoch.String(), err
}
