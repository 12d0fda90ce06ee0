package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/cli/command"
	"github.com/deltapipe/deltapipe/internal/history/rewrite"
	"github.com/deltapipe/deltapipe/internal/model/classglob"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/operator"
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
   deltapipe erase --class 'scratch-*' --dry-run`,
		Flags: writerFlags(
			operator.ClassFlag.Saying("erase this whole `CLASS`, with its rules and its counter, or those that match a pattern").CLI(),
			&cli.BoolFlag{Name: "yes", Usage: "really erase it"},
			command.DryRunFlag(), command.ZoneFlag()),
		Action: erase,
	}
}

func erase(c *cli.Context) error {
	w, err := openWriter(c, false, 0, 2)
	if err != nil {
		return err
	}
	zone, err := command.Zone(c)
	if err != nil {
		return err
	}
	targets, err := erasedTargets(c)
	if err != nil {
		return err
	}
	if !c.Bool("yes") || command.IsDryRun(c) || len(targets) > 1 { // one mistyped class of several must stop them all
		preview, err := previewErase(c, targets, zone)
		switch {
		case err != nil:
			return err
		case command.IsDryRun(c):
			return printLine(c, "%s", preview)
		case !c.Bool("yes"):
			return fault.Usage("this %s\nNothing was changed; add --yes to go ahead", preview)
		}
	}
	for _, target := range targets {
		found, err := target.Erase(w)
		if err != nil {
			return err
		} else if found.IsEmpty() {
			return nothingToErase(target)
		}
		_, _ = fmt.Fprintf(c.App.ErrWriter, "erased %v from:%s\n", target, found.Describe(w.Place, zone)) // the commit stands
	}
	_, _ = fmt.Fprintln(c.App.ErrWriter, "Backups, replicas and exports still have it, and a feed that still reports it will store it again.")
	return nil
}

func previewErase(c *cli.Context, targets []rewrite.Target, zone *time.Location) (string, error) {
	view, err := readDB(c)
	if err != nil {
		return "", err
	}
	var texts []string
	for _, target := range targets {
		found, err := target.Find(view)
		if err != nil {
			return "", err
		} else if found.IsEmpty() {
			return "", nothingToErase(target)
		}
		texts = append(texts, fmt.Sprintf("would erase %v for good, from:%s", target, found.Describe(command.DB(c), zone)))
	}
	return strings.Join(texts, "\nand "), nil
}

func nothingToErase(target rewrite.Target) error {
	return fmt.Errorf("the database holds no %v at any time, so there is nothing to erase; deltapipe log KEY shows a record's history", target)
}

func erasedTargets(c *cli.Context) (targets []rewrite.Target, err error) {
	if c.IsSet("class") == (c.NArg() > 0) {
		return nil, fault.Usage("give either a record's KEY, which starts with its class, or --class to erase a whole class")
	} else if c.IsSet("class") {
		classes, err := erasedClasses(c)
		for _, class := range classes {
			targets = append(targets, rewrite.Target{Class: class})
		}
		return targets, err
	}
	target := rewrite.Record(c.Args().First(), nil)
	if err = fault.CheckKey(target.Key); err == nil && c.NArg() == 2 {
		target.Path, err = erasedPath(c.Args().Get(1))
	}
	return []rewrite.Target{target}, err
}

// erasedClasses refuses a pattern of wildcards alone, which is what "$PREFIX*" becomes when the variable is not set.
func erasedClasses(c *cli.Context) ([]string, error) {
	chosen, err := command.Classes(c)
	if err != nil {
		return nil, err
	}
	classes := chosen.Names()
	for _, pattern := range chosen {
		if !classglob.IsPattern(pattern) {
			continue
		}
		if strings.Trim(pattern, "*?") == "" {
			return nil, fault.Usage("--class %s has no part of a name; is a shell variable not set? To erase everything, remove the database", pattern)
		}
		view, err := readDB(c)
		if err != nil {
			return nil, err
		}
		list := classglob.List{pattern}
		if err := list.Check(view.Classes()); err != nil {
			return nil, err
		}
		classes = append(classes, list.Among(view.Classes())...)
	}
	return slices.Compact(slices.Sorted(slices.Values(classes))), nil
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
