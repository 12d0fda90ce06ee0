// Package join keeps copies of some records, the targets, current inside others, the holders.
// It is the core of noam-link embed:
//
//	err := copies.Take(event) // each event about a possible target
//	links.Set(holder, target) // whenever a holder is written
//	for _, holder := range copies.Outdated(&links) { // at the end of each instant
//		// write the holder again, with copies.Of(target)
//	}
package join

import (
	"iter"
	"maps"
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/stream"
)

// Copies holds a copy, of type C, of each live target.
type Copies[C any] struct {
	copyOf  func(*record.Record) (C, error)
	equal   func(a, b C) bool
	targets record.Table
	copies  map[string]C
	changed map[string]bool
}

// NewCopies returns Copies that are made by copyOf, whose result must not share the record's memory.
func NewCopies[C any](copyOf func(*record.Record) (C, error), equal func(a, b C) bool) *Copies[C] {
	return &Copies[C]{copyOf, equal, record.Table{}, map[string]C{}, map[string]bool{}}
}

// Take applies an event about a target.
func (c *Copies[C]) Take(e *stream.Event) error {
	r := c.targets.Apply(e)
	if r == nil {
		return nil
	}
	if e.Op == stream.Delete {
		delete(c.copies, r.Key)
		c.changed[r.Key] = true
		return nil
	}
	before, was := c.copies[r.Key]
	now, err := c.copyOf(r)
	if err != nil {
		return err
	}
	if c.copies[r.Key] = now; !was || !c.equal(before, now) {
		c.changed[r.Key] = true
	}
	return nil
}

// Has reports whether a target is live.
func (c *Copies[C]) Has(target string) bool { return c.targets[target] != nil }

// Of returns a target's copy, or the zero C if it is not live.
func (c *Copies[C]) Of(target string) C { return c.copies[target] }

// All returns the copies of the live targets, in no order.
func (c *Copies[C]) All() iter.Seq[C] { return maps.Values(c.copies) }

// Outdated returns, in order, the holders of the copies that came, went or changed since the last call.
func (c *Copies[C]) Outdated(links *Links) (holders []string) {
	for _, target := range Drain(&c.changed) {
		holders = slices.AppendSeq(holders, links.Holders(target))
	}
	slices.Sort(holders)
	return slices.Compact(holders)
}
