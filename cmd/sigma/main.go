// Command sigma keeps the records of a stream for which conditions hold.
package main

import (
	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/cli/command"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/operator/sigma"
	"github.com/deltapipe/deltapipe/stream"
)

func main() {
	command.Main(&cli.App{
		Name:      "sigma",
		Usage:     "keep the records for which every condition holds",
		ArgsUsage: "CONDITION…",
		Description: `PATH=word and PATH!=word compare as text. Anything else is an expression, in which
an absent path is null. Records are judged after each delta: one that starts to
match is created, and one that stops is deleted.

Examples:
   tau | sigma type=queue | nu
   tau | sigma 'load5>2 && owner in ["ann","bo"]' | nu time key load5
   tau now-7d | sigma --ever 'status matches "^Crash"' | nu time key status`,
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "static", Usage: "judge each record once, when it appears; faster, and keeps only keys in memory"},
			&cli.BoolFlag{Name: "always", Usage: "keep the records that match throughout their life in the window"},
			&cli.BoolFlag{Name: "ever", Usage: "keep the whole life of the records that match at some time"},
		},
		Action: run,
	})
}

func run(c *cli.Context) error {
	args, err := command.Args(c, 1, -1)
	if err != nil {
		return err
	}
	mode := sigma.Dynamic
	for flag, flagged := range map[string]sigma.Mode{"static": sigma.Static, "always": sigma.Always, "ever": sigma.Ever} {
		if c.Bool(flag) && mode != sigma.Dynamic {
			return fault.Usage("use only one of --static, --always and --ever")
		} else if c.Bool(flag) {
			mode = flagged
		}
	}
	return command.Filter(c, func(out stream.Sink) (stream.Sink, error) { return sigma.New(args, mode, out, command.Warner(c)) })
}
