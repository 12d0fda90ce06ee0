package export

import (
	"context"
	"io"
	"time"

	"github.com/deltapipe/deltapipe/internal/base/atomicfile"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/model/tabular"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/stream"
)

// A Format is a kind of file, by its extension.
type Format string

// The formats.
const (
	Parquet Format = ".parquet"
	CSV     Format = ".csv"
)

// groupRows is for Parquet what DuckDB has. CSV needs all columns of a group at once, so its groups are small.
var groupRows = map[Format]int{Parquet: 122_880, CSV: 2048}

// Definition describes deltapipe export.
var Definition = operator.Definition{
	Name: "deltapipe export",
	Form: "-o FILE [PATH…]",
	Role: operator.Printer,
	Flags: []operator.Flag{
		operator.OutputFlag.Saying("write `FILE`, which is replaced only once it is whole"),
		operator.FormatFlag.Saying("write `FORMAT`, parquet or csv, to FILE or else to stdout (default: by the name of -o)"),
		{Name: "raw", Usage: "in CSV, leave text as it is, even if a spreadsheet would run it"},
		operator.ZoneFlag,
	},
	New: fromCall,
}

// An exporter fills a Table, and saves it once the stream has ended.
type exporter struct {
	*Table
	call   operator.Call
	format Format
	file   string // or "" for stdout
	stdout io.Writer
	zone   *time.Location
}

func fromCall(call operator.Call, env operator.Env) (op operator.Operator, err error) {
	x := &exporter{call: call, file: operator.Output(call.Value("output")), stdout: env.Text}
	x.format = Format("." + tabular.FormatOf(call.Value("format"), x.file))
	switch {
	case x.format != Parquet && x.format != CSV && call.Has("format"):
		return op, fault.Usage("--format takes parquet or csv here; nu prints the other formats")
	case x.format != Parquet && x.format != CSV:
		return op, fault.Usage("name a file that ends in .parquet or .csv, as in: tau | deltapipe export -o history.parquet")
	case x.file != "":
		err = atomicfile.Check(x.file)
	case x.format == Parquet && env.Terminal:
		err = fault.Usage("Parquet is not for a terminal; add -o FILE")
	}
	if err != nil {
		return op, err
	}
	if x.Table, err = NewTable(call.Args, x.format, env.Warn); err != nil {
		return op, err
	}
	op.Sink = flow.FromStream(x)
	op.Paths = &operator.Paths{Reads: x.tracker.Table.Watch().Selectors(), KeepsRest: len(call.Args) == 0}
	return op, nil
}

func (x *exporter) Take(e *flow.Event) (err error) {
	if e.Op == stream.Begin {
		if x.zone, err = x.call.Zone(e.Line()); err != nil {
			return err
		}
	}
	if err := x.Table.Take(e); err != nil || e.Op != stream.End {
		return err
	}
	defer x.Close()
	if x.file == "" {
		return x.write(context.Background(), x.stdout)
	}
	return atomicfile.Interruptible(x.file, x.write)
}

func (x *exporter) write(ctx context.Context, out io.Writer) error {
	if x.format == CSV {
		return x.WriteCSV(ctx, out, x.zone, x.call.Has("raw"))
	}
	return x.WriteParquet(ctx, out)
}
