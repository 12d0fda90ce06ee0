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
	group  *group
	seat   int
	labels []reduction.Label // its --by values
	items  []reduction.Item  // by source
}

type group struct {
	key       string
	size      int64
	seats     flow.IDs
	labels    []reduction.Label
	summaries []reduction.Summary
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
		m.items, m.labels = make([]reduction.Item, len(o.sources)), make([]reduction.Label, len(o.by))
	}
	o.leave(m)
	if len(o.by) > 0 {
		values := o.table.Values(r)
		for i, by := range o.by {
			v, err := by.Read(r.Key, values)
			if err != nil {
				return err
			}
			m.labels[i] = reduction.LabelOf(v)
		}
	}
	o.join(m, 1)
	o.item = reduction.Item{}
	for i, of := range o.sources {
		if m.items[i].Kind != reduction.Missing {
			m.change(of, &o.item, &m.items[i])
		}
	}
	return nil
}

// join seats a member that stands for some records in the group of its labels.
func (o *summariser) join(m *member, size int64) {
	o.key = append(o.key[:0], o.class...)
	for i := range m.labels {
		o.key = m.labels[i].AppendID(o.key)
	}
	if len(o.by) == 0 {
		o.key = append(o.key, ":all"...)
	}
	m.group = o.group(o.key)
	m.seat = int(m.group.seats.New())
	o.enrol(m, size, 1)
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
		case g.size == 0 && (len(o.by) > 0 || o.options.Partial > 0):
			delete(o.groups, g.key)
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
		g.changed = false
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
