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

// A Footer is the last row of a table, if it looks like the sum of the others.
type Footer struct{ Key, Warning string }

// footerOf looks at a row's first cell and its id. A --where that reads the cell shows that the user knows.
func (x *Extractor) footerOf(key string, row []byte) (f Footer) {
	first := true
	for step, cell := range value.Children(row) {
		column := stream.Path{step}
		reads := func(s *record.Selector) bool {
			return s != nil && slices.ContainsFunc(s.Paths(), func(p stream.Path) bool { return slices.Equal(p, column) })
		}
		if (first || slices.ContainsFunc(x.ids, reads)) && totalPattern().Match(cell) && (x.where == nil || !slices.ContainsFunc(x.where.all.Selectors(), reads)) {
			cure, err := condition.FromWord(column.String(), string(value.Text(cell)), true, true)
			if err == nil {
				return Footer{key, fmt.Sprintf("its last row is called %s, and is stored as a record, so sums will count it too; leave it out with --where %s", cell, shell.Quote(cure.String()))}
			}
		}
		first = false
	}
	return f
}
