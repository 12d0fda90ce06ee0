package command

import (
	"errors"

	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/stream"
)

// Operator completes app, which holds the help, from an operator's definition.
// Unless app has an action, it runs the operator from stdin to stdout.
func Operator(definition operator.Definition, app *cli.App) *cli.App {
	app.Name, app.ArgsUsage, app.Flags = definition.Name, definition.Form, Flags(definition.Flags...)
	if app.Action == nil {
		app.Action = Operate(definition)
	}
	return app
}

// Operate returns the action that runs an operator from stdin to stdout.
func Operate(definition operator.Definition) cli.ActionFunc {
	return func(c *cli.Context) error { return operate(c, definition) }
}

func operate(c *cli.Context, definition operator.Definition) error {
	out := stream.NewWriter(c.App.Writer)
	op, err := definition.New(Call(c, definition.Flags...), operator.Env{Out: out, Text: c.App.Writer, Terminal: IsTerminal(c.App.Writer), Warn: Warner(c)})
	if err != nil {
		return err
	}
	if definition.Role == operator.Filter {
		DieWithReader(AwaitsInput)
	}
	if paths, all := operator.Reads([]operator.Traits{op.Traits}); !all {
		op.Sink = flow.Narrow(op.Sink, paths)
	}
	if err = consume(c, op.Sink, definition.Role == operator.Printer); err != nil && op.Flush != nil {
		return errors.Join(err, op.Flush())
	}
	return errors.Join(err, out.Flush())
}

// Flags returns an operator's flags as the library takes them.
func Flags(flags ...operator.Flag) (converted []cli.Flag) {
	for _, f := range flags {
		converted = append(converted, f.CLI())
	}
	return converted
}

// Call returns c's arguments, with those of the flags that it was given.
func Call(c *cli.Context, flags ...operator.Flag) operator.Call {
	return operator.Call{Name: c.App.Name, Args: c.Args().Slice()}.WithFlagsOf(c, flags...)
}
