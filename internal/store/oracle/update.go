package oracle

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/oracle/nosql-go-sdk/nosqldb/types"
)

// The compiled statement travels with each request, and grows with its clauses
// and their paths. Past these bounds a value is replaced whole.
const (
	maxClauses = 8
	maxSteps   = 8
)

// A clause is one part of an UPDATE. Each ? in its text stands for an argument,
// so a user's names and values stay data.
type clause struct {
	text string
	args []types.FieldValue
}

// then returns c with more text and arguments at its end.
func (c clause) then(text string, args ...types.FieldValue) clause {
	return clause{c.text + text, slices.Concat(c.args, args)}
}

// after returns c with a keyword before it.
func (c clause) after(keyword string) clause { return clause{keyword + " " + c.text, c.args} }

// difference returns the clauses that turn the value at path from before into
// after. ok is false if it is to be replaced whole.
func difference(path clause, before, after types.FieldValue) (clauses []clause, ok bool) {
	if len(path.args) >= maxSteps {
		return nil, false
	}
	switch after := after.(type) {
	case map[string]any:
		if before, ok := before.(map[string]any); ok {
			clauses = objectDifference(path, before, after)
			return clauses, len(clauses) <= maxClauses
		}
	case []any:
		if before, ok := before.([]any); ok {
			clauses = arrayDifference(path, before, after)
			return clauses, len(clauses) <= maxClauses
		}
	}
	return nil, false
}

func objectDifference(path clause, before, after map[string]any) (clauses []clause) {
	put := map[string]any{}
	for _, name := range slices.Sorted(maps.Keys(after)) {
		old, had := before[name]
		if had && reflect.DeepEqual(old, after[name]) {
			continue
		}
		if inner, ok := difference(path.then(".?", name), old, after[name]); ok && len(clauses)+len(inner) < maxClauses {
			clauses = append(clauses, inner...)
		} else {
			put[name] = after[name]
		}
	}
	if len(put) > 0 {
		clauses = append(clauses, path.after("PUT").then(" ?", put))
	}
	for _, name := range slices.Sorted(maps.Keys(before)) {
		if _, stays := after[name]; !stays {
			clauses = append(clauses, path.after("REMOVE").then(".?", name))
		}
	}
	return clauses
}

func arrayDifference(path clause, before, after []any) (clauses []clause) {
	shared := min(len(before), len(after))
	for i := 0; i < shared && len(clauses) <= maxClauses; i++ {
		if reflect.DeepEqual(before[i], after[i]) {
			continue
		}
		element := path.then("[?]", i)
		if inner, ok := difference(element, before[i], after[i]); ok {
			clauses = append(clauses, inner...)
		} else {
			clauses = append(clauses, element.after("SET").then(" = ?", after[i]))
		}
	}
	switch {
	case len(after) > shared:
		// ADD may leave out the position, but the parser then takes the variable for it.
		clauses = append(clauses, path.after("ADD").then(" ? ?[]", shared, after[shared:]))
	case len(before) > shared:
		clauses = append(clauses, path.after("REMOVE").then("[?:]", shared))
	}
	return clauses
}

// updateStatement returns the UPDATE that applies clauses to a row if it has
// the version was, and the values of its variables.
func updateStatement(table, id string, was, now int64, clauses []clause) (string, map[string]types.FieldValue) {
	whole := clause{"UPDATE " + table + " t SET t.version = ?", []types.FieldValue{now}}
	for _, c := range clauses {
		whole = whole.then(", "+c.text, c.args...)
	}
	whole = whole.then(" WHERE t.id = ? AND t.version = ?", id, was)

	declarations, text, variables := "DECLARE ", whole.text, map[string]types.FieldValue{}
	for i, arg := range whole.args {
		name, kind := fmt.Sprint("$v", i), "JSON"
		switch arg.(type) {
		case string:
			kind = "STRING"
		case int: // a position, since a record's integers have sized types
			kind = "INTEGER"
		case int64:
			kind = "LONG"
		}
		declarations += name + " " + kind + "; "
		text, variables[name] = strings.Replace(text, "?", name, 1), arg
	}
	return declarations + text, variables
}
