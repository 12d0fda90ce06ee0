package main

import (
	"strconv"

	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/base/number"
	"github.com/deltapipe/deltapipe/internal/cli/command"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/partition"
	"github.com/deltapipe/deltapipe/internal/model/patch"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/store/client"
	"github.com/deltapipe/deltapipe/internal/store/connect"
	"github.com/deltapipe/deltapipe/internal/store/edit"
	"github.com/deltapipe/deltapipe/internal/store/replicate"
)

func editFlags(own ...cli.Flag) []cli.Flag {
	return storeFlags("5s", append(append(own, command.RuleFlags()...), &cli.StringFlag{
		Name: "if-version", Usage: "change nothing and exit 3 unless the record has version `N`; 0 means that it must not exist",
	}, command.DryRunFlag())...)
}

func putCommand() *cli.Command {
	return &cli.Command{
		Name:      "put",
		Usage:     "write the JSON on stdin as a record, or at one path of it",
		ArgsUsage: "URL KEY [PATH]",
		Description: `Without rules, a whole record is split by ETF, and a path keeps the record's partition.
With --set, the values are arguments: JSON if they read as JSON, and otherwise text.

Examples:
   noam-store put redis://localhost Game:7 --rule '/Game/*/rounds[*]' --rule ETF < game.json
   echo '{"move":"e5"}' | noam-store put redis://localhost Game:7 'rounds[2]' --if-version "$version"
   noam-store put redis://localhost Player:mary --set name=Mary --set score=0`,
		Flags: editFlags(command.SetFlag(), command.TextFlag()),
		Action: func(c *cli.Context) error {
			if c.IsSet("set") {
				return withEdit(c, 2, 2, func(editor edit.Editor, target edit.Edit) error {
					writes, err := command.Assignments(c)
					if err != nil {
						return err
					}
					return editor.Change(c.Context, target, writes)
				})
			} else if c.Bool("text") {
				return fault.Usage("--text is for the values of --set; stdin is always JSON")
			}
			return withEdit(c, 2, 3, func(editor edit.Editor, target edit.Edit) error {
				v, err := readValue(c)
				if err != nil {
					return err
				}
				return editor.Put(c.Context, target, v)
			})
		},
	}
}

func readValue(c *cli.Context) ([]byte, error) {
	if command.IsTerminal(c.App.Reader) {
		return nil, fault.Usage(`the value comes on stdin, as in: echo '"Mary"' | noam-store put URL Player:mary name`)
	}
	return command.ReadValue(c)
}

func pushCommand() *cli.Command {
	return &cli.Command{
		Name:      "push",
		Usage:     "add an element to the end of an array",
		ArgsUsage: "URL KEY PATH VALUE",
		Description: `VALUE is JSON if it reads as JSON, and otherwise text; - reads JSON from stdin. A record
or an array that is not there starts empty. Where each element is an attribute of
its own, only the new one is written.

Example:
   noam-store push redis://localhost Game:7 rounds '{"move":"e5"}' --rules game.rules`,
		Flags: editFlags(command.TextFlag()),
		Action: func(c *cli.Context) error {
			return withEdit(c, 4, 4, func(editor edit.Editor, target edit.Edit) error {
				v, err := command.ValueArg(c, c.Args().Get(3))
				if err != nil {
					return err
				}
				return editor.Change(c.Context, target, patch.Push(target.Path, v))
			})
		},
	}
}

func deleteCommand() *cli.Command {
	return &cli.Command{
		Name:      "delete",
		Usage:     "delete a record, or one path of it",
		ArgsUsage: "URL KEY [PATH]",
		Description: `The later elements of an array move up, as with jq's del.

Examples:
   noam-store delete redis://localhost Player:mary 'games[1]'
   noam-store delete mongodb://localhost/games Game:7 --if-version "$version"`,
		Flags: editFlags(),
		Action: func(c *cli.Context) error {
			return withEdit(c, 2, 3, func(editor edit.Editor, target edit.Edit) error { return editor.Delete(c.Context, target) })
		},
	}
}

func incrCommand() *cli.Command {
	return &cli.Command{
		Name:      "incr",
		Usage:     "add N, or 1, to the number at a path, and print the sum",
		ArgsUsage: "URL KEY PATH [N]",
		Description: `A record or a number that is not there starts at 0. Sums are exact.

Examples:
   noam-store incr redis://localhost CLICK:100AB:Button_Submit count
   noam-store incr dynamodb://eu-north-1 Player:mary score -2.5`,
		Flags: editFlags(),
		Action: func(c *cli.Context) error {
			return withEdit(c, 3, 4, func(editor edit.Editor, target edit.Edit) error {
				text := "1"
				if c.NArg() == 4 {
					text = c.Args().Get(3)
				}
				amount, ok := number.Parse([]byte(text))
				if !ok {
					return fault.Usage("%q is not a number; write one such as 5 or -0.5", text)
				}
				sum, err := editor.Incr(c.Context, target, amount)
				if err != nil {
					return err
				}
				return command.PrintCommitted(c, string(sum))
			})
		},
	}
}

// withEdit reads URL KEY [PATH] and the flags that all edits share.
func withEdit(c *cli.Context, least, most int, use func(edit.Editor, edit.Edit) error) error {
	args, err := command.Args(c, least, most)
	if err != nil {
		return err
	}
	target := edit.Edit{Key: args[1], IfVersion: edit.AnyVersion}
	if target.Rules, err = partition.Load(c.StringSlice("rule"), c.String("rules")); err != nil {
		return err
	}
	if text := c.String("if-version"); c.IsSet("if-version") {
		if target.IfVersion, err = strconv.ParseInt(text, 10, 64); err != nil || target.IfVersion < 0 {
			return fault.Usage("%q is not a version; give the number that get --show-version printed, or 0", text)
		}
	}
	if len(args) > 2 {
		// An unset shell variable must not turn into the whole record.
		if target.Path, err = record.ParseSelector(args[2]); err != nil {
			return err
		} else if args[2] == "" || target.Path.IsKeyPart() {
			return fault.Usage("%q is no path inside a record; name a field, or leave PATH out for the whole record", args[2])
		}
	}
	return withStore(c, connect.Options{GuessTypes: true}, func(conn *client.Client) error {
		if err := fault.CheckKey(target.Key); err != nil {
			return err
		}
		if !command.IsDryRun(c) {
			return use(edit.Editor{Client: conn}, target)
		}
		return printDifferences(c, func(report replicate.Differences) error {
			return use(edit.Editor{Client: conn, Preview: func(key string, old, edited []byte) error {
				if value.Equal(old, edited) {
					return nil
				}
				return report(key, old, edited)
			}}, target)
		})
	})
}
