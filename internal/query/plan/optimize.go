package plan

import (
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/record"
)

// Optimize moves the selections and the projection that follow tau into it, so
// that what they drop never enters a pipe. tau selects before it projects, so a
// selection that comes after a projection stays where it is.
func (p Pipeline) Optimize() Pipeline {
	tau, rest := p[0], p[1:]
	for ; len(rest) > 0 && !tau.Has("attrs") && len(rest[0].Flags) == 0 && len(rest[0].Args) > 0; rest = rest[1:] {
		next := rest[0]
		list := strings.Join(next.Args, ",")
		if next.Name == "sigma" {
			for _, condition := range next.Args {
				tau = tau.With("where", condition)
			}
		} else if next.Name == "pi" && !strings.Contains(list, "=") && slices.Equal(record.SplitPaths(list), next.Args) {
			tau = tau.With("attrs", list)
		} else {
			break
		}
	}
	return append(Pipeline{tau}, rest...)
}
