// Command noam-link keeps lookups, embedded copies and extracted records current.
package main

import (
	"cmp"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/cli/command"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/noam/link"
	"github.com/deltapipe/deltapipe/internal/operator/join"
	"github.com/deltapipe/deltapipe/stream"
)

func main() {
	command.Main(&cli.App{
		Name:  "noam-link",
		Usage: "keep lookups, embedded copies and extracted records current",
		Description: `Each command reads a stream and writes one. A path may hold [*], for each element.

Examples:
   tau --follow | noam-link lookup User.email | noam-store apply redis://localhost:6379 --state users.state
   tau | noam-link embed 'Player.games[*].opponent' --fields firstName,score
   tau | noam-link extract 'Game.rounds[*]' --class Round`,
		Commands: []*cli.Command{
			{
				Name:      "lookup",
				Usage:     "add a record for each value, which refers to the value's owner",
				ArgsUsage: "Class.PATH…",
				Description: `User.email adds User-email:VALUE, whose ref is the user's key. Two owners of one
value at the end of an instant are an error, unless --multi or --on-conflict warn.

Examples:
   tau | noam-link lookup User.email User.handle
   tau | noam-link lookup 'Post.tags[*]' --multi --class Tag`,
				Flags: []cli.Flag{
					&cli.BoolFlag{Name: "multi", Usage: "allow several owners, and list them in refs"},
					&cli.StringFlag{Name: "on-conflict", Value: "error", Usage: "`ACTION` when a value has two owners: error, or warn and keep the first"},
					&cli.StringFlag{Name: "class", Usage: "the `CLASS` of the lookups (default: the class and the path, joined by -)"},
				},
				Action: lookup,
			},
			{
				Name:      "embed",
				Usage:     "replace each reference by a copy of some fields of its target",
				ArgsUsage: "Class.PATH",
				Description: `A reference is a key, such as "Player:rick". It becomes {"ref":"Player:rick",…},
and follows its target. While there is no target, the copy has only its ref.

Examples:
   tau | noam-link embed 'Player.games[*].opponent' --fields firstName,score
   tau | noam-link embed Post.author --fields name,address.city | nu key author.name
   tau | noam-link embed Order.user_id --ref User --fields name`,
				Flags: []cli.Flag{
					&cli.StringSliceFlag{Name: "fields", Usage: "copy these `PATHS`, separated by commas"},
					&cli.StringFlag{Name: "ref", Usage: "the path holds bare ids of `CLASS`, not whole keys"},
				},
				Action: embed,
			},
			{
				Name:      "extract",
				Usage:     "make a record of each element, and leave a reference in its place",
				ArgsUsage: "Class.PATH",
				Description: `The second round of Game:7 becomes Round:7:2. An element that is not an object
becomes the field value of its record.

Examples:
   tau | noam-link extract 'Game.rounds[*]' --class Round
   tau | noam-link extract 'Order.lines[*]' --class Line --id sku --parent order |
      sigma @class=Line | psi --by sku quantity,SUM | nu`,
				Flags: []cli.Flag{
					&cli.StringFlag{Name: "class", Usage: "the `CLASS` of the new records"},
					&cli.StringFlag{Name: "id", Usage: "end each id with the element's value at `PATH`, not its position"},
					&cli.StringFlag{Name: "parent", Usage: "add a `FIELD` that refers to the parent"},
				},
				Action: extract,
			},
		},
	})
}

func lookup(c *cli.Context) error {
	args, err := command.Args(c, 1, -1)
	if err != nil {
		return err
	}
	sharing, err := sharingOf(c)
	if err != nil {
		return err
	}
	return command.Filter(c, func(out stream.Sink) (stream.Sink, error) {
		madeBy := map[string]string{}
		for _, arg := range slices.Backward(args) {
			place, err := link.ParsePlace(arg)
			if err != nil {
				return nil, err
			}
			class := cmp.Or(c.String("class"), place.LookupClass())
			if other, taken := madeBy[class]; taken {
				return nil, fault.Usage("%s and %s would both make the class %s; run lookup once for each, with its own --class", arg, other, class)
			}
			madeBy[class] = arg
			if out, err = link.NewLookup(place, class, sharing, out, command.Warner(c)); err != nil {
				return nil, err
			}
		}
		return out, nil
	})
}

func sharingOf(c *cli.Context) (link.Sharing, error) {
	switch action := c.String("on-conflict"); {
	case c.Bool("multi") && c.IsSet("on-conflict"):
		return 0, fault.Usage("--multi allows several owners, so there is no conflict; leave out --on-conflict")
	case c.Bool("multi"):
		return link.ListAll, nil
	case action == "warn":
		return link.KeepFirst, nil
	case action != "error":
		return 0, fault.Usage("--on-conflict is error or warn, not %q", action)
	}
	return link.Refuse, nil
}

func embed(c *cli.Context) error {
	place, err := onePlace(c)
	if err != nil {
		return err
	}
	fields, err := join.ParseFields(c.StringSlice("fields")...)
	if err != nil {
		return err
	}
	if len(fields) == 0 {
		return fault.Usage("say what to copy, as in --fields firstName,score")
	}
	if err := fault.CheckClass(c.String("ref")); err != nil && c.IsSet("ref") {
		return err
	}
	return command.Filter(c, func(out stream.Sink) (stream.Sink, error) {
		return link.NewEmbed(place, c.String("ref"), fields, out, command.Warner(c))
	})
}

func extract(c *cli.Context) error {
	place, err := onePlace(c)
	if err != nil {
		return err
	}
	options := link.ExtractOptions{Class: c.String("class"), ParentField: c.String("parent")}
	if options.Class == "" {
		return fault.Usage("name the class of the new records, as in --class Round")
	}
	if c.IsSet("id") {
		if options.ID, err = record.ParseSelector(c.String("id")); err != nil {
			return err
		}
	}
	return command.Filter(c, func(out stream.Sink) (stream.Sink, error) {
		return link.NewExtract(place, options, out, command.Warner(c))
	})
}

func onePlace(c *cli.Context) (*link.Place, error) {
	args, err := command.Args(c, 1, 1)
	if err != nil {
		return nil, err
	}
	return link.ParsePlace(args[0])
}
