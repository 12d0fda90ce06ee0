package oracle

import (
	"context"
	"errors"
	"fmt"

	"github.com/oracle/nosql-go-sdk/nosqldb"
	"github.com/oracle/nosql-go-sdk/nosqldb/nosqlerr"
	"github.com/oracle/nosql-go-sdk/nosqldb/types"

	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/stream"
)

const (
	inFlight      = 16
	maxStatements = 500
)

// commitSync is what Oracle calls COMMIT_SYNC. The proxy's default leaves a write in memory.
var commitSync = types.Durability{
	MasterSync: types.SyncPolicySync, ReplicaSync: types.SyncPolicyNoSync, ReplicaAck: types.ReplicaAckPolicySimpleMajority,
}

// errNoUpdate means that a change must be made by writing the whole row.
var errNoUpdate = errors.New("no UPDATE makes the change")

// Write sends a request for each change, since a batch cannot span shard keys.
func (s *Store) Write(ctx context.Context, changes []store.Change) error {
	if err := s.checkFilled(ctx); err != nil {
		return err
	}
	for class := range store.ByClass(changes) {
		if err := s.ensureTable(ctx, class); err != nil {
			return err
		}
		s.filled[class] = true
	}
	return store.WriteEach(changes, inFlight, func(change store.Change) error {
		err := s.update(ctx, change)
		if errors.Is(err, errNoUpdate) || errors.Is(err, store.ErrCollision) {
			return s.replace(ctx, change, condition{})
		}
		return err
	})
}

// Swap makes the change if the row has Before's version.
func (s *Store) Swap(ctx context.Context, change store.Change) error {
	if change.Before == nil {
		class, _ := stream.SplitKey(change.Key)
		if err := s.ensureTable(ctx, class); err != nil {
			return err
		}
		return s.replace(ctx, change, condition{option: types.PutIfAbsent})
	}
	if err := s.update(ctx, change); !errors.Is(err, errNoUpdate) {
		return err
	}
	// A put can only be conditional on the store's own version of the row.
	found, err := s.get(ctx, change.Key)
	if err != nil {
		return err
	} else if found == nil || versionOf(found.Value) != change.Before.Version {
		return store.ErrCollision
	}
	return s.replace(ctx, change, condition{types.PutIfVersion, found.Version})
}

// A condition is what a row must be for a write to go ahead. The zero value asks nothing.
type condition struct {
	option     types.PutOption
	rowVersion types.Version
}

// replace writes or deletes a whole row.
func (s *Store) replace(ctx context.Context, change store.Change, only condition) error {
	table, id, err := s.locate(change.Key)
	if err = errors.Join(err, ctx.Err()); err != nil {
		return err
	}
	row := types.ToMapValue(idColumn, id)
	if change.After == nil {
		result, err := s.client.Delete(&nosqldb.DeleteRequest{TableName: table, Key: row, MatchVersion: only.rowVersion, Durability: commitSync})
		if err == nil && !result.Success && only.rowVersion != nil {
			return store.ErrCollision
		}
		return s.explain(err)
	}
	doc, err := document(change.After.Record)
	if err != nil {
		return err
	}
	result, err := s.client.Put(&nosqldb.PutRequest{
		TableName: table, Value: row.Put(versionColumn, change.After.Version).Put(docColumn, doc),
		PutOption: only.option, MatchVersion: only.rowVersion, Durability: commitSync,
	})
	switch {
	case nosqlerr.IsIllegalArgument(err): // as when a value has another type than an index on it
		return fmt.Errorf("%.200s: %w", change.Key, err)
	case err == nil && result.Version == nil:
		return store.ErrCollision
	}
	return s.explain(err)
}

// update sends the difference alone, to be applied if the row has Before's version.
func (s *Store) update(ctx context.Context, change store.Change) error {
	if !change.IsUpdate() || change.Before.Version == store.Unversioned {
		return errNoUpdate
	}
	table, id, err := s.locate(change.Key)
	if err != nil {
		return err
	}
	after, err := document(change.After.Record)
	if err != nil {
		return err
	}
	before, err := document(change.Before.Record)
	if err != nil { // another program wrote what we could not, and this change removes it
		return errNoUpdate
	}
	clauses, ok := difference(clause{text: "t.doc"}, before, after)
	if !ok {
		return errNoUpdate
	}
	text, variables := updateStatement(table, id, change.Before.Version, change.After.Version, clauses)
	updated, err := s.execute(ctx, text, variables)
	switch {
	case nosqlerr.IsIllegalArgument(err):
		// The store refuses a compiled statement once its table has been made anew.
		s.preparing.Lock()
		defer s.preparing.Unlock()
		clear(s.statements)
		return errNoUpdate
	case err == nil && updated == 0:
		return store.ErrCollision
	}
	return s.explain(err)
}

// execute runs an UPDATE, and returns the number of rows that it changed.
func (s *Store) execute(ctx context.Context, text string, variables map[string]types.FieldValue) (updated int, _ error) {
	statement, err := s.prepare(text)
	if err != nil {
		return 0, err
	}
	for name, v := range variables {
		if err := statement.SetVariable(name, v); err != nil {
			return 0, err
		}
	}
	err = s.query(ctx, &nosqldb.QueryRequest{PreparedStatement: &statement, Durability: commitSync}, func(row *types.MapValue) error {
		// The one column is named NumRowsUpdated or Column_1, depending on the server.
		if _, count, _ := row.GetByIndex(1); count == 1 {
			updated++
		}
		return nil
	})
	return updated, err
}

// prepare returns a copy of a compiled statement, for the caller to bind.
func (s *Store) prepare(text string) (nosqldb.PreparedStatement, error) {
	s.preparing.Lock()
	defer s.preparing.Unlock()
	if statement, known := s.statements[text]; known {
		return statement, nil
	}
	result, err := s.client.Prepare(&nosqldb.PrepareRequest{Statement: text})
	if err != nil {
		return nosqldb.PreparedStatement{}, err
	}
	if len(s.statements) >= maxStatements {
		clear(s.statements)
	}
	s.statements[text] = result.PreparedStatement
	return result.PreparedStatement, nil
}
