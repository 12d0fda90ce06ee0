package couchbase

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/couchbase/gocbcore/v10"
	"golang.org/x/sync/errgroup"

	"github.com/deltapipe/deltapipe/internal/store"
)

// Read returns a block, or nil.
func (s *Store) Read(ctx context.Context, key string) (*store.Block, error) {
	if err := s.checkKey(key); err != nil {
		return nil, err
	}
	found, err := request(ctx, s, (*gocbcore.Agent).Get, gocbcore.GetOptions{
		Key: []byte(key), ScopeName: s.scope, CollectionName: s.collection, Deadline: deadline(),
	})
	if err != nil {
		return nil, unlessMissing(err)
	}
	return blockOf(key, found.Value)
}

func unlessMissing(err error) error {
	if errors.Is(err, gocbcore.ErrDocumentNotFound) {
		return nil
	}
	return err
}

// Version returns a block's version.
func (s *Store) Version(ctx context.Context, key string) (int64, error) {
	block, err := s.Read(ctx, key)
	return store.VersionOf(block), err
}

// Scan returns the blocks of a class. It asks the data service for each, since
// the query service would round their numbers to 64 bits.
func (s *Store) Scan(ctx context.Context, class string) ([]*store.Block, error) {
	keys, err := s.Keys(ctx, class)
	if err != nil {
		return nil, err
	}
	blocks := make([]*store.Block, len(keys))
	group, reading := errgroup.WithContext(ctx)
	group.SetLimit(inFlight)
	for i := 0; i < len(keys) && reading.Err() == nil; i++ {
		group.Go(func() (err error) {
			blocks[i], err = s.Read(reading, keys[i])
			return err
		})
	}
	if err := errors.Join(group.Wait(), ctx.Err()); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(blocks, func(b *store.Block) bool { return b == nil }), nil // deleted meanwhile
}

// Keys returns the keys of a class, once the index has caught up with all earlier writes.
func (s *Store) Keys(ctx context.Context, class string) (keys []string, err error) {
	query, err := json.Marshal(struct {
		Statement   string   `json:"statement"`
		Args        []string `json:"args"`
		Consistency string   `json:"scan_consistency"`
		ReadOnly    bool     `json:"readonly"`
	}{
		"SELECT RAW META(d).id FROM " + s.keyspace() + " AS d WHERE META(d).id > $1 AND META(d).id < $2",
		[]string{class + ":", class + ";"}, // the semicolon follows the colon; to LIKE, a class's _ would be a wildcard
		"request_plus", true,
	})
	if err != nil {
		return nil, err
	}
	rows, err := request(ctx, s, (*gocbcore.Agent).N1QLQuery, gocbcore.N1QLQueryOptions{Payload: query, Deadline: time.Now().Add(queryTimeout)})
	if err != nil {
		return nil, err
	}
	for row := rows.NextRow(); row != nil; row = rows.NextRow() {
		var key string
		if err := json.Unmarshal(row, &key); err != nil {
			return nil, errors.Join(err, rows.Close())
		}
		keys = append(keys, key)
	}
	return keys, s.explain(errors.Join(rows.Err(), rows.Close()))
}
