package events

import (
	"slices"

	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// storeStraggler stores an event that was due at an earlier time than it has been given. It adds to the totals, and sets only what no newer event has.
func (b *batch) storeStraggler(c *class, due stream.Time, e *event) error {
	logs := c.Notes.Logs
	if c.byKey == nil {
		c.byKey = map[uint64][]ledger.Logged{}
		for _, logged := range logs.Recent {
			c.byKey[logged.Key] = append(c.byKey[logged.Key], logged)
		}
	}
	var newer []ledger.Logged             // with one for each shape
	if due < logs.Since && c.Has(e.Key) { // what is forgotten may have been newer
		newer = append(newer, ledger.Logged{})
	}
	for _, logged := range slices.Backward(c.byKey[ledger.KeyHash(e.Key)]) {
		if e.Key != "" && logged.Time > due && !slices.ContainsFunc(newer, func(n ledger.Logged) bool { return n.Shape == logged.Shape }) {
			newer = append(newer, logged)
		}
		if len(newer) > 0 && !b.Patch {
			break
		}
	}
	outcome, err := "takes that time", error(nil)
	switch {
	case len(newer) == 0 || !e.Gone && !c.Has(e.Key) && c.Notes.Totals[e.Key] != nil: // an expired record still has totals
		err = b.apply(c.Class, e)
	case e.Gone || !c.Has(e.Key):
		outcome = "a newer event has overruled it"
	default:
		outcome = "only adds what no newer event has set, and its totals"
		if b.Patch {
			e.Value = fieldsOf(e.Value, func(name string) bool {
				return !slices.ContainsFunc(newer, func(n ledger.Logged) bool { return sets(logs, n, name) })
			})
		} else if e.Value, err = c.Value(e.Key); err != nil {
			return err
		}
		err = b.apply(c.Class, e)
	}
	if err == nil {
		b.Warn.Printf("%v is dated %v, but came after %v, and %s", e.Place, due, e.Time, outcome)
	}
	return err
}

// fieldsOf returns an object with only some of its fields.
func fieldsOf(object []byte, wanted func(name string) bool) []byte {
	kept := value.NewBuilder(value.Object, 64)
	for step, field := range value.Children(object) {
		if wanted(step.Field) {
			kept.Add(step, field)
		}
	}
	return kept.Close()
}
