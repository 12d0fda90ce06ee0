package couchbase

import (
	"context"
	"errors"

	"github.com/couchbase/gocbcore/v10"

	"github.com/deltapipe/deltapipe/internal/store"
)

// asJSON tells Couchbase's SDKs how to decode a document.
var asJSON = gocbcore.EncodeCommonFlags(gocbcore.JSONType, gocbcore.NoCompression)

// Write sends each document whole, several at a time. Any writer changes a document's CAS value.
func (s *Store) Write(ctx context.Context, changes []store.Change) error {
	return store.WriteEach(changes, inFlight, func(change store.Change) error {
		err := s.write(ctx, change)
		if errors.Is(err, gocbcore.ErrCasMismatch) || errors.Is(err, gocbcore.ErrDocumentExists) || errors.Is(err, gocbcore.ErrDocumentNotFound) {
			return store.ErrCollision
		}
		return err
	})
}

func (s *Store) write(ctx context.Context, change store.Change) error {
	key := []byte(change.Key)
	if change.After == nil {
		_, err := request(ctx, s, (*gocbcore.Agent).Delete, gocbcore.DeleteOptions{
			Key: key, ScopeName: s.scope, CollectionName: s.collection, Deadline: deadline(), Cas: change.Before.Stored.(revision).cas,
		})
		return err
	}
	text, err := versioned(change.After)
	if err != nil {
		return err
	}
	if change.Before == nil {
		_, err = request(ctx, s, (*gocbcore.Agent).Add, gocbcore.AddOptions{
			Key: key, ScopeName: s.scope, CollectionName: s.collection, Deadline: deadline(), Value: text, Flags: asJSON,
		})
		return err
	}
	was := change.Before.Stored.(revision)
	_, err = request(ctx, s, (*gocbcore.Agent).Replace, gocbcore.ReplaceOptions{
		Key: key, ScopeName: s.scope, CollectionName: s.collection, Deadline: deadline(), Value: text, Flags: asJSON,
		Cas: was.cas, Expiry: was.expiry,
	})
	return err
}
