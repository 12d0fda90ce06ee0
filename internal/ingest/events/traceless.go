package events

import (
	"slices"

	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// An instant has the records that have had an event at one time, by the hash of the key.
// Each has the fields that its patches set, or nil for all.
type instant struct {
	at     stream.Time
	fields map[uint64][]ledger.PathHash
}

// lastInstant returns the one in which the batches before ended.
func lastInstant(logs *ledger.Logs, clock stream.Time) instant {
	in := instant{clock, map[uint64][]ledger.PathHash{}}
	for _, e := range after(logs.Recent, clock-1) {
		in.fields[e.Key] = nil
	}
	return in
}

// noteTraceless adds to a class's Repeats, before an event is stored in the present.
func (b *batch) noteTraceless(c *class, e *event) error {
	for _, total := range b.totals { // the history has the total, and not what the event gave
		for _, path := range total.Paths() {
			c.repeats.Add(ledger.HashOf(path), e.Time)
		}
	}
	if e.Key == "" {
		return nil
	}
	old := c.Record(e.Key)
	if b.sharesInstant(c, e) && old != nil {
		c.repeats.Add(ledger.WholeRecord, e.Time)
	}
	if old == nil || e.Gone {
		return nil
	}
	c.cache.next = 0
	if changed, ok := c.Changes(old, e.Value); ok {
		c.noteUnchanged(old.Attrs(), changed, e.Time)
		return nil
	}
	for step, field := range value.Children(e.Value) {
		held, err := old.Field(step.Field)
		if err != nil {
			return err
		}
		c.noteEqual(ledger.WholeRecord, step.Field, held, field, e.Time)
	}
	return nil
}

// sharesInstant notes an event, and reports whether it may replace what another has set in its instant.
func (b *batch) sharesInstant(c *class, e *event) bool {
	in := &c.instant
	if e.Time != in.at {
		if len(in.fields) > 8 { // a large map is slow to clear again and again
			in.fields = map[uint64][]ledger.PathHash{}
		}
		clear(in.fields)
		in.at = e.Time
	}
	key := ledger.KeyHash(e.Key)
	earlier, found := in.fields[key]
	shares := found && (earlier == nil || e.Gone) || e.Time == c.clock && (b.onArrival || c.before.Since >= c.clock)
	var fields []ledger.PathHash
	if b.Patch && !e.Gone && !shares {
		fields = earlier
		for step := range value.Children(e.Value) {
			hash := ledger.WholeRecord.Field(step.Field)
			if slices.Contains(earlier, hash) || len(earlier) > mostCompared {
				c.repeats.Add(hash, e.Time)
			} else {
				fields = append(fields, hash)
			}
		}
	}
	in.fields[key] = fields
	return shares
}

// mostCompared keeps the work for a record's patches in one instant from growing with their square.
const mostCompared = 1000

// noteUnchanged is noteEqual for the fields of a record, of which some are known to change.
func (c *class) noteUnchanged(attrs, changed []stream.Attr, t stream.Time) {
	for _, attr := range attrs {
		if len(changed) > 0 && changed[0].Name == attr.Name {
			c.noteEqual(ledger.WholeRecord, attr.Name, attr.Value, changed[0].Value, t)
			changed = changed[1:]
		} else if field := c.nextField(ledger.WholeRecord, attr.Name); !value.IsMissing(attr.Value) {
			field.repeat(c.repeats, t)
		}
	}
}

// noteEqual notes the paths at which two values of a field are equal.
func (c *class) noteEqual(parent ledger.PathHash, name string, old, now []byte, t stream.Time) {
	field := c.nextField(parent, name)
	switch {
	case value.IsMissing(old):
	case value.Equal(old, now):
		field.repeat(c.repeats, t)
	case value.KindOf(old) == value.Object && value.KindOf(now) == value.Object:
		path, find := field.hash, func(name string) []byte { return value.Field(old, name) }
		if len(old) > mostScanned {
			fields := map[string][]byte{}
			for step, held := range value.Children(old) {
				fields[step.Field] = held
			}
			find = func(name string) []byte { return fields[name] }
		}
		for step, member := range value.Children(now) {
			c.noteEqual(path, step.Field, find(step.Field), member, t)
		}
	}
}

// mostScanned is the size of an object up to which a map of its fields does not pay.
const mostScanned = 64
