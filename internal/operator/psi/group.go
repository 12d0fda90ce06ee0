package psi

import (
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/operator/reduction"
	"github.com/deltapipe/deltapipe/stream"
)

// A member is a live record, with what it adds to its group. The next record with its ID takes over its memory.
type member struct {
	spelling
	seat  int
	items []reduction.Item // by source
}

// A spelling is one way to write the --by values of a group, as 25 and "25" are.
type spelling struct {
	group  *group
	labels []reduction.Label
}

type group struct {
	key       string
	size      int64
	seats     flow.IDs
	labels    []reduction.Label
	summaries []reduction.Summary
	spellings []string
	changed   bool
	written   flow.Written
}

func (o *summariser) group(key []byte) *group {
	g := o.groups[string(key)]
	if g == nil {
		g = &group{key: string(key), labels: make([]reduction.Label, len(o.by))}
		for _, s := range o.sources {
			g.summaries = s.AppendStates(g.summaries)
		}
		o.groups[g.key] = g
	}
	return g
}

func (o *summariser) touch(g *group) {
	if !g.changed {
		g.changed = true
		o.changed = append(o.changed, g)
	}
}

func (o *summariser) take(e *flow.Event) error {
	if e.IsOnly {
		return o.takeLasting(e)
	}
	if e.IsRun() {
		return o.takeRun(e)
	}
	m := o.members.At(e.ID)
	if e.Op == stream.Delete {
		o.table.Drop(e.ID)
		o.leave(m)
		clear(m.items)
		return nil
	}
	r, err := o.table.Take(e)
	if err != nil {
		return err
	}
	return o.follow(m, r)
}

func (o *summariser) takeRun(e *flow.Event) error {
	o.run.Start(e)
	for line := o.run.Line(); line != nil; line = o.run.Line() {
		if err := o.take(line); err != nil {
			return err
		}
	}
	return nil
}

// takeLasting takes a record that will not change, and so need not be kept.
func (o *summariser) takeLasting(e *flow.Event) error {
	r, err := o.table.Glance(e)
	if err != nil {
		return err
	}
	m := &o.lasting
	m.group = nil
	clear(m.items)
	err = o.follow(m, r)
	if class, _ := stream.SplitKey(e.Key); !slices.Contains(o.lastingClasses, class) && o.takesPart(m) {
		o.lastingClasses = append(o.lastingClasses, class)
	}
	return err
}

// follow brings a member up to date with what the table has just read.
func (o *summariser) follow(m *member, r *flow.Record) error {
	regroups := m.group == nil
	for i := len(o.sources); i < len(o.selectors) && !regroups; i++ {
		regroups = len(o.table.Points(i)) > 0
	}
	if regroups {
		if err := o.regroup(m, r); err != nil {
			return err
		}
	}
	for i, of := range o.sources {
		points, held := o.table.Points(i), &m.items[i]
		if len(points) == 0 || points[0].Value.Same(held.Value) {
			continue
		}
		if err := of.Read(&o.item, points[0].Value, r.Key); err != nil {
			return err
		}
		m.change(of, held, &o.item)
		held.Value.Set(o.item.Value)
		held.Number, held.Kind = o.item.Number, o.item.Kind
		o.touch(m.group)
	}
	return nil
}

func (m *member) change(of *source, from, to *reduction.Item) {
	for _, summary := range m.group.summaries[of.first:of.end] {
		summary.Change(m.seat, from, to)
	}
}

// regroup moves a member, with the items that it has so far, to the group of its record.
func (o *summariser) regroup(m *member, r *flow.Record) error {
	if m.items == nil {
		m.items = make([]reduction.Item, len(o.sources))
	}
	o.leave(m)
	o.byValues = o.byValues[:0]
	if len(o.by) > 0 {
		values := o.table.Latest(r)
		for _, by := range o.by {
			v, err := by.Read(r.Key, values)
			if err != nil {
				return err
			}
			o.byValues = append(o.byValues, v)
		}
	}
	o.join(m, o.byValues, 1)
	o.item = reduction.Item{}
	for i, of := range o.sources {
		if m.items[i].Kind != reduction.Missing {
			m.change(of, &o.item, &m.items[i])
		}
	}
	return nil
}

