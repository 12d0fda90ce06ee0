package script

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/stream"
)

// hbase keeps a block as a row, and an entry as a column of the family e. A
// delete masks the puts of its own millisecond, so it is dated just before them.
type hbase struct{}

var hbaseTableName = regexp.MustCompile(`^\w[\w-]*$`)

func (hbase) opening() string { return "now = java.lang.System.currentTimeMillis\n" }
func (hbase) closing() string { return "exit\n" }

func (hbase) class(name string) (string, error) {
	if !hbaseTableName.MatchString(name) {
		return "", fmt.Errorf("an HBase table's name is made of a-z, A-Z, 0-9, _ and, after the first, -; rename the class %.80s", name)
	}
	if name == "zookeeper" {
		return "", errors.New("HBase allows no table named zookeeper; rename the class")
	}
	return fmt.Sprintf("create '%s', 'e' unless list.include?('%[1]s')\n", name), nil
}

func (hbase) checkKey(key string) error {
	const maxRowKey = 32767
	if _, id := stream.SplitKey(key); len(id) > maxRowKey {
		return tooLarge("its id", len(id), "HBase's limit of 32767", idCure)
	}
	return nil
}

func (h hbase) put(r *record.Record) (string, error) {
	const maxCell, cellOverhead = 10 << 20, 32
	class, id := stream.SplitKey(r.Key)
	var script strings.Builder
	script.WriteString(h.remove(r.Key))
	for _, entry := range entries(r) {
		// The shell reads a second colon as the start of a converter's name.
		column, text := "e:"+stream.EscapeIDPart(store.Field(entry.Name)), bare(entry.Value)
		if size := len(id) + len(column) + len(text) + cellOverhead; size > maxCell {
			return "", tooLarge(store.Field(entry.Name), size, "HBase's default limit of 10 MiB a cell", "split it with noam-partition")
		}
		fmt.Fprintf(&script, "put '%s', %s, %s, %s, now\n", class, rubyText(id), rubyText(column), rubyText(text))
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
