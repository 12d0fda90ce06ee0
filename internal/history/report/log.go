package report

import (
	"bytes"
	"io"
	"time"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/tabular"
	"github.com/deltapipe/deltapipe/stream"
)

// A Log is a Sink that prints what happened to one record. It compares the record's
// whole value at the end of each instant, so the rows do not depend on its partition.
type Log struct {
	diff     Diff
	key      string
	zone     *time.Location
	live     record.Table
	instants record.Instants
	before   []byte // the value after the previous instant, or nil
}

// NewLog starts the table, for a stream that holds only the record with this key.
func NewLog(key string, zone *time.Location, layout tabular.Options, out io.Writer) (*Log, error) {
	l := &Log{key: key, zone: zone, live: record.Table{}}
	l.diff = Diff{Printer: tabular.NewPrinter(layout, out), typed: layout.Format == "jsonl", print: l.print}
	return l, l.diff.Header([]string{"time", "change", "path", "old", "new"})
}

// Write finishes the table at the stream's end.
func (l *Log) Write(e *stream.Event) (err error) {
	if err := l.instants.Next(e, l.finishInstant); err != nil {
		return err
	}
	switch l.live.Apply(e); e.Op {
	case stream.State:
		l.before, err = l.value()
	case stream.End:
		err = l.diff.Close()
	}
	return err
}

func (l *Log) value() ([]byte, error) {
	r := l.live[l.key]
	if r == nil {
		return nil, nil
	}
	whole, err := r.Value()
	return bytes.Clone(whole), err
}

func (l *Log) finishInstant() error {
	after, err := l.value()
	if err != nil {
		return err
	}
	before := l.before
	l.before = after
	return l.diff.Record(l.key, before, after)
}

// print takes a row of a Diff, which starts with the change and the key.
func (l *Log) print(cells []stream.Attr) error {
	cells[0], cells[1] = stream.Attr{Name: "time", Value: jsontext.Quote(clock.Format(l.instants.Time, l.zone))}, cells[0]
	return l.diff.Row(cells)
}
