// Package oracle keeps each class as a table of Oracle NoSQL Database, and each
// block as a row that has the record's value in a JSON column:
//
//	{"id": "mary", "version": …, "doc": {"name": "Mary", "games": [{"game": "Game:7"}]}}
//
// It talks to the HTTP proxy of a store of one's own, and never to Oracle's cloud.
package oracle

import (
	"context"
	"fmt"
	"sync"

	"github.com/oracle/nosql-go-sdk/nosqldb"
	"github.com/oracle/nosql-go-sdk/nosqldb/nosqlerr"
	"github.com/oracle/nosql-go-sdk/nosqldb/types"

	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/stream"
)

// A Store is the tables of one namespace.
type Store struct {
	client    *nosqldb.Client
	session   *session // nil if the URL names no user
	namespace string

	vetted sync.Map // the classes whose tables were found to have our columns
}

// IgnoresPartition is true, since a row has the record's value in one column.
func (s *Store) IgnoresPartition() bool { return true }

// Epoch never changes, since the proxy does not tell of restarts.
func (s *Store) Epoch(context.Context) (string, error) { return "", nil }

// Close logs out.
func (s *Store) Close() error { return s.client.Close() }

// Check explains why r does not fit in a row, or returns nil.
func (s *Store) Check(r *record.Record) error {
	if _, _, err := s.locate(r.Key); err != nil {
		return err
	}
	if err := store.CheckUnicode(r); err != nil {
		return err
	}
	_, err := document(r)
	return err
}

// Read returns a block or nil for each key.
func (s *Store) Read(ctx context.Context, keys []string) ([]*store.Block, error) {
	return store.ReadEach(keys, inFlight, func(key string) (*store.Block, error) {
		found, err := s.get(ctx, key)
		if found == nil {
			return nil, err
		}
		class, _ := stream.SplitKey(key)
		block := decode(class, found.Value)
		block.Stored = found.Version
		return block, nil
	})
}

// get returns nil if there is no row.
func (s *Store) get(ctx context.Context, key string) (*nosqldb.GetResult, error) {
	table, id, err := s.locate(key)
	if err != nil {
		return nil, err
	}
	class, _ := stream.SplitKey(key)
	if exists, err := s.HasTable(ctx, class); !exists {
		return nil, err
	}
	found, err := s.client.Get(&nosqldb.GetRequest{TableName: table, Key: types.ToMapValue(idColumn, id)})
	if err = s.explain(err); nosqlerr.IsTableNotFound(err) {
		return nil, nil
	} else if err != nil || found.Value == nil {
		return nil, err
	}
	return found, nil
}

// Scan visits the blocks of a class.
func (s *Store) Scan(ctx context.Context, class string, visit func(*store.Block) error) error {
	return s.each(ctx, class, "*", func(row *types.MapValue) error { return visit(decode(class, row)) })
}

// Keys returns the keys of a class.
func (s *Store) Keys(ctx context.Context, class string) (keys []string, _ error) {
	err := s.each(ctx, class, idColumn, func(row *types.MapValue) error {
		id, _ := row.GetString(idColumn)
		keys = append(keys, stream.JoinKey(class, id))
		return nil
	})
	return keys, err
}

func (s *Store) each(ctx context.Context, class, columns string, use func(row *types.MapValue) error) error {
	table, err := s.table(class)
	if err != nil {
		return err
	}
	if exists, err := s.HasTable(ctx, class); !exists {
		return err
	}
	request := &nosqldb.QueryRequest{Statement: fmt.Sprintf("SELECT %s FROM %s", columns, table)}
	err = s.query(ctx, request, use)
	if nosqlerr.IsTableNotFound(err) {
		return nil
	}
	return s.explain(err)
}

// query reads every page of a result. A page may be empty and yet not the last.
func (s *Store) query(ctx context.Context, request *nosqldb.QueryRequest, use func(row *types.MapValue) error) error {
	for ctx.Err() == nil {
		page, err := s.client.Query(request)
		if err != nil {
			return err
		}
		rows, err := page.GetResults()
		if err != nil {
			return err
		}
		for _, row := range rows {
			if err := use(row); err != nil {
				return err
			}
		}
		if request.IsDone() {
			return nil
		}
	}
	return ctx.Err()
}
