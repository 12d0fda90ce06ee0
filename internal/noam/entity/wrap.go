package entity

import (
	"cmp"
	"maps"
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/noam/link"
	"github.com/deltapipe/deltapipe/internal/operator/join"
	"github.com/deltapipe/deltapipe/stream"
)

// A Wrap turns each record into an entity, at the end of each instant.
type Wrap struct {
	Relations
	// Classes may be set before the first Write.
	Classes Classes

	out  stream.Sink
	warn fault.Warn

	live       record.Table
	nodes      map[string]*node
	references link.References
	watch      *record.Watch // over the cached fields

	settler record.Settler
	touched map[string]bool // the records that had deltas in this instant
	dirty   map[string]bool // the entities that this instant changed
	// now dates the changes. It never repeats, even where two instants share a
	// time, because a merge must be able to tell which came later.
	now stamp

	memory    *memory // or nil
	following bool
	changedAt stream.Time // of the last instant that changed an entity
	// resuming has the time and the op to write the remembered entities with, until they are written.
	resuming *stream.Event
}

// NewWrap returns a Wrap that writes to out.
func NewWrap(relations Relations, out stream.Sink, warn fault.Warn) *Wrap {
	var fields join.Fields
	for _, name := range slices.Sorted(maps.Keys(relations.kinds)) {
		fields = append(fields, relations.kinds[name].cached...)
	}
	return &Wrap{
		Relations: relations, out: out, warn: warn,
		live: record.Table{}, nodes: map[string]*node{}, watch: record.NewWatch(fields...),
		touched: map[string]bool{}, dirty: map[string]bool{}, now: stamp(stream.MinTime - 1),
	}
}

func (w *Wrap) Write(e *stream.Event) error {
	if e.Op == stream.Begin {
		w.following = e.Live()
	}
	if w.resuming != nil {
		if taken, err := w.catchUp(e); taken || err != nil {
			return err
		}
	}
	if err := w.settler.Next(e, w.settle); err != nil {
		return err
	}
	if !e.Op.HasKey() {
		return w.pass(e)
	}
	w.watch.Touched(e)
	if r := w.live.Apply(e); r != nil {
		n := w.node(r.Key)
		n.source, n.live, w.touched[r.Key] = r, e.Op != stream.Delete, true
	}
	return nil
}

// pass writes a line that is about no record, unless it shows a path to be a mistake.
func (w *Wrap) pass(e *stream.Event) error {
	places := slices.Clone(w.Classes.places)
	for _, source := range w.sources {
		places = append(places, source.place)
	}
	for _, place := range places {
		if err := place.Check(e, w.warn); err != nil {
			return err
		}
	}
	if err := cmp.Or(w.watch.Check(e, w.warn), w.references.Check(e, w.warn)); err != nil {
		return err
	}
	if e.Op == stream.End {
		if err := w.save(); err != nil {
			return err
		}
	}
	return w.out.Write(e)
}

func (w *Wrap) node(key string) *node {
	if w.nodes[key] == nil {
		w.nodes[key] = newNode(key)
	}
	return w.nodes[key]
}

// An end is one entity's side of a link between two.
type end struct {
	owner string
	edge
}

var reversed = map[string]string{forward: backward, backward: forward, both: both}

func (e end) opposite() end {
	return end{e.Target, edge{e.Kind, e.owner, reversed[e.Direction]}}
}

func (w *Wrap) settle(cause *stream.Event) error {
	now, err := w.update(cause, map[end]bool{})
	if err != nil {
		return err
	}
	return w.flush(cause, now)
}

