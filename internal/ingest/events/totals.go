package events

import (
	"cmp"
	"fmt"

	"github.com/deltapipe/deltapipe/internal/base/number"
	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/ingest/feed"
	"github.com/deltapipe/deltapipe/internal/ingest/source"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// apply writes an event to its record.
func (l *log) apply(c *feed.Class, e *event) error {
	if e.Gone {
		delete(c.Notes.Totals, e.Key)
		if !c.Has(e.Key) {
			return nil
		}
		return source.Fatal(c.Delete(e.Time, e.Key))
	}
	c.WarnOfTwin(e.Key, never)
	before, after, err := l.withTotals(c, e, c.Ignored.Remove(e.Value))
	if err == nil && (!c.Rules.ByField(c.Name) || !ledger.IsSmall(e.Key, after)) { // the class would fail to split it only after the first write
		_, err = ledger.Split(c.Rules, cmp.Or(e.Key, c.Name+":new"), after)
	}
	if err != nil {
		return err
	}
	key, write := e.Key, c.Put
	if key == "" {
		key = c.NewKey()
	}
	if l.Patch {
		write = c.Patch
	}
	if before != nil { // a total is born at zero, so that its first event is a change like any other
		err = write(e.Time, key, before)
		delete(c.Notes.Totals, key)
	}
	err = cmp.Or(err, write(e.Time, key, after))
	c.MarkSeen(key, e.Time)
	return source.Fatal(err)
}

// withTotals returns an event's value with the totals as they stand after it. If its record
// lacks one of them, it also returns the value with the totals as they stood before.
func (l *log) withTotals(c *feed.Class, e *event, v []byte) (before, after []byte, err error) {
	old, isNew := c.Record(e.Key), false
	before, after = v, v
	for i, total := range l.totals {
		var held []byte
		var path stream.Path
		if old == nil {
			held = []byte(c.Notes.Totals[e.Key][total.Text])
		} else if held, path, err = total.Locate(old); err != nil {
			return nil, nil, err
		}
		sum, numeric := value.Numeric(held)
		if !numeric && !value.IsMissing(held) {
			return nil, nil, fmt.Errorf("%s holds %s at %s, which is no total to add to", e.Key, value.Preview(held), total.Text)
		}
		isNew = isNew || old == nil || !numeric
		if _, given := total.Peek(v); given != nil {
			path = given
		} else if path == nil {
			path = total.Path()
		}
		if l.Patch && old != nil && len(path) > 1 && value.Get(after, path[:1]) == nil { // the field's other members stay
			field, _ := old.Get(path[:1])
			kept := value.Join(value.Object, []value.Member{{Step: path[0], Value: field}})
			before, after = value.Merge(before, kept), value.Merge(after, kept)
		}
		amount := number.Int(1)
		if i < len(e.Amounts) {
			amount, _ = number.Parse(e.Amounts[i])
		}
		if before, err = value.Set(before, path, sum.Append(nil)); err != nil {
			return nil, nil, err
		}
		if after, err = value.Set(after, path, sum.Add(amount).Append(nil)); err != nil {
			return nil, nil, err
		}
	}
	if !isNew {
		before = nil
	}
	return before, after, nil
}

// keepTotals lets a record that expires and comes back go on counting, which keeps INC exact.
func (l *log) keepTotals(c *feed.Class, key string) {
	for _, total := range l.totals {
		held, _ := total.Read(c.Record(key)) // the record was within the limits when it was stored
		if held == nil {
			continue
		}
		if c.Notes.Totals == nil {
			c.Notes.Totals = map[string]map[string]string{}
		}
		if c.Notes.Totals[key] == nil {
			c.Notes.Totals[key] = map[string]string{}
		}
		c.Notes.Totals[key][total.Text] = string(held)
	}
}
