package couchbase

import (
	"cmp"
	"context"
	"errors"
	"strconv"

	"github.com/couchbase/gocbcore/v10"
	"github.com/couchbase/gocbcore/v10/memd"

	"github.com/deltapipe/deltapipe/internal/store"
)

// asJSON tells Couchbase's SDKs how to decode a document.
var asJSON = gocbcore.EncodeCommonFlags(gocbcore.JSONType, gocbcore.NoCompression)

// WritesInAnyOrder marks s as a store.Unordered.
func (s *Store) WritesInAnyOrder() {}

// Write sends each document whole, several at a time.
func (s *Store) Write(ctx context.Context, changes []store.Change) error {
	if _, err := s.connected(ctx); err != nil {
		return err
	}
	return store.WriteEach(changes, inFlight, func(change store.Change) error {
		if change.After == nil {
			return unlessMissing(s.remove(ctx, change.Key, 0))
		}
		text, err := versioned(change.After)
		if err == nil {
			_, err = request(ctx, s, (*gocbcore.Agent).Set, gocbcore.SetOptions{
				Key: []byte(change.Key), ScopeName: s.scope, CollectionName: s.collection, Deadline: deadline(), Value: text, Flags: asJSON,
			})
		}
		return err
	})
}

// remove deletes a document if it has the given CAS value, or in any case for 0.
func (s *Store) remove(ctx context.Context, key string, cas gocbcore.Cas) error {
	_, err := request(ctx, s, (*gocbcore.Agent).Delete, gocbcore.DeleteOptions{
		Key: []byte(key), ScopeName: s.scope, CollectionName: s.collection, Deadline: deadline(), Cas: cas,
	})
	return err
}

// Swap makes the change if the document is still Before.
func (s *Store) Swap(ctx context.Context, change store.Change) error {
	err := s.swap(ctx, change)
	if errors.Is(err, gocbcore.ErrCasMismatch) || errors.Is(err, gocbcore.ErrDocumentExists) || errors.Is(err, gocbcore.ErrDocumentNotFound) {
		return store.ErrCollision
	}
	return err
}

func (s *Store) swap(ctx context.Context, change store.Change) (err error) {
	var text []byte
	if change.After != nil {
		if text, err = versioned(change.After); err != nil {
			return err
		}
	}
	if change.Before == nil {
		_, err = request(ctx, s, (*gocbcore.Agent).Add, gocbcore.AddOptions{
			Key: []byte(change.Key), ScopeName: s.scope, CollectionName: s.collection, Deadline: deadline(), Value: text, Flags: asJSON,
		})
		return err
	}
	cas, expiry, err := s.confirm(ctx, change.Before)
	if err != nil {
		return err
	} else if change.After == nil {
		return s.remove(ctx, change.Key, cas)
	}
	_, err = request(ctx, s, (*gocbcore.Agent).Replace, gocbcore.ReplaceOptions{
		Key: []byte(change.Key), ScopeName: s.scope, CollectionName: s.collection, Deadline: deadline(), Value: text, Flags: asJSON,
		Cas: cas, Expiry: expiry,
	})
	return err
}

// confirm reads a document again, for the CAS value that guards a write and the
// time of expiry that an edit keeps. It returns ErrCollision if even a field has
// changed, since another program leaves the version as it is.
func (s *Store) confirm(ctx context.Context, before *store.Block) (cas gocbcore.Cas, expiry uint32, err error) {
	found, err := request(ctx, s, (*gocbcore.Agent).LookupIn, gocbcore.LookupInOptions{
		Key: []byte(before.Key), ScopeName: s.scope, CollectionName: s.collection, Deadline: deadline(),
		Ops: []gocbcore.SubDocOp{{Op: memd.SubDocOpGet, Flags: memd.SubdocFlagXattrPath, Path: "$document.exptime"}, {Op: memd.SubDocOpGetDoc}},
	})
	if err != nil {
		return 0, 0, err
	}
	expires, document := found.Ops[0], found.Ops[1]
	seconds, badExpiry := strconv.ParseUint(string(expires.Value), 10, 32)
	now, badDocument := blockOf(before.Key, document.Value)
	if err := cmp.Or(expires.Err, document.Err, badExpiry, badDocument); err != nil {
		return 0, 0, err
	}
	if set, unset := before.Diff(now.Attrs(), nil); now.Version != before.Version || len(set)+len(unset) > 0 {
		return 0, 0, store.ErrCollision
	}
	return found.Cas, uint32(seconds), nil
}
