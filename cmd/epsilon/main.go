// Command epsilon makes a record of each birth, change and death.
package main

import (
	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/cli/command"
	"github.com/deltapipe/deltapipe/internal/operator/epsilon"
)

func main() {
	command.Main(command.Operator(epsilon.Definition, &cli.App{
		Usage: "make a record of each birth, change and death, for counting",
		Description: `It compares the given paths, or else whole records. Each change has these fields:

   time, key   when it happened, and to which record
   change      added, changed or removed
   path        what changed; without PATH, a birth or death is of the whole record
   old, new    the values, and diff is new - old if both are numbers
   first       of a birth: false if the key has lived before in the window
   gap         true if it came to light after unobserved time, and so may be older

Changes are never deleted, so psi's last row counts them all. With --per, it counts each span's.

Examples:
   tau | epsilon price | nu time key old new diff
   tau | epsilon --per 1mo | psi first,SUM | nu time first.SUM
   tau | epsilon state | sigma change=changed | psi --by old --by new CNT | nu --last --pivot new old CNT`,
	}))
}
