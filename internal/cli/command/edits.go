package command

import (
	"strings"
	"unicode/utf8"

	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/patch"
	"github.com/deltapipe/deltapipe/internal/model/record"
)

// TextFlag is the flag that ValueArg obeys.
func TextFlag() cli.Flag {
	return &cli.BoolFlag{Name: "text", Usage: "VALUE is text, whatever it looks like"}
}

// SetFlag is the flag that Assignments reads.
func SetFlag() cli.Flag {
	return &cli.StringSliceFlag{Name: "set", KeepSpace: true, Usage: "write `PATH=VALUE`; repeat it to change several paths at once"}
}

// ValueArg takes what is not JSON for text, unless it was clearly meant as JSON.
func ValueArg(c *cli.Context, arg string) ([]byte, error) {
	if arg == "-" && !c.Bool("text") {
		return ReadValue(c)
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
	return v, jsontext.CheckNames(v)
}

// Assignments returns one edit that makes every --set, in order.
func Assignments(c *cli.Context) (patch.Edit, error) {
	var writes []patch.Edit
	readStdin := false
	for _, arg := range c.StringSlice("set") {
		equals := record.IndexOutsidePath(arg, '=')
		if equals < 1 {
			return nil, fault.Usage("%q sets no path; write PATH=VALUE, such as address.city=Oslo", arg)
		}
		path, err := EditedPath(arg[:equals])
		if err != nil {
			return nil, err
		}
		text := arg[equals+1:]
		if text == "-" && !c.Bool("text") {
			if readStdin {
				return nil, fault.Usage("only one value can come from stdin; give the others as arguments")
			}
			readStdin = true
		}
		v, err := ValueArg(c, text)
		if err != nil {
			return nil, err
		}
		writes = append(writes, patch.Set(path, v))
	}
	return patch.InOrder(writes...), nil
}

// EditedPath reads a path that is to be changed.
func EditedPath(text string) (*record.Selector, error) {
	path, err := record.ParseSelector(text)
	if err == nil && path.IsKeyPart() {
		err = fault.Usage(`a record's key cannot be changed; write ["%s"] for a field of that name`, text)
	}
	return path, err
}
