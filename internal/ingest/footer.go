package ingest

import (
	"fmt"
	"regexp"
	"slices"
	"sync"

	"github.com/deltapipe/deltapipe/internal/base/shell"
	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/model/condition"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

var totalPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)^"(?:grand )?totals?:?"$`) })

// A footer is the last row of a table, if it looks like the sum of the others.
type footer struct{ key, warning string }

// footerOf looks at a row's first cell and its id. A --where that reads the cell shows that the user knows.
func (x *extractor) footerOf(it *item) (f footer) {
	first := true
	for step, cell := range value.Children(it.place.value) {
		column := stream.Path{step}
		reads := func(s *record.Selector) bool {
			return s != nil && slices.ContainsFunc(s.Paths(), func(p stream.Path) bool { return slices.Equal(p, column) })
		}
		if (first || slices.ContainsFunc(x.ids, reads)) && totalPattern().Match(cell) && (x.where == nil || !slices.ContainsFunc(x.where.all.Selectors(), reads)) {
			cure, err := condition.FromWord(column.String(), string(value.Text(cell)), true, true)
			if err == nil {
				return footer{it.key, fmt.Sprintf("its last row is called %s, and is stored as a record, so sums will count it too; leave it out with --where %s", cell, shell.Quote(cure.String()))}
			}
		}
		first = false
	}
	return f
}

// warnOfFooter speaks only while the footer is new to the class, so that a feed which wants it is not warned at every poll.
func (j *Job) warnOfFooter(class *ledger.Class, s *snapshot) {
	if name, _ := stream.SplitKey(s.footer.key); s.footer.warning != "" && (s.footer.key == "" || name == class.Name && !class.Has(s.footer.key)) {
		j.notices.add("footer", s.Name+": "+s.footer.warning)
	}
}
