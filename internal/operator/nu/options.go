package nu

import (
	"time"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/tabular"
	"github.com/deltapipe/deltapipe/stream"
)

// Options are nu's arguments and flags.
type Options struct {
	Columns []string
	// Format is one of package tabular's. Empty means table on a terminal, and otherwise tsv.
	Format   string
	Terminal bool
	// Output, if set, is the file that the table replaces. With Last, a live stream replaces it at every tick.
	Output string

	NoHeader, Epoch, Raw bool
	// All prints a row for each delta, not for each instant.
	All bool
	// Last prints only the records that are live at the end. Prometheus' format implies it.
	Last bool
	// Null, if set, is how null is spelled.
	Null *string

	// Sort names the column that ranks the records, at the end or in each span.
	Sort    string
	Top     int // 0 means all
	Reverse bool

	// Order lists the columns that order the whole table, each as COLUMN or COLUMN,DESC.
	Order []string
	// Limit, if set, is the most rows that the whole table has.
	Limit *int

	// Pivot names the column whose values become columns. The last of Columns then gives their cells.
	Pivot string

	// Zone returns the zone in which times are printed.
	Zone func(begin *stream.Event) (*time.Location, error)
}

func (options *Options) check() error {
	switch {
	case options.Sort == "" && (options.Top > 0 || options.Reverse):
		return fault.Usage("--top and --reverse need --sort COLUMN")
	case options.Format == tabular.Prometheus && (options.All || options.Pivot != ""):
		return fault.Usage("prometheus holds the last state of each record, so it takes no --all or --pivot")
	case options.Sort != "" && options.All:
		return fault.Usage("--sort ranks records and --all lists deltas; use one of them")
	case options.Last && options.All:
		return fault.Usage("--last prints the final records and --all lists deltas; use one of them")
	case options.Sort != "" && options.Order != nil:
		return fault.Usage("--sort ranks the records of one time and --order orders the whole table; use one of them")
	case options.Pivot != "" && len(options.Columns) == 0:
		return fault.Usage("--pivot needs the column that gives the cells, after those that label the rows, as in: nu --pivot owner time CNT")
	case options.Pivot != "" && options.Limit != nil:
		return fault.Usage("--limit would leave cells of --pivot empty; cut the table with head")
	case options.Limit != nil && *options.Limit < 0:
		return fault.Usage("--limit takes a number of rows, 0 or more")
	}
	return tabular.CheckFormat(options.Format)
}

// ranks reports whether rows are printed as whole rankings, and not as they change.
func (options *Options) ranks() bool { return options.Last || options.Sort != "" }
