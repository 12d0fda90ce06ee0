package cassandra

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"time"

	gocql "github.com/apache/cassandra-gocql-driver/v2"

	"github.com/deltapipe/deltapipe/internal/store"
)

const (
	defaultPort    = "9042"
	connectTimeout = 5 * time.Second
	requestTimeout = 30 * time.Second
)

var errNoAnswer = errors.New("the node does not answer")

// withSession runs use, and connects first if need be. It drops a session whose
// connection broke, so that the next try may turn to another host.
func (s *Store) withSession(ctx context.Context, use func(*gocql.Session) error) error {
	session, err := s.connected(ctx)
	if err != nil {
		return err
	}
	if err = blameConnection(ctx, use(session)); isBroken(err) {
		s.connecting.Lock()
		defer s.connecting.Unlock()
		if s.session == session {
			s.session = nil
			session.Close()
		}
	}
	return err
}

// blameConnection renames a cancellation that is not ctx's. The driver has
// contexts of its own, which it cancels when a connection or a session closes.
func blameConnection(ctx context.Context, err error) error {
	if errors.Is(err, context.Canceled) && ctx.Err() == nil {
		return gocql.ErrConnectionClosed
	}
	return err
}

// connected returns a session with the first of the URL's hosts that answers.
func (s *Store) connected(ctx context.Context) (_ *gocql.Session, err error) {
	s.connecting.Lock()
	defer s.connecting.Unlock()
	for i := 0; s.session == nil && i < len(s.address.Hosts); i++ {
		s.session, err = s.connect(ctx, s.address.Hosts[i])
		if err = blameConnection(ctx, err); !s.IsTransient(err) {
			break
		}
	}
	return s.session, err
}

// connect opens a session with one node, which coordinates every request. The
// driver would otherwise log in to each node of the cluster, at addresses that
// may be out of reach or missing from their certificates.
func (s *Store) connect(ctx context.Context, host string) (*gocql.Session, error) {
	only := &node{address: store.WithPort(host, defaultPort), tls: s.address.TLS}
	cluster := gocql.NewCluster(only.address)
	cluster.HostDialer, cluster.ConnectObserver = only, only
	cluster.Authenticator = gocql.PasswordAuthenticator{Username: s.address.User, Password: s.address.Password}
	cluster.ProtoVersion, cluster.NumConns = 4, 1
	cluster.ConnectTimeout, cluster.Timeout = connectTimeout, requestTimeout
	cluster.Consistency, cluster.SerialConsistency = gocql.Quorum, gocql.Serial
	cluster.PageSize = 100                                                        // a row has about 200 tombstones, and a page may have 100,000
	cluster.ReconnectionPolicy = &gocql.ConstantReconnectionPolicy{MaxRetries: 1} // the Client retries
	cluster.DisableInitialHostLookup, cluster.Metadata.CacheMode = true, gocql.Disabled
	cluster.Events.DisableNodeStatusEvents, cluster.Events.DisableTopologyEvents, cluster.Events.DisableSchemaEvents = true, true, true
	session, err := cluster.CreateSession()
	if err != nil {
		return nil, only.explain(err)
	}
	err = session.Query(`SELECT keyspace_name FROM system_schema.keyspaces WHERE keyspace_name = ?`, s.keyspace).ScanContext(ctx, new(string))
	if errors.Is(err, gocql.ErrNotFound) {
		err = fmt.Errorf("there is no keyspace %[1]q; create it with the replication that you want, such as\n"+
			"CREATE KEYSPACE %[1]q WITH replication = {'class': 'NetworkTopologyStrategy', 'replication_factor': 3};", s.keyspace)
	}
	var release string
	if err == nil {
		err = session.Query(`SELECT release_version FROM system.local WHERE key = 'local'`).Consistency(gocql.One).ScanContext(ctx, &release)
	}
	if err != nil {
		session.Close()
		return nil, err
	}
	s.tellsLives.Store(!strings.HasPrefix(release, "3.") && !strings.HasPrefix(release, "4."))
	return session, nil
}

// A node dials one host. It also keeps the last failure to connect, which the driver hands on only as text.
type node struct {
	address string
	tls     *tls.Config
	failure atomic.Pointer[error]
}

func (n *node) DialHost(ctx context.Context, _ *gocql.HostInfo) (*gocql.DialedHost, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", n.address)
	if err != nil {
		return nil, err
	}
	return gocql.WrapTLS(ctx, conn, n.address, n.tls)
}

func (n *node) ObserveConnect(attempt gocql.ObservedConnect) {
	if attempt.Err != nil {
		n.failure.Store(&attempt.Err)
	}
}

// explain returns the reason why a session could not be opened.
func (n *node) explain(err error) error {
	failure := n.failure.Load()
	switch {
	case failure == nil:
		return fmt.Errorf("%w: %w", errNoAnswer, err)
	case codeOf(*failure) == gocql.ErrCodeCredentials:
		return fmt.Errorf("%w; name the user in the URL, and give the password in %s", *failure, store.PasswordVariable)
	}
	return fmt.Errorf("connecting to %s: %w", n.address, store.ExplainTLS(*failure))
}
