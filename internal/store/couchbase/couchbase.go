// Package couchbase keeps each block as one document under its key, whatever
// its partition:
//
//	Player:mary  {"@version":…,"name":"Mary","games":[{"game":"Game:7"}]}
//
// It uses gocbcore, the layer under Couchbase's SDK. The SDK itself would link
// gRPC, and a module that states no licence.
package couchbase

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/couchbase/gocbcore/v10"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/store"
)

const (
	defaultName = "_default" // of a scope or a collection
	inFlight    = 64
)

// A Store is one collection.
type Store struct {
	address                   store.Address
	bucket, scope, collection string

	connecting sync.Mutex
	agent      *gocbcore.Agent // nil until a node has answered
}

var legalName = regexp.MustCompile(`^[\w.%-]+$`)

// Open prepares to connect. The password counts only if the URL has none.
func Open(address, password string) (*Store, error) {
	const form = "couchbase://USER@HOST/BUCKET or couchbase://USER@HOST/BUCKET/SCOPE/COLLECTION"
	parsed, err := store.ParseAddress(address, password, form)
	if err != nil {
		return nil, err
	}
	if strings.HasPrefix(address, "couchbases:") && parsed.TLS == nil {
		if parsed.Options.Has("tls") {
			return nil, fault.Usage("the URL has couchbases:// and tls=false; for a plain connection, write couchbase://")
		}
		parsed.TLS = &tls.Config{}
	}
	names := parsed.Path
	if len(names) == 1 {
		names = append(names, defaultName, defaultName)
	}
	if parsed.User == "" || len(names) != 3 || slices.ContainsFunc(names, func(name string) bool { return !legalName.MatchString(name) }) {
		return nil, fault.Usage("write %s, with names made of a-z, A-Z, 0-9, _, -, . and %%", form)
	}
	return &Store{address: parsed, bucket: names[0], scope: names[1], collection: names[2]}, nil
}

// explain adds a hint to the errors that a user can mend.
func (s *Store) explain(err error) error {
	if err == nil {
		return nil
	}
	timeout, timedOut := errors.AsType[*gocbcore.TimeoutError](err)
	if _, ofData := errors.AsType[*gocbcore.KeyValueError](err); ofData || timedOut {
		err = terse{err}
	}
	switch {
	case errors.Is(err, gocbcore.ErrAuthenticationFailure), errors.Is(err, gocbcore.ErrBucketNotFound):
		return fmt.Errorf("%w; see that the bucket %s exists, that %s may use it, and that the password is in %s",
			err, s.bucket, s.address.User, store.PasswordVariable)
	// The driver waits for a missing collection, since it may be new.
	case timedOut && slices.Contains(timeout.RetryReasons, gocbcore.RetryReason(gocbcore.KVCollectionOutdatedRetryReason)):
		return fmt.Errorf("there is no collection %[1]s; run CREATE COLLECTION %[1]s", s.keyspace())
	case errors.Is(err, gocbcore.ErrServiceNotAvailable):
		return fmt.Errorf("%w; to list a class, a node must run the query service", err)
	case errors.Is(err, gocbcore.ErrPlanningFailure):
		return fmt.Errorf("%w; to list a class, Couchbase needs an index: CREATE PRIMARY INDEX ON %s", err, s.keyspace())
	}
	return store.ExplainTLS(err)
}

// terse leaves out the state of the connection, which the driver appends to a message as JSON.
type terse struct{ error }

func (t terse) Unwrap() error { return t.error }

func (t terse) Error() string {
	message, _, _ := strings.Cut(t.error.Error(), " | {")
	if refusal, ok := errors.AsType[*gocbcore.KeyValueError](t.error); ok && refusal.Context != "" {
		return message + ": " + refusal.Context
	}
	return message
}

// keyspace names the collection in SQL++.
func (s *Store) keyspace() string {
	return fmt.Sprintf("`%s`.`%s`.`%s`", s.bucket, s.scope, s.collection)
}

var transient = []error{
	gocbcore.ErrTimeout, gocbcore.ErrTemporaryFailure, gocbcore.ErrOverload, gocbcore.ErrRequestCanceled, gocbcore.ErrDocumentLocked,
	gocbcore.ErrDurabilityAmbiguous, gocbcore.ErrDurableWriteInProgress, gocbcore.ErrSocketClosed, gocbcore.ErrMemdClientClosed,
}

// IsTransient reports whether err is a broken connection or a cluster that is not ready.
func (s *Store) IsTransient(err error) bool {
	return store.IsBroken(err) || slices.ContainsFunc(transient, func(known error) bool { return errors.Is(err, known) })
}

// Epoch names the bucket and the revision of its cluster map, which a failover changes.
// The nodes' times of start would say more, but reading them takes a role beyond reading data.
func (s *Store) Epoch(ctx context.Context) (string, error) {
	agent, err := s.connected(ctx)
	if err != nil {
		return "", err
	}
	clusterMap, err := agent.ConfigSnapshot()
	if err != nil {
		return "", err
	}
	return fmt.Sprint(clusterMap.BucketUUID(), " ", clusterMap.RevID()), nil
}

// IgnoresPartition is true, since a document is the record's value.
func (s *Store) IgnoresPartition() bool { return true }
