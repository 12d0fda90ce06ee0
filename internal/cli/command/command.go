// Package command holds what every command shares: flags in any position,
// help, messages and exit statuses. A main is:
//
//	func main() {
//		command.Main(&cli.App{Name: "pi", Usage: "…", Action: run})
//	}
package command

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"github.com/deltapipe/deltapipe/internal/model/fault"
)

// Version is the release that --version prints.
const Version = "0.1.0"

// Main runs app as the process, and exits.
func Main(app *cli.App) {
	widenPipe(os.Stdout)
	paceCollector()
	os.Exit(Run(app, os.Args, os.Stdin, os.Stdout, os.Stderr))
}

// Run runs app over the given streams, and returns its exit status. Actions
// reach the streams as c.App.Reader, c.App.Writer and c.App.ErrWriter.
func Run(app *cli.App, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	app.Reader, app.Writer, app.ErrWriter = stdin, stdout, stderr
	configure(app)
	name, ordered, err := flagsFirst(app, args[1:])
	if len(args) == 2 && args[1] == definitionFlag {
		err = printDefinition(app)
	} else if err == nil {
		err = app.Run(append([]string{app.Name}, ordered...))
	}
	if err == nil || errors.Is(err, syscall.EPIPE) && isStdout(err) {
		return 0
	}
	_, _ = fmt.Fprintf(stderr, "%s: %s\n", name, printable(err.Error()))
	return fault.Status(err)
}

func isStdout(err error) bool {
	failed, ok := errors.AsType[*os.PathError](err)
	return ok && failed.Path == os.Stdout.Name()
}

func configure(app *cli.App) {
	app.Version, app.HelpName = Version, app.Name
	app.HideHelpCommand, app.DisableSliceFlagSeparator = true, true
	app.CustomAppHelpTemplate = helpTemplate
	app.ExitErrHandler = func(*cli.Context, error) {}
	cli.VersionFlag = &cli.BoolFlag{Name: "version", Usage: "print the version", DisableDefaultText: true}
	cli.VersionPrinter = func(c *cli.Context) { _, _ = fmt.Fprintln(c.App.Writer, c.App.Name, "(deltapipe)", Version) }
	cli.FlagStringer = describeFlag
	tidyFlags(app.Flags)
	for _, sub := range app.Commands {
		sub.HideHelpCommand, sub.CustomHelpTemplate = true, helpTemplate
		tidyFlags(sub.Flags)
	}
	if len(app.Commands) > 0 && app.Action == nil {
		app.Action = func(c *cli.Context) error {
			return fault.Usage("name a command: %s; --help says what they do", strings.Join(commandNames(app), ", "))
		}
	}
}

var libraryFlagStringer = cli.FlagStringer

// describeFlag shortens the library's "--id PATH [ --id PATH ]", which widens every line of the help.
func describeFlag(flag cli.Flag) string {
	form, usage, _ := strings.Cut(libraryFlagStringer(flag), "\t")
	if once, _, repeatable := strings.Cut(form, " [ "); repeatable {
		return once + "\t" + usage + " (repeatable)"
	}
	return form + "\t" + usage
}

func tidyFlags(flags []cli.Flag) {
	for _, flag := range flags {
		switch flag := flag.(type) {
		case *cli.BoolFlag:
			flag.DisableDefaultText = true
		case *cli.StringSliceFlag:
			flag.KeepSpace = true
		}
	}
}

// helpTemplate serves programs and their subcommands alike.
const helpTemplate = `{{.HelpName}} - {{.Usage}}

Usage:
   {{.HelpName}}{{if .VisibleCommands}} COMMAND{{end}} [FLAGS]{{if .ArgsUsage}} {{.ArgsUsage}}{{end}}
{{if .Description}}
{{.Description}}
{{end}}{{if .VisibleCommands}}
Commands:{{range .VisibleCommands}}
   {{.Name}}{{"\t"}}{{.Usage}}{{end}}
{{end}}
Flags:{{$group := ""}}{{range .VisibleFlags}}{{if ne .Category $group}}{{$group = .Category}}

 {{or $group "Help"}}{{end}}
   {{.}}{{end}}
`

// Warner returns the function that prints c's warnings.
func Warner(c *cli.Context) fault.Warn {
	message := func(warning fault.Warning) fault.Message {
		warning.Text = printable(warning.Text)
		return fault.Message{Command: c.Command.HelpName, Warning: warning}
	}
	if os.Getenv(fault.CodedVariable) != "" { // the command is part of a task
		return fault.Warn(func(w fault.Warning) { _ = json.NewEncoder(c.App.ErrWriter).Encode(message(w)) }).Deferring()
	}
	return func(w fault.Warning) {
		if w.Holds() {
			_, _ = fmt.Fprintln(c.App.ErrWriter, message(w))
		}
	}
}

// IsTerminal reports whether one of a command's streams is a terminal.
func IsTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// Args returns c's arguments, or a usage error unless there are from least to
// most of them. A negative most means any number.
func Args(c *cli.Context, least, most int) ([]string, error) {
	usage := c.Command.ArgsUsage
	if c.Command.Name == c.App.Name {
		usage = c.App.ArgsUsage
	}
	return c.Args().Slice(), fault.CheckCount(c.Args().Slice(), least, most, strings.TrimSpace(c.Command.HelpName+" "+usage))
}
