package command

import (
	"cmp"
	"errors"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/model/argv"
	"github.com/deltapipe/deltapipe/internal/model/fault"
)

// flagsFirst orders args as the library needs them: the subcommand, the flags,
// and then the arguments. It also returns the name that messages start with.
func flagsFirst(app *cli.App, args []string) (name string, ordered []string, err error) {
	name = app.Name
	known := slices.Concat(app.Flags, []cli.Flag{cli.HelpFlag, cli.VersionFlag})
	if i := commandIndex(app, args); i >= 0 {
		sub := app.Command(args[i])
		if sub == nil {
			return name, nil, fault.Usage("there is no command %q%s", args[i], cmp.Or(fault.Suggest(args[i], commandNames(app)), "; see "+name+" --help"))
		}
		name, ordered = name+" "+sub.Name, []string{sub.Name}
		args = slices.Concat(args[:i], args[i+1:])
		if sub.SkipFlagParsing {
			return name, append(ordered, args...), nil
		}
		known = slices.Concat(sub.Flags, []cli.Flag{cli.HelpFlag})
	}
	line, err := argv.Parse(name, known, args)
	if errors.Is(err, argv.ErrHelp) {
		return name, append(ordered, "--help"), nil
	}
	return name, append(ordered, line.Words()...), err
}

// commandIndex finds the subcommand, which flags may stand before.
func commandIndex(app *cli.App, args []string) int {
	var all []cli.Flag
	for _, sub := range app.Commands {
		all = append(all, sub.Flags...)
	}
	for i := 0; i < len(args) && len(app.Commands) > 0; i++ {
		if !argv.LooksLikeFlag(args[i]) {
			return i
		}
		if argv.TakesValue(argv.Find(all, args[i])) {
			i++
		}
	}
	return -1
}

func commandNames(app *cli.App) (names []string) {
	for _, sub := range app.VisibleCommands() {
		names = append(names, sub.Name)
	}
	return names
}
