package couchbase

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/couchbase/gocbcore/v10"
	"github.com/couchbase/gocbcore/v10/memd"

	"github.com/deltapipe/deltapipe/internal/store"
)

// A revision is what a write must know of the document that it replaces.
type revision struct {
	cas    gocbcore.Cas
	expiry uint32
}

// Read returns a block or nil for each key.
func (s *Store) Read(ctx context.Context, keys []string) ([]*store.Block, error) {
	return store.ReadEach(keys, inFlight, func(key string) (*store.Block, error) { return s.read(ctx, key) })
}

func (s *Store) read(ctx context.Context, key string) (*store.Block, error) {
	if err := s.checkKey(key); err != nil {
		return nil, err
	}
	found, err := request(ctx, s, (*gocbcore.Agent).LookupIn, gocbcore.LookupInOptions{
		Key: []byte(key), ScopeName: s.scope, CollectionName: s.collection, Deadline: deadline(),
		Ops: []gocbcore.SubDocOp{{Op: memd.SubDocOpGet, Flags: memd.SubdocFlagXattrPath, Path: "$document.exptime"}, {Op: memd.SubDocOpGetDoc}},
	})
	if errors.Is(err, gocbcore.ErrDocumentNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	expires, document := found.Ops[0], found.Ops[1]
	seconds, badExpiry := strconv.ParseUint(string(expires.Value), 10, 32)
	if err := cmp.Or(expires.Err, document.Err, badExpiry); err != nil {
		return nil, err
	}
	block := blockOf(key, document.Value)
	block.Stored = revision{found.Cas, uint32(seconds)}
	if seconds > 0 {
		block.Lacks = "its expiry"
	}
	return block, nil
}

// Scan visits the blocks of a class. It asks the data service for each, since
// the query service would round their numbers to 64 bits.
func (s *Store) Scan(ctx context.Context, class string, visit func(*store.Block) error) error {
	keys, err := s.Keys(ctx, class)
	if err != nil {
		return err
	}
	for some := range slices.Chunk(keys, 4*inFlight) {
		blocks, err := s.Read(ctx, some)
		if err == nil {
			err = store.VisitAll(blocks, visit)
		}
		if err != nil {
			return err
		}
	}
	return nil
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
