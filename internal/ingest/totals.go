package ingest

import (
	"fmt"
	"slices"

	"github.com/deltapipe/deltapipe/internal/base/number"
	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// A total is what one event adds to a running total.
type total struct {
	name   string // the path as typed
	path   stream.Path
	amount number.Number
}

func (x *extractor) totalsOf(f found) (totals []total, err error) {
	for _, selector := range x.added {
		t := total{name: selector.Text}
		v, path := selector.In(f.value)
		var numeric bool
		if t.amount, numeric = value.Numeric(v); !numeric && !value.IsMissing(v) {
			return nil, fmt.Errorf("%v has %s at %s, and --add needs a number", f, value.Preview(v), selector.Text)
		}
		t.path = path
		totals = append(totals, t)
	}
	for _, selector := range x.counted {
		totals = append(totals, total{name: selector.Text, amount: number.Int(1)})
	}
	return totals, nil
}

// withTotals returns an event's value with the totals as they stood before it, and as they stand after.
func (j *Job) withTotals(class *ledger.Class, it *item, old []byte) (before, after []byte, err error) {
	before, after = it.value, it.value
	for i, selector := range slices.Concat(j.added, j.counted) {
		t := it.totals[i]
		held, path := selector.Peek(old)
		if old == nil {
			held = []byte(class.Notes.Totals[it.key][t.name])
		}
		sum, numeric := value.Numeric(held)
		if !numeric && !value.IsMissing(held) {
			return nil, nil, fmt.Errorf("%s holds %s at %s, which is no total to add to", it.key, value.Preview(held), t.name)
		}
		if t.path != nil {
			path = t.path
		} else if path == nil {
			path = selector.Path()
		}
		if before, err = value.Set(before, path, sum.Append(nil)); err != nil {
			return nil, nil, err
		}
		if after, err = value.Set(after, path, sum.Add(t.amount).Append(nil)); err != nil {
			return nil, nil, err
		}
	}
	return before, after, nil
}

// keepTotals lets a record that expires and comes back go on counting, which keeps INC exact.
func (j *Job) keepTotals(class *ledger.Class, key string) error {
	old, err := class.Value(key)
	for _, selector := range slices.Concat(j.added, j.counted) {
		held, _ := selector.Peek(old)
		if held == nil {
			continue
		}
		if class.Notes.Totals == nil {
			class.Notes.Totals = map[string]map[string]string{}
		}
		if class.Notes.Totals[key] == nil {
			class.Notes.Totals[key] = map[string]string{}
		}
		class.Notes.Totals[key][selector.Text] = string(held)
	}
	return err
}

func (j *Job) lacksTotal(whole []byte) bool {
	return slices.ContainsFunc(slices.Concat(j.added, j.counted), func(s *record.Selector) bool {
		held, _ := s.Peek(whole)
		return value.IsMissing(held)
	})
}
