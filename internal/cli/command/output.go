package command

import (
	"cmp"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/base/atomicfile"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/tabular"
	"github.com/deltapipe/deltapipe/internal/operator"
)

// OutputFlag is -o, for an action that is wrapped in Redirected.
func OutputFlag() cli.Flag { return operator.OutputFlag.CLI() }

// TableFlags are those of a command that prints a table, followed by its own; read them with Layout.
func TableFlags(more ...cli.Flag) []cli.Flag {
	return append(Flags(operator.FormatFlag, operator.NoHeaderFlag, operator.OutputFlag), more...)
}

// ChangesFlags are the TableFlags for a list of changes, which Prometheus' format cannot hold; read them with ChangesLayout.
func ChangesFlags(more ...cli.Flag) []cli.Flag {
	format := operator.FormatFlag.Saying(strings.Replace(operator.FormatFlag.Usage, tabular.All, tabular.ForRows, 1))
	return append(Flags(format, operator.NoHeaderFlag, operator.OutputFlag), more...)
}

// Format returns the format that --format or the name of -o's file asks for, or "".
func Format(c *cli.Context) string { return tabular.FormatOf(c.String("format"), c.String("output")) }

// Layout returns how to print a table. A terminal gets an aligned one by default.
func Layout(c *cli.Context) (tabular.Options, error) {
	layout := tabular.Options{Format: Format(c), NoHeader: c.Bool("no-header"), Subject: c.Command.Name}
	if layout.Format == "" && IsTerminal(c.App.Writer) {
		layout.Format = "table"
	}
	return layout, tabular.CheckFormat(layout.Format)
}

// ChangesLayout is Layout for a list of changes.
func ChangesLayout(c *cli.Context) (tabular.Options, error) {
	if Format(c) == tabular.Prometheus {
		return tabular.Options{}, fault.Usage("prometheus holds one state, and this is a list of changes; count them, as in: tau | epsilon | psi CNT | nu --format prometheus")
	}
	return Layout(c)
}

// Redirected lets -o replace a file with what an action writes to c.App.Writer.
// The old file stays if the action fails with anything but a fault.Finding.
func Redirected(action cli.ActionFunc) cli.ActionFunc {
	return func(c *cli.Context) error {
		path := operator.Output(c.String(operator.OutputFlag.Name))
		if path == "" {
			return action(c)
		}
		if err := atomicfile.Check(path); err != nil {
			return err
		}
		var draft atomicfile.Draft
		defer draft.Close()
		c.App.Writer = &draft
		err := action(c)
		if err != nil && !fault.IsFinding(err) {
			return err
		}
		return cmp.Or(draft.Save(path), err)
	}
}
