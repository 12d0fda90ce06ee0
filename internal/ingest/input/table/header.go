package table

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A header gives each column of a table a name of its own.
type header struct {
	names []string
	taken map[string]bool
	// suffixes holds the last number that was tried after each repeated name.
	suffixes map[string]int
}

// newHeader lets a name repeat if it is ignored, so that no such column is stored under another.
func newHeader(cells []string, ignored func(name string) bool) *header {
	h := &header{taken: map[string]bool{}, suffixes: map[string]int{}}
	for _, cell := range cells {
		h.taken[cell] = true
	}
	used := map[string]bool{"": true}
	for _, cell := range cells {
		if used[cell] && (cell == "" || ignored == nil || !ignored(cell)) {
			h.add(cell)
		} else {
			h.names, used[cell] = append(h.names, cell), true
		}
	}
	return h
}

// add names the next column after a name that is empty or already in use.
func (h *header) add(base string) {
	if base == "" {
		base = fmt.Sprint("column", len(h.names)+1)
	}
	name := base
	for h.taken[name] {
		h.suffixes[base]++
		name = fmt.Sprint(base, "_", h.suffixes[base]+1)
	}
	h.names, h.taken[name] = append(h.names, name), true
}

// name returns the name of a column, which may lie beyond the header.
func (h *header) name(i int) string {
	for len(h.names) <= i {
		h.add("")
	}
	return h.names[i]
}

// lacking returns the first of some columns that r would not have as a header, or "".
func (r row) lacking(columns []string) string {
	names := newHeader(r.cells, nil).names
	for _, name := range columns {
		if !slices.Contains(names, name) {
			return name
		}
	}
	return ""
}

// heads reports whether r is a header with these columns. One of them must be spelled out, since any row has a column1.
func (r row) heads(columns []string) bool {
	return slices.ContainsFunc(columns, func(name string) bool {
		return slices.Contains(r.cells, name) || strings.HasSuffix(name, "_2") && slices.Contains(r.cells, strings.TrimSuffix(name, "_2"))
	}) && r.lacking(columns) == ""
}

// respelled returns a header whose names have the letter case of the known ones. The first of those take precedence.
func (r row) respelled(known []string) row {
	r.cells = slices.Clone(r.cells)
	spelled, unclaimed := map[string]bool{}, map[string]int{}
	for i, cell := range slices.Backward(r.cells) {
		spelled[cell], unclaimed[strings.ToLower(cell)] = true, i
	}
	for _, name := range known {
		if i, ok := unclaimed[strings.ToLower(name)]; ok && !spelled[name] {
			r.cells[i] = name
		}
		delete(unclaimed, strings.ToLower(name))
	}
	return r
}

var positional = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(column\d+|\[\d+\])$`) })

// arePositions reports whether the flags name columns, and only as column1 does.
func arePositions(columns []string) bool {
	return len(columns) > 0 && !slices.ContainsFunc(columns, func(name string) bool { return !positional().MatchString(name) })
}

// isLike reports whether a row that could be a header has numbers just where the next one has. Years are fair names.
func (r row) isLike(next row) bool {
	hasNumber := false
	for i, cell := range r.cells[:min(len(r.cells), len(next.cells))] {
		isYear := len(cell) == 4 && "1800" <= cell && cell <= "2200" && !strings.ContainsAny(cell, ".,")
		if cell != "" && next.cells[i] != "" && !isMissing(cell) && !isMissing(next.cells[i]) && isFigure(cell) != isFigure(next.cells[i]) {
			return false
		}
		hasNumber = hasNumber || !isYear && parseNumeral(cell).isNumber()
	}
	return hasNumber
}
