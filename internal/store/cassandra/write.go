package cassandra

import (
	"context"
	"errors"
	"math/rand/v2"
	"strconv"

	gocql "github.com/apache/cassandra-gocql-driver/v2"

	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/stream"
)

const inFlight = 32

// Every write has a condition, even one that needs none. Cassandra orders
// conditional writes by Paxos and plain ones by the client's clock, so in a mix
// of the two an acknowledged write can silently lose to an earlier one.
const (
	deleteRow  = `DELETE FROM TABLE WHERE id = ?`
	replaceMap = `UPDATE TABLE SET attributes = ? WHERE id = ?`
	updateMap  = `UPDATE TABLE SET attributes = attributes + ?, attributes = attributes - ? WHERE id = ?`
	ifVersion  = ` IF ` + versionCell + ` = ?`
	// always is true also of a row that does not exist.
	always = ` IF ` + versionCell + ` != 'never'`
)

// WritesInAnyOrder marks s as a store.Unordered.
func (s *Store) WritesInAnyOrder() {}

// Write sends a request for each change, several at a time.
func (s *Store) Write(ctx context.Context, changes []store.Change) error {
	if len(changes) == 0 {
		_, err := s.connected(ctx)
		return err
	}
	return store.WriteEach(changes, inFlight, func(change store.Change) error {
		class, id := stream.SplitKey(change.Key)
		if change.After == nil {
			return unlessNoTable(s.withTable(ctx, class, func(t table) error {
				return t.query(deleteRow+` IF EXISTS`, id).ExecContext(ctx)
			}))
		}
		return s.withNewTable(ctx, class, func(t table) error {
			if change.IsUpdate() {
				if err := t.swap(ctx, change); !errors.Is(err, store.ErrCollision) {
					return err
				}
			}
			return t.conditional(ctx, replaceMap+always, whole(change.After), id)
		})
	})
}

// Swap makes the change if the row has Before's version.
func (s *Store) Swap(ctx context.Context, change store.Change) error {
	class, _ := stream.SplitKey(change.Key)
	return s.withNewTable(ctx, class, func(t table) error { return t.swap(ctx, change) })
}

func (t table) swap(ctx context.Context, change store.Change) error {
	_, id := stream.SplitKey(change.Key)
	if change.Before == nil {
		return t.conditional(ctx, `INSERT INTO TABLE (id, attributes) VALUES (?, ?) IF NOT EXISTS`, id, whole(change.After))
	}
	condition, version, err := t.guard(ctx, change.Before)
	switch {
	case err != nil:
		return err
	case change.After == nil:
		return t.conditional(ctx, deleteRow+condition, id, version)
	case goesWhole(change):
		return t.conditional(ctx, replaceMap+condition, whole(change.After), id, version)
	}
	unset := make([]string, len(change.Unset))
	for i, name := range change.Unset {
		unset[i] = change.Before.Field(name)
	}
	return t.conditional(ctx, updateMap+condition, cells(change.Set, change.Before.Field, change.After.Version), unset, id, version)
}

// guard returns the condition that a row is still as it was read, and the version's text to bind to it.
func (t table) guard(ctx context.Context, before *store.Block) (condition string, version *string, err error) {
	if before.Version != store.Unversioned {
		return ifVersion, new(strconv.FormatInt(before.Version, 10)), nil
	}
	// Another program's row has no version, or any text in its place.
	_, id := stream.SplitKey(before.Key)
	err = t.query(selectVersion, id).ScanContext(ctx, &version)
	if errors.Is(err, gocql.ErrNotFound) || version != nil && store.ParseVersion(*version) != store.Unversioned {
		return "", nil, store.ErrCollision
	}
	if len(before.Attrs()) == 0 {
		return ifVersion, version, err
	}
	return ifVersion + ` AND attributes != null`, version, err // a deleted row has no version either
}

// goesWhole reports whether an update should replace the map. Each entry that
// is removed by itself leaves a tombstone for ten days, and Cassandra refuses to
// read a row that has 100,000. Replacing the map clears them, so that is done
// about once in every 200 removals. The names to remove must also fit in the request.
func goesWhole(change store.Change) bool {
	if len(change.Unset) == 0 {
		return false
	}
	size := writeOverhead + 2*len(change.Key)
	for _, attr := range change.Set {
		size += len(attr.Name) + len(attr.Value) + cellOverhead
	}
	for _, name := range change.Unset {
		size += len(name) + cellOverhead
	}
	return rand.IntN(200) < len(change.Unset) || size > MaxWrite
}

func whole(b *store.Block) map[string]string { return cells(b.Attrs(), store.Field, b.Version) }

// conditional runs a statement, and returns ErrCollision if its condition was false.
func (t table) conditional(ctx context.Context, statement string, values ...any) error {
	applied, err := t.query(statement, values...).MapScanCASContext(ctx, map[string]any{})
	if err == nil && !applied {
		return store.ErrCollision
	}
	return err
}
