// Command nu-plot draws a stream as a chart.
package main

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"github.com/deltapipe/deltapipe/internal/base/atomicfile"
	"github.com/deltapipe/deltapipe/internal/cli/command"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/operator/nuplot"
	"github.com/deltapipe/deltapipe/stream"
)

func main() {
	command.Main(&cli.App{
		Name:      "nu-plot",
		Usage:     "draw a stream as a chart",
		ArgsUsage: "PATH…",
		Description: `Each path of each record is a step line against time, with a gap wherever it has no
number. Of many records, those with the highest peaks are drawn; choose others with
sigma, or add them up with psi.

Examples:
   tau now-1d --key host:db1 | nu-plot load1 load15
   tau now-7d | psi --by owner workers,SUM | nu-plot --top 3 workers.SUM
   tau | phi h1 bikes,PAVG | nu-plot --title 'Bikes at hand' -o bikes.svg bikes.PAVG
   tau now-7d | nu-plot --label name -o bikes.html bikes`,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "output", Aliases: []string{"o"}, Usage: "write `FILE`, which ends in .svg, .png or .html (default: text on stdout)", TakesFile: true},
			&cli.IntFlag{Name: "top", Value: 5, Usage: "for each path, draw the `N` records with the highest peaks"},
			&cli.StringFlag{Name: "label", Usage: "name each record by its value at `PATH` (default: its key)"},
			&cli.StringFlag{Name: "title", Usage: "put `TEXT` above the chart (default: the paths)"},
			&cli.IntFlag{Name: "width", Usage: "make it `N` characters or pixels wide", DefaultText: "the terminal's, else 80; 960 pixels"},
			&cli.IntFlag{Name: "height", Usage: "make it `N` rows or pixels high", DefaultText: "15 rows; 480 pixels"},
			command.ZoneFlag(),
		},
		Action: run,
	})
}

func run(c *cli.Context) error {
	paths, err := command.Args(c, 1, -1)
	if err != nil {
		return err
	}
	draw, err := chooseOutput(c)
	if err != nil {
		return err
	}
	chart, err := collect(c, paths)
	if err != nil {
		return err
	}
	if c.IsSet("title") {
		chart.Title = c.String("title")
	}
	return draw(chart)
}

func collect(c *cli.Context, paths []string) (*nuplot.Chart, error) {
	if top := c.Int("top"); top < 1 || top > nuplot.MostLines/len(paths) {
		return nil, fault.Usage("a chart holds 1 to %d lines, and this asks for %d for each of %s; change --top", nuplot.MostLines, top, fault.Count(len(paths), "path"))
	}
	options := nuplot.Options{Top: c.Int("top"), Label: c.String("label")}
	if outputFormat(c) == "html" {
		options.Detail = nuplot.PageDetail
	}
	collector, err := nuplot.NewCollector(paths, options)
	if err != nil {
		return nil, err
	}
	begin, in, err := command.Begin(c)
	if err != nil {
		return nil, err
	}
	zone, err := command.StreamZone(c, begin)
	if err != nil {
		return nil, err
	}
	if begin.Live() && !c.IsSet("output") {
		command.DieWithReader(command.AwaitsInput)
	}
	if begin.Live() && command.IsTerminal(c.App.ErrWriter) {
		command.Warner(c).Printf("the stream is live, so the chart comes when you press Ctrl-C")
	}
	sink := flow.FromStream(collector)
	if err := sink.Write(begin); err != nil {
		return nil, err
	}
	if err := stream.Copy(sink, in); err != nil {
		return nil, err
	}
	return collector.Chart(zone, command.Warner(c))
}

func outputFormat(c *cli.Context) string {
	return strings.ToLower(strings.TrimPrefix(filepath.Ext(c.String("output")), "."))
}

// chooseOutput checks the flags before a long stream is read, and returns what draws the chart.
func chooseOutput(c *cli.Context) (func(*nuplot.Chart) error, error) {
	if !c.IsSet("output") {
		columns, _, _ := term.GetSize(int(os.Stdout.Fd())) // 0 unless it is a terminal
		width, widthErr := size(c, "width", "characters", 30, max(30, cmp.Or(max(0, columns), 80)), 1000)
		height, heightErr := size(c, "height", "rows", 4, 15, 500)
		colored := command.IsTerminal(c.App.Writer) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
		return func(chart *nuplot.Chart) error { return chart.WriteText(c.App.Writer, width, height, colored) }, cmp.Or(widthErr, heightErr)
	}
	file, format := c.String("output"), outputFormat(c)
	if format != "svg" && format != "png" && format != "html" {
		return nil, fault.Usage("the name %q must end in .svg, .png or .html; without --output the chart is text on stdout", file)
	}
	width, widthErr := size(c, "width", "pixels", 300, 960, 8000)
	height, heightErr := size(c, "height", "pixels", 200, 480, 8000)
	return func(chart *nuplot.Chart) error {
		if format == "html" {
			return atomicfile.File(file, func(w io.Writer) error { return chart.WritePage(w, width, height) })
		}
		image, err := chart.Image(format, width, height)
		if err != nil {
			return err
		}
		return atomicfile.File(file, func(w io.Writer) error {
			_, err := w.Write(image)
			return err
		})
	}, cmp.Or(widthErr, heightErr, atomicfile.Check(file))
}

func size(c *cli.Context, flag, unit string, least, usual, most int) (int, error) {
	if !c.IsSet(flag) {
		return usual, nil
	}
	if n := c.Int(flag); n < least || n > most {
		return 0, fault.Usage("--%s takes %d to %d %s here, not %d", flag, least, most, unit, n)
	}
	return c.Int(flag), nil
}
