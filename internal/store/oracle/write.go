package oracle

import (
	"context"
	"errors"
	"fmt"

	"github.com/oracle/nosql-go-sdk/nosqldb"
	"github.com/oracle/nosql-go-sdk/nosqldb/nosqlerr"
	"github.com/oracle/nosql-go-sdk/nosqldb/types"

	"github.com/deltapipe/deltapipe/internal/store"
)

const inFlight = 16

// commitSync is what Oracle calls COMMIT_SYNC. The proxy's default leaves a write in memory.
var commitSync = types.Durability{
	MasterSync: types.SyncPolicySync, ReplicaSync: types.SyncPolicyNoSync, ReplicaAck: types.ReplicaAckPolicySimpleMajority,
}

// Write sends a request for each change, since a batch cannot span shard keys.
// It sends whole rows, because only a put can depend on the store's own version
// of a row, which any writer changes.
func (s *Store) Write(ctx context.Context, changes []store.Change) error {
	for class := range store.ByClass(changes) {
		if err := s.ensureTable(ctx, class); err != nil {
			return err
		}
	}
	return store.WriteEach(changes, inFlight, func(change store.Change) error { return s.write(ctx, change) })
}

func (s *Store) write(ctx context.Context, change store.Change) error {
	table, id, err := s.locate(change.Key)
	if err = errors.Join(err, ctx.Err()); err != nil {
		return err
	}
	put := &nosqldb.PutRequest{TableName: table, Value: types.ToMapValue(idColumn, id), PutOption: types.PutIfAbsent, Durability: commitSync}
	if change.Before != nil {
		put.PutOption, put.MatchVersion = types.PutIfVersion, change.Before.Stored.(types.Version)
	}
	if change.After == nil {
		result, err := s.client.Delete(&nosqldb.DeleteRequest{TableName: table, Key: put.Value, MatchVersion: put.MatchVersion, Durability: commitSync})
		if err == nil && !result.Success {
			return store.ErrCollision
		}
		return s.explain(err)
	}
	doc, err := document(change.After.Record)
	if err != nil {
		return err
	}
	put.Value.Put(docColumn, doc)
	if change.After.Version != store.Unversioned {
		put.Value.Put(versionColumn, change.After.Version)
	}
	result, err := s.client.Put(put)
	switch {
	case nosqlerr.IsIllegalArgument(err): // as when a value has another type than an index on it
		return fmt.Errorf("%.200s: %w", change.Key, err)
	case err == nil && result.Version == nil:
		return store.ErrCollision
	}
	return s.explain(err)
}
