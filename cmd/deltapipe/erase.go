package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/stream"
)

func eraseCommand() *cli.Command {
	return &cli.Command{
		Name: "erase", Usage: "remove a record, one path of it, or a class from the whole history", ArgsUsage: "KEY [PATH] | --class CLASS",
		Description: `It cannot be undone, so without --yes it only says what would go, and exits 2.
PATH may hold [*]. Backups and other copies keep what is erased.

Examples:
   deltapipe erase User:1
   deltapipe erase User:1 'cards[*].number' --yes
   deltapipe erase --class scratch --yes`,
		Flags: writerFlags(
			&cli.StringFlag{Name: "class", Usage: "erase this whole `CLASS`, with its rules and its counter"},
			&cli.BoolFlag{Name: "yes", Usage: "really erase it"}),
		Action: func(c *cli.Context) error {
			if c.IsSet("class") {
				return eraseClass(c)
			}
			return eraseRecord(c)
		},
	}
}

func eraseClass(c *cli.Context) error {
	if c.NArg() > 0 {
		return fault.Usage("--class erases a whole class; leave it out to erase a record, whose key starts with its class")
	}
	w, err := openWriter(c, false, 0, 0)
	if err != nil {
		return err
	}
	found, err := w.EraseClass(c.String("class"), !c.Bool("yes"))
	if err != nil {
		return err
	}
	return reportErasure(c, "class "+c.String("class"), found)
}

func eraseRecord(c *cli.Context) error {
	w, err := openWriter(c, false, 1, 2)
	if err != nil {
		return err
	}
	key := c.Args().First()
	if err := fault.CheckKey(key); err != nil {
		return err
	}
	what := key
	var path *record.Selector
	if c.NArg() == 2 {
		if path, err = erasedPath(c.Args().Get(1)); err != nil {
			return err
		}
		what = path.Text + " of " + key
	}
	found, err := w.Erase(key, path, !c.Bool("yes"))
	if err != nil {
		return err
	}
	if found.IsEmpty() {
		return fmt.Errorf("the database holds no %s at any time, so there is nothing to erase; deltapipe log KEY shows a record's history", what)
	}
	return reportErasure(c, what, found)
}

func reportErasure(c *cli.Context, what string, found *db.Erasure) error {
	if !c.Bool("yes") {
		return fault.Usage("this would erase %s for good, from:%s\nNothing was changed; add --yes to go ahead", what, describeErasure(found))
	}
	const caveat = "Backups, replicas and exports still have it, and a feed that still reports it will store it again."
	_, _ = fmt.Fprintf(c.App.ErrWriter, "erased %s from:%s\n%s\n", what, describeErasure(found), caveat) // the commit stands
	return nil
}

func erasedPath(text string) (*record.Selector, error) {
	path, err := record.ParsePatternSelector(text)
	switch {
	case err != nil:
		return nil, err
	case path.IsKeyPart():
		return nil, fault.Usage(`a key goes only with its record, so leave out the path; write ["%s"] for a field of that name`, text)
	case slices.ContainsFunc(path.Paths(), func(p stream.Path) bool { return len(p) == 0 }):
		return nil, fault.Usage("the path is empty; is a shell variable not set? Leave it out to erase the whole record")
	}
	if last := path.Path()[len(path.Path())-1]; last.Position > 0 {
		return nil, fault.Usage("%s is a position, which other elements have held at other times; erase the whole array, or a field of its elements", text)
	}
	return path, nil
}

func describeErasure(found *db.Erasure) string {
	var text strings.Builder
	if n := len(found.Segments); n > 0 {
		fmt.Fprintf(&text, "\n  %s, in lines from %v to %v", fault.Count(n, "segment"), found.From, found.To)
	}
	if found.InNotes {
		text.WriteString("\n  the class's notes")
	}
	for _, file := range found.Aside {
		fmt.Fprintf(&text, "\n  %s, a set-aside file that may hold it, and goes whole", file)
	}
	return text.String()
}
