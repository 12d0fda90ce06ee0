package command

import (
	"cmp"

	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/base/atomicfile"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/operator"
)

// OutputFlag is -o, for an action that is wrapped in Redirected.
func OutputFlag() cli.Flag { return operator.OutputFlag.CLI() }

// Redirected lets -o replace a file with what an action writes to c.App.Writer.
// The old file stays if the action fails with anything but a fault.Finding.
func Redirected(action cli.ActionFunc) cli.ActionFunc {
	return func(c *cli.Context) error {
		path := c.String(operator.OutputFlag.Name)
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
