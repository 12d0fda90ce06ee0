package extract

import (
	"slices"

	"github.com/deltapipe/deltapipe/internal/ingest/input/table"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// readNumbers makes numbers of the JSON strings that spell one, as --decimal asks. Ids, times and --text stay as they are.
func (x *Extractor) readNumbers(v []byte, at stream.Path) []byte {
	options := &x.Input.Table
	if len(at) > 0 {
		isHere := func(name string) bool { return name == at[len(at)-1].Field || len(at) > 1 && name == at.String() }
		if slices.ContainsFunc(options.Text, isHere) || slices.ContainsFunc(options.Columns, isHere) {
			return v
		}
	}
	if value.KindOf(v) == value.String {
		if number := table.Number(string(value.Text(v)), options.Decimal); number != nil {
			return number
		}
	}
	if value.IsLeaf(v) {
		return v
	}
	read := value.NewBuilder(value.KindOf(v), len(v))
	for step, child := range value.Children(v) {
		read.Add(step, x.readNumbers(child, append(at, step)))
	}
	return read.Close()
}
