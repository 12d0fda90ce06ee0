// Package hbase keeps each class as an HBase table, and each block as a row
// with a column per entry, all in the family e:
//
//	mary  e:@version  1767225600000000
//	mary  e:games[1]  {"game":"Game:7"}
//	mary  e:name      Mary
//
// It speaks the protocol of HBase 2, with the messages that gohbase has compiled.
package hbase

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"

	"github.com/tsuna/gohbase/pb"
)

// A Store is the tables of one namespace.
type Store struct {
	namespace string
	registry  registry
	caller    caller

	mu     sync.Mutex
	tables map[string]*table // by class
}

// Open connects to nothing yet. The address is hbase://[USER@]HOST[:PORT],…[/NAMESPACE][?OPTIONS].
func Open(address, password string) (*Store, error) {
	s := &Store{caller: caller{idle: map[endpoint][]net.Conn{}}, tables: map[string]*table{}}
	if err := s.configure(address, password); err != nil {
		return nil, err
	}
	return s, nil
}

// Intercept passes each new connection through wrap. A test cannot use a proxy
// for that, since the cluster itself says where its servers are.
func (s *Store) Intercept(wrap func(net.Conn) net.Conn) { s.caller.wrap = wrap }

// Epoch names the cluster, and the start of the server that has hbase:meta, which any restart of the whole cluster changes.
func (s *Store) Epoch(ctx context.Context) (string, error) {
	var cluster pb.ClusterId
	if err := s.registry.read(ctx, "hbaseid", &cluster); err != nil {
		return "", err
	}
	server, err := s.registry.metaServer(ctx)
	return fmt.Sprint(cluster.GetClusterId(), " ", server.GetStartCode()), err
}

// HasTable reports whether a class has a table.
func (s *Store) HasTable(ctx context.Context, class string) (bool, error) {
	_, err := s.table(ctx, class)
	if errors.Is(err, errNoTable) {
		return false, nil
	}
	return err == nil, err
}

// IsTransient reports whether err is a broken connection, a busy server or a region on the move.
func (s *Store) IsTransient(err error) bool { return isTransient(err) }

// Close closes the connections.
func (s *Store) Close() error {
	s.caller.closeIdle()
	s.registry.close()
	return nil
}
