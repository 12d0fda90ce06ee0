package tau

import (
	"slices"

	"github.com/deltapipe/deltapipe/internal/history/column"
	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/model/condition"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/internal/operator/sigma"
	"github.com/deltapipe/deltapipe/stream"
)

// A pushdown tells the log what an output will not need. It changes no answer and no warning,
// except that a warning cannot suggest a name that was only in updates that were left out.
type pushdown struct {
	db.Scan
	out *output
	// unmatched are the paths that no record has had yet. As long as there are any, whole
	// records keep all their attributes, since a warning would suggest one of their names.
	unmatched []*record.Selector
}

func newPushdown(out *output, q Query) (*pushdown, error) {
	p := &pushdown{out: out}
	if len(out.Keys) > 0 {
		p.Scan = *db.OfKeys(slices.DeleteFunc(slices.Clone(out.Keys), func(key string) bool { return !out.Shard.Has(key) })...)
	} else if !out.Shard.IsWhole() {
		p.Key = func(key []byte) column.Interest {
			if out.Shard.Has(string(key)) {
				return column.Everything
			}
			return column.Nothing
		}
	}
	if paths, all := operator.Reads(out.readers); !all {
		p.Attr = record.Affecting(paths)
		p.unmatched = slices.DeleteFunc(seekers(out.readers), (*record.Selector).Matched)
		p.NarrowWholes = len(p.unmatched) == 0
		for _, path := range p.unmatched {
			p.Sought = append(p.Sought, path.Path().String())
		}
	}
	if _, restates := out.selection.(sigma.Restater); !restates || !out.readers[0].ByTime || q.Follow {
		return p, nil
	}
	conditions, err := condition.ParseAll(out.Where) // a copy, whose verdicts count for no warning
	if err != nil {
		return nil, err
	}
	for _, c := range conditions {
		c.SetZone(q.Zone)
	}
	p.Gate = &db.Gate{Reads: record.Affecting(conditions.Selectors()), MayHold: func(whole *stream.Event) bool {
		r := record.Record{Key: whole.Key}
		r.Replace(whole.Set)
		holds, err := conditions.Holds(&r)
		return holds || err != nil // sigma reports the error, if the window has that value
	}}
	return p, nil
}

// seekers returns the paths that operators look for in tau's records, and not in each other's results.
func seekers(readers []operator.Traits) (paths []*record.Selector) {
	var written []stream.Path
	for _, reader := range readers {
		for _, path := range reader.Paths.Reads {
			if !slices.ContainsFunc(written, path.Path().HasPrefix) {
				paths = append(paths, path)
			}
		}
		if written = append(written, reader.Paths.Writes...); !reader.Paths.KeepsRest {
			break
		}
	}
	return paths
}

// Take takes an event that follows the window's checkpoint.
func (p *pushdown) Take(e *flow.Event) error {
	switch e.Op {
	case stream.Update, stream.Delete:
	case stream.Create:
		p.narrowOnceMatched()
	case stream.State:
		p.out.selection.(sigma.Restater).Restate(e) // only a Gate brings one
		return nil
	default: // a segment's begin, or a tick, which only records a poll
		return nil
	}
	return p.out.Take(e)
}

func (p *pushdown) narrowOnceMatched() {
	if p.Attr != nil && !p.NarrowWholes {
		p.unmatched = slices.DeleteFunc(p.unmatched, (*record.Selector).Matched)
		p.NarrowWholes = len(p.unmatched) == 0
	}
}

// A checkpoint is the pushdown's sink for the records with which the window starts.
type checkpoint struct{ *pushdown }

func (c checkpoint) IgnoresOrder() bool { return flow.IgnoresOrder(c.out.typed) }

func (c checkpoint) Take(e *flow.Event) error {
	c.narrowOnceMatched()
	return c.out.Take(e)
}
