package export

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/deltapipe/deltapipe/stream"
)

// ownColumns come first in every table.
var ownColumns = []string{"key", "valid_from", "valid_to"}

// A column holds a field or a path.
type column struct {
	attr   string // the name of a field's attribute
	name   string
	number int // in the groups
	isUsed bool
	content
}

// columns returns the paths in the order given, or else the fields by name.
func (t *Table) columns() (columns []*column) {
	if t.byField == nil {
		columns = slices.DeleteFunc(slices.Clone(t.byPlace), func(c *column) bool { return !c.isUsed && slices.Contains(ownColumns, c.name) })
	} else {
		columns = slices.SortedFunc(maps.Values(t.byField), func(a, b *column) int {
			return cmp.Or(strings.Compare(a.name, b.name), strings.Compare(a.attr, b.attr))
		})
	}
	numberNamesakes(columns)
	return columns
}

func fieldName(attr string) string {
	if attr == "" {
		return "@value" // the record is not an object
	}
	path, _ := stream.ParsePath(attr)
	return path[0].Field
}

// numberNamesakes adds _1, _2 and so on to names that SQL, which ignores case, could not
// tell apart. Neither of Name and name keeps its name, so that a query cannot get one for the other.
func numberNamesakes(columns []*column) {
	uses := map[string]int{"": 1} // readers make up a name for a column that has none
	for _, name := range ownColumns {
		uses[name]++
	}
	for _, c := range columns {
		uses[strings.ToLower(c.name)]++
	}
	numbers := map[string]int{}
	for _, c := range columns {
		name, lower := c.name, strings.ToLower(c.name)
		for taken := uses[lower] > 1; taken; {
			numbers[lower]++
			suffix := "_" + strconv.Itoa(numbers[lower])
			c.name, taken = name+suffix, uses[lower+suffix] > 0
		}
	}
}
