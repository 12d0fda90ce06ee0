package command

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/operator"
)

// flagsFirst orders args as the library needs them: the subcommand, the flags,
// and then the arguments. It also returns the name that messages start with.
func flagsFirst(app *cli.App, args []string) (name string, ordered []string, err error) {
	name = app.Name
	known := slices.Concat(app.Flags, []cli.Flag{cli.HelpFlag, cli.VersionFlag})
	if i := commandIndex(app, args); i >= 0 {
		sub := app.Command(args[i])
		if sub == nil {
			return name, nil, fault.Usage("there is no command %q%s", args[i], orSeeHelp(fault.Suggest(args[i], commandNames(app)), name))
		}
		name, ordered = name+" "+sub.Name, []string{sub.Name}
		args = slices.Concat(args[:i], args[i+1:])
		if sub.SkipFlagParsing {
			return name, append(ordered, args...), nil
		}
		known = slices.Concat(sub.Flags, []cli.Flag{cli.HelpFlag})
	}
	var plain []string
	for i := 0; i < len(args); i++ {
		arg := args[i]
		if arg == "--" {
			plain = append(plain, args[i+1:]...)
			break
		}
		if !operator.LooksLikeFlag(arg) {
			plain = append(plain, arg)
			continue
		}
		spelled, _, hasValue := strings.Cut(arg, "=")
		flag := findFlag(known, spelled)
		if flag == nil {
			return name, nil, fault.Usage("there is no flag %s%s", spelled, orSeeHelp(suggestFlag(spelled, known), name))
		}
		if flag == cli.HelpFlag {
			return name, append(ordered[:strings.Count(name, " ")], "--help"), nil
		}
		ordered = append(ordered, arg)
		if takesValue(flag) && !hasValue {
			if i++; i == len(args) {
				return name, nil, fault.Usage("%s needs a value; see %s --help", arg, name)
			}
			ordered = append(ordered, args[i])
		}
	}
	return name, append(append(ordered, "--"), plain...), nil
}

// commandIndex finds the subcommand, which flags may stand before.
func commandIndex(app *cli.App, args []string) int {
	var all []cli.Flag
	for _, sub := range app.Commands {
		all = append(all, sub.Flags...)
	}
	for i := 0; i < len(args) && len(app.Commands) > 0; i++ {
		if !operator.LooksLikeFlag(args[i]) {
			return i
		}
		if takesValue(findFlag(all, args[i])) {
			i++
		}
	}
	return -1
}

func findFlag(flags []cli.Flag, spelled string) cli.Flag {
	name := strings.TrimPrefix(spelled[1:], "-")
	for _, flag := range flags {
		if slices.Contains(flag.Names(), name) {
			return flag
		}
	}
	return nil
}

func takesValue(flag cli.Flag) bool {
	documented, ok := flag.(cli.DocGenerationFlag)
	return ok && documented.TakesValue()
}

func suggestFlag(spelled string, known []cli.Flag) string {
	name := strings.TrimLeft(spelled, "-")
	if format := map[string]string{"json": "jsonl", "jsonl": "jsonl", "csv": "csv", "tsv": "tsv"}[name]; format != "" && findFlag(known, "--format") != nil {
		return "; use --format " + format
	}
	if name == "db" {
		return "; this command reads a stream, so give --db to the tau before it"
	}
	var names []string
	for _, flag := range known {
		names = append(names, flag.Names()[0])
	}
	return strings.Replace(fault.Suggest(name, names), "mean ", "mean --", 1)
}

func commandNames(app *cli.App) (names []string) {
	for _, sub := range app.VisibleCommands() {
		names = append(names, sub.Name)
	}
	return names
}

func orSeeHelp(hint, name string) string {
	if hint == "" {
		return "; see " + name + " --help"
	}
	return hint
}
