package main

import (
	"context"
	"errors"

	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/cli/command"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/internal/query/alert"
	"github.com/deltapipe/deltapipe/internal/query/plan"
)

func alertCommand() *cli.Command {
	return &cli.Command{
		Name:      "alert",
		Usage:     "run a command when a record enters a pipeline's result, and when it leaves",
		ArgsUsage: "'PIPELINE' -- COMMAND…",
		Description: `The pipeline is one that run takes, without nu. The command gets one line of JSON on
stdin, with event (firing or resolved), key, time, value and id. A class that goes
unobserved fires too, with the key @unobserved:CLASS.

The first run fires for what is in the result now. Each later one delivers what has
happened since, in order. An event whose command fails is tried again, with the same id.

Examples:
   deltapipe alert --state load.alert 'tau --class host | sigma --for 10m "load>8"' -- logger -t load
   deltapipe alert --state price.alert 'tau | epsilon price' -- mail -s 'New price' ann
   deltapipe alert --follow --state down.alert 'tau | sigma status!=ok' -- curl -fsS --json @- "$HOOK"`,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "state", Usage: "remember in `FILE` what has been delivered", TakesFile: true},
			&cli.BoolFlag{Name: "follow", Aliases: []string{"f"}, Usage: "keep running, and deliver events as commits arrive"},
			operator.DryRunFlag.Saying("print the events, run no command, and leave the state as it is").CLI(),
			&cli.StringFlag{Name: "timeout", Value: "1m", DefaultText: "1m", Usage: "end a command after `DURATION`, and count it as failed; 0 never does"},
			&cli.StringFlag{Name: "wait", Value: "1m", DefaultText: "1m", Usage: "wait up to `DURATION` for another run with the same state; 0 gives up at once"},
			command.ClassFlag(), command.DBFlag(), command.ZoneFlag(),
		},
		Action: runAlert,
	}
}

func runAlert(c *cli.Context) error {
	o, err := alertOptions(c)
	if err != nil {
		return err
	}
	ctx, stop := untilInterrupted(c)
	defer stop()
	err = alert.Run(ctx, o)
	if errors.Is(err, context.Canceled) {
		return errors.New("interrupted; the next run delivers the rest")
	}
	return err
}

func alertOptions(c *cli.Context) (o alert.Options, err error) {
	o = alert.Options{State: c.String("state"), Follow: c.Bool("follow"), DryRun: command.IsDryRun(c), Warn: command.Warner(c)}
	least := 2
	if o.DryRun {
		least = 1
	}
	args, err := command.Args(c, least, -1)
	if err != nil {
		return o, err
	}
	if o.State == "" && !o.DryRun {
		return o, fault.Usage("give --state FILE, in which alert remembers what it has delivered")
	}
	if o.Pipeline, err = alertPipeline(c, args[0]); err != nil {
		return o, err
	}
	if o.Wait, err = command.Wait(c); err != nil {
		return o, err
	}
	timeout, err := command.Patience(c.String("timeout"))
	if err != nil {
		return o, err
	}
	if o.DryRun {
		o.Deliver = func(line []byte) error { return printLine(c, "%s", line[:len(line)-1]) }
		return o, nil
	}
	o.Deliver, err = alert.Command(args[1:], timeout, c.App.Writer, c.App.ErrWriter)
	return o, err
}

// alertPipeline hands to tau the flags that are its own.
func alertPipeline(c *cli.Context, text string) (plan.Pipeline, error) {
	pipeline, err := plan.Parse(text)
	if err != nil {
		return nil, err
	}
	for _, flag := range []operator.Flag{operator.DBFlag, operator.ClassFlag} {
		if c.IsSet(flag.Name) && pipeline[0].Has(flag.Name) {
			return nil, fault.Usage("give --%s to alert or to tau, but not to both", flag.Name)
		}
		pipeline[0] = pipeline[0].WithFlagsOf(c, flag)
	}
	setZone(c, pipeline)
	return pipeline, nil
}
