package main

import (
	"cmp"

	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/cli/command"
	"github.com/deltapipe/deltapipe/internal/history/load"
	"github.com/deltapipe/deltapipe/internal/model/droplimit"
	"github.com/deltapipe/deltapipe/internal/model/fault"
)

func appendCommand() *cli.Command {
	return &cli.Command{
		Name: "append", Usage: "store the stream on stdin",
		Description: `The stream is stored whole or not at all; a live one is committed at each tick. Its
checkpoint is compared with what is live. If it lacks live records of its classes,
choose --mirror or --upsert. A replica skips what it already has of a stream from
tau --follow, and refuses one that starts too late, unless you choose one of those.

Examples:
   tau --db old | deltapipe append --db new
   tau 0 --db main --follow | deltapipe append --db replica
   noam-store dump mongodb://localhost/shop --class orders | deltapipe append --mirror`,
		Flags: writerFlags(
			&cli.BoolFlag{Name: "mirror", Usage: "delete the live records that the checkpoint lacks, and count it as a poll"},
			&cli.BoolFlag{Name: "upsert", Usage: "leave the live records that the checkpoint lacks"},
			&cli.StringSliceFlag{Name: "class", Usage: "mirror `CLASS`, or the stored ones that match a pattern, even if the stream has no record of it"},
			&cli.StringFlag{Name: "max-drop", Usage: "let --mirror delete up to `PERCENT` of a class (default: a class of ten or more may shrink by half)"},
		),
		Action: func(c *cli.Context) error {
			options, err := appendOptions(c)
			if err != nil {
				return err
			}
			w, err := openWriter(c, true, 0, 0)
			if err != nil {
				return err
			}
			begin, in, err := command.Begin(c)
			if err != nil {
				return err
			}
			return load.Append(w, begin, in, options)
		},
	}
}

func appendOptions(c *cli.Context) (o load.Options, err error) {
	o = load.Options{Mirror: c.Bool("mirror"), Upsert: c.Bool("upsert")}
	o.Classes, err = command.Classes(c)
	switch {
	case err != nil:
	case o.Mirror && o.Upsert:
		err = fault.Usage("--mirror deletes what the checkpoint lacks, and --upsert leaves it; choose one")
	case !o.Mirror && (c.IsSet("class") || c.IsSet("max-drop")):
		err = fault.Usage("--class and --max-drop are about what --mirror deletes; add it, or leave them out")
	case c.IsSet("max-drop"):
		o.MaxDrop, err = droplimit.ParseLimit(c.String("max-drop"))
	}
	for _, class := range o.Classes.Names() {
		err = cmp.Or(err, fault.CheckClass(class))
	}
	return o, err
}
