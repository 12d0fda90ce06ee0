package advise

import (
	"cmp"
	"fmt"
	"slices"
)

// The layouts that can be natural to a store.
const (
	eao = "EAO"
	etf = "ETF"
)

const (
	// leastGain is the share of the cost that is worth a less familiar layout, or one more rule.
	leastGain = 0.2
	// leastAccesses is how many updates and reads it takes to show a habit.
	leastAccesses = 10
)

func (c *Class) isThin() bool { return float64(c.Updates)+c.reads < leastAccesses }

// readsAreKnown is the condition for packing top-level fields together. Writes
// alone often favour that, but cannot show that nobody needs a field by itself.
func (c *Class) readsAreKnown() bool { return c.reads >= float64(max(leastAccesses, c.AllRecords)) }

// packsFields reports whether top-level fields may share an attribute.
func (t *Trial) packsFields(class string) bool {
	return slices.Contains(t.Rules.Strings(), "/"+class+"/*")
}

// beats reports whether t is worth taking in place of a simpler or more familiar trial.
func (t *Trial) beats(other *Trial) bool {
	return t.OverLimit == other.OverLimit && t.Cost <= (1-leastGain)*other.Cost
}

// choose returns the trial to advise, and a sentence on why if the costs do not say it.
func (c *Class) choose(store Store) (best *Trial, reason string) {
	natural := c.Trials[slices.IndexFunc(c.Trials, func(t *Trial) bool { return t.Name == store.natural })]
	// Where the whole record is charged, costs differ only by the punctuation of JSON.
	rulesMatter := store.writeUnit == 0
	best = natural
	for _, t := range c.Trials {
		allowed := natural.Name == eao || c.readsAreKnown() || !t.packsFields(c.Name)
		if best.OverLimit && !t.OverLimit || rulesMatter && !c.isThin() && allowed && t.beats(best) {
			best = t
		}
	}
	cheapest := slices.MinFunc(c.Trials, func(a, b *Trial) int { return cmp.Compare(a.Cost, b.Cost) })
	switch {
	case !rulesMatter || best.OverLimit != natural.OverLimit:
		return best, ""
	case c.isThin():
		return best, fmt.Sprintf("The history is too thin to tell, with fewer than %d updates and reads, so %s stays.", leastAccesses, best.Name)
	case best.packsFields(c.Name) && store.packingHarm != "":
		return best, fmt.Sprintf("These rules pack top-level fields into @value, and %s.", store.packingHarm)
	case cheapest.Cost == best.Cost || cheapest.OverLimit != best.OverLimit:
		return best, ""
	case cheapest.beats(best):
		return best, fmt.Sprintf("%s costs less, but no field could be read alone; that takes --reads with at least one read a record.", cheapest.Name)
	}
	return best, fmt.Sprintf("%s saves less than a fifth, which is not worth leaving %s.", cheapest.Name, best.Name)
}
