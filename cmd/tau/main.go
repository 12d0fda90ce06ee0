// Command tau writes a span of a stored history as a stream.
package main

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/base/asyncwriter"
	"github.com/deltapipe/deltapipe/internal/cli/command"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/operator/tau"
	"github.com/deltapipe/deltapipe/stream"
)

func main() {
	command.Main(command.Operator(tau.Definition, &cli.App{
		Usage: "write a span of the history as a stream",
		Description: `tau writes the state just before FROM, and then every delta from FROM up to TO. With
no times it writes the whole history. A time is 2024-01-31, 2024-01-31@08:30:00,
RFC 3339, Unix seconds, now or now-7d; a duration is 15m, h1, d365 or 1mo.

Examples:
   tau --at 2024-03-01 | nu
   tau now-1d --key host:db1 | nu time load
   tau 2024-01-01 mo1 --class queue | phi d1 workers,MAX | nu time key workers.MAX
   tau --follow | sigma 'load>8' | nu time key load`,
		Action: run,
	}))
}

func run(c *cli.Context) error {
	q, err := tau.QueryOf(command.Call(c, tau.Definition.Flags...), clock.Now())
	if err != nil {
		return err
	}
	ctx := c.Context
	if q.Follow {
		var stop func()
		ctx, stop = signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
		// A later signal ends a tau that cannot write. One at once does not, since timeout sends two.
		context.AfterFunc(ctx, func() { time.AfterFunc(2*time.Second, stop) })
		command.DieWithReader(func() bool { return ctx.Err() == nil })
	}
	if !q.IsBulky() || !command.IsPipe(c.App.Writer) {
		return write(ctx, c, q, c.App.Writer)
	}
	// The reader needs a core, and should not run dry while a block is being decoded.
	q.BusyCores = 1
	out := asyncwriter.NewWriter(c.App.Writer)
	return cmp.Or(write(ctx, c, q, out), out.Close())
}

func write(ctx context.Context, c *cli.Context, q tau.Query, text io.Writer) error {
	out := stream.NewWriter(text)
	return errors.Join(tau.Run(ctx, q, out, command.Warner(c)), out.Flush())
}
