// Command noam-link keeps lookups, embedded copies and extracted records current.
package main

import (
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/cli/command"
	"github.com/deltapipe/deltapipe/internal/noam/link"
	"github.com/deltapipe/deltapipe/internal/operator"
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
			subcommand(link.LookupDefinition, &cli.Command{
				Usage: "add a record for each value, which refers to the value's owner",
				Description: `User.email adds User-email:VALUE, whose ref is the user's key. Two owners of one
value at the end of an instant are an error, unless --multi or --on-conflict warn.

Examples:
   tau | noam-link lookup User.email User.handle
   tau | noam-link lookup 'Post.tags[*]' --multi --class Tag`,
			}),
			subcommand(link.EmbedDefinition, &cli.Command{
				Usage: "replace each reference by a copy of some fields of its target",
				Description: `A reference is a key, such as "Player:rick". It becomes {"ref":"Player:rick",…},
and follows its target. While there is no target, the copy has only its ref.

Examples:
   tau | noam-link embed 'Player.games[*].opponent' --fields firstName,score
   tau | noam-link embed Post.author --fields name,address.city | nu key author.name
   tau | noam-link embed Order.user_id --ref User --fields name`,
			}),
			subcommand(link.ExtractDefinition, &cli.Command{
				Usage: "make a record of each element, and leave a reference in its place",
				Description: `The second round of Game:7 becomes Round:7:2. An element that is not an object
becomes the field value of its record.

Examples:
   tau | noam-link extract 'Game.rounds[*]' --class Round
   tau | noam-link extract 'Order.lines[*]' --class Line --id sku --parent order |
      sigma @class=Line | psi --by sku quantity,SUM | nu`,
			}),
		},
	})
}

// subcommand completes c, which holds the help, from a definition.
func subcommand(definition operator.Definition, c *cli.Command) *cli.Command {
	c.Name, c.ArgsUsage = strings.TrimPrefix(definition.Name, "noam-link "), definition.Form
	c.Flags, c.Action = command.Flags(definition.Flags...), command.Operate(definition)
	return c
}
