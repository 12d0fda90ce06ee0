package script

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/internal/store/cassandra"
	"github.com/deltapipe/deltapipe/stream"
)

// cql replaces each row with one INSERT, in the layout of the package cassandra.
type cql struct {
	classes map[string]string // by table
}

func (cql) opening() string           { return "" }
func (cql) closing() string           { return "" }
func (cql) checkKey(key string) error { return cassandra.CheckKey(key) }

func (c cql) class(name string) (string, error) {
	if err := cassandra.CheckClass(name); err != nil {
		return "", err
	}
	table := cassandra.Table(name)
	if other, taken := c.classes[table]; taken {
		return "", cassandra.SharedTable(other, name)
	}
	c.classes[table] = name
	return cassandra.CreateTable(strconv.Quote(table), name) + "\n", nil
}

func (cql) put(r *record.Record) (string, error) {
	class, id := stream.SplitKey(r.Key)
	var pairs []string
	for _, entry := range entries(r) {
		pairs = append(pairs, cqlText(store.Field(entry.Name))+": "+cqlText(bare(entry.Value)))
	}
	statement := fmt.Sprintf(`INSERT INTO %q ("id", "attributes") VALUES (%s, {%s});`, cassandra.Table(class), cqlText(id), strings.Join(pairs, ", "))
	const requestOverhead = 256 // the request is the statement as it is spelled
	return statement + "\n", cmp.Or(cassandra.CheckRow(r), cassandra.CheckWrite(len(statement)+requestOverhead))
}

func (cql) remove(key string) string {
	class, id := stream.SplitKey(key)
	return fmt.Sprintf(`DELETE FROM %q WHERE "id" = %s;`+"\n", cassandra.Table(class), cqlText(id))
}

// cqlText spells text as a term. CQL has no escapes, and cqlsh looks for lines
// and comments before it looks for strings, so those go in as hexadecimal.
func cqlText(text string) string {
	breaksLine := func(r rune) bool { return unicode.IsControl(r) || r == '\u2028' || r == '\u2029' }
	if strings.ContainsFunc(text, breaksLine) || strings.Contains(text, "/*") || strings.Contains(text, "*/") {
		return fmt.Sprintf("blobAsText(0x%x)", text)
	}
	return "'" + strings.ReplaceAll(text, "'", "''") + "'"
}
