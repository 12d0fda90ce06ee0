package table

import (
	"errors"
	"fmt"
	"io"

	"github.com/deltapipe/deltapipe/internal/ingest/input/jsondoc"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// An ArrayTable turns JSON rows that are arrays into objects.
type ArrayTable struct {
	options Options
	header  *header // nil before the first row
	width   int
}

// NewArrayTable returns a table that has seen no row.
func NewArrayTable(options Options) *ArrayTable { return &ArrayTable{options: options} }

// Object returns the next row as an object. It returns nil for the header and for a blank row.
// place says where the row is.
func (t *ArrayTable) Object(array []byte, place fmt.Stringer) ([]byte, error) {
	cells := value.Members(array)
	if len(cells) == 0 {
		return nil, nil
	}
	if t.header == nil {
		if isHeader, err := t.start(cells); isHeader || err != nil {
			return nil, err
		}
	}
	if len(cells) != t.width && !t.options.KeepBadRows {
		return nil, &BadRow{fmt.Errorf("%v has %s, and the first row %d", place, fault.Count(len(cells), "cell"), t.width), string(array)}
	}
	for i := range cells {
		cells[i].Step = stream.Step{Field: t.header.name(i)}
	}
	return value.Join(value.Object, cells), nil
}

// start decides whether the first row is a header. It is if it has the columns that the flags
// name, and is not if they name positions. Where they name none, it is if it holds only text.
func (t *ArrayTable) start(cells []value.Member) (isHeader bool, err error) {
	first, columns := row{cells: make([]string, len(cells))}, t.options.Columns
	isHeader = true
	for i, cell := range cells {
		first.cells[i] = string(value.Text(cell.Value))
		isHeader = isHeader && value.KindOf(cell.Value) == value.String
	}
	first = first.respelled(t.options.names())
	named := newHeader(first.cells, t.options.Ignored)
	switch {
	case t.options.Header != "":
		isHeader = t.options.Header == "first"
	case len(columns) == 0:
	case first.heads(columns):
		isHeader = true
	case arePositions(columns):
		isHeader = false
	default:
		return false, fmt.Errorf("its rows are arrays, and the first has no column %s: %s; without a header, the columns are column1, column2 and so on",
			first.lacking(columns), t.options.preview(first))
	}
	if t.header, t.width = named, len(cells); !isHeader {
		t.header = newHeader(nil, nil)
	}
	return isHeader, nil
}

// isRow reports whether a document is an array that starts with a plain value, and so is no list of records or of rows.
func isRow(document []byte) bool {
	return document[0] == '[' && document[1] != ']' && document[1] != '{' && document[1] != '['
}

// FromLines reads JSON Lines as a table, if the lines are rows. One such array alone is a list of values, and is left as it is.
func FromLines(read func() (jsondoc.Document, error), options Options) func() (jsondoc.Document, error) {
	return (&lineRows{read: read, table: NewArrayTable(options)}).next
}

type lineRows struct {
	read  func() (jsondoc.Document, error)
	table *ArrayTable
	ahead []lookahead
	begun bool
	rows  bool
}

type lookahead struct {
	jsondoc.Document
	err error
}

type lineNumber int

func (n lineNumber) String() string { return fmt.Sprint("the row on line ", int(n)) }

func (l *lineRows) next() (jsondoc.Document, error) {
	if !l.begun {
		l.begun = true
		first, err := l.read()
		if err != nil || !isRow(first.Value) {
			return first, err
		}
		second, err := l.read()
		l.ahead, l.rows = []lookahead{{first, nil}, {second, err}}, !errors.Is(err, io.EOF)
	}
	for {
		var next lookahead
		if len(l.ahead) > 0 {
			next, l.ahead = l.ahead[0], l.ahead[1:]
		} else {
			next.Document, next.err = l.read()
		}
		if !l.rows || next.err != nil || next.Value[0] != '[' {
			return next.Document, next.err
		}
		object, err := l.table.Object(next.Value, lineNumber(next.Line))
		if err != nil && l.table.header != nil {
			err = &jsondoc.LineError{Line: next.Line, Err: err}
		}
		if object != nil || err != nil {
			return jsondoc.Document{Value: object, Line: next.Line, WasArray: true}, err
		}
	}
}
