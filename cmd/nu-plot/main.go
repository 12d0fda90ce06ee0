// Command nu-plot draws a stream as a chart.
package main

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"github.com/deltapipe/deltapipe/internal/cli/command"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/internal/operator/nuplot"
	"github.com/deltapipe/deltapipe/stream"
)

// mostRecords is as many bars as an image has room for.
const mostRecords = 1000

func main() {
	command.Main(&cli.App{
		Name:      "nu-plot",
		Usage:     "draw a stream as a chart",
		ArgsUsage: "PATH…",
		Description: `Over time, each path of each record is a step line, with a gap wherever it has no
number. Of many records, those with the highest peaks are drawn; choose others with
sigma, or add them up with psi.

The records of one time, as from tau --at or phi all, are a ranking. If psi --by or
phi --fold has grouped them by a number they are a histogram, and by two fields a heat map.

Examples:
   tau now-1d --key host:db1 | nu-plot load1 load15
   tau now-7d | psi --by owner workers,SUM | nu-plot --top 3 workers.SUM
   tau | phi h1 bikes,PAVG | nu-plot --title 'Bikes at hand' -o bikes.svg bikes.PAVG
   tau now-7d | nu-plot --label name -o bikes.html bikes
   tau --at now | nu-plot --label name bikes
   tau --at now | psi --by 'bikes=floor(bikes/5)*5' CNT | nu-plot CNT
   tau | psi bikes,SUM | phi all --fold weekday,hour bikes.SUM,PAVG | nu-plot bikes.SUM.PAVG
   tau | lambda | psi --by cause CNT | nu-plot -x cause CNT`,
		Flags: []cli.Flag{
			operator.OutputFlag.Saying("write `FILE`, in the format that its ending names (default: stdout)").CLI(),
			operator.FormatFlag.Saying("draw as `FORMAT`: text, svg, png or html (default: by --output, else text)").CLI(),
			&cli.StringFlag{Name: "x-axis", Aliases: []string{"x"}, Usage: "draw the last records against their value at `PATH`, in place of time"},
			&cli.IntFlag{Name: "top", Usage: "draw the `N` records with the highest peaks", DefaultText: "5 lines for each path, 20 bars, 31 rows of a heat map"},
			&cli.StringFlag{Name: "label", Usage: "name each record by its value at `PATH` (default: its key)"},
			&cli.StringFlag{Name: "title", Usage: "put `TEXT` above the chart (default: the paths)"},
			&cli.IntFlag{Name: "width", Usage: "make it `N` characters or pixels wide", DefaultText: "the terminal's, else 80; 960 pixels"},
			&cli.IntFlag{Name: "height", Usage: "make it `N` rows or pixels high", DefaultText: "15 rows; 480 pixels, or what the bars need"},
			command.ZoneFlag(),
		},
		Action: command.Redirected(run),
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
	figure, err := collect(c, paths)
	if err != nil {
		return err
	}
	return draw(figure)
}

func collect(c *cli.Context, paths []string) (nuplot.Figure, error) {
	options := nuplot.Options{Top: c.Int("top"), Label: c.String("label"), X: c.String("x-axis")}
	if c.IsSet("top") && (options.Top < 1 || options.Top > mostRecords) {
		return nil, fault.Usage("a chart holds 1 to %d records; change --top", mostRecords)
	}
	if c.IsSet("title") {
		options.Title = new(c.String("title"))
	}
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
	return collector.Figure(zone, command.Warner(c))
}

func outputFormat(c *cli.Context) string {
	file := operator.Output(c.String("output"))
	if c.IsSet("format") || file == "" {
		return cmp.Or(c.String("format"), "text")
	}
	ending := strings.ToLower(strings.TrimPrefix(filepath.Ext(file), "."))
	if ending == "txt" {
		return "text"
	}
	return ending
}

// chooseOutput checks the flags before a long stream is read, and returns what draws the figure.
func chooseOutput(c *cli.Context) (func(nuplot.Figure) error, error) {
	out, format := c.App.Writer, outputFormat(c)
	switch {
	case format == "text":
		columns := 80
		if command.IsTerminal(out) {
			actual, _, _ := term.GetSize(int(os.Stdout.Fd())) // 0 if it does not say
			columns = max(30, cmp.Or(max(0, actual), columns))
		}
		width, widthErr := size(c, "width", "characters", 30, columns, 1000)
		height, heightErr := size(c, "height", "rows", 4, 0, 500)
		colored := command.IsTerminal(out) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
		return func(figure nuplot.Figure) error { return figure.WriteText(out, width, height, colored) }, cmp.Or(widthErr, heightErr)
	case format == "png" && command.IsTerminal(out):
		return nil, fault.Usage("a terminal cannot show a PNG; add -o FILE")
	case format == "svg" || format == "png" || format == "html":
	case c.IsSet("format"):
		return nil, fault.Usage("--format takes text, svg, png or html, not %q", format)
	default:
		return nil, fault.Usage("the name %q must end in .svg, .png, .html or .txt, unless --format says which it is", c.String("output"))
	}
	width, widthErr := size(c, "width", "pixels", 300, 960, 8000)
	height, heightErr := size(c, "height", "pixels", 200, 0, 8000)
	return func(figure nuplot.Figure) error {
		if format == "html" {
			return figure.WritePage(out, width, height)
		}
		image, err := figure.Image(format, width, height)
		if err != nil {
			return err
		}
		_, err = out.Write(image)
		return err
	}, cmp.Or(widthErr, heightErr)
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
