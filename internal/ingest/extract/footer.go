package extract

import (
	"fmt"
	"regexp"
	"slices"
	"sync"

	"github.com/deltapipe/deltapipe/internal/base/shell"
	"github.com/deltapipe/deltapipe/internal/model/condition"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

var totalPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)^"(?:grand )?totals?:?"$`) })

// WithoutTotal returns the flag that leaves out a table's last row, if its first cell or its id says that it sums the others.
// A --where that reads the cell shows that the user knows.
func (x *Extractor) WithoutTotal(row []byte) (flag string) {
	if !x.isTable && !x.HasArrayRows || x.Input.Table.KeepBadRows {
		return ""
	}
	first := true
	for step, cell := range value.Children(row) {
		column := stream.Path{step}
		reads := func(s *record.Selector) bool {
			return s != nil && slices.ContainsFunc(s.Paths(), func(p stream.Path) bool { return slices.Equal(p, column) })
		}
		if (first || slices.ContainsFunc(x.ids, reads)) && totalPattern().Match(cell) && (x.where == nil || !slices.ContainsFunc(x.where.all.Selectors(), reads)) {
			if cure, err := condition.FromWord(column.String(), string(value.Text(cell)), true, true); err == nil {
				return "--where " + shell.Quote(cure.String())
			}
		}
		first = false
	}
	return ""
}

// setTotalAside makes a bad row of a table's last one if that is a total, which sums would count twice.
func (x *Extractor) setTotalAside(last *Row, asRead []byte) error {
	flag := x.WithoutTotal(asRead)
	if flag == "" {
		return nil
	}
	last.inDoubt = true
	return x.setAside(fmt.Errorf("%v, the last, looks like the total of the others; leave it out with %s, or store it with --bad-rows keep", last.Place(), flag), nil)
}
