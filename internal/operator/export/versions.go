package export

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/klauspost/compress/s2"

	"github.com/deltapipe/deltapipe/internal/base/disksort"
	"github.com/deltapipe/deltapipe/internal/base/spool"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// mostColumns bounds the table's width. Every row has every column, so where field
// names are really data, the table would grow with the square of the stream.
const mostColumns = 10_000

// lasting is the end of a version that still holds when the stream ends.
const lasting stream.Time = math.MaxInt64

// versions is a stream.Sink for a stream in which each create or update starts a row.
// It keeps that stream on disk, and learns when each row ends and what each column holds.
type versions struct {
	spool      spool.Spool
	compressor *s2.Writer
	lines      *stream.Writer

	rows int64
	open map[string]int64 // the number of each live key's latest row
	ends disksort.Sorter  // by row number

	contents map[string]*content // by attribute name
}

func newVersions() *versions {
	v := &versions{open: map[string]int64{}, contents: map[string]*content{}}
	v.compressor = s2.NewWriter(&v.spool, s2.WriterConcurrency(1))
	v.lines = stream.NewWriter(v.compressor)
	return v
}

func (v *versions) Write(e *stream.Event) error {
	if err := v.lines.Write(e); err != nil {
		return err
	}
	if e.Op == stream.End {
		return v.finish()
	}
	if row, ok := v.open[e.Key]; ok {
		if err := v.endRow(row, e.Time); err != nil {
			return err
		}
	}
	switch e.Op {
	case stream.Delete:
		delete(v.open, e.Key)
	case stream.Create, stream.Update:
		v.open[e.Key] = v.rows
		v.rows++
	}
	return v.learn(e)
}

func (v *versions) learn(e *stream.Event) error {
	for _, attr := range e.Set {
		c := v.contents[attr.Name]
		if c == nil {
			if len(v.contents) == mostColumns {
				return fmt.Errorf("%s takes the table beyond %d columns; name the paths to export", e.Key, mostColumns)
			}
			c = &content{}
			v.contents[attr.Name] = c
		}
		c.learn(attr.Value)
	}
	return nil
}

func (v *versions) endRow(row int64, t stream.Time) error {
	var end [8]byte
	binary.LittleEndian.PutUint64(end[:], uint64(t))
	return v.ends.Add(row, end[:])
}

func (v *versions) finish() error {
	for _, row := range v.open {
		if err := v.endRow(row, lasting); err != nil {
			return err
		}
	}
	v.open = nil
	return errors.Join(v.lines.Flush(), v.compressor.Close())
}

func (v *versions) close() {
	v.spool.Close()
	v.ends.Close()
}

// A row is one version of a record. T is a value as the output format needs it.
type row[T any] struct {
	key      string
	from, to stream.Time
	cells    []cell[T] // in the order of the columns, without the null ones
}

type cell[T any] struct {
	column int
	value  T
}

// eachRow visits the rows in order of their start, and then of their key. A value
// is converted once, however many rows repeat it, so convert must return a copy.
func eachRow[T any](ctx context.Context, v *versions, columns []column, convert func(column, []byte) T, visit func(*row[T]) error) error {
	places := map[string]int{}
	for i, c := range columns {
		places[c.attr] = i
	}
	in, live := stream.NewReader(s2.NewReader(v.spool.Reader())), map[string]*row[T]{}
	in.Name = "the spool in TMPDIR"
	return v.ends.Each(func(_ int64, end []byte) error {
		e, err := in.Next()
		for ; err == nil && (e.Op == stream.Begin || e.Op == stream.Delete); e, err = in.Next() {
			delete(live, e.Key)
		}
		if err := errors.Join(err, context.Cause(ctx)); err != nil {
			return err
		}
		if e.Op == stream.Create {
			live[e.Key] = &row[T]{key: e.Key}
		}
		r := live[e.Key]
		r.from, r.to = e.Time, stream.Time(binary.LittleEndian.Uint64(end))
		for _, name := range e.Unset {
			r.clear(places[name])
		}
		for _, attr := range e.Set {
			if i := places[attr.Name]; value.IsMissing(attr.Value) {
				r.clear(i)
			} else {
				r.set(i, convert(columns[i], attr.Value))
			}
		}
		return visit(r)
	})
}

func (r *row[T]) find(column int) (int, bool) {
	return slices.BinarySearchFunc(r.cells, column, func(c cell[T], column int) int { return c.column - column })
}

func (r *row[T]) set(column int, v T) {
	if i, found := r.find(column); found {
		r.cells[i].value = v
	} else {
		r.cells = slices.Insert(r.cells, i, cell[T]{column, v})
	}
}

func (r *row[T]) clear(column int) {
	if i, found := r.find(column); found {
		r.cells = slices.Delete(r.cells, i, i+1)
	}
}
