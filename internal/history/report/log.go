package report

import (
	"io"
	"slices"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/model/tabular"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// A Log is a Sink that prints the changes that epsilon makes, with values as a Diff shows them.
type Log struct {
	diff    Diff
	columns []string
	source  func(class string, t stream.Time) string
}

// NewLog starts the table. If source is not nil, a last column has what it says of each change's class and time.
func NewLog(showsKeys bool, source func(class string, t stream.Time) string, layout tabular.Options, out io.Writer) (*Log, error) {
	l := &Log{columns: []string{"time", "change", "path", "old", "new"}, source: source}
	if showsKeys {
		l.columns = slices.Insert(l.columns, 2, "key")
	}
	if source != nil {
		l.columns = append(l.columns, "source")
	}
	l.diff = Diff{Printer: tabular.NewPrinter(layout, out), typed: tabular.IsJSON(layout.Format)}
	return l, l.diff.Header(l.columns)
}

// Write finishes the table at the stream's end.
func (l *Log) Write(e *stream.Event) error {
	if e.Op == stream.End {
		return l.diff.Close()
	} else if e.Op != stream.Create {
		return nil
	}
	field := func(name string) []byte {
		if at := slices.IndexFunc(e.Set, func(attr stream.Attr) bool { return attr.Name == name }); at >= 0 {
			return e.Set[at].Value
		}
		return nil
	}
	cells := make([]stream.Attr, len(l.columns))
	for i, name := range l.columns {
		cells[i] = stream.Attr{Name: name, Value: field(name)}
		switch name {
		case "old", "new":
			cells[i].Value = l.diff.shown(cells[i].Value)
		case "source":
			class, _ := stream.SplitKey(string(value.Text(field("key"))))
			cells[i].Value = jsontext.Quote(l.source(class, e.Time))
		}
	}
	return l.diff.Row(cells)
}
