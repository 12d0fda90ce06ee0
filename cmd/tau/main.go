// Command tau writes a span of a stored history as a stream.
package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/cli/command"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/shard"
	"github.com/deltapipe/deltapipe/internal/operator/tau"
	"github.com/deltapipe/deltapipe/stream"
)

func main() {
	command.Main(&cli.App{
		Name:      "tau",
		Usage:     "write a span of the history as a stream",
		ArgsUsage: "[FROM [TO | DURATION]]",
		Description: `tau writes the state just before FROM, and then every delta from FROM up to TO. With
no times it writes the whole history. A time is 2024-01-31, 2024-01-31@08:30:00,
RFC 3339, Unix seconds, now or now-7d; a duration is 15m, h1, d365 or 1mo.

Examples:
   tau --at 2024-03-01 | nu
   tau now-1d --key host:db1 | nu time load
   tau 2024-01-01 mo1 --class queue | phi d1 workers,MAX | nu time key workers.MAX
   tau --follow | sigma 'load>8' | nu time key load`,
		Flags: []cli.Flag{
			command.DBFlag(),
			&cli.StringFlag{Name: "at", Usage: "write only the state at `TIME`"},
			&cli.BoolFlag{Name: "follow", Aliases: []string{"f"}, Usage: "go on as commits arrive, from the current state or from FROM"},
			&cli.StringSliceFlag{Name: "class", Usage: "read only this `CLASS`"},
			&cli.StringSliceFlag{Name: "key", Usage: "keep only the record with this `KEY`"},
			&cli.StringSliceFlag{Name: "where", Usage: "keep the records that match `CONDITION`, as sigma does"},
			&cli.StringSliceFlag{Name: "attrs", Usage: "keep only these `PATHS`, joined by commas, as pi does"},
			command.ShardFlag(),
			command.ZoneFlag(),
		},
		Action: run,
	})
}

func run(c *cli.Context) error {
	q, err := query(c)
	if err != nil {
		return err
	}
	ctx := c.Context
	if q.Follow {
		var stop func()
		ctx, stop = signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
		// A later signal ends a tau that cannot write. One at once does not, since timeout sends two.
		context.AfterFunc(ctx, func() { time.AfterFunc(2*time.Second, stop) })
	}
	out := stream.NewWriter(c.App.Writer)
	return errors.Join(tau.Run(ctx, q, out, command.Warner(c)), out.Flush())
}

func query(c *cli.Context) (q tau.Query, err error) {
	q = tau.Query{Dir: command.DB(c), Follow: c.Bool("follow"), Now: clock.Now()}
	q.Classes, q.Keys, q.Where = c.StringSlice("class"), c.StringSlice("key"), c.StringSlice("where")
	for _, list := range c.StringSlice("attrs") {
		q.Attrs = append(q.Attrs, record.SplitPaths(list)...)
	}
	if slices.Contains(q.Attrs, "") {
		return q, fault.Usage("--attrs takes paths joined by commas, as in name,load")
	}
	for _, key := range q.Keys {
		if err := fault.CheckKey(key); err != nil {
			return q, err
		}
	}
	if q.Shard, err = shard.Parse(c.String("shard")); err != nil {
		return q, err
	}
	if q.Zone, err = command.Zone(c); err != nil {
		return q, err
	}
	args, err := command.Args(c, 0, 2)
	switch {
	case err != nil:
		return q, err
	case c.IsSet("at") && (len(args) > 0 || q.Follow):
		return q, fault.Usage("--at is one moment, so it takes no FROM, TO or --follow; quote a time that holds a space")
	case q.Follow && len(args) == 2:
		return q, fault.Usage("--follow has no end, so it takes no TO")
	case c.IsSet("at"):
		at, err := clock.Parse(c.String("at"), q.Zone, q.Now)
		q.At = &at
		return q, err
	}
	return q, q.ParseTimes(args)
}
