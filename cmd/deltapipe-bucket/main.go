// Command deltapipe-bucket makes the network requests of the other commands.
package main

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/base/bucket"
	"github.com/deltapipe/deltapipe/internal/base/bucket/network"
	"github.com/deltapipe/deltapipe/internal/cli/command"
	"github.com/deltapipe/deltapipe/internal/model/fault"
)

func main() {
	command.Main(&cli.App{
		Name:      bucket.Program,
		Usage:     "reach a database at a URL, for the other commands",
		ArgsUsage: "URL",
		Description: `The other commands start this one when --db is a URL, so that they need no network code
of their own. There is no reason to run it by hand.

Example:
   tau --db s3://polls/bikes now-1d | nu`,
		Action: serve,
	})
}

func serve(c *cli.Context) error {
	args, err := command.Args(c, 1, 1)
	if err != nil {
		return err
	}
	if !bucket.IsURL(args[0]) || command.IsTerminal(c.App.Reader) {
		return fault.Usage("only the other commands run this one; give them the URL with --db")
	}
	if err := bucket.Check(args[0]); err != nil {
		return err
	}
	// A writer that is interrupted still commits what has arrived, so only the end of stdin ends this.
	signal.Notify(make(chan os.Signal, 1), os.Interrupt, syscall.SIGTERM)
	return bucket.Serve(network.Open(args[0], network.Usual), c.App.Reader, c.App.Writer)
}
