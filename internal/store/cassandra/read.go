package cassandra

import (
	"context"
	"errors"
	"fmt"

	gocql "github.com/apache/cassandra-gocql-driver/v2"

	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/stream"
)

const (
	versionCell   = `attributes['` + store.VersionField + `']`
	selectVersion = `SELECT ` + versionCell + ` FROM TABLE WHERE id = ?`
)

// Read returns a block, or nil.
func (s *Store) Read(ctx context.Context, key string) (*store.Block, error) {
	var entries map[string]string
	if found, err := s.readRow(ctx, key, `SELECT attributes FROM TABLE WHERE id = ?`, &entries); !found {
		return nil, err
	}
	return blockOf(key, entries)
}

// Version returns a block's version.
func (s *Store) Version(ctx context.Context, key string) (int64, error) {
	var text string
	if found, err := s.readRow(ctx, key, selectVersion, &text); !found {
		return store.Absent, err
	}
	return store.ParseVersion(text), nil
}

func (s *Store) readRow(ctx context.Context, key, statement string, into any) (found bool, err error) {
	if err := CheckKey(key); err != nil {
		return false, fmt.Errorf("%.200s: %w", key, err)
	}
	class, id := stream.SplitKey(key)
	err = s.withTable(ctx, class, func(t table) error { return t.query(statement, id).ScanContext(ctx, into) })
	if errors.Is(err, gocql.ErrNotFound) {
		return false, nil
	}
	return err == nil, unlessNoTable(err)
}

// Scan returns the blocks of a class.
func (s *Store) Scan(ctx context.Context, class string) (blocks []*store.Block, err error) {
	err = s.withTable(ctx, class, func(t table) error {
		rows := t.query(`SELECT id, attributes FROM TABLE`).IterContext(ctx)
		var id string
		var entries map[string]string
		for rows.Scan(&id, &entries) {
			block, err := blockOf(class+":"+id, entries)
			if err != nil {
				return errors.Join(err, rows.Close())
			}
			blocks = append(blocks, block)
		}
		return rows.Close()
	})
	return blocks, unlessNoTable(err)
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
