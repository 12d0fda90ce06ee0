package main

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/cli/command"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/tabular"
	"github.com/deltapipe/deltapipe/internal/operator/join"
	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/internal/store/client"
	"github.com/deltapipe/deltapipe/internal/store/connect"
	"github.com/deltapipe/deltapipe/internal/store/edit"
	"github.com/deltapipe/deltapipe/internal/store/redis"
)

func getCommand() *cli.Command {
	return &cli.Command{
		Name:      "get",
		Usage:     "print a record, or some paths of it, as JSON",
		ArgsUsage: "URL KEY [PATH…]",
		Description: `Several paths give one object that is keyed by them.

Examples:
   noam-store get redis://localhost Player:mary
   noam-store get redis://localhost Player:mary score 'games[1].opponent'
   noam-store get redis://localhost Game:7 --show-version
   noam-store get redis://localhost User-email:ann@example.com --resolve`,
		Flags: storeFlags("5s",
			&cli.BoolFlag{Name: "show-version", Usage: `print {"version":N,"value":…}, for --if-version`},
			&cli.BoolFlag{Name: "resolve", Usage: "print the records that a lookup's ref or refs names, one a line"},
			command.OutputFlag(),
		),
		Action: command.Redirected(get),
	}
}

func get(c *cli.Context) error {
	args, err := command.Args(c, 2, -1)
	if err != nil {
		return err
	}
	return withStore(c, connect.Options{GuessTypes: true}, func(conn *client.Client) error {
		paths, err := record.ParseSelectors(args[2:])
		if err = cmp.Or(fault.CheckKey(args[1]), err); err != nil {
			return err
		}
		editor := edit.Editor{Client: conn}
		block, err := editor.Get(c.Context, args[1])
		blocks := []*store.Block{block}
		if err == nil && c.Bool("resolve") {
			blocks, err = editor.Resolve(c.Context, block)
		}
		if err != nil {
			return err
		}
		for _, block := range blocks {
			v, err := block.Pick(paths, conn.Warn)
			if err != nil {
				return err
			}
			if c.Bool("show-version") {
				v = fmt.Appendf(nil, `{"version":%d,"value":%s}`, edit.Version(block), v)
			}
			if _, err := fmt.Fprintf(c.App.Writer, "%s\n", v); err != nil {
				return err
			}
		}
		return nil
	})
}

func topCommand() *cli.Command {
	return &cli.Command{
		Name:      "top",
		Usage:     "print the first N of a ranking in Redis; 10 by default",
		ArgsUsage: "URL NAME [N]",
		Description: `The largest come first, and ties in key order, as with nu --sort. A path in
--fields goes on through a reference, such as "User:7", into that record.

Examples:
   noam-store top redis://localhost best 3 --fields name,country
   noam-store top redis://localhost active --fields user.Name --ref user=USER`,
		Flags: command.TableFlags(
			&cli.StringSliceFlag{Name: "fields", Usage: "also print these `PATHS`, separated by commas"},
			&cli.StringSliceFlag{Name: "ref", Usage: "say that a path holds the ids of a class, as `PATH=Class`"},
			retryFlag("5s"),
		),
		Action: command.Redirected(top),
	}
}

func top(c *cli.Context) error {
	args, err := command.Args(c, 2, 3)
	if err != nil {
		return err
	}
	n := 10
	if len(args) == 3 {
		if n, err = strconv.Atoi(args[2]); err != nil || n < 1 {
			return fault.Usage("%q is not a number of places; write one from 1 up, and paths after --fields", args[2])
		}
	}
	fields, err := join.ParseFields(c.StringSlice("fields")...)
	if err != nil {
		return err
	}
	layout, err := command.Layout(c)
	if err != nil {
		return err
	}
	return withStore(c, connect.Options{GuessTypes: true}, func(conn *client.Client) error {
		ranked, ok := conn.Store.(*redis.Store)
		if !ok {
			return fault.Usage("only Redis keeps rankings; for this store use dump --class CLASS | nu --sort PATH --top N")
		}
		join, err := edit.NewJoin(edit.Editor{Client: conn}, c.StringSlice("ref"))
		if err != nil {
			return err
		}
		var ranking store.Ranking
		err = conn.Retry(c.Context, func() (err error) {
			ranking, err = ranked.Top(c.Context, args[1], n)
			return err
		})
		if err != nil {
			return err
		}
		return join.Print(c.Context, ranking, fields, tabular.NewPrinter(layout, c.App.Writer))
	})
}
