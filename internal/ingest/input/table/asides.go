package table

import (
	"errors"
	"strings"
)

// asides finds the rows that have the header's width, but look like no records: comments, and a row of units.
type asides struct {
	rows, comments int
	first          row
	// figures and labels count, for each column, the cells below the first row that have a figure and that have not.
	figures, labels []int
}

func isFigure(cell string) bool {
	cell = strings.TrimLeft(cell, "-+.")
	return cell != "" && isDigit(cell[0])
}

func (a *asides) observe(r row) {
	const mostCompared = 1000
	a.rows++
	switch {
	case r.commented:
		a.comments++
	case a.first.line == 0:
		a.first, a.figures, a.labels = r, make([]int, len(r.cells)), make([]int, len(r.cells))
	case a.rows < mostCompared:
		for i, cell := range r.cells[:min(len(r.cells), len(a.figures))] {
			if isFigure(cell) {
				a.figures[i]++
			} else if cell != "" && !isMissing(cell) {
				a.labels[i]++
			}
		}
	}
}

// isComment tells a comment from a row of a table of tags or colours, where most rows start with #.
func (a *asides) isComment(r row) bool {
	return r.commented && (2*a.comments <= a.rows || strings.HasPrefix(r.cells[0], "# "))
}

// check says what a row looks like, if not like a record.
func (a *asides) check(r row) error {
	switch {
	case a.isComment(r):
		return errors.New("the row starts with #, as a comment does")
	case r.line == a.first.line && a.firstHasUnits():
		return errors.New("the row below the header looks like a row of units")
	}
	return nil
}

// firstHasUnits reports whether the first row has no figure, but words where all the others have figures.
// One such word may be a remark, unless it is in brackets or the row has no name.
func (a *asides) firstHasUnits() bool {
	units, plain := 0, a.first.cells[0] != ""
	for i, cell := range a.first.cells {
		if parseNumeral(cell).isNumber() {
			return false
		}
		if cell != "" && !isFigure(cell) && !isMissing(cell) && a.figures[i] > 0 && a.labels[i] == 0 {
			units++
			plain = plain && !strings.ContainsAny(cell, "[(°%/")
		}
	}
	return units > 1 || units == 1 && !plain
}
