// Command nu prints a stream as a table.
package main

import (
	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/cli/command"
	"github.com/deltapipe/deltapipe/internal/operator/nu"
)

func main() {
	command.Main(command.Operator(nu.Definition, &cli.App{
		Usage: "print a stream as a table",
		Description: `A row is printed when a record appears or one of its columns changes, and after phi
for every record in every span. A column is a path, or time, key, @class, @id or
@op; asking for @op adds a row for each deletion. With no columns it prints time,
key and every top-level field.

Examples:
   tau --at 2024-03-01 | nu
   tau --key host:db1 | nu time @op load
   tau --at now | nu --sort score --top 10 name score
   tau | nu --last --format csv --null ''
   tau --follow | nu -o /var/lib/node_exporter/hosts.prom name load
   tau | phi d1 load,MAX | nu --pivot @id time load.MAX
   tau | phi d1 load,MAX | nu --order load.MAX,DESC --limit 5 time key load.MAX`,
	}))
}
