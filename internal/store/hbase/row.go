package hbase

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/tsuna/gohbase/pb"

	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/stream"
)

// Family is the column family that holds a block's entries.
const Family = "e"

const (
	maxRowKey = 32767
	// A Java client finds a row's region by the key TABLE,ROW,99999999999999, which must fit too.
	lookupOverhead = 16
	maxTableName   = 255       // a table is a directory of that name
	maxCell        = 10 << 20  // hbase.server.keyvalue.maxsize
	cellOverhead   = 25        // the lengths, family, time and type
	maxRecord      = 255 << 20 // hbase.ipc.max.request.size, less room for the rest of a request
)

var (
	legalTable = regexp.MustCompile(`^\w[\w.-]*$`)
	unescaper  = strings.NewReplacer("%25", "%", "%3A", ":")
)

// Qualifier returns the name of a field's column. It has no colon, which the
// shell would read as the start of a converter's name.
func Qualifier(field string) string {
	if !isOurs(field) {
		return field
	}
	return stream.EscapeIDPart(field)
}

// isOurs tells an attribute's path from a name that another program chose, such as "50%".
func isOurs(field string) bool { return store.PathOf(field).String() == field }

// CheckClass explains why a class cannot name a table, or returns nil.
func CheckClass(class string) error {
	switch {
	case !legalTable.MatchString(class) || len(class) > maxTableName:
		return fmt.Errorf("an HBase table's name is up to 255 of a-z, A-Z, 0-9, _ and, after the first, -; rename the class %.80s", class)
	case class == "zookeeper":
		return errors.New("HBase allows no table named zookeeper; rename the class")
	}
	return nil
}

// CheckID explains why an id cannot be a row's key in a table, or returns nil.
func CheckID(table, id string) error {
	if limit := maxRowKey - lookupOverhead - len(table); len(id) > limit {
		return fmt.Errorf("its id takes %d bytes, over the %d that HBase's limit of 32767 leaves in this table; choose a shorter one", len(id), limit)
	}
	return nil
}

// CheckCell returns the size of an attribute's cell, and an error if that is too much.
func CheckCell(id string, attr stream.Attr) (size int, err error) {
	field := store.Field(attr.Name)
	if size = cellOverhead + len(id) + len(Qualifier(field)) + len(store.Bare(attr.Value)); size > maxCell {
		err = fmt.Errorf("%.100s takes %d bytes, over HBase's default limit of 10 MiB a cell; split it with noam-partition", field, size)
	}
	return size, err
}

// Check explains why r does not fit in a row, or returns nil.
func (s *Store) Check(r *record.Record) error {
	class, id := stream.SplitKey(r.Key)
	if err := cmp.Or(CheckClass(class), CheckID(s.tableName(class), id), checkCells(id, r.Attrs())); err != nil {
		return fmt.Errorf("%.200s does not fit: %w", r.Key, err)
	}
	return nil
}

func checkCells(id string, attrs []stream.Attr) error {
	total := 0
	for _, attr := range attrs {
		size, err := CheckCell(id, attr)
		if err != nil {
			return err
		}
		total += size
	}
	if total > maxRecord {
		return fmt.Errorf("its cells take %d bytes, over the 255 MiB that one request to HBase holds; "+store.ExtractHint, total)
	}
	return nil
}

func decode(key string, cells []*pb.Cell) *store.Block {
	fields := make([]stream.Attr, len(cells))
	for i, cell := range cells {
		var err error
		if fields[i].Name, err = fieldOf(string(cell.Qualifier)); err == nil {
			fields[i].Value, err = store.FromBare(string(cell.Value))
		}
		if err != nil {
			return store.Unreadable(key, fmt.Errorf("%.200s: cannot read the column %.80q: %w; move it out of the family %s", key, cell.Qualifier, err, Family))
		}
	}
	return store.NewBlock(key, fields)
}

// fieldOf undoes Qualifier.
func fieldOf(qualifier string) (string, error) {
	switch {
	case !utf8.ValidString(qualifier):
		return "", errors.New("its name is not UTF-8")
	case !strings.ContainsAny(qualifier, "%:"):
		return qualifier, nil
	}
	for _, field := range []string{unescaper.Replace(qualifier), qualifier} {
		if Qualifier(field) == qualifier {
			return field, nil
		}
	}
	return "", fmt.Errorf("that path's column is spelled %.80s", Qualifier(qualifier))
}
