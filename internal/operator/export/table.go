// Package export turns a stream into a table with a row for each version of each record:
//
//	table, err := export.NewTable(paths, warn)
//	defer table.Close()
//	err = stream.Copy(table, in)
//	err = table.WriteParquet(ctx, out)
//
// The columns and their types are known only when the stream ends, so it takes two
// passes. The first keeps the changes on disk, and the second makes rows of them.
package export

import (
	"maps"
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/stream"
)

// A Table is a stream.Sink. After the stream's end, it can be written out once.
type Table struct {
	paths []path // nil for every top-level field
	watch *record.Watch
	warn  fault.Warn

	from, now stream.Time
	live      record.Table
	touched   map[string]bool // the keys that had a line at the time now
	cells     []stream.Attr

	// mirror passes on to versions only what differs from a record's last version.
	mirror   *record.Mirror
	versions *versions
}

// A path is an argument, with the name of the attribute that holds its value in a version.
type path struct {
	*record.Selector
	attr string
}

// NewTable returns a Table with a column for each path, or without paths for each top-level field.
func NewTable(paths []string, warn fault.Warn) (*Table, error) {
	t := &Table{warn: warn, live: record.Table{}, touched: map[string]bool{}, versions: newVersions()}
	t.mirror = record.NewMirror(t.versions)
	var selectors []*record.Selector
	for i, text := range paths {
		if slices.Contains(paths[:i], text) {
			continue
		}
		selector, err := record.ParseSelector(text)
		if err != nil {
			return nil, err
		}
		p := path{selector, stream.Path{{Field: text}}.String()}
		t.paths, selectors = append(t.paths, p), append(selectors, selector)
		if slices.Contains(ownColumns, text) {
			selector.Optional() // a user of nu asks for key out of habit
		}
	}
	t.watch = record.NewWatch(selectors...)
	return t, nil
}

func (t *Table) Write(e *stream.Event) error {
	if e.Time != t.now || e.Op == stream.End {
		if err := t.settle(); err != nil {
			return err
		}
	}
	if err := t.watch.Check(e, t.warn); err != nil {
		return err
	}
	switch t.now = e.Time; {
	case e.Op == stream.Begin:
		t.from = e.Time
		return t.versions.Write(e)
	case e.Op == stream.End:
		t.live, t.mirror = nil, nil // the second pass needs the room
		return t.versions.Write(e)
	case !e.Op.HasKey():
		return nil
	case t.paths != nil:
		e = t.watch.Narrow(e)
	}
	if e != nil && t.live.Apply(e) != nil {
		t.touched[e.Key] = true
	}
	return nil
}

// settle makes versions of the records as they are after the last line of one time.
// It does not act at a tick, since another instant may follow with the same time,
// and a key is to have at most one row that starts then.
func (t *Table) settle() error {
	for _, key := range slices.Sorted(maps.Keys(t.touched)) {
		if err := t.settleKey(key); err != nil {
			return err
		}
	}
	t.touched = map[string]bool{} // a cleared map would stay as large as the checkpoint
	return nil
}

func (t *Table) settleKey(key string) error {
	r := t.live[key]
	if r == nil {
		return t.mirror.Delete(t.now, key)
	}
	cells, err := t.read(r)
	if err != nil {
		return err
	}
	return t.mirror.Put(t.now, key, cells)
}

// read returns an attribute for each column in which r has a value.
func (t *Table) read(r *record.Record) ([]stream.Attr, error) {
	if t.paths == nil {
		return r.Fields()
	}
	t.cells = t.cells[:0]
	for _, p := range t.paths {
		v, err := p.Read(r)
		if err != nil {
			return nil, err
		}
		if v != nil {
			t.cells = append(t.cells, stream.Attr{Name: p.attr, Value: v})
		}
	}
	return t.cells, nil
}

// Close frees the disk space.
func (t *Table) Close() { t.versions.close() }
