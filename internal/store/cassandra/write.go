package cassandra

import (
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/stream"
)

const inFlight = 32

// mostCompared bounds the entries that a condition names, and so the number of prepared statements.
const mostCompared = 16

// A clause is part of a statement, with the values for its markers.
type clause struct {
	text   string
	values []any
}

// Write sends a request for each change, several at a time.
//
// Every write has a condition, even a blind one. Cassandra orders conditional
// writes by Paxos and plain ones by the client's clock, so in a mix of the two
// an acknowledged write can silently lose to an earlier one.
func (s *Store) Write(ctx context.Context, changes []store.Change) error {
	return store.WriteEach(changes, inFlight, func(change store.Change) error {
		class, _ := stream.SplitKey(change.Key)
		write, condition := clausesFor(change)
		return s.withNewTable(ctx, class, func(t table) error {
			return t.conditional(ctx, write.text+condition.text, slices.Concat(write.values, condition.values)...)
		})
	})
}

func clausesFor(change store.Change) (write, condition clause) {
	const replace = `attributes = ?`
	_, id := stream.SplitKey(change.Key)
	var stored row
	if change.IsUpdate() {
		stored = change.Before.Stored.(row)
	}
	update := func(assignments string, values ...any) clause {
		using := stored.using()
		return clause{`UPDATE TABLE` + using.text + ` SET ` + assignments + ` WHERE id = ?`, slices.Concat(using.values, values, []any{id})}
	}
	switch {
	case change.After == nil:
		return clause{`DELETE FROM TABLE WHERE id = ?`, []any{id}}, unchanged(change, true, 0)
	case change.Before == nil:
		entries := cells(change, change.After.Attrs(), store.Field)
		return clause{`INSERT INTO TABLE (id, attributes) VALUES (?, ?)`, []any{id, entries}}, clause{text: ` IF NOT EXISTS`}
	case change.IsBlind():
		return update(replace, cells(change, change.After.Attrs(), store.Field)), unchanged(change, true, 0)
	}
	set, unset := cells(change, change.Set, change.Before.Field), make([]string, len(change.Unset))
	size := sizeOf(set)
	for i, name := range change.Unset {
		unset[i] = change.Before.Field(name)
		size += len(unset[i]) + cellOverhead
	}
	// Each entry that is removed by itself leaves a tombstone for ten days, and
	// Cassandra refuses a query that meets 100,000. Replacing the map clears
	// them, so that is done about once in every 200 removals.
	if len(unset) == 0 || rand.IntN(200) >= len(unset) && size < MaxWrite/2 {
		return update(`attributes = attributes + ?, attributes = attributes - ?`, set, unset), unchanged(change, change.Exact, size)
	}
	entries := maps.Clone(stored.entries)
	maps.Copy(entries, set)
	for _, name := range unset {
		delete(entries, name)
	}
	return update(replace, entries), unchanged(change, true, sizeOf(entries))
}

// unchanged returns the condition that the whole map is as it was read, or else
// the entries that the change compares. If those do not fit in the request beside
// a write of the given size, the version has to do.
func unchanged(change store.Change, whole bool, size int) clause {
	if change.IsBlind() {
		return clause{text: ` IF EXISTS`}
	}
	stored, names := change.Before.Stored.(row).entries, change.Compares()
	if size+sizeOf(stored)+writeOverhead+2*len(change.Key) > MaxWrite {
		names = names[:1]
	} else if whole || len(names) > mostCompared {
		return clause{` IF attributes = ?`, []any{stored}}
	}
	var condition clause
	var tests []string
	for _, name := range names {
		var was *string
		if text, had := stored[name]; had {
			was = &text
		}
		tests, condition.values = append(tests, `attributes[?] = ?`), append(condition.values, name, was)
	}
	if _, versioned := stored[store.VersionField]; !versioned && len(stored) > 0 {
		tests = append(tests, `attributes != null`) // a deleted row has no version either
	}
	condition.text = ` IF ` + strings.Join(tests, ` AND `)
	return condition
}

// conditional runs a statement, and returns ErrCollision if its condition was false.
func (t table) conditional(ctx context.Context, statement string, values ...any) error {
	applied, err := t.query(statement, values...).MapScanCASContext(ctx, map[string]any{})
	if err == nil && !applied {
		return store.ErrCollision
	}
	return err
}