// update takes the touched records into the entities, and returns the time that it gave the changes.
func (w *Wrap) update(cause *stream.Event, stale map[end]bool) (stamp, error) {
	now := max(stamp(cause.Time), w.now+1)
	for _, key := range join.Drain(&w.touched) {
		n := w.nodes[key]
		if changed, err := n.refresh(now); err != nil {
			return now, err
		} else if changed {
			w.dirty[key] = true
		} else if w.resuming == nil { // a remembered entity's references are yet to be read
			continue
		}
		if err := w.readReferences(n, stale); err != nil {
			return now, err
		}
		if err := w.classify(n, stale); err != nil {
			return now, err
		}
		if err := w.takeCopies(n, stale); err != nil {
			return now, err
		}
	}
	for e := range stale {
		w.reconcile(e, now)
	}
	w.references.CountDangling(func(key string) bool { return w.live[key] != nil })
	return now, nil
}

// flush dates and writes the dirty entities. On resuming, it writes the others too.
func (w *Wrap) flush(cause *stream.Event, now stamp) error {
	keys := join.Drain(&w.dirty)
	for _, key := range keys {
		n := w.nodes[key]
		w.now, w.changedAt, n.Modified.Any = now, cause.Time, now
		if n.orderNewRelations(); w.memory != nil {
			if err := w.memory.note(n); err != nil {
				return err
			}
		}
	}
	// No reader of a live stream may see a time that a restart would not give again.
	if w.following {
		if err := w.save(); err != nil {
			return err
		}
	}
	if w.resuming != nil {
		keys, w.resuming = slices.Sorted(maps.Keys(w.nodes)), nil
	}
	for _, key := range keys {
		if e := w.nodes[key].flush(cause); e != nil {
			if err := w.out.Write(e); err != nil {
				return err
			}
		}
	}
	return nil
}

// readReferences marks both ends of each reference that came or went.
func (w *Wrap) readReferences(n *node, stale map[end]bool) error {
	names, targets := map[edge]bool{}, map[string]bool{}
	for _, source := range w.sources {
		if !source.place.Covers(n.ID) || !n.live {
			continue
		}
		all, err := source.place.Find(n.source)
		if err != nil {
			return err
		}
		for _, found := range all {
			if target := w.references.Target(n.ID, found); target != "" {
				names[w.edgeTo(source.kind, target)], targets[target] = true, true
			}
		}
	}
	for _, either := range []map[edge]bool{names, n.names} {
		for e := range either {
			if here := (end{n.ID, e}); names[e] != n.names[e] {
				stale[here], stale[here.opposite()] = true, true
			}
		}
	}
	n.names = names
	if w.references.Set(n.ID, targets); !n.live {
		w.references.Gone(n.ID)
	}
	return nil
}

func (w *Wrap) edgeTo(kind, target string) edge {
	if w.kinds[kind].symmetric {
		return edge{kind, target, both}
	}
	return edge{kind, target, forward}
}

// takeCopies marks the ends that hold an outdated copy of n.
func (w *Wrap) takeCopies(n *node, stale map[end]bool) (err error) {
	for name, kind := range w.kinds {
		var data []byte
		if kind.cached != nil && n.live {
			if data, err = kind.cached.Copy(n.source); err != nil {
				return err
			}
		}
		if value.Equal(data, n.copies[name]) {
			continue
		}
		if n.copies == nil {
			n.copies = map[string][]byte{}
		}
		n.copies[name] = data
		for e := range n.valid {
			if e.Kind == name && e.Direction != forward {
				stale[end{n.ID, e}.opposite()] = true
			}
		}
	}
	return nil
}

// reconcile brings one relation, and the copy that goes with it, up to date.
func (w *Wrap) reconcile(e end, now stamp) {
	owner, target := w.node(e.owner), w.node(e.Target)
	valid := owner.names[e.edge] || target.names[e.opposite().edge]
	changed := owner.relate(e.edge, valid, now)
	changed = owner.describeTarget(e.edge, target.Classes, now) || changed
	if e.Direction != backward {
		changed = owner.keepCopy(e.edge, target.copies[e.Kind], valid, now) || changed
	}
	if changed {
		w.dirty[e.owner] = true
	}
}
