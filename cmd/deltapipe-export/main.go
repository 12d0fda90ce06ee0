// Command deltapipe-export does the work of "deltapipe export", which runs it with its own arguments.
package main

import (
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/base/atomicfile"
	"github.com/deltapipe/deltapipe/internal/cli/command"
	"github.com/deltapipe/deltapipe/internal/cli/exporthelp"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/operator/export"
	"github.com/deltapipe/deltapipe/stream"
)

func main() {
	command.Main(&cli.App{Name: "deltapipe", Usage: "the part of deltapipe that exports", Commands: []*cli.Command{exporthelp.Command(run)}})
}

func run(c *cli.Context) error {
	file := c.String("output")
	format, err := checkOutput(file)
	if err != nil {
		return err
	}
	table, err := export.NewTable(c.Args().Slice(), command.Warner(c))
	if err != nil {
		return err
	}
	defer table.Close()
	begin, in, err := command.Begin(c)
	if err != nil {
		return err
	}
	zone, err := command.StreamZone(c, begin)
	if err != nil {
		return err
	}
	if err := table.Write(begin); err != nil {
		return err
	}
	if err := stream.Copy(table, in); err != nil {
		return err
	}

	// From here on there is an unfinished file, which a signal must not leave behind.
	ctx, stop := signal.NotifyContext(c.Context, os.Interrupt, syscall.SIGTERM)
	defer stop()
	return atomicfile.File(file, func(out io.Writer) error {
		if format == ".csv" {
			return table.WriteCSV(ctx, out, zone, c.Bool("raw"))
		}
		return table.WriteParquet(ctx, out)
	})
}

// checkOutput returns the file's extension. It finds mistakes before a long stream is read.
func checkOutput(file string) (string, error) {
	format := strings.ToLower(filepath.Ext(file))
	if format != ".parquet" && format != ".csv" {
		return "", fault.Usage("name a file that ends in .parquet or .csv, as in: tau | deltapipe export -o history.parquet")
	}
	return format, atomicfile.Check(file)
}
