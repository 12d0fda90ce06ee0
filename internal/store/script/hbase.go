package script

import (
	"fmt"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/store"
	layout "github.com/deltapipe/deltapipe/internal/store/hbase"
	"github.com/deltapipe/deltapipe/stream"
)

// hbase keeps a block as a row, and an entry as a column of the family e. A
// delete masks the puts of its own millisecond, so it is dated just before them.
type hbase struct{}

func (hbase) opening() string { return "now = java.lang.System.currentTimeMillis\n" }
func (hbase) closing() string { return "exit\n" }

func (hbase) class(name string) (string, error) {
	return fmt.Sprintf("create '%s', '%s' unless list.include?('%[1]s')\n", name, layout.Family), layout.CheckClass(name)
}

func (hbase) checkKey(key string) error { return layout.CheckID(stream.SplitKey(key)) }

func (h hbase) put(r *record.Record) (string, error) {
	class, id := stream.SplitKey(r.Key)
	var script strings.Builder
	script.WriteString(h.remove(r.Key))
	for _, entry := range entries(r) {
		if _, err := layout.CheckCell(id, entry); err != nil {
			return "", err
		}
		column := layout.Family + ":" + layout.Qualifier(store.Field(entry.Name))
		fmt.Fprintf(&script, "put '%s', %s, %s, %s, now\n", class, rubyText(id), rubyText(column), rubyText(bare(entry.Value)))
	}
	return script.String(), nil
}

func (hbase) remove(key string) string {
	class, id := stream.SplitKey(key)
	return fmt.Sprintf("deleteall '%s', %s, nil, now - 1\n", class, rubyText(id))
}

// rubyText spells text as a literal of ASCII only, in which nothing is interpolated.
func rubyText(text string) string {
	if isPrintableASCII(text) && !strings.ContainsAny(text, `'\`) {
		return "'" + text + "'"
	}
	literal := []byte{'"'}
	for _, c := range []byte(text) {
		if c < ' ' || c > '~' || c == '"' || c == '\\' || c == '#' {
			literal = fmt.Appendf(literal, `\x%02X`, c)
		} else {
			literal = append(literal, c)
		}
	}
	return string(append(literal, '"'))
}
