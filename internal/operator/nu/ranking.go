package nu

import (
	"cmp"
	"slices"

	"github.com/deltapipe/deltapipe/internal/base/number"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// The tiers of a ranking, in order.
const (
	numericTier = iota // largest first
	otherTier          // in the order of values
	missingTier
)

type ranked struct {
	*row
	tier   int
	value  []byte
	number number.Number
}

// printRanking prints the live records in the order of --sort, with ties in key order.
func (o *Operator) printRanking(t stream.Time) error {
	var ranking []ranked
	for _, r := range o.rows {
		if o.sortBy == nil { // --last by itself, where all records tie
			ranking = append(ranking, ranked{row: r})
			continue
		}
		v, err := o.sortBy.Read(&r.Record)
		if err != nil {
			return err
		}
		entry := ranked{row: r, tier: otherTier, value: sortableIfDate(v)}
		if n, ok := value.Numeric(v); ok {
			entry.tier, entry.number = numericTier, n
		} else if value.IsMissing(v) {
			entry.tier, entry.value = missingTier, nil
		}
		if entry.tier != missingTier || o.options.Top == 0 {
			ranking = append(ranking, entry)
		}
	}
	slices.SortFunc(ranking, func(a, b ranked) int {
		order := b.number.Cmp(a.number)
		if a.tier == otherTier {
			order = value.Compare(a.value, b.value)
		}
		if o.options.Reverse {
			order = -order
		}
		return cmp.Or(a.tier-b.tier, order, o.compareKeys(a.Key, b.Key))
	})
	for _, entry := range ranking[:min(len(ranking), cmp.Or(o.options.Top, len(ranking)))] {
		if err := o.order.row(t, stream.Update, entry.Key, entry.shown); err != nil {
			return err
		}
	}
	return nil
}
