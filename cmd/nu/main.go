// Command nu prints a stream as a table.
package main

import (
	"errors"

	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/cli/command"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/operator/nu"
)

func main() {
	command.Main(&cli.App{
		Name:      "nu",
		Usage:     "print a stream as a table",
		ArgsUsage: "[COLUMN…]",
		Description: `A row is printed when a record appears or one of its columns changes, and after phi
for every record in every span. A column is a path, or time, key, @class, @id or
@op; asking for @op adds a row for each deletion. With no columns it prints time,
key and every top-level field.

Examples:
   tau --at 2024-03-01 | nu
   tau --key host:db1 | nu time @op load
   tau --at now | nu --sort score --top 10 name score
   tau | phi d1 load,MAX | nu --format csv time key load.MAX`,
		Flags:  append(command.TableFlags(), command.ZoneFlag()),
		Action: run,
	})
}

func run(c *cli.Context) error {
	if c.IsSet("top") && c.Int("top") < 1 {
		return fault.Usage("--top takes a number of rows, 1 or more")
	}
	operator, err := nu.New(nu.Options{
		Columns: c.Args().Slice(), Format: c.String("format"), Terminal: command.IsTerminal(c.App.Writer),
		NoHeader: c.Bool("no-header"), Epoch: c.Bool("epoch"), Raw: c.Bool("raw"), All: c.Bool("all"),
		Sort: c.String("sort"), Top: c.Int("top"), Reverse: c.Bool("reverse"), Zone: command.ZoneOf(c),
	}, c.App.Writer, command.Warner(c))
	if err != nil {
		return err
	}
	if err := command.Consume(c, operator); err != nil {
		return errors.Join(err, operator.Flush())
	}
	return nil
}
