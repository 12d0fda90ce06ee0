package oracleproxy

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/oracle/nosql-go-sdk/nosqldb"
	"github.com/oracle/nosql-go-sdk/nosqldb/nosqlerr"
)

const pageSize = 100

var selectRows = regexp.MustCompile(`^SELECT (\*|id) FROM (\S+)$`)

// tableOf returns the table of a statement, or else the reply that refuses it.
func (p *Proxy) tableOf(statement string) (*table, object) {
	match := selectRows.FindStringSubmatch(statement)
	if match == nil {
		return nil, refusal(nosqlerr.IllegalArgument, "cannot parse %s", statement)
	}
	name := match[2]
	if t := p.tables[strings.ToLower(name)]; t != nil {
		return t, nil
	}
	return nil, refusal(nosqlerr.TableNotFound, "Table not found: %s", name)
}

// prepare returns the table's number and the text, where a real proxy returns a plan.
func (p *Proxy) prepare(statement string) object {
	t, refused := p.tableOf(statement)
	if t == nil {
		return refused
	}
	return object{nosqldb.PREPARED_QUERY: fmt.Appendf(nil, "%d %s", t.serial, statement)}
}

func (p *Proxy) query(payload object) object {
	reply := object{}
	plan, prepared := payload[nosqldb.PREPARED_QUERY].([]byte)
	if !prepared {
		reply = p.prepare(payload[nosqldb.STATEMENT].(string))
		if plan, prepared = reply[nosqldb.PREPARED_QUERY].([]byte); !prepared {
			return reply
		}
	}
	serial, statement, _ := strings.Cut(string(plan), " ")
	t, refused := p.tableOf(statement)
	if t == nil {
		return refused
	} else if serial != fmt.Sprint(t.serial) {
		return refusal(nosqlerr.IllegalArgument, "the query must be prepared again")
	}
	last, _ := payload[nosqldb.CONTINUATION_KEY].([]byte)
	t.page(reply, string(last), strings.HasPrefix(statement, "SELECT id "))
	return reply
}

// page adds to a reply the rows that come after the id last.
func (t *table) page(reply object, last string, onlyIDs bool) {
	rows := []any{}
	for _, id := range slices.Sorted(maps.Keys(t.rows)) {
		switch {
		case id <= last:
		case onlyIDs:
			rows = append(rows, object{"id": id})
		default:
			rows = append(rows, t.rows[id].values)
		}
		if len(rows) == pageSize {
			reply[nosqldb.CONTINUATION_KEY] = []byte(id)
			break
		}
	}
	reply[nosqldb.QUERY_RESULTS] = rows
}
