// Command noam-advise recommends partition rules from a history.
package main

import (
	"io"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/cli/command"
	"github.com/deltapipe/deltapipe/internal/noam/advise"
)

func main() {
	command.Main(&cli.App{
		Name:  "noam-advise",
		Usage: "recommend partition rules from a history",
		Description: `Replays the stream on stdin under EAO, ETF, EAV and rules derived from what
changes together and what grows. Each class keeps the store's natural layout
unless other rules save a fifth or more. The rules go to stdout, as a rules file.
The evidence goes to stderr, with the collections that should become references
and the references that could be embedded.

A line of a reads file is the paths that one read fetches, and how many such
reads there were during the history: "Player.name Player.score 5000".

Examples:
   tau now-7d | noam-advise > game.rules
   tau | noam-advise --store dynamodb --reads reads.txt > game.rules
   tau | noam-partition --rules game.rules | noam-store apply redis://localhost:6379 --state game.state`,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "store", Usage: "use the limits and costs of `NAME`: " + strings.Join(advise.StoreNames(), ", ")},
			&cli.StringFlag{Name: "reads", Usage: "also weigh the reads listed in `FILE`", TakesFile: true},
			command.OutputFlag(),
		},
		Action: command.Redirected(run),
	})
}

func run(c *cli.Context) error {
	if _, err := command.Args(c, 0, 0); err != nil {
		return err
	}
	store, err := advise.FindStore(c.String("store"))
	if err != nil {
		return err
	}
	var reads []advise.Read
	if c.IsSet("reads") {
		if reads, err = advise.LoadReads(c.String("reads")); err != nil {
			return err
		}
	}
	advisor := advise.New(store, reads, command.Warner(c))
	defer advisor.Close()
	if err := command.Print(c, advisor); err != nil {
		return err
	}
	advice, err := advisor.Advise()
	if err != nil {
		return err
	}
	if _, err := io.WriteString(c.App.ErrWriter, advice.Evidence()); err != nil {
		return err
	}
	_, err = io.WriteString(c.App.Writer, advice.Rules())
	return err
}
