// Package epsilon makes a record of each birth, change and death. It compares each record with
// what it was at the end of the instant before, so neither its partition nor the order of the lines shows.
package epsilon

import (
	"hash/maphash"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/operator/rows"
	"github.com/deltapipe/deltapipe/stream"
)

type differ struct {
	// A row's cells are the compared paths and the kept ones. If none is compared, all fields follow.
	compared   []*record.Selector
	firstField int
	tracker    *rows.Tracker[subject]
	settler    flow.Settler
	warn       fault.Warn
	// gone has the keys that have lived, and now do not.
	gone         map[digest]struct{}
	recall       func(since, at stream.Time) error
	old, current flow.Scratch
	writer
}

// A subject is what is known of a live record.
type subject struct {
	before []flow.Attr // its cells
}

type row = rows.Row[subject]

// A digest stands for a key in a third of the memory. With 128 bits, no two are alike.
type digest [2]uint64

var seeds = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

func digestOf(key string) digest {
	return digest{maphash.String(seeds[0], key), maphash.String(seeds[1], key)}
}

func (o *differ) IgnoresOrder() bool { return true }

func (o *differ) Take(e *flow.Event) error {
	if err := o.settler.Next(e, o.settle); err != nil {
		return err
	}
	if e.Op.HasKey() {
		return o.tracker.Take(e)
	}
	if err := o.tracker.Table.Watch().Check(e.Line(), o.warn); err != nil {
		return err
	}
	return o.pass(e)
}

func (o *differ) settle(cause *flow.Event) error {
	o.moveTo(cause.Time)
	return o.tracker.Settle(false, func(r *row, op stream.Op) error {
		o.turnTo(r.Key, r.Cells[len(o.compared):o.firstField])
		switch op {
		case stream.Update:
			return o.update(r)
		case stream.Delete:
			if o.wanted.first {
				o.gone[digestOf(r.Key)] = struct{}{}
			}
			return o.whole(r, removed, value.Value{})
		}
		r.State = subject{before: rows.Clone(r.Cells)}
		if cause.Op == stream.State {
			return nil
		}
		if o.wanted.first && o.recall != nil {
			if err := o.recall(stream.MinTime, cause.Time); err != nil {
				return err
			}
		}
		return o.whole(r, added, o.isFirst(r.Key))
	})
}

// isFirst takes in a birth, and tells whether the key is new, if that is wanted.
func (o *differ) isFirst(key string) value.Value {
	if !o.wanted.first {
		return value.Value{}
	}
	id := digestOf(key)
	_, isBack := o.gone[id]
	delete(o.gone, id)
	return value.FromBool(!isBack)
}

// whole writes a birth or a death.
func (o *differ) whole(r *row, kind, first value.Value) error {
	write := func(path string, v value.Value) error {
		if kind.Same(removed) {
			return o.write(change{kind: kind, path: path, old: v})
		}
		return o.write(change{kind: kind, path: path, current: v, first: first})
	}
	if len(o.compared) == 0 && !o.wanted.values {
		return write("", value.Value{})
	} else if len(o.compared) == 0 {
		whole, err := o.assemble(r.Cells, &o.current)
		if err != nil {
			return err
		}
		return write("", value.Of(value.Canonical(whole)))
	}
	for i, path := range o.compared {
		if r.Cells[i].Value.Kind() == value.Absent {
			continue
		}
		if err := write(path.Text, r.Cells[i].Value); err != nil {
			return err
		}
	}
	return nil
}

func (o *differ) assemble(cells []flow.Attr, scratch *flow.Scratch) ([]byte, error) {
	return scratch.Spell(o.key, cells[o.firstField:]).Value()
}

func (o *differ) update(r *row) error {
	places, isReshaped := o.tracker.Changed()
	if isReshaped {
		return o.reshape(r)
	}
	if len(o.compared) == 0 {
		slices.SortFunc(places, func(a, b int) int { return strings.Compare(r.Cells[a].Name, r.Cells[b].Name) })
	}
	for _, place := range places {
		before, now := &r.State.before[place].Value, r.Cells[place]
		var err error
		switch {
		case place < len(o.compared):
			err = o.write(change{kind: changed, path: o.compared[place].Text, old: *before, current: now.Value})
		case place < o.firstField: // it is only kept
		case now.Value.Kind() < value.Array:
			err = o.write(change{kind: changed, path: now.Name, old: *before, current: now.Value})
		default:
			err = o.descend(now.Name, before.JSON(), now.Value.JSON())
		}
		if err != nil {
			return err
		}
		before.Set(now.Value)
	}
	return nil
}

// reshape is update for a record that has gained or lost a field.
func (o *differ) reshape(r *row) error {
	old, err := o.assemble(r.State.before, &o.old)
	if err != nil {
		return err
	}
	current, err := o.assemble(r.Cells, &o.current)
	if err != nil {
		return err
	}
	r.State.before = rows.Clone(r.Cells)
	return o.descend("", old, current)
}

// descend writes a change for each deepest place that differs below an attribute.
func (o *differ) descend(name string, old, current []byte) error {
	return value.Differences(old, current, func(below stream.Path, old, current []byte) error {
		return o.write(change{kind: changed, path: record.Under(name, below.String()), old: value.Of(old), current: value.Of(current)})
	})
}
