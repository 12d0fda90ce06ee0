// Command chi joins the records of a stream with those of another class, through time.
package main

import (
	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/cli/command"
	"github.com/deltapipe/deltapipe/internal/operator/chi"
)

func main() {
	command.Main(command.Operator(chi.Definition, &cli.App{
		Usage: "give each record the fields of its partner in another class",
		Description: `A record's partner is the record of CLASS whose id equals the record's own id, or
its --on path. The record gains the given paths of its partner, or all its fields,
and the copy follows both through time. CLASS's own records are not passed on.
With --on PATH=PATH a record may have many partners, and becomes one record for each.
NAME=PATH gives a copy another name.

A field that both have keeps the record's own value. A record without a partner
passes unchanged. The first state of a --from stream holds for all earlier time,
and its last for all later time. If the input has only CLASS, it is joined with that.

Examples:
   tau | chi info name | phi all bikes,PAVG | nu --sort bikes.PAVG --reverse --top 10 name bikes.PAVG
   tau --class pod --class node | chi node --on spec.nodeName --as node | nu key node.zone
   tau --class station | chi info name --from <(tau --at now --class info) | nu time name bikes
   tau | chi quote bid --on symbol=symbol --within 1m | nu key bid
   tau | chi host load --ago 7d --as then | nu time key load then.load
   tau | chi site city --on site_id --from <(noam-ingest --stdout --class site --id id sites.csv) | nu`,
	}))
}
