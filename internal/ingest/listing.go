package ingest

import (
	"iter"
	"slices"
	"strconv"

	"github.com/deltapipe/deltapipe/internal/base/orderedmap"
	"github.com/deltapipe/deltapipe/stream"
)

// A listing holds the records of a snapshot, in their order, in far less memory than a list of items.
type listing struct {
	// rows has them by key. One whose class will make up its key is under a number, which no key can be.
	rows orderedmap.Table[row]
	// byClass is nil if they all have the same class.
	byClass map[string][]keyedRow
	last    *group
}

type row struct {
	value []byte
	attrs *[]stream.Attr // the value as split, if that is known and worth keeping
	*group
	line      int
	position  int32
	unchanged bool // its class is known to hold it already
}

// A group is what rows that follow each other mostly have in common.
type group struct {
	class, field string
	path         stream.Path
	inside       bool
}

type keyedRow struct {
	key string
	row *row
}

// add returns the row of an item's key. It leaves one that was there as it is.
func (l *listing) add(it *item) (r *row, isNew bool) {
	key := it.key
	if key == "" {
		key = strconv.Itoa(l.rows.Len())
	}
	if r, isNew = l.rows.Add(key); isNew {
		if l.fill(r, it); l.byClass != nil {
			l.byClass[it.class] = append(l.byClass[it.class], keyedRow{key, r})
		}
	}
	return r, isNew
}

func (l *listing) fill(r *row, it *item) {
	at := &it.place
	if g := l.last; g == nil || g.class != it.class || g.field != at.step.Field || g.inside != at.inside || !slices.Equal(g.path, at.path) {
		l.last = &group{it.class, at.step.Field, at.path, at.inside}
	}
	*r = row{value: it.value, group: l.last, line: at.line, position: int32(at.step.Position)}
}

func (r *row) place() found {
	return found{line: r.line, path: r.path, step: stream.Step{Field: r.field, Position: int(r.position)}, inside: r.inside}
}

func (l *listing) has(key string) bool { return l.rows.Get(key) != nil }

// of yields the rows of one class.
func (l *listing) of(class string) iter.Seq2[string, *row] {
	if l.byClass == nil {
		return l.rows.All()
	}
	return func(yield func(string, *row) bool) {
		for _, r := range l.byClass[class] {
			if !yield(r.key, r.row) {
				return
			}
		}
	}
}
