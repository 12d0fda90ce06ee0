package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/cli/command"
	"github.com/deltapipe/deltapipe/internal/model/flow"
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
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "database", Usage: "open this DuckDB `FILE`, to read or keep other tables"},
			operator.ZoneFlag.CLI(),
		},
		Action: runDuckDB,
	}
}

// duckdbSetup reads its two texts from the environment, so that neither needs quoting.
const duckdbSetup = `SET TimeZone = getenv('DELTAPIPE_TZ'); CREATE TEMP VIEW versions AS FROM read_parquet(getenv('DELTAPIPE_VERSIONS'))`

func runDuckDB(c *cli.Context) error {
	args, err := command.Args(c, 1, -1)
	if err != nil {
		return err
	}
	program, err := exec.LookPath("duckdb")
	if err != nil {
		return fmt.Errorf("%w; install it from duckdb.org, or write a file with deltapipe export", err)
	}
	words := []string{"-bail", "-batch", "-c", duckdbSetup, "-c", args[0]}
	if !command.IsTerminal(c.App.Writer) {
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
	if command.IsTerminal(c.App.Writer) {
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
	if err := copyRows(c.App.Writer, rows); err != nil {
		stop()
		_ = duckdb.Wait() // it has just been killed
		return err
	}
	return duckdb.Wait()
}

// copyRows leaves out the lone { that DuckDB 1.5 writes for a result with no rows.
func copyRows(to io.Writer, from io.Reader) error {
	in, out := bufio.NewReader(from), bufio.NewWriter(to)
	for {
		line, readErr := in.ReadString('\n')
		if line != "{\n" {
			if _, err := out.WriteString(line); err != nil {
				return err
			}
		}
		if errors.Is(readErr, io.EOF) {
			return out.Flush()
		} else if readErr != nil {
			return readErr
		}
	}
}
