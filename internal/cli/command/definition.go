package command

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// definitionFlag, as a program's only argument, makes it print its Definition.
// It is for the project's own tools, so --help leaves it out.
const definitionFlag = "--print-definition"

// A Definition is what --help says about a program or subcommand, as data.
// Man pages, completions and the check of the manual's flags are made from it.
type Definition struct {
	Name, Usage, ArgsUsage, Description string
	Flags                               []FlagDefinition
	Commands                            []Definition
}

// A FlagDefinition describes one flag.
type FlagDefinition struct {
	Spellings          []string // with their dashes, as in --output and -o
	Value              string   // the name of its value, if it takes one
	Usage, Default     string
	TakesFile, Repeats bool
}

// Define asks the program at path for its definition.
func Define(path string) (definition Definition, err error) {
	text, err := exec.Command(path, definitionFlag).Output()
	if err == nil {
		err = json.Unmarshal(text, &definition)
	}
	if err != nil {
		return definition, fmt.Errorf("%s %s: %w", path, definitionFlag, err)
	}
	return definition, nil
}

func printDefinition(app *cli.App) error {
	return json.NewEncoder(app.Writer).Encode(define(&cli.Command{
		Name: app.Name, Usage: app.Usage, ArgsUsage: app.ArgsUsage, Description: app.Description,
		Flags: app.Flags, Subcommands: app.Commands,
	}, cli.HelpFlag, cli.VersionFlag))
}

func define(c *cli.Command, implied ...cli.Flag) Definition {
	definition := Definition{Name: c.Name, Usage: c.Usage, ArgsUsage: c.ArgsUsage, Description: c.Description}
	for _, flag := range slices.Concat(c.VisibleFlags(), implied) {
		definition.Flags = append(definition.Flags, defineFlag(flag))
	}
	for _, sub := range c.VisibleCommands() {
		definition.Commands = append(definition.Commands, define(sub, cli.HelpFlag))
	}
	return definition
}

func defineFlag(flag cli.Flag) (definition FlagDefinition) {
	for _, name := range flag.Names() {
		definition.Spellings = append(definition.Spellings, strings.Repeat("-", min(len(name), 2))+name)
	}
	if documented, ok := flag.(cli.DocGenerationFlag); ok {
		definition.Usage = strings.Replace(documented.GetUsage(), "`", "", 2)
		if documented.TakesValue() {
			definition.Value, definition.Default = "VALUE", documented.GetDefaultText()
			if parts := strings.Split(documented.GetUsage(), "`"); len(parts) > 2 {
				definition.Value = parts[1]
			}
		}
	}
	switch flag := flag.(type) {
	case *cli.StringFlag:
		definition.TakesFile = flag.TakesFile
	case *cli.StringSliceFlag:
		definition.TakesFile, definition.Repeats = flag.TakesFile, true
	}
	return definition
}
