package sql

import (
	"cmp"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/stream"
)

func (p *parser) class() (string, error) {
	t := p.next()
	if err := p.listed(t, "classes"); err != nil {
		return "", err
	}
	if t.kind == symbolToken || !stream.ValidClass(t.text) || t.is(reserved...) {
		return "", p.fail(t, `expected a class; write one that is named like a keyword in "quotes"`)
	}
	return p.scope.class(t.text), nil
}

// path reads a path as the operators spell it. As in nu, key is @key and time is @time.
func (p *parser) path() (string, error) {
	t := p.next()
	switch {
	case len(t.text) > mostNameBytes:
		return "", p.fail(t, longName, mostNameBytes)
	case !t.isName() || t.is(reserved...):
		return "", p.fail(t, `expected a path; write a field that is named like a keyword, or holds a space, in "double quotes"`)
	case t.kind == wordToken && p.scope.isOfProduct(t.text):
		return "", p.lacks(t, lackingProduct)
	}
	path, isColumn := p.scope.resolve(t)
	if p.scope.isClosed && !isColumn {
		var names []string
		for _, c := range p.scope.columns {
			names = append(names, c.name())
		}
		return "", p.fail(t, "the subquery has no column %.50s; it has %.200s", t.text, strings.Join(names, ", "))
	}
	return cmp.Or(p.scope.keyParts[path], path), nil
}

// attribute reads a path that can be read from a record.
func (p *parser) attribute() (string, error) {
	at := p.peek()
	path, err := p.path()
	if err == nil && isOfStream(path) {
		err = p.notOfRecord(at)
	}
	return path, err
}

func (p *parser) notOfRecord(at token) error {
	return p.fail(at, `%s belongs to the stream, and not to a record; write "%[1]s" for a field of that name`, at.text)
}

// resolve returns the path that a name stands for, and whether a subquery may be asked for it.
func (s scope) resolve(t token) (path string, isColumn bool) {
	name := t.text
	if t.kind == wordToken {
		name = s.path(name)
	}
	if c := s.column(name); c != nil && (t.kind == wordToken || s.isClosed || c.path[0] != '@') {
		return c.path, true
	}
	first := name[:stream.BareNameLen(name)]
	switch {
	case t.kind == quotedToken && (name == "key" || name == "time"):
		return "[" + string(jsontext.Quote(name)) + "]", false
	case t.kind == quotedToken:
		return fieldNamed(name), false
	case s.column(first) != nil:
		return s.column(first).path + name[len(first):], true
	case name == "key" || name == "time":
		return "@" + name, s.isFollowed
	}
	return name, false
}

// A column is one that a subquery, CHANGES or unnest gives.
type column struct{ heading, path string }

func (c column) name() string {
	if path, err := stream.ParsePath(c.heading); err == nil && len(path) == 1 && path[0].Field != "" {
		return path[0].Field
	}
	return c.heading
}

// column returns the column with a name, or nil. A subquery's user.city is also known as city.
func (s scope) column(name string) *column {
	for _, isAlike := range []func(c column) bool{
		func(c column) bool { return c.name() == name },
		func(c column) bool { return strings.EqualFold(c.name(), name) },
		func(c column) bool {
			return s.isClosed && (c.path == c.heading || c.path == fieldNamed(c.heading)) && strings.HasSuffix(c.heading, "."+name)
		},
	} {
		i := slices.IndexFunc(s.columns, isAlike)
		if i >= 0 && !slices.ContainsFunc(s.columns[i:], func(c column) bool { return isAlike(c) && c.path != s.columns[i].path }) {
			return &s.columns[i]
		}
	}
	return nil
}

// has reports whether the rows are known to have a field or column of that name.
func (s scope) has(name string) bool {
	return s.column(name) != nil || slices.Contains(s.fields, fieldNamed(fold(name, s.fields)))
}

// mayHave reports whether a constant may name a field, as 2020 does in a table with a column for each year.
func (s scope) mayHave(constant string) bool {
	isNumber := func(name string) bool { return jsontext.IsNumber([]byte(name)) }
	return s.has(constant) || isNumber(constant) && !s.isClosed && (s.fields == nil || slices.ContainsFunc(s.fields, isNumber))
}

// isColumn reports whether a word names a column, or a field together with its table.
func (s scope) isColumn(word string) bool {
	first, _, dotted := strings.Cut(word, ".")
	_, isAlias := s.aliases[strings.ToLower(first)]
	return dotted && isAlias || s.column(word) != nil
}

// isOfProduct reports whether a word picks one of the classes in FROM a, b, as if its records were pairs.
func (s scope) isOfProduct(word string) bool {
	first, _, dotted := strings.Cut(word, ".")
	_, isAlias := s.aliases[strings.ToLower(first)]
	isClass := isAlias || slices.Contains(s.read, first) && s.fields != nil && !slices.Contains(s.fields, first)
	return dotted && isClass && len(s.read) > 1 && s.partner == ""
}

// headingOf returns the heading of the column at a path, or "".
func (s scope) headingOf(path string) string {
	for part, copied := range s.keyParts {
		if copied == path {
			return groupedKeyPart(part)
		}
	}
	if i := slices.IndexFunc(s.columns, func(c column) bool { return c.path == path }); i >= 0 {
		return s.columns[i].heading
	}
	return ""
}
