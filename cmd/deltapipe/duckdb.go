package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/cli/command"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/model/tabular"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/internal/operator/export"
	"github.com/deltapipe/deltapipe/stream"
)

func duckdbCommand() *cli.Command {
	return &cli.Command{
		Name:      "duckdb",
		Usage:     "hand a stream to an installed DuckDB, as the table versions",
		ArgsUsage: "SQL [PATH…]",
		Description: `The table is what deltapipe export writes: key, valid_from, valid_to and the paths, or else
all top-level fields. DuckDB starts once the stream has ended, in the stream's zone. It prints
a table on a terminal, and otherwise JSON Lines.

Examples:
   tau --at now | deltapipe duckdb 'SELECT owner, string_agg(key) FROM versions GROUP BY ALL'
   tau | deltapipe duckdb --database bikes.duckdb 'CREATE OR REPLACE TABLE bikes AS FROM versions'`,
		Flags: append(
			command.Flags(operator.FormatFlag.Saying("print as `FORMAT`: "+tabular.ForRows+" (default: by the name of -o)"), operator.OutputFlag, operator.ZoneFlag),
			&cli.StringFlag{Name: "database", Usage: "open this DuckDB `FILE`, to read or keep other tables"}),
		Action: command.Redirected(runDuckDB),
	}
}

// duckdbSetup reads its two texts from the environment, so that neither needs quoting.
const duckdbSetup = `SET TimeZone = getenv('DELTAPIPE_TZ'); CREATE TEMP VIEW versions AS FROM read_parquet(getenv('DELTAPIPE_VERSIONS'))`

func runDuckDB(c *cli.Context) error {
	args, err := command.Args(c, 1, -1)
	if err != nil {
		return err
	}
	format := command.Format(c)
	if format == tabular.Prometheus {
		return fault.Usage("DuckDB hands over its sums and decimals as text, which would become labels; use deltapipe sql --format prometheus")
	} else if err := tabular.CheckFormat(format); err != nil {
		return err
	}
	printsItself := format == "" && command.IsTerminal(c.App.Writer)
	program, err := exec.LookPath("duckdb")
	if err != nil {
		return fmt.Errorf("%w; install it from duckdb.org, or write a file with deltapipe export", err)
	}
	words := []string{"-bail", "-batch", "-c", duckdbSetup, "-c", args[0]}
	if !printsItself {
		words = append([]string{"-jsonlines"}, words...)
	}
	if c.IsSet("database") {
		database, err := filepath.Abs(c.String("database")) // so that it is no flag and no URL
		if err != nil {
			return err
		}
		words = append([]string{database}, words...)
	}
	table, err := export.NewTable(args[1:], export.Parquet, command.Warner(c))
	if err != nil {
		return err
	}
	defer table.Close()
	begin, in, err := command.Begin(c)
	if err != nil {
		return err
	}
	zone, err := command.Call(c, operator.ZoneFlag).Zone(begin)
	if err != nil {
		return err
	}
	sink := flow.FromStream(table)
	if err := sink.Write(begin); err != nil {
		return err
	}
	if err := stream.Copy(sink, in); err != nil {
		return err
	}

	ctx, stop := untilInterrupted(c)
	defer stop()
	file, err := os.CreateTemp("", "deltapipe-*.parquet")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(file.Name()) }()
	if err := errors.Join(table.WriteParquet(ctx, file), file.Close()); err != nil {
		return err
	}
	duckdb := exec.CommandContext(ctx, program, words...)
	duckdb.Env = append(os.Environ(), "DELTAPIPE_TZ="+zone.String(), "DELTAPIPE_VERSIONS="+file.Name())
	duckdb.Stderr = c.App.ErrWriter
	if printsItself {
		duckdb.Stdout = c.App.Writer
		return duckdb.Run()
	}
	rows, err := duckdb.StdoutPipe()
	if err != nil {
		return err
	}
	if err := duckdb.Start(); err != nil {
		return err
	}
	if err := printRows(c.App.Writer, rows, cmp.Or(format, "jsonl")); err != nil {
		stop()
		_ = duckdb.Wait() // it has just been killed
		return err
	}
	return duckdb.Wait()
}

// printRows prints DuckDB's JSON Lines as a table. NaN and Infinity, which JSON lacks, become null.
func printRows(to io.Writer, from io.Reader, format string) error {
	in, printer := bufio.NewScanner(from), tabular.NewPrinter(tabular.Options{Format: format}, to)
	in.Buffer(nil, math.MaxInt)
	var header []string
	for in.Scan() {
		if in.Text() == "{" { // DuckDB 1.5 writes that for a result with no rows
			continue
		}
		_, err := jsontext.ScanNonFinite(in.Bytes())
		if err != nil || value.KindOf(in.Bytes()) != value.Object {
			return fmt.Errorf("DuckDB printed %.100q, which is no row; to see its own output, run this on a terminal", in.Text())
		}
		var names []string
		var cells []stream.Attr
		for step, v := range value.Children(jsontext.NullNonFinite(in.Bytes())) {
			names, cells = append(names, step.Field), append(cells, stream.Attr{Name: step.Field, Value: v})
		}
		if header == nil {
			header, err = names, printer.Header(names)
		} else if tabular.HasHeader(format) && !slices.Equal(header, names) {
			err = fault.Usage("the statements give different columns, and a table has one header; use --format jsonl")
		}
		if err == nil {
			err = printer.Row(cells)
		}
		if err != nil {
			return err
		}
	}
	if err := in.Err(); err != nil {
		return err
	}
	return printer.Close()
}
