// Command omega gives each record values from other records.
package main

import (
	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/cli/command"
	"github.com/deltapipe/deltapipe/internal/operator/omega"
)

func main() {
	command.Main(command.Operator(omega.Definition, &cli.App{
		Usage: "give each record its rank, its share, or values from the records around it",
		Description: `The rows are the live records of each instant or span. Each keeps its fields, and gains
one for each function: load,SHARE gives load.SHARE, and part=load,SHARE gives part.
A row's frame is its whole group, unless --rows or --range narrows it. PATH,FUNC reduces
the frame with any of psi's functions. The others are:

` + omega.Help() + `
Examples:
   tau --at now | omega --by owner --order load,DESC --top 3 RANK | nu owner RANK key
   tau --at now | omega --order day --range -6d..0 week=sales,AVG | nu day sales week
   tau | phi d1 load,MAX | omega --all --by @key --order @time load.MAX,DIFF | nu`,
	}))
}
