package main

import (
	"cmp"
	"strings"
	"unicode/utf8"

	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/base/number"
	"github.com/deltapipe/deltapipe/internal/cli/command"
	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/history/edit"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/patch"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/operator/tau"
	"github.com/deltapipe/deltapipe/stream"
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
	if path, err = record.ParseSelector(c.Args().Get(1)); err == nil && path.IsKeyPart() && c.Command.Name != "get" {
		err = fault.Usage(`a record's key cannot be changed; write ["%s"] for a field of that name`, path.Text)
	}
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

// readValue takes what is not JSON for text, unless it was clearly meant as JSON.
func readValue(c *cli.Context, arg string) ([]byte, error) {
	if arg == "-" && !c.Bool("text") {
		return command.ReadValue(c)
	}
	v, err := jsontext.Parse([]byte(arg))
	switch trimmed := strings.TrimSpace(arg); {
	case !utf8.ValidString(arg):
		return nil, fault.Usage("the value is not UTF-8; convert it with iconv")
	case c.Bool("text") || err != nil && strings.IndexAny(trimmed, `{["`) != 0:
		return jsontext.Quote(arg), nil
	case err != nil:
		return nil, fault.At(arg, jsontext.Offset(err), "bad JSON: %v", err)
	}
	return v, nil
}

func createCommand() *cli.Command {
	return &cli.Command{
		Name: "create", Usage: "add a record, and print the key that it gets", ArgsUsage: "CLASS JSON",
		Description: "JSON is an object, or - for stdin.\n\nExample:\n   deltapipe create User '{\"name\":\"Mary\"}'",
		Flags:       editFlags(&cli.BoolFlag{Name: "uuid", Usage: "choose a random id, not the class's next number"}),
		Action: func(c *cli.Context) error {
			e, err := newEditor(c, true, 2, 2)
			if err != nil {
				return err
			}
			class := c.Args().Get(0)
			whole, err := readValue(c, c.Args().Get(1))
			if err := cmp.Or(err, fault.CheckClass(class)); err != nil {
				return err
			}
			if value.KindOf(whole) != value.Object {
				return fault.Usage(`a record is a JSON object, such as '{"name":"Mary"}', not %s`, value.Preview(whole))
			}
			key, err := e.Create(class, whole, c.Bool("uuid"))
			if err != nil {
				return err
			}
			return command.PrintCommitted(c, key)
		},
	}
}

func updateCommand() *cli.Command {
	return &cli.Command{
		Name: "update", Usage: "set one path of a record", ArgsUsage: "KEY PATH VALUE",
		Description: `VALUE is JSON if it reads as JSON, and otherwise text; - reads JSON from stdin.

Examples:
   deltapipe update User:1 address.city Oslo
   deltapipe update User:1 zip --text 1234 --if-version 2`,
		Flags: editFlags(versionFlag(), &cli.BoolFlag{Name: "text", Usage: "VALUE is text, whatever it looks like"}),
		Action: editing(false, 3, 3, func(c *cli.Context, e edit.Editor, key string, path *record.Selector) error {
			v, err := readValue(c, c.Args().Get(2))
			if err != nil {
				return err
			}
			return e.Change(key, patch.Set(path, v))
		}),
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

func getCommand() *cli.Command {
	return &cli.Command{
		Name: "get", Usage: "print a record, or one path of it, as JSON", ArgsUsage: "KEY [PATH]",
		Description: "Examples:\n   deltapipe get User:1 name --at 2024-03-01\n   deltapipe get User:1 --show-version | jq .version",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "at", Usage: "as it was at `TIME` (default: after the last commit)"},
			&cli.BoolFlag{Name: "show-version", Usage: `print {"version":…,"value":…}`},
			command.DBFlag(), command.ZoneFlag(),
		},
		Action: get,
	}
}

func get(c *cli.Context) error {
	if _, err := command.Args(c, 1, 2); err != nil {
		return err
	}
	key, path, err := target(c)
	if err != nil {
		return err
	}
	at, err := command.OptionalTime(c, "at")
	if err != nil {
		return err
	}
	zone, err := command.Zone(c)
	if err != nil {
		return err
	}
	view, err := readDB(c)
	if err != nil {
		return err
	}
	class, _ := stream.SplitKey(key)
	holes := tau.NewHoles(zone, command.Warner(c))
	if c.IsSet("at") {
		holes.WarnOutside(view, []string{class}, *at, *at)
	}
	t := stream.MaxTime
	if info := view.Class(class); info != nil {
		t = *cmp.Or(at, &info.Clock)
		holes.Warn(class, info, t, t)
	}
	state, err := view.ValuesAt(class, t, db.OfKeys(key))
	if err != nil {
		return err
	}
	entry := state.Record(key)
	if entry == nil {
		return edit.NoRecord(key)
	}
	v, err := path.Read(entry)
	if v == nil && err == nil {
		whole, _ := entry.Value()
		err = record.NoPath(key, whole, path)
	}
	if err != nil {
		return err
	}
	if !c.Bool("show-version") {
		return printLine(c, "%s", v)
	}
	version, err := view.VersionAt(key, t)
	if err != nil {
		return err
	}
	return printLine(c, `{"version":%d,"value":%s}`, version, v)
}
