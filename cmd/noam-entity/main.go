// Command noam-entity keeps records as entities, which can be merged and walked.
package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/base/statefile"
	"github.com/deltapipe/deltapipe/internal/cli/command"
	"github.com/deltapipe/deltapipe/internal/noam/entity"
	"github.com/deltapipe/deltapipe/stream"
)

func main() {
	command.Main(&cli.App{
		Name:  "noam-entity",
		Usage: "keep records as entities with relations, which can be merged and walked",
		Description: `Examples:
   tau --db east | noam-entity wrap --relation 'friend=User.friends[*]' --both friend > east.jsonl
   noam-entity merge east.jsonl west.jsonl > merged.jsonl
   noam-entity walk User:ann --via friend --depth 2 < merged.jsonl | nu key distance paths
   noam-entity unwrap < merged.jsonl | nu`,
		Commands: []*cli.Command{
			{
				Name:  "wrap",
				Usage: "turn each record into an entity",
				Description: `An entity holds the record as its data, with its times of modification and a
relation for each reference. The target gets the backward relation. Nothing is
removed: deleting invalidates, and adding again adds a new relation.
A stream that starts from a checkpoint lacks that past, unless --state keeps it.

Examples:
   tau | noam-entity wrap --relation 'friend=User.friends[*]' --both friend
   tau | noam-entity wrap --relation author=Post.author --cache author=name,picture
   tau | noam-entity wrap --is Player=Person --classes 'Player.roles[*]'
   tau --follow | noam-entity wrap --relation author=Post.author --state posts.state`,
				Flags: []cli.Flag{
					&cli.StringSliceFlag{Name: "relation", Usage: "make relations of the references at `KIND=Class.PATH`"},
					&cli.StringSliceFlag{Name: "both", Usage: "make `KIND` symmetric"},
					&cli.StringSliceFlag{Name: "cache", Usage: "copy fields of each relation's target, given as `KIND=FIELDS`"},
					&cli.StringSliceFlag{Name: "is", Usage: "give every entity of a class more classes, as `Class=CLASSES`"},
					&cli.StringSliceFlag{Name: "classes", Usage: "give each entity the classes that its record names at `Class.PATH`"},
					&cli.StringFlag{Name: "state", TakesFile: true, Usage: "keep the entities in `DIR`, and go on from them in the next run"},
				},
				Action: wrap,
			},
			{
				Name:      "merge",
				Usage:     "join streams of entities that were written apart",
				ArgsUsage: "FILE…",
				Description: `No relation is lost and no invalidation is undone. For data the later modification
wins, and a tie goes to the greater value. The order of the files, their grouping
and their repetition make no difference. The file - is stdin.

Examples:
   noam-entity merge east.jsonl west.jsonl > merged.jsonl
   tau | noam-entity wrap --relation author=Post.author | noam-entity merge - west.jsonl`,
				Action: merge,
			},
			{
				Name:      "walk",
				Usage:     "write what valid relations lead to from one entity",
				ArgsUsage: "KEY",
				Description: `Writes a checkpoint of what is reached at the stream's end. Each record has its
distance, its number of shortest paths, and its entity's data.

Examples:
   noam-entity walk User:ann --via friend --depth 2 < merged.jsonl | sigma distance=2 | nu data.name paths
   noam-entity walk User:ann --via author --backward < merged.jsonl | nu key data.title`,
				Flags: []cli.Flag{
					&cli.StringSliceFlag{Name: "via", Usage: "follow only relations of this `KIND` (default: all)"},
					&cli.IntFlag{Name: "depth", Value: 1, Usage: "follow up to `N` relations in a row"},
					&cli.BoolFlag{Name: "backward", Usage: "follow relations from their targets to their sources"},
					&cli.BoolFlag{Name: "history", Usage: "write the result of every instant, as deltas"},
				},
				Action: walk,
			},
			{
				Name:  "unwrap",
				Usage: "give the plain records back",
				Description: `Each valid entity becomes its data, and an invalidation becomes a deletion.

Example:
   noam-entity merge east.jsonl west.jsonl | noam-entity unwrap | nu`,
				Action: unwrap,
			},
		},
	})
}

func wrap(c *cli.Context) error {
	if _, err := command.Args(c, 0, 0); err != nil {
		return err
	}
	relations, err := entity.ParseRelations(c.StringSlice("relation"), c.StringSlice("both"), c.StringSlice("cache"))
	if err != nil {
		return err
	}
	classes, err := entity.ParseClasses(c.StringSlice("is"), c.StringSlice("classes"))
	if err != nil {
		return err
	}
	warn := command.Warner(c)
	newWrap := func(out stream.Sink) *entity.Wrap {
		operator := entity.NewWrap(relations, out, warn)
		operator.Classes = classes
		return operator
	}
	if !c.IsSet("state") {
		return command.Filter(c, func(out stream.Sink) (stream.Sink, error) {
			return newWrap(entity.MarkUndated(out)), nil
		})
	}
	dir, err := command.StateDir(c)
	if err != nil {
		return err
	}
	file, err := statefile.Open(dir, "wrap")
	if err != nil {
		return err
	}
	err = command.Filter(c, func(out stream.Sink) (stream.Sink, error) {
		operator := newWrap(out)
		return operator, operator.Remember(file)
	})
	return errors.Join(err, file.Close())
}

func merge(c *cli.Context) error {
	names, err := command.Args(c, 1, -1)
	if err != nil {
		return err
	}
	slices.Sort(names) // so that a pipe named twice is read once
	var inputs []*stream.Reader
	for _, name := range slices.Compact(names) {
		in, err := command.Open(c, name)
		if err != nil && name != "-" {
			return fmt.Errorf("cannot read a replica: %w", err)
		} else if err != nil {
			return err
		}
		inputs = append(inputs, in)
	}
	out := stream.NewWriter(c.App.Writer)
	return errors.Join(entity.Merge(command.OutlivingIfLive(out), inputs...), out.Flush())
}

func walk(c *cli.Context) error {
	args, err := command.Args(c, 1, 1)
	if err != nil {
		return err
	}
	route := entity.Route{
		Start: args[0], Kinds: c.StringSlice("via"), Depth: c.Int("depth"), Backward: c.Bool("backward"), History: c.Bool("history"),
	}
	return command.Filter(c, func(out stream.Sink) (stream.Sink, error) { return entity.NewWalk(route, out, command.Warner(c)) })
}

func unwrap(c *cli.Context) error {
	if _, err := command.Args(c, 0, 0); err != nil {
		return err
	}
	return command.Filter(c, func(out stream.Sink) (stream.Sink, error) { return entity.NewUnwrap(out) })
}
