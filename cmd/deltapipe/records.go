package main

import (
	"cmp"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/base/number"
	"github.com/deltapipe/deltapipe/internal/cli/command"
	"github.com/deltapipe/deltapipe/internal/history/edit"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/patch"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
)

func editFlags(more ...cli.Flag) []cli.Flag {
	return writerFlags(append(more, command.TimeFlag(), command.ZoneFlag())...)
}

func versionFlag() cli.Flag {
	return &cli.Int64Flag{Name: "if-version", Usage: "change nothing, and exit 3, unless the record is at version `N`", DefaultText: "any"}
}

func newEditor(c *cli.Context, create bool, least, most int) (e edit.Editor, err error) {
	if e.Book, err = openWriter(c, create, least, most); err != nil {
		return e, err
	}
	if c.IsSet("if-version") {
		e.IfVersion = new(c.Int64("if-version"))
	}
	if !command.IsDatedNow(c) {
		e.Time, err = command.OptionalTime(c, "time")
	}
	return e, err
}

// target reads the arguments KEY and PATH. A missing PATH is the whole record.
func target(c *cli.Context) (key string, path *record.Selector, err error) {
	key = c.Args().Get(0)
	if err := fault.CheckKey(key); err != nil {
		return "", nil, err
	}
	path, err = command.EditedPath(c.Args().Get(1))
	return key, path, err
}

// editing runs an action on the record and path that the arguments name.
func editing(create bool, least, most int, action func(c *cli.Context, e edit.Editor, key string, path *record.Selector) error) cli.ActionFunc {
	return func(c *cli.Context) error {
		e, err := newEditor(c, create, least, most)
		if err != nil {
			return err
		}
		key, path, err := target(c)
		if err != nil {
			return err
		}
		return action(c, e, key, path)
	}
}

func createCommand() *cli.Command {
	return &cli.Command{
		Name: "create", Usage: "add a record, and print its key", ArgsUsage: "CLASS[:ID] JSON",
		Description: `JSON is an object, or - for stdin. Without an ID, the record gets a number that the
class has never had. With one, nothing changes and the status is 3 if the record exists.

Examples:
   deltapipe create User '{"name":"Mary"}'
   deltapipe create Player:mary '{"score":0}'`,
		Flags: editFlags(&cli.BoolFlag{Name: "uuid", Usage: "choose a random id, not the class's next number"}),
		Action: func(c *cli.Context) error {
			e, err := newEditor(c, true, 2, 2)
			if err != nil {
				return err
			}
			key := c.Args().Get(0)
			hasID, check := strings.Contains(key, ":"), fault.CheckClass
			if hasID {
				check = fault.CheckKey
			}
			whole, err := command.ValueArg(c, c.Args().Get(1))
			if err := cmp.Or(err, check(key)); err != nil {
				return err
			}
			if value.KindOf(whole) != value.Object {
				return fault.Usage(`a record is a JSON object, such as '{"name":"Mary"}', not %s`, value.Preview(whole))
			}
			switch {
			case !hasID:
				key, err = e.Create(key, whole, c.Bool("uuid"))
			case c.Bool("uuid"):
				err = fault.Usage("%s has its id already; leave out --uuid, or give only the class", key)
			default:
				err = e.CreateAt(key, whole)
			}
			if err != nil {
				return err
			}
			return command.PrintCommitted(c, key)
		},
	}
}

func updateCommand() *cli.Command {
	return &cli.Command{
		Name: "update", Usage: "set one path of a record, or several at once", ArgsUsage: "KEY (PATH VALUE | --set PATH=VALUE…)",
		Description: `VALUE is JSON if it reads as JSON, and otherwise text; - reads JSON from stdin.

Examples:
   deltapipe update User:1 address.city Oslo
   deltapipe update User:1 zip --text 1234 --if-version 2
   deltapipe update User:1 --set name=Mary --set address.city=Oslo`,
		Flags: editFlags(versionFlag(), command.TextFlag(), command.SetFlag()),
		Action: func(c *cli.Context) error {
			if !c.IsSet("set") {
				return writing(patch.Set)(c)
			}
			return editing(false, 1, 1, func(c *cli.Context, e edit.Editor, key string, _ *record.Selector) error {
				writes, err := command.Assignments(c)
				if err != nil {
					return err
				}
				return e.Change(key, writes)
			})(c)
		},
	}
}

// writing makes an edit of the arguments KEY PATH VALUE.
func writing(write func(*record.Selector, []byte) patch.Edit) cli.ActionFunc {
	return editing(false, 3, 3, func(c *cli.Context, e edit.Editor, key string, path *record.Selector) error {
		v, err := command.ValueArg(c, c.Args().Get(2))
		if err != nil {
			return err
		}
		return e.Change(key, write(path, v))
	})
}

func pushCommand() *cli.Command {
	return &cli.Command{
		Name: "push", Usage: "add an element to the end of an array", ArgsUsage: "KEY PATH VALUE",
		Description: `VALUE is read as in update. A missing array starts empty.

Example:
   deltapipe push Game:7 rounds '{"move":"e5"}'`,
		Flags:  editFlags(versionFlag(), command.TextFlag()),
		Action: writing(patch.Push),
	}
}

func removeCommand() *cli.Command {
	return &cli.Command{
		Name: "remove", Usage: "take one path out of a record", ArgsUsage: "KEY PATH",
		Description: "Later elements of an array move up.\n\nExample:\n   deltapipe remove User:1 'tags[2]'",
		Flags:       editFlags(versionFlag()),
		Action: editing(false, 2, 2, func(_ *cli.Context, e edit.Editor, key string, path *record.Selector) error {
			if path.Text == "" {
				return fault.Usage("the path is empty; delete removes a whole record")
			}
			return e.Change(key, patch.Remove(path))
		}),
	}
}

func deleteCommand() *cli.Command {
	return &cli.Command{
		Name: "delete", Usage: "delete a record; its history stays", ArgsUsage: "KEY",
		Description: "Example:\n   deltapipe delete User:1",
		Flags:       editFlags(versionFlag()),
		Action: editing(false, 1, 1, func(_ *cli.Context, e edit.Editor, key string, _ *record.Selector) error {
			return e.Change(key, patch.Remove(nil))
		}),
	}
}

func incrCommand() *cli.Command {
	return &cli.Command{
		Name: "incr", Usage: "add to a number, and print the sum", ArgsUsage: "KEY PATH [N]",
		Description: "N is 1 unless given. A missing path or record counts from 0.\n\nExample:\n   deltapipe incr Page:home views",
		Flags:       editFlags(versionFlag()),
		Action: editing(true, 2, 3, func(c *cli.Context, e edit.Editor, key string, path *record.Selector) error {
			amount := number.Int(1)
			if c.NArg() == 3 {
				var ok bool
				if amount, ok = number.Parse([]byte(c.Args().Get(2))); !ok {
					return fault.At(c.Args().Get(2), 0, "expected a number, such as 5 or -0.5")
				}
			}
			sum, err := e.ChangeOrCreate(key, patch.Add(path, amount))
			if err != nil {
				return err
			}
			return command.PrintCommitted(c, string(sum.Value))
		}),
	}
}
