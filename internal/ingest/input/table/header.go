package table

import "fmt"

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
