package nu

import (
	"cmp"
	"math"

	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/operator/rows"
	"github.com/deltapipe/deltapipe/stream"
)

// The tiers of a ranking, in order.
const (
	numericTier = iota // largest first
	otherTier          // in the order of values
	missingTier
)

type ranked struct {
	*flow.Record
	parts rows.KeyParts
	tier  int
	value value.Ranked
}

// printRanking prints the live records in the order of --sort, with ties in key order.
func (o *Operator) printRanking(t stream.Time) error {
	ranking := best[*ranked]{most: cmp.Or(o.options.Top, math.MaxInt), compare: o.compareRanked}
	for _, r := range o.tracker.Table.All() {
		if o.outage.hides(r.Key) {
			continue
		}
		entry := &ranked{Record: r, parts: o.tracker.Order.Parts(r.Key)}
		if o.options.Sort != "" {
			entry.value = o.tracker.Table.Value(r, o.sortBy).Ranked()
			entry.tier = tierOf(entry.value.Rank)
		}
		if (entry.tier != missingTier || o.options.Top == 0) && ranking.wants(entry) {
			ranking.add(entry)
		}
	}
	for _, entry := range ranking.sorted() {
		cells, err := o.tracker.Read(entry.Record)
		if err != nil {
			return err
		}
		if err := o.order.row(t, stream.Update, entry.Key, cells); err != nil {
			return err
		}
	}
	return nil
}

func tierOf(rank value.Rank) int {
	switch rank {
	case value.RankMissing:
		return missingTier
	case value.RankBool, value.RankNumber:
		return numericTier
	}
	return otherTier
}

func (o *Operator) compareRanked(a, b *ranked) int {
	if a.tier != b.tier {
		return a.tier - b.tier
	}
	order := a.value.Compare(b.value)
	if (a.tier == numericTier) != o.options.Reverse {
		order = -order
	}
	if order != 0 {
		return order
	}
	return rows.CompareKeys(a.Key, b.Key, a.parts, b.parts)
}
