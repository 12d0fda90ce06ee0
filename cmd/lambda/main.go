// Command lambda turns each life of a record into a record of its own.
package main

import (
	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/cli/command"
	"github.com/deltapipe/deltapipe/internal/operator/lambda"
)

func main() {
	command.Main(command.Operator(lambda.Definition, &cli.App{
		Usage: "make a record of each life or spell, with its start, end and duration",
		Description: `A life runs from when a key appears until it goes, or until a --by path takes another
value. After sigma, it is a spell for which the conditions held. When a life ends,
lambda writes the record as it last was, with these fields:

   life.key          the input's key
   life.start        a time, as is life.end
   life.duration     the seconds between them
   life.open_start   true if it starts with the window, and so may really be older
   life.open_end     true if it was still running when the window ended

Examples:
   tau | sigma bikes=0 | lambda --min 30m | nu life.key life.start life.duration
   tau | lambda | psi --by cause life.duration,MEDIAN | nu --last cause life.duration.MEDIAN
   tau | lambda --per 1d | psi CNT life.duration,MAX | nu time CNT life.duration.MAX
   tau | lambda --by status.phase | nu life.key status.phase life.duration`,
	}))
}
