package cassandra

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	gocql "github.com/apache/cassandra-gocql-driver/v2"

	"github.com/deltapipe/deltapipe/internal/store"
)

var schemaName = regexp.MustCompile(`^\w{1,48}$`)

const schemaNameRule = "up to 48 characters of a-z, A-Z, 0-9 and _"

// Table returns the name of a class's table. It must be quoted in a statement,
// since each version of CQL reserves more words.
func Table(class string) string { return strings.ReplaceAll(class, "-", "_") }

// CheckClass explains why a class can have no table, or returns nil.
func CheckClass(class string) error {
	if !schemaName.MatchString(Table(class)) {
		return fmt.Errorf("a Cassandra table's name is %s; rename the class %.80s", schemaNameRule, class)
	}
	return nil
}

// classComment starts a table's comment, which tells A-b's table from A_b's.
const classComment = "deltapipe class "

// CreateTable returns the statement that gives a class its table, which is spelled as given.
func CreateTable(table, class string) string {
	return fmt.Sprintf(`CREATE TABLE IF NOT EXISTS %s ("id" text PRIMARY KEY, "attributes" map<text, text>) WITH comment = '%s';`,
		table, classComment+class)
}

// SharedTable is the error for two classes whose names differ only in - and _.
func SharedTable(class, other string) error {
	return fmt.Errorf("the classes %s and %s would share the table %s; rename one", class, other, Table(class))
}

var (
	errNoTable  = errors.New("the table has just been dropped")
	errNotReady = errors.New("the table is being created or dropped")
)

// lacksTable reports whether the server knew no such table. Only its words tell
// that apart from other refusals, and they differ between its versions.
func lacksTable(err error) bool {
	code := codeOf(err)
	return (code == gocql.ErrCodeInvalid || code == gocql.ErrCodeServer) &&
		slices.ContainsFunc([]string{"does not exist", "unconfigured table", "Unknown CF"}, func(words string) bool {
			return strings.Contains(err.Error(), words)
		})
}

// A table is where the statements about one class go.
type table struct {
	session *gocql.Session
	name    string // quoted, with its keyspace
}

// query prepares a statement in which TABLE stands for t.
func (t table) query(statement string, values ...any) *gocql.Query {
	return t.session.Query(strings.Replace(statement, "TABLE", t.name, 1), values...)
}

func (s *Store) qualified(class string) string { return fmt.Sprintf("%q.%q", s.keyspace, Table(class)) }

// withTable runs use on a class's table, or returns errNoTable.
func (s *Store) withTable(ctx context.Context, class string, use func(table) error) error {
	if err := CheckClass(class); err != nil {
		return err
	}
	return s.withSession(ctx, func(session *gocql.Session) error {
		if _, known := s.vetted.Load(class); !known {
			if err := s.vet(ctx, session, class); err != nil {
				return err
			}
		}
		err := use(table{session, s.qualified(class)})
		if !lacksTable(err) {
			return err
		}
		// The schema lists a new table a moment before it can be used.
		return cmp.Or(s.vet(ctx, session, class), errNotReady)
	})
}

// withNewTable is withTable, and creates the table if it is missing.
func (s *Store) withNewTable(ctx context.Context, class string, use func(table) error) error {
	if err := s.withTable(ctx, class, use); !errors.Is(err, errNoTable) && !errors.Is(err, errNotReady) {
		return err
	}
	// This also waits for a creation that is under way, and until the nodes agree on the schema.
	_, err, _ := s.creating.Do(class, func() (any, error) {
		return nil, s.withSession(ctx, func(session *gocql.Session) error {
			return session.Query(CreateTable(s.qualified(class), class)).ExecContext(ctx)
		})
	})
	if err != nil {
		return err
	}
	return s.withTable(ctx, class, use)
}

const ofTable = ` WHERE keyspace_name = ? AND table_name = ?`

// vet checks that a class's table exists, is not another class's, and has our layout.
func (s *Store) vet(ctx context.Context, session *gocql.Session, class string) error {
	s.vetted.Delete(class)
	var comment string
	err := session.Query(`SELECT comment FROM system_schema.tables`+ofTable, s.keyspace, Table(class)).ScanContext(ctx, &comment)
	if errors.Is(err, gocql.ErrNotFound) {
		return errNoTable
	} else if err != nil {
		return err
	}
	if owner, named := strings.CutPrefix(comment, classComment); named && owner != class && Table(owner) == Table(class) {
		return SharedTable(owner, class)
	}
	var needed []string // the key's columns and the map, in the order of their names
	columns := session.Query(`SELECT column_name, kind, type FROM system_schema.columns`+ofTable, s.keyspace, Table(class)).IterContext(ctx)
	for name, kind, itsType := "", "", ""; columns.Scan(&name, &kind, &itsType); {
		if name == "attributes" || kind != "regular" {
			needed = append(needed, name+" "+itsType)
		}
	}
	if err := columns.Close(); err != nil {
		return err
	} else if len(needed) == 0 {
		return errNoTable
	}
	if strings.Join(needed, ", ") != "attributes map<text, text>, id text" {
		return fmt.Errorf("the table %s is not (id text PRIMARY KEY, attributes map<text, text>); use another keyspace, or rename the class", s.qualified(class))
	}
	s.vetted.Store(class, true)
	return nil
}

// HasTable reports whether a class has a table.
func (s *Store) HasTable(ctx context.Context, class string) (bool, error) {
	err := s.withSession(ctx, func(session *gocql.Session) error { return s.vet(ctx, session, class) })
	return err == nil, unlessNoTable(err)
}

// Describe tells of what a table has and a new one would not.
func (s *Store) Describe(ctx context.Context, class string, _ bool) ([]byte, error) {
	return nil, s.withSession(ctx, func(session *gocql.Session) error {
		for _, part := range []struct {
			query string
			usual int
			lacks store.Lacking
		}{
			{`SELECT COUNT(*) FROM system_schema.indexes`, 0, "its indexes"},
			{`SELECT COUNT(*) FROM system_schema.columns`, 2, "its other columns"},
			{`SELECT default_time_to_live FROM system_schema.tables`, 0, "its time to live"},
		} {
			var n int
			if err := session.Query(part.query+ofTable, s.keyspace, Table(class)).ScanContext(ctx, &n); err != nil {
				return err
			} else if n > part.usual {
				return part.lacks
			}
		}
		return nil
	})
}

// unlessNoTable serves those to whom a missing table is an empty one.
func unlessNoTable(err error) error {
	if errors.Is(err, errNoTable) {
		return nil
	}
	return err
}
