// Command psi summarises the live records of a stream.
package main

import (
	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/cli/command"
	"github.com/deltapipe/deltapipe/internal/operator/psi"
	"github.com/deltapipe/deltapipe/internal/operator/reduction"
)

func main() {
	command.Main(command.Operator(psi.Definition, &cli.App{
		Usage: "summarise all live records into one, or one per group",
		Description: `workers,SUM gives workers.SUM, and CNT alone counts records. The summary is brought
up to date at the end of each instant. The functions are:

` + reduction.OverRecords.Help() + `
Examples:
   tau | psi CNT workers,SUM | nu time CNT workers.SUM
   tau --at now | psi --by owner CNT load,P95 | nu owner CNT load.P95`,
	}))
}
