package nu

import (
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/operator/rows"
)

// A sieve drops a record that cannot be among the rows of --order and --limit, before it is kept and sorted by key.
// It takes only records that never change, each of which gives at least one row.
type sieve struct {
	order   *order
	tracker *rows.Tracker[struct{}]
	passed  best[*heldRow]
	next    heldRow
}

// newSieve returns nil if a record alone does not tell its place in the table.
func newSieve(options Options, order *order, tracker *rows.Tracker[struct{}]) *sieve {
	if options.Limit == nil || *options.Limit == 0 || order.keys == nil || options.ranks() ||
		slices.ContainsFunc(order.keys, func(k orderKey) bool { return k.kind != pathColumn }) {
		return nil
	}
	return &sieve{order: order, tracker: tracker, passed: best[*heldRow]{most: *options.Limit, compare: order.compare}}
}

// drops reports whether enough others come strictly before a record. Ties are settled later, by time and key.
func (s *sieve) drops(e *flow.Event) (bool, error) {
	if s == nil || !e.IsOnly {
		return false, nil
	}
	record, err := s.tracker.Table.Glance(e)
	if err != nil {
		return false, err
	}
	if s.next.cells, err = s.tracker.Read(record); err != nil {
		return false, err
	}
	s.order.rank(&s.next)
	if !s.passed.wants(&s.next) {
		return s.order.compare(&s.next, s.passed.worst()) > 0, nil
	}
	kept := &heldRow{cells: rows.Clone(s.next.cells)}
	s.order.rank(kept)
	s.passed.add(kept)
	return false, nil
}
