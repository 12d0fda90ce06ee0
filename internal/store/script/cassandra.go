package script

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/stream"
)

// cassandra keeps a block as one row with a map of entries, which one INSERT
// replaces atomically. A row per entry could not be: in a batch, the DELETE of
// the old rows would share a timestamp with the new ones, and win. Every
// name is quoted, since each version of CQL reserves more words.
type cassandra struct {
	classes map[string]string // by table
}

var cqlTableName = regexp.MustCompile(`^\w{1,48}$`)

func cqlTable(class string) string { return strings.ReplaceAll(class, "-", "_") }

func (cassandra) opening() string { return "" }
func (cassandra) closing() string { return "" }

func (c cassandra) class(name string) (string, error) {
	table := cqlTable(name)
	if !cqlTableName.MatchString(table) {
		return "", fmt.Errorf("a Cassandra table's name is up to 48 characters of a-z, A-Z, 0-9 and _; rename the class %.80s", name)
	}
	if other, taken := c.classes[table]; taken {
		return "", fmt.Errorf("the classes %s and %s would share the table %s; rename one", other, name, table)
	}
	c.classes[table] = name
	return fmt.Sprintf(`CREATE TABLE IF NOT EXISTS %q ("id" text PRIMARY KEY, "attributes" map<text, text>);`+"\n", table), nil
}

const cqlMaxKey = 65535

func (cassandra) checkKey(key string) error {
	if _, id := stream.SplitKey(key); len(id) > cqlMaxKey {
		return tooLarge("its id", len(id), "Cassandra's limit of 65535", idCure)
	}
	return nil
}

func (cassandra) put(r *record.Record) (string, error) {
	// The limit holds both for the stored cells and for the request, which is the statement as it is spelled.
	const maxWrite, cellOverhead, requestOverhead = 16 << 20, 32, 256
	class, id := stream.SplitKey(r.Key)
	size := len(id)
	var pairs []string
	for _, entry := range entries(r) {
		name, text := store.Field(entry.Name), bare(entry.Value)
		if len(name) > cqlMaxKey {
			return "", tooLarge("the name "+name, len(name), "Cassandra's limit of 65535", idCure)
		}
		size += len(name) + len(text) + cellOverhead
		pairs = append(pairs, cqlText(name)+": "+cqlText(text))
	}
	statement := fmt.Sprintf(`INSERT INTO %q ("id", "attributes") VALUES (%s, {%s});`, cqlTable(class), cqlText(id), strings.Join(pairs, ", "))
	if size = max(size, len(statement)+requestOverhead); size > maxWrite {
		return "", tooLarge("writing it in CQL", size, "Cassandra's default limit of 16 MiB a write", extractCure)
	}
	return statement + "\n", nil
}

func (cassandra) remove(key string) string {
	class, id := stream.SplitKey(key)
	return fmt.Sprintf(`DELETE FROM %q WHERE "id" = %s;`+"\n", cqlTable(class), cqlText(id))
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