// join seats a member that stands for some records in the group of its --by values.
func (o *summariser) join(m *member, values []value.Value, size int64) {
	o.key = o.key[:0]
	for _, v := range values {
		o.key = append(v.AppendJSON(o.key), ',')
	}
	if m.spelling = o.spellings[string(o.key)]; m.group == nil {
		m.spelling = o.addSpelling(string(o.key), values)
	}
	m.seat = int(m.group.seats.New())
	o.enrol(m, size, 1)
}

func (o *summariser) addSpelling(text string, values []value.Value) (s spelling) {
	key := []byte(o.class)
	for i, v := range values {
		s.labels = append(s.labels, reduction.LabelOf(v))
		key = s.labels[i].AppendID(key)
	}
	if len(values) == 0 {
		key = append(key, ":all"...)
	}
	s.group = o.group(key)
	s.group.spellings, o.spellings[text] = append(s.group.spellings, text), s
	return s
}

func (o *summariser) forget(g *group) {
	delete(o.groups, g.key)
	for _, text := range g.spellings {
		delete(o.spellings, text)
	}
}

// sweep forgets the empty groups that were never written, so that memory follows the live records while psi waits.
func (o *summariser) sweep() {
	const slack = 1024
	o.changed = slices.DeleteFunc(o.changed, func(g *group) bool {
		isGone := o.isGone(g) && !g.written.IsLive()
		if isGone {
			o.forget(g)
		}
		return isGone
	})
	o.sweepAt = 2*len(o.changed) + slack
}

// isGone is never true of the one summary of all records.
func (o *summariser) isGone(g *group) bool {
	return g.size == 0 && (len(o.by) > 0 || o.options.Partial > 0)
}

// part undoes join.
func (o *summariser) part(m *member, size int64) {
	o.enrol(m, size, -1)
	m.group.seats.Free(flow.ID(m.seat))
	m.group = nil
}

func (o *summariser) enrol(m *member, size, sign int64) {
	m.group.size += sign * size
	for i, label := range m.labels {
		m.group.labels[i].Merge(label, sign)
	}
	o.touch(m.group)
}

// leave takes a record and its items out of its group, if it is in one.
func (o *summariser) leave(m *member) {
	if m.group == nil {
		return
	}
	o.item = reduction.Item{}
	for i, of := range o.sources {
		if m.items[i].Kind != reduction.Missing {
			m.change(of, &m.items[i], &o.item)
		}
	}
	o.part(m, 1)
}

// publish writes the groups that changed.
func (o *summariser) publish(cause *flow.Event) error {
	if err := o.releaseSpan(); err != nil {
		return err
	}
	for _, s := range o.sources {
		if !s.isKnown && s.Matched() {
			s.isKnown = true
			for _, g := range o.groups {
				o.touch(g)
			}
		}
	}
	flow.SortByKey(o.changed, func(g *group) string { return g.key })
	for _, g := range o.changed {
		var err error
		switch {
		case o.isGone(g):
			o.forget(g)
			err = o.mirror.Delete(&g.written, cause.Time)
		case g.size == 0 && o.unobserved && !g.written.IsLive(): // nobody has seen that there are no records
			return nil
		case o.options.Partial > 0:
			err = o.mirror.Follow(&g.written, cause, o.partialKey(g), o.partialResults(g))
		default:
			err = o.mirror.Follow(&g.written, cause, g.key, o.results(g))
		}
		if err != nil {
			return err
		}
		g.changed, o.waits = false, o.options.IgnoresPast
	}
	o.changed = o.changed[:0]
	return nil
}

func (o *summariser) results(g *group) []flow.Attr {
	o.attrs = o.attrs[:0]
	for i, by := range o.by {
		o.addResult(by.Name, g.labels[i].Group())
	}
	for _, name := range o.counts {
		o.addResult(name, value.Int(g.size))
	}
	for _, of := range o.sources {
		for n, name := range of.names {
			// A sum of a path that no record has ever had is not 0.
			if f := &of.Funcs[n]; of.isKnown || g.size == 0 || f.Name != "SUM" {
				o.addResult(name, f.Result(g.summaries[of.first:of.end], nil))
			}
		}
	}
	return o.attrs
}

func (o *summariser) addResult(name string, v value.Value) {
	if v.Kind() != value.Absent {
		o.attrs = append(o.attrs, flow.Attr{Name: name, Value: v})
	}
}
