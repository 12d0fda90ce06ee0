package extract

import (
	"iter"
	"maps"
	"slices"
	"strconv"

	"github.com/deltapipe/deltapipe/internal/base/orderedmap"
	"github.com/deltapipe/deltapipe/stream"
)

// Rows holds the records of a snapshot, in their order, in far less memory than a list of them.
type Rows struct {
	// rows has them by key. One whose class will make up its key is under a number, which no key can be.
	rows orderedmap.Table[Row]
	// byClass is nil if they all have the same class.
	byClass map[string][]keyedRow
	last    *group
}

// A Row is one record of a snapshot. Attrs and Unchanged are for whoever stores it.
type Row struct {
	Value []byte
	Attrs *[]stream.Attr // the value as split, if that is known and worth keeping
	*group
	line      int
	position  int32
	Unchanged bool // its class is known to hold it already
	inDoubt   bool // another row has its key
}

// A group is what rows that follow each other mostly have in common.
type group struct {
	Class, field, file string
	path               stream.Path
	inside             bool
}

type keyedRow struct {
	key string
	row *Row
}

// add returns the row of a record's key. It leaves one that was there as it is.
func (l *Rows) add(it *Record) (r *Row, isNew bool) {
	key := it.Key
	if key == "" {
		key = strconv.Itoa(l.rows.Len())
	}
	if r, isNew = l.rows.Add(key); !isNew {
		return r, false
	}
	l.fill(r, it)
	if l.byClass != nil {
		l.byClass[it.Class] = append(l.byClass[it.Class], keyedRow{key, r})
	}
	return r, true
}

func (l *Rows) fill(r *Row, it *Record) {
	at := &it.Place
	if g := l.last; g == nil || g.Class != it.Class || g.field != at.Step.Field || g.file != at.File || g.inside != at.Inside || !slices.Equal(g.path, at.Path) {
		l.last = &group{it.Class, at.Step.Field, at.File, at.Path, at.Inside}
	}
	*r = Row{Value: it.Value, group: l.last, line: at.Line, position: int32(at.Step.Position)}
}

// Place returns where the input has the row.
func (r *Row) Place() Place {
	return Place{r.line, r.path, stream.Step{Field: r.field, Position: int(r.position)}, r.inside, r.file}
}

// Len returns the number of rows.
func (l *Rows) Len() int { return l.rows.Len() }

// All yields the rows with their keys.
func (l *Rows) All() iter.Seq2[string, *Row] { return l.rows.All() }

// Classes returns those that the records name for themselves.
func (l *Rows) Classes() []string { return slices.Collect(maps.Keys(l.byClass)) }

// Has reports whether a key has a row.
func (l *Rows) Has(key string) bool { return l.rows.Get(key) != nil }

// Of yields the rows of one class, but for those in doubt. Their records are to stay as they are.
func (l *Rows) Of(class string) iter.Seq2[string, *Row] {
	return func(yield func(string, *Row) bool) {
		if l.byClass == nil {
			for key, row := range l.rows.All() {
				if !row.inDoubt && !yield(key, row) {
					return
				}
			}
		}
		for _, r := range l.byClass[class] {
			if !r.row.inDoubt && !yield(r.key, r.row) {
				return
			}
		}
	}
}
