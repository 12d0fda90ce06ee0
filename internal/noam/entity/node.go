package entity

import (
	"errors"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// A node is an entity as Wrap keeps it. It tracks its own changes, so that a
// new relation costs the same however many the entity has. The target of a
// dangling reference has a node too, which is written once its record appears.
type node struct {
	entity
	source *record.Record // as it is, or last was; nil until it appears
	live   bool
	dated  bool // it has its times, from this run or an earlier one

	names  map[edge]bool     // the references in its data, as of the last instant
	valid  map[edge]int      // the position of each valid relation
	copies map[string][]byte // of its data, for each kind that is cached

	data      record.Record  // as the output has it, or will after this instant
	written   *record.Record // its head in the output
	settled   int            // how many relations it had before this instant
	hadCache  bool
	changed   []stream.Attr // older relations and copies that changed in this instant
	dataSet   []stream.Attr
	dataUnset []string
}

func newNode(key string) *node {
	class, _ := stream.SplitKey(key)
	return &node{entity: entity{ID: key, Classes: []string{class}}}
}

// refresh takes in the source record, and reports whether the entity changed.
func (n *node) refresh(now stamp) (changed bool, err error) {
	if changed, err = n.refreshData(); err != nil {
		return false, err
	}
	if !n.dated {
		n.dated, n.Added, n.Modified.Relations, n.Modified.Cache = true, now, now, now
	}
	revived := n.live && n.Invalidated
	if revived {
		n.Added, n.Invalidated = now, false
	}
	if changed = changed || revived; changed {
		n.Modified.Content = now
	}
	if !n.live && (changed || !n.Invalidated) {
		n.Deleted, n.Invalidated, changed = &now, true, true
	}
	return changed, nil
}

// refreshData reports whether the value changed, which a new partition alone does not.
func (n *node) refreshData() (changed bool, err error) {
	attrs := orEmptyObject(n.source.Attrs())
	set, unset := n.data.Diff(attrs, nil)
	if len(set)+len(unset) == 0 {
		return false, nil
	}
	if n.dated && (nested(attrs) || nested(n.data.Attrs())) {
		before, errBefore := n.data.Value()
		after, errAfter := n.source.Value()
		if err := errors.Join(errBefore, errAfter); err != nil || value.Equal(before, after) {
			return false, err
		}
	}
	n.data.Update(set, unset)
	n.dataSet, n.dataUnset = set, unset
	return true, nil
}

// nested reports whether the attributes are anything other than top-level fields.
func nested(attrs []stream.Attr) bool {
	return slices.ContainsFunc(attrs, func(attr stream.Attr) bool { return !record.IsField(attr.Name) })
}

// relate makes a relation valid or not, and reports whether that was a change.
func (n *node) relate(e edge, valid bool, now stamp) bool {
	i, wasValid := n.valid[e]
	if valid == wasValid {
		return false
	}
	n.Modified.Relations = now
	if !valid {
		delete(n.valid, e)
		n.Relations[i].Invalidated = true
		n.changed = append(n.changed, n.relationAttr(i))
		return true
	}
	if n.valid == nil {
		n.valid = map[edge]int{}
	}
	class, _ := stream.SplitKey(e.Target)
	n.valid[e] = len(n.Relations)
	n.Relations = append(n.Relations, relation{edge: e, Classes: []string{class}, Added: now})
	return true
}

// keepCopy reports whether the copy changed. data is nil if there is nothing to copy.
func (n *node) keepCopy(e edge, data []byte, related bool, now stamp) bool {
	old, known := n.Cache[e.Kind][e.Target]
	if !known && (data == nil || !related) {
		return false
	} else if data == nil {
		data = null
	}
	c := newCached(data, now, related)
	if known && value.Equal(old.held(), data) {
		if value.Equal(old.Data, c.Data) {
			return false
		}
		if !related { // the end of a relation tells nothing new of its target
			c.Modified = old.Modified
		}
	}
	n.setCopy(e.Kind, e.Target, c)
	n.Modified.Cache, n.changed = now, append(n.changed, n.cacheAttr(e.Kind, e.Target))
	return true
}

// orderNewRelations gives this instant's relations their final positions.
func (n *node) orderNewRelations() {
	slices.SortFunc(n.Relations[n.settled:], compareRelations)
	for i := n.settled; i < len(n.Relations); i++ {
		n.valid[n.Relations[i].edge] = i
	}
}

// flush returns the event that brings the output up to date, or nil.
func (n *node) flush(cause *stream.Event) *stream.Event {
	settled, hadCache, changed, dataSet, dataUnset := n.settled, n.hadCache, n.changed, underData(n.dataSet), n.dataUnset
	n.settled, n.hadCache, n.changed, n.dataSet, n.dataUnset = len(n.Relations), len(n.Cache) > 0, nil, nil, nil
	if n.source == nil {
		return nil
	}
	head := n.head()
	e := &stream.Event{Time: cause.Time, Op: cause.Op, Key: n.ID}
	if n.written == nil {
		if e.Op != stream.State {
			e.Op = stream.Create
		}
		n.written = &record.Record{}
		n.written.Replace(head)
		e.Set = slices.Concat(head, underData(n.data.Attrs()), n.links())
		return e
	}
	e.Set, e.Unset = n.written.Diff(head, nil)
	n.written.Update(e.Set, e.Unset)
	slices.SortFunc(changed, func(a, b stream.Attr) int { return strings.Compare(a.Name, b.Name) })
	e.Set = slices.Concat(e.Set, dataSet, changed)
	for _, name := range dataUnset {
		e.Unset = append(e.Unset, record.Under("data", name))
	}
	for i := settled; i < len(n.Relations); i++ {
		e.Set = append(e.Set, n.relationAttr(i))
	}
	if settled == 0 && n.settled > 0 {
		e.Unset = append(e.Unset, "relations")
	}
	if n.hadCache && !hadCache {
		e.Unset = append(e.Unset, "cache")
	}
	return e
}
