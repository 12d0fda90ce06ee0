package hbase

import (
	"context"
	"errors"

	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/stream"
)

// inFlight rows are written at once. They share the syncs of the server's log.
const inFlight = 16

// Write changes each row atomically, and creates a missing table.
func (s *Store) Write(ctx context.Context, changes []store.Change) error {
	for class := range store.ByClass(changes) {
		exists, err := s.HasTable(ctx, class)
		if err == nil && !exists {
			err = s.create(ctx, class)
		}
		if err != nil {
			return err
		}
	}
	return store.WriteEach(changes, inFlight, func(change store.Change) error {
		class, _ := stream.SplitKey(change.Key)
		err := s.withTable(ctx, class, func(t *table) error {
			r, err := s.inspect(ctx, t, change)
			if err != nil {
				return err
			}
			return s.mutate(ctx, r, change)
		})
		if errors.Is(err, errNoTable) { // it has just been dropped
			return store.ErrCollision
		}
		return err
	})
}
