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

var (
	selectRows = regexp.MustCompile(`^SELECT (\*|id) FROM (\S+)$`)
	updateRow  = regexp.MustCompile(`^DECLARE (?:\$\w+ [A-Z]+; )+UPDATE (\S+) t (.*) WHERE t\.id = (\$\w+) AND t\.version = (\$\w+)$`)
	// The parts are the keyword, the column, the steps into it, and the rest.
	updateClause = regexp.MustCompile(`^([A-Z]+) t\.(\w+)((?:\.\$\w+|\[\$\w+\])*)(.*)$`)
	variable     = regexp.MustCompile(`\$\w+`)
)

// tableOf returns the table of a statement, or else the reply that refuses it.
func (p *Proxy) tableOf(statement string) (*table, object) {
	var name string
	if match := selectRows.FindStringSubmatch(statement); match != nil {
		name = match[2]
	} else if match := updateRow.FindStringSubmatch(statement); match != nil {
		name = match[1]
	} else {
		return nil, refusal(nosqlerr.IllegalArgument, "cannot parse %s", statement)
	}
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
	if match := selectRows.FindStringSubmatch(statement); match != nil {
		last, _ := payload[nosqldb.CONTINUATION_KEY].([]byte)
		t.page(reply, string(last), match[1] == "id")
		return reply
	}
	variables := object{}
	for _, bound := range payload[nosqldb.BIND_VARIABLES].([]any) {
		variables[bound.(object)[nosqldb.NAME].(string)] = bound.(object)[nosqldb.VALUE]
	}
	match, updated := updateRow.FindStringSubmatch(statement), int32(0)
	if r := t.rows[variables[match[3]].(string)]; r != nil && r.values["version"] == variables[match[4]] {
		for clause := range strings.SplitSeq(match[2], ", ") {
			r.apply(clause, variables)
		}
		r.version, updated = p.nextVersion(), 1
		p.updates++
	}
	reply[nosqldb.QUERY_RESULTS] = []any{object{"NumRowsUpdated": updated}}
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

// apply makes the change of one clause. It panics at a path that leads nowhere.
func (r *row) apply(clause string, variables object) {
	bound := func(text string) (values []any) {
		for _, name := range variable.FindAllString(text, -1) {
			values = append(values, variables[name])
		}
		return values
	}
	match := updateClause.FindStringSubmatch(clause)
	path, args := append([]any{match[2]}, bound(match[3])...), bound(match[4])
	var change func(target any) any
	switch form := match[1] + variable.ReplaceAllString(match[4], "?"); form {
	case "SET = ?":
		change = func(any) any { return args[0] }
	case "PUT ?":
		change = func(target any) any {
			maps.Copy(target.(object), args[0].(object))
			return target
		}
	case "ADD ? ?[]":
		change = func(target any) any { return slices.Insert(target.([]any), int(args[0].(int32)), args[1].([]any)...) }
	case "REMOVE[?:]":
		change = func(target any) any { return target.([]any)[:args[0].(int32)] }
	case "REMOVE":
		name := path[len(path)-1].(string)
		path, change = path[:len(path)-1], func(target any) any {
			delete(target.(object), name)
			return target
		}
	default:
		panic("the fake lacks the clause " + form)
	}
	changeAt(r.values, path, change)
}

func changeAt(v any, path []any, change func(target any) any) any {
	if len(path) == 0 {
		return change(v)
	}
	switch step := path[0].(type) {
	case string:
		v.(object)[step] = changeAt(v.(object)[step], path[1:], change)
	case int32:
		v.([]any)[step] = changeAt(v.([]any)[step], path[1:], change)
	}
	return v
}
