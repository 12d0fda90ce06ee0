package main

import (
	"fmt"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/history/rewrite"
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
		Action: erase,
	}
}

func erase(c *cli.Context) error {
	w, err := openWriter(c, false, 0, 2)
	if err != nil {
		return err
	}
	target, err := erasedTarget(c)
	if err != nil {
		return err
	}
	var found *rewrite.Erasure
	if c.Bool("yes") {
		found, err = target.Erase(w)
	} else if view, readErr := readDB(c); readErr == nil {
		found, err = target.Find(view)
	} else {
		return readErr
	}
	switch {
	case err != nil:
		return err
	case found.IsEmpty():
		return fmt.Errorf("the database holds no %v at any time, so there is nothing to erase; deltapipe log KEY shows a record's history", target)
	case !c.Bool("yes"):
		return fault.Usage("this would erase %v for good, from:%s\nNothing was changed; add --yes to go ahead", target, found.Describe(w.Place))
	}
	const caveat = "Backups, replicas and exports still have it, and a feed that still reports it will store it again."
	_, _ = fmt.Fprintf(c.App.ErrWriter, "erased %v from:%s\n%s\n", target, found.Describe(w.Place), caveat) // the commit stands
	return nil
}

func erasedTarget(c *cli.Context) (target rewrite.Target, err error) {
	if c.IsSet("class") == (c.NArg() > 0) {
		return target, fault.Usage("give either a record's KEY, which starts with its class, or --class to erase a whole class")
	} else if c.IsSet("class") {
		return rewrite.Target{Class: c.String("class")}, nil
	}
	target = rewrite.Record(c.Args().First(), nil)
	if err = fault.CheckKey(target.Key); err == nil && c.NArg() == 2 {
		target.Path, err = erasedPath(c.Args().Get(1))
	}
	return target, err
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
