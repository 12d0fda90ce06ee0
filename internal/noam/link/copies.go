package link

import (
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/operator/join"
	"github.com/deltapipe/deltapipe/stream"
)

// Copies holds a copy of each live target, which is a record that others, the holders, may refer to.
type Copies struct {
	fields  join.Fields
	targets record.Table
	copies  map[string][]byte
	changed map[string]bool
}

func newCopies(fields join.Fields) *Copies {
	return &Copies{fields, record.Table{}, map[string][]byte{}, map[string]bool{}}
}

// Take applies an event about a target.
func (c *Copies) Take(e *stream.Event) error {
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
	now, err := c.fields.Copy(r, refTo(r.Key))
	if err != nil {
		return err
	}
	c.copies[r.Key] = now
	if !was || !value.Equal(before, now) {
		c.changed[r.Key] = true
	}
	return nil
}

// Has reports whether a target is live.
func (c *Copies) Has(target string) bool { return c.targets[target] != nil }

// Of returns a target's copy, or nil if it is not live.
func (c *Copies) Of(target string) []byte { return c.copies[target] }

// Outdated returns, in order, the holders of the copies that came, went or changed since the last call.
func (c *Copies) Outdated(links *Links) (holders []string) {
	for _, target := range join.Drain(&c.changed) {
		holders = slices.AppendSeq(holders, links.Holders(target))
	}
	slices.Sort(holders)
	return slices.Compact(holders)
}
