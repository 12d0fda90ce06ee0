package pi

import (
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// takeUpdate costs only as much as the update is large, if each attribute that comes of it
// can be told apart from the others. Otherwise it projects the whole record after each line.
func (o *projector) takeUpdate(e *flow.Event) error {
	r, s := o.table.Record(e.ID), &o.states[e.ID]
	if s.isPicked {
		if done, err := o.pick(e, s); done {
			return err
		}
		o.table.Apply(r, o.builder.Whole(e.Time, stream.Create, e.ID, e.Key, s.Attrs()))
	}
	effect, err := o.table.Read(r, e)
	switch {
	case err != nil || effect == flow.Untouched && !o.keepsRest && !o.past.isRead():
		return err
	case effect != flow.Reshaping && o.isApart && !o.needsOrder() && o.carry(e, s):
		if err := o.compute(e, r); err != nil {
			return err
		}
		err := o.mirror.Update(&s.Written, o.fields)
		o.table.Commit(r, e) // only now, since the results may share the record's memory
		return err
	}
	o.lines.Start(e)
	for line := o.lines.Line(); line != nil; line = o.lines.Line() {
		o.table.Apply(r, line)
		if err := o.follow(line, r); err != nil {
			return err
		}
	}
	return nil
}

// pick takes an update that only sets whole fields, without the table.
func (o *projector) pick(e *flow.Event, s *state) (done bool, err error) {
	if len(e.Unset) > 0 {
		return false, nil
	}
	clear(o.picked)
	last, isInOrder := -1, true
	for i := range e.Set {
		switch kept := o.table.ReaderOf(e.Set[i].Name); {
		case kept >= 0 && o.kept[kept].Matched(): // else the table has to tell the selector
			o.picked[kept], last, isInOrder = i+1, kept, isInOrder && kept > last
		case kept >= 0 || !record.IsField(e.Set[i].Name):
			return false, nil
		}
	}
	o.fields = o.fields[:0]
	for kept, i := range o.picked {
		if i > 0 {
			o.fields = flow.AppendField(o.fields, o.kept[kept].Name(), e.Set[i-1].Points)
		}
	}
	if !isInOrder || len(o.fields) < len(e.Set) || len(e.Extra) > 0 {
		e = nil
	}
	return true, o.mirror.Relay(&s.Written, o.fields, e)
}

func (o *projector) isPicked(name string) bool { return o.table.ReaderOf(name) >= 0 }

// carry sets fields to what is kept of an update. It returns false if that depends on the rest of the record.
func (o *projector) carry(e *flow.Event, s *state) bool {
	o.fields = o.fields[:0]
	if !o.keepsRest {
		for i := range o.kept {
			if points := o.table.Points(i); len(points) > 0 {
				o.fields = flow.AppendField(o.fields, o.table.Name(i), points)
			}
		}
		return true
	}
	if len(e.Unset) > 0 || !s.byField {
		return false
	}
	for _, f := range e.Set {
		switch {
		case slices.Contains(o.removedFields, f.Name):
		case !liesInField(f.Name) || slices.ContainsFunc(o.reachedFields, func(top string) bool { return record.Covers(top, f.Name) }):
			return false
		default:
			o.fields = append(o.fields, f)
		}
	}
	return true
}

// compute adds to fields the results of the formulas whose inputs an update touches.
func (o *projector) compute(e *flow.Event, r *flow.Record) error {
	isDue := false
	for i := range o.formulas {
		f := &o.formulas[i]
		f.results, f.isDue = f.results[:0], false
		for input := f.from; input < f.to; input++ {
			f.isDue = f.isDue || len(o.table.Points(input)) > 0
		}
		isDue = isDue || f.isDue
	}
	if !isDue {
		return nil
	}
	err := o.table.Steps(r, e, func(at stream.Time, values []value.Value) error {
		for i := range o.formulas {
			if f := &o.formulas[i]; f.isDue {
				v, err := f.eval(r.Key, values)
				if err != nil {
					return err
				}
				f.results = append(f.results, flow.Point{Time: at, Value: v})
			}
		}
		return nil
	})
	for i := range o.formulas {
		if f := &o.formulas[i]; f.isDue {
			o.fields = flow.AppendField(o.fields, f.name, f.results)
		}
	}
	return err
}
