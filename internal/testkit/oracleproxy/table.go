package oracleproxy

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"

	"github.com/oracle/nosql-go-sdk/nosqldb"
	"github.com/oracle/nosql-go-sdk/nosqldb/nosqlerr"
	"github.com/oracle/nosql-go-sdk/nosqldb/types"
)

const (
	active   = int32(types.Active)
	creating = int32(types.Creating)
	dropped  = int32(types.Dropped)
)

// A table has the string id as its primary key.
type table struct {
	serial  int
	schema  string
	columns []string
	rows    map[string]*row
}

type row struct {
	values  object
	version []byte
}

var (
	createNamespace = regexp.MustCompile(`^CREATE NAMESPACE IF NOT EXISTS ([a-zA-Z][\w.]*)$`)
	createTable     = regexp.MustCompile(`^CREATE TABLE IF NOT EXISTS ((?:([\w.]+):)?([a-zA-Z]\w*)) \((.*), PRIMARY KEY \(id\)\)$`)
	dropTable       = regexp.MustCompile(`^DROP TABLE (\S+)$`)
)

func (p *Proxy) createNamespace(statement string) object {
	match := createNamespace.FindStringSubmatch(statement)
	if match == nil {
		return refusal(nosqlerr.IllegalArgument, "cannot parse %s", statement)
	}
	p.namespaces[strings.ToLower(match[1])] = true
	return object{nosqldb.SYSOP_STATE: int32(0)} // complete
}

func (p *Proxy) defineTable(statement string) object {
	if match := dropTable.FindStringSubmatch(statement); match != nil {
		delete(p.tables, strings.ToLower(match[1]))
		return object{nosqldb.TABLE_NAME: match[1], nosqldb.TABLE_STATE: dropped}
	}
	match := createTable.FindStringSubmatch(statement)
	if match == nil {
		return refusal(nosqlerr.IllegalArgument, "cannot parse %s", statement)
	}
	fullName, namespace, name, columns := match[1], match[2], match[3], match[4]
	if !p.namespaces[strings.ToLower(namespace)] {
		return refusal(nosqlerr.IllegalArgument, "Namespace does not exist: %s", namespace)
	}
	if p.tables[strings.ToLower(fullName)] != nil {
		return object{nosqldb.TABLE_NAME: fullName, nosqldb.TABLE_STATE: active}
	}
	p.serial++
	t := &table{serial: p.serial, rows: map[string]*row{}}
	var fields []string
	for column := range strings.SplitSeq(columns, ", ") {
		column, kind, _ := strings.Cut(column, " ")
		t.columns = append(t.columns, column)
		fields = append(fields, fmt.Sprintf(`{"name":%q,"type":%q,"nullable":%t}`, column, kind, column != "id"))
	}
	t.schema = fmt.Sprintf(`{"json_version":1,"type":"table","name":%q,"shardKey":["id"],"primaryKey":["id"],"fields":[%s]}`, name, strings.Join(fields, ","))
	p.tables[strings.ToLower(fullName)] = t
	return object{nosqldb.TABLE_NAME: fullName, nosqldb.TABLE_STATE: creating, nosqldb.OPERATION_ID: fmt.Sprint(p.serial)}
}

func idIn(values any) string { return values.(object)["id"].(string) }

// matches reports whether a row, which may be nil, has the version that a request may ask for.
func (r *row) matches(payload object) bool {
	wanted, conditional := payload[nosqldb.ROW_VERSION].([]byte)
	return !conditional || r != nil && bytes.Equal(r.version, wanted)
}

func (t *table) get(payload object) object {
	if found := t.rows[idIn(payload[nosqldb.KEY])]; found != nil {
		return object{nosqldb.ROW: object{nosqldb.VALUE: found.values, nosqldb.ROW_VERSION: found.version}}
	}
	return object{}
}

func (t *table) put(payload object, ifAbsent bool, version []byte) object {
	given := payload[nosqldb.VALUE].(object)
	if old := t.rows[idIn(given)]; !old.matches(payload) || ifAbsent && old != nil {
		return object{}
	}
	values := object{}
	for _, column := range t.columns {
		values[column] = sqlNull{}
		if v, has := given[column]; has {
			values[column] = v
		}
	}
	t.rows[idIn(given)] = &row{values, version}
	return object{nosqldb.ROW_VERSION: version}
}

func (t *table) delete(payload object) object {
	id := idIn(payload[nosqldb.KEY])
	deleted := t.rows[id] != nil && t.rows[id].matches(payload)
	if deleted {
		delete(t.rows, id)
	}
	return object{nosqldb.SUCCESS: deleted}
}
