package oracle

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/oracle/nosql-go-sdk/nosqldb"
	"github.com/oracle/nosql-go-sdk/nosqldb/nosqlerr"
	"github.com/oracle/nosql-go-sdk/nosqldb/types"

	"github.com/deltapipe/deltapipe/stream"
)

const (
	idColumn      = "id"
	versionColumn = "version"
	docColumn     = "doc"
	definition    = "id STRING, version LONG, doc JSON, PRIMARY KEY (id)"

	// MaxKey is the most bytes that a key may take in the store.
	MaxKey = 32767
	// maxID leaves room in the key for the number of the table.
	maxID = 32700

	tableWait = 5 * time.Minute
)

var (
	tableName     = regexp.MustCompile(`^[a-zA-Z]\w{0,255}$`)
	namespaceName = regexp.MustCompile(`^[a-zA-Z]\w*(\.[a-zA-Z]\w*)*$`)
	// reserved are the keywords that Oracle's grammar does not also take as names. It has no quoting.
	reserved = strings.Fields(`cascade false force force_index force_primary_index join left maxvalue minvalue
		mr_counter namespace null only outer prefer_indexes prefer_primary_index true uuid`)
)

// KeySize measures text as a key is stored, in Java's UTF-8. There NUL takes two
// bytes, and a character beyond U+FFFF six.
func KeySize(text string) int {
	size := len(text) + strings.Count(text, "\x00")
	for _, r := range text {
		if r > 0xFFFF {
			size += 2
		}
	}
	return size
}

// nameOf spells a class without the hyphen, which no table's name may have.
func nameOf(class string) string { return strings.ReplaceAll(class, "-", "__") }

// table returns the full name of a class's table, which is safe in a statement.
func (s *Store) table(class string) (string, error) {
	name, reason := nameOf(class), ""
	switch {
	case !tableName.MatchString(name):
		reason = "which starts with a letter and has up to 256 of a-z, A-Z, 0-9 and _"
	case strings.Contains(class, "__") || strings.Contains(class, "_-"):
		reason = "where __ stands for a hyphen"
	case slices.Contains(reserved, strings.ToLower(name)):
		reason = "since it is a reserved word"
	case s.namespace != "":
		return s.namespace + ":" + name, nil
	default:
		return name, nil
	}
	return "", fmt.Errorf("%.80q cannot name a table in Oracle NoSQL, %s; rename the class", class, reason)
}

// locate returns the table and the primary key of a record.
func (s *Store) locate(key string) (table, id string, err error) {
	class, id := stream.SplitKey(key)
	if table, err = s.table(class); err != nil {
		return "", "", fmt.Errorf("%.200s: %w", key, err)
	}
	if size := KeySize(id); size > maxID {
		return "", "", fmt.Errorf("%.200s: the id takes %d bytes, over the %d that fit in a key of Oracle NoSQL; choose a shorter one", key, size, maxID)
	}
	return table, id, nil
}

// HasTable looks at a table the first time, and refuses one that is not a class's own.
func (s *Store) HasTable(ctx context.Context, class string) (bool, error) {
	if _, vetted := s.vetted.Load(class); vetted || ctx.Err() != nil {
		return ctx.Err() == nil, ctx.Err()
	}
	table, err := s.table(class)
	if err != nil {
		return false, err
	}
	found, err := s.client.GetTable(&nosqldb.GetTableRequest{TableName: table})
	if nosqlerr.IsTableNotFound(err) || err == nil && found.State != types.Active && found.State != types.Updating {
		return false, nil
	} else if err != nil {
		return false, s.explain(err)
	}
	if err := vet(class, found.Schema); err != nil {
		return false, err
	}
	s.vetted.Store(class, true)
	return true, nil
}

// vet refuses a table with other columns, whose values a write of a whole row would erase.
func vet(class, schema string) error {
	var table struct {
		Name       string
		PrimaryKey []string
		Fields     []struct{ Name, Type string }
	}
	if err := json.Unmarshal([]byte(schema), &table); err != nil {
		return fmt.Errorf("cannot read the schema of the table %s: %w", nameOf(class), err)
	}
	var columns []string
	for _, field := range table.Fields {
		columns = append(columns, field.Name+" "+field.Type)
	}
	if has := fmt.Sprintf("%s, PRIMARY KEY (%s)", strings.Join(columns, ", "), strings.Join(table.PrimaryKey, ", ")); has != definition {
		return fmt.Errorf("the table %s has (%.200s), and a class needs (%s); keep clear of it with another namespace in the URL", table.Name, has, definition)
	}
	if table.Name != nameOf(class) {
		return fmt.Errorf("the class %s would share the table %s, since Oracle NoSQL ignores case in names; spell the class as the table, or rename it", class, table.Name)
	}
	return nil
}

// ensureTable creates a class's table if there is none.
func (s *Store) ensureTable(ctx context.Context, class string) error {
	if exists, err := s.HasTable(ctx, class); exists || err != nil {
		return err
	}
	table, err := s.table(class)
	if err != nil {
		return err
	}
	request := &nosqldb.TableRequest{Statement: fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s (%s)", table, definition)}
	_, err = s.client.DoTableRequestAndWait(request, tableWait, 100*time.Millisecond)
	// Another writer may have created it meanwhile, perhaps with other columns.
	if exists, vetErr := s.HasTable(ctx, class); exists || err == nil {
		return vetErr
	}
	if err = s.explain(err); s.namespace != "" && !s.IsTransient(err) {
		err = fmt.Errorf("%w; if the namespace is missing, run CREATE NAMESPACE %s", err, s.namespace)
	}
	return fmt.Errorf("cannot create the table %s: %w", table, err)
}
