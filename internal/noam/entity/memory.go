package entity

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/deltapipe/deltapipe/internal/base/statefile"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// The tables of a memory. Each relation and each copy has a row of its own, so
// that saving a change costs the same however many the entity has.
const (
	dataTable  = "data"  // by key, a state line with the entity's data
	partsTable = "parts" // by key and attribute, the rest of the entity
	clockTable = "clock"
)

// partSeparator stands between a key and an attribute. UTF-8 has no such byte.
const partSeparator = "\xff"

// A memory keeps a Wrap's entities from one run to the next.
type memory struct {
	file  *statefile.File
	edits statefile.Edits
}

// A savedClock says when the entities last changed.
type savedClock struct {
	Stream stream.Time // the time of that instant
	Stamp  int64       // the time that its changes got
}

// note takes in the changes of a node that is about to be flushed.
func (m *memory) note(n *node) error {
	set := func(attr stream.Attr) { m.edits.Set(partsTable, n.ID+partSeparator+attr.Name, attr.Value) }
	for _, attr := range n.changed {
		set(attr)
	}
	for i := n.settled; i < len(n.Relations); i++ {
		set(n.relationAttr(i))
	}
	if n.source == nil {
		return nil
	}
	head, err := value.Assemble(n.head())
	if set(stream.Attr{Value: head}); err != nil || len(n.dataSet)+len(n.dataUnset) == 0 {
		return err
	}
	line, err := stream.AppendLine(nil, &stream.Event{Op: stream.State, Key: n.ID, Set: n.data.Attrs()})
	m.edits.Set(dataTable, n.ID, line)
	return err
}

// save commits what was noted, if anything.
func (m *memory) save(at savedClock) error {
	if len(m.edits) == 0 {
		return nil
	}
	row, err := json.Marshal(at)
	if err != nil {
		return err
	}
	m.edits.Set(clockTable, clockTable, row)
	edits := m.edits
	m.edits = statefile.Edits{}
	return explain(m.file.Commit(edits))
}

// load returns the nodes as they were last saved, and a nil clock if they never were.
func (m *memory) load() (nodes map[string]*node, at *savedClock, err error) {
	parts, data := map[string][]stream.Attr{}, map[string][]stream.Attr{}
	var decoder stream.Decoder
	err = m.file.Each(func(table string, key, row []byte) error {
		switch table {
		case partsTable:
			id, name, _ := bytes.Cut(key, []byte(partSeparator))
			parts[string(id)] = append(parts[string(id)], stream.Attr{Name: string(name), Value: bytes.Clone(row)})
		case dataTable:
			e, err := decoder.Decode(bytes.TrimSpace(row))
			if err != nil {
				return err
			}
			data[string(key)] = stream.CloneAttrs(e.Set)
		case clockTable:
			return json.Unmarshal(row, &at)
		}
		return nil
	}, partsTable, dataTable, clockTable)
	if err != nil {
		return nil, nil, explain(err)
	}
	nodes = make(map[string]*node, len(parts))
	for key := range parts {
		if nodes[key], err = restore(key, parts[key], data[key]); err != nil {
			return nil, nil, fmt.Errorf("cannot read %s from the state: %w", key, err)
		}
	}
	return nodes, at, nil
}

// restore returns a node that is not live. It has no data if it is only the target of a reference.
func restore(key string, parts, data []stream.Attr) (*node, error) {
	whole, err := value.Assemble(parts)
	if err != nil {
		return nil, err
	}
	n := newNode(key)
	if err := json.Unmarshal(whole, &n.entity); err != nil {
		return nil, err
	}
	n.settled, n.hadCache, n.valid = len(n.Relations), len(n.Cache) > 0, map[edge]int{}
	for i, r := range n.Relations {
		if !r.Invalidated {
			n.valid[r.edge] = i
		}
	}
	if data != nil {
		n.source, n.dated = &record.Record{Key: key}, true
		n.source.Replace(data)
		n.data.Replace(data)
	}
	return n, nil
}

func explain(err error) error {
	if errors.Is(err, statefile.ErrDamaged) {
		return fmt.Errorf("%w; restore that file, or remove it and wrap the whole history once with this --state", err)
	}
	return err
}
