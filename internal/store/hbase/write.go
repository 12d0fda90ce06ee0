package hbase

import (
	"context"
	"errors"
	"fmt"

	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/stream"
)

// inFlight rows are written at once. They share the syncs of the server's log.
const inFlight = 16

// WritesInAnyOrder marks s as a store.Unordered.
func (s *Store) WritesInAnyOrder() {}

// Write changes each row atomically. If it fails, it may tell which changes are left.
func (s *Store) Write(ctx context.Context, changes []store.Change) error {
	tables := map[string]*table{}
	for class := range store.ByClass(changes) {
		var err error
		if tables[class], err = s.tableToFill(ctx, class); err != nil {
			return err
		}
	}
	return store.WriteEach(changes, inFlight, func(change store.Change) error {
		class, _ := stream.SplitKey(change.Key)
		err := s.overwrite(ctx, tables[class], change)
		if isTransient(err) {
			s.outdate(class)
		}
		return err
	})
}

// tableToFill creates a missing table. It returns store.ErrLost if the table that Write wrote before is gone.
func (s *Store) tableToFill(ctx context.Context, class string) (*table, error) {
	t, err := s.table(ctx, class)
	missing := errors.Is(err, errNoTable)
	if generation, filled := s.filled[class]; filled && (missing || err == nil && t.generation != generation) {
		// All is about to be written again, so the loss of any other table is no news.
		for class := range s.filled {
			s.outdate(class)
		}
		clear(s.filled)
		return nil, store.ErrLost
	}
	if missing {
		if err = s.create(ctx, class); err == nil {
			t, err = s.table(ctx, class)
		}
	}
	if err == nil {
		s.filled[class] = t.generation
	}
	return t, err
}

// overwrite makes a change whatever the row holds.
func (s *Store) overwrite(ctx context.Context, t *table, change store.Change) error {
	if _, id := stream.SplitKey(change.Key); change.After == nil && len(id) > maxRowKey {
		return nil // no row has such a key
	}
	const tries = 20
	for range tries {
		r, err := s.inspect(ctx, t, change.Key)
		if err != nil {
			return err
		}
		if change.IsUpdate() && (change.Before.Version == store.Unversioned || r.version() != change.Before.Version) {
			change.Before = nil
		}
		if err := s.mutate(ctx, r, change); !errors.Is(err, store.ErrCollision) {
			return err
		}
	}
	return transient{fmt.Errorf("other writers keep changing %.200s", change.Key)}
}

// Swap makes the change if the row has Before's version.
func (s *Store) Swap(ctx context.Context, change store.Change) error {
	swap := func(t *table) error {
		r, err := s.inspect(ctx, t, change.Key)
		if err != nil {
			return err
		}
		version := r.version()
		if r.versionText == nil {
			if version, err = s.Version(ctx, change.Key); err != nil {
				return err
			}
		}
		if version != store.VersionOf(change.Before) {
			return store.ErrCollision
		}
		return s.mutate(ctx, r, change)
	}
	class, _ := stream.SplitKey(change.Key)
	err := s.withTable(ctx, class, swap)
	if !errors.Is(err, errNoTable) {
		return err
	} else if change.Before != nil {
		return store.ErrCollision
	} else if err := s.create(ctx, class); err != nil {
		return err
	}
	return s.withTable(ctx, class, swap)
}
