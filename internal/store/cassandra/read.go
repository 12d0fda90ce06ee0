package cassandra

import (
	"context"
	"errors"
	"fmt"

	gocql "github.com/apache/cassandra-gocql-driver/v2"

	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/stream"
)

// Read returns a block or nil for each key.
func (s *Store) Read(ctx context.Context, keys []string) ([]*store.Block, error) {
	return store.ReadEach(keys, inFlight, func(key string) (*store.Block, error) {
		if err := CheckKey(key); err != nil {
			return nil, fmt.Errorf("%.200s: %w", key, err)
		}
		class, id := stream.SplitKey(key)
		var stored row
		err := s.withTable(ctx, class, func(t table) error {
			query, into := s.selectRow(&id, &stored)
			return t.query(query+` WHERE id = ?`, id).ScanContext(ctx, into...)
		})
		if errors.Is(err, gocql.ErrNotFound) {
			return nil, nil
		} else if err != nil {
			return nil, unlessNoTable(err)
		}
		return blockOf(key, stored), nil
	})
}

// selectRow returns a query, and the places for its columns.
func (s *Store) selectRow(id *string, r *row) (query string, into []any) {
	if s.tellsLives.Load() {
		return `SELECT id, attributes, TTL(attributes) FROM TABLE`, []any{id, &r.entries, &r.lives}
	}
	return `SELECT id, attributes FROM TABLE`, []any{id, &r.entries}
}

// Scan visits the blocks of a class.
func (s *Store) Scan(ctx context.Context, class string, visit func(*store.Block) error) error {
	return unlessNoTable(s.withTable(ctx, class, func(t table) error {
		var id string
		var stored row
		query, into := s.selectRow(&id, &stored)
		rows := t.query(query).IterContext(ctx)
		for rows.Scan(into...) {
			if err := visit(blockOf(class+":"+id, stored)); err != nil {
				return errors.Join(err, rows.Close())
			}
		}
		return rows.Close()
	}))
}

// Keys returns the keys of a class.
func (s *Store) Keys(ctx context.Context, class string) (keys []string, err error) {
	err = s.withTable(ctx, class, func(t table) error {
		rows := t.query(`SELECT id FROM TABLE`).IterContext(ctx)
		for id := ""; rows.Scan(&id); {
			keys = append(keys, class+":"+id)
		}
		return rows.Close()
	})
	return keys, unlessNoTable(err)
}
