package sql

import (
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/condition"
	"github.com/deltapipe/deltapipe/internal/model/expression"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/stream"
)

// A Class is what the database knows of one.
type Class struct {
	Name string
	// Fields are the top-level ones, spelled as paths. A database from an earlier release may know none.
	Fields []string
	// HasAllFields is set unless those are unknown, or too many to list.
	HasAllFields bool
	First        stream.Time
}

// A scope gives the names in a query their meaning. That depends on FROM, which
// may come last, so a query is parsed once without a scope and then with one.
type scope struct {
	classes []Class
	// read are the classes that the query reads, and fields are theirs.
	read, fields []string
	partner      string // the class after JOIN
	aliases      map[string]string
	// isField has the reading of each bare word that the records have settled, by its offset.
	isField map[int]bool

	columns []column
	// isDerived is set if the rows are those of a subquery, CHANGES or LIVES. If it listsColumns,
	// * stands for the columns, and if it isClosed, no other name can be read.
	isDerived, listsColumns, isClosed bool
	// isFollowed is set if a function over time follows the rows, which so have a key and a time.
	isFollowed bool
	isPending  bool // it is noScope
	// keyParts has the fields that stand in for @key and @id.
	keyParts map[string]string
	now      stream.Time
}

// noScope lets every query parse that some scope would: time may yet be a column like any other.
var noScope = scope{columns: changeColumns[:1], isPending: true}

// newScope needs the subquery compiled, if there is one.
func (c *compiler) newScope() scope {
	s := scope{
		classes: c.options.Classes, aliases: map[string]string{}, isField: map[int]bool{}, keyParts: map[string]string{},
		isDerived: !c.isOfClasses(), now: c.options.Now,
	}
	for _, name := range c.classes {
		s.read = append(s.read, s.class(name))
	}
	if c.join != nil {
		s.partner = s.class(c.join.class)
		s.read = append(s.read, s.partner)
	}
	for name, class := range c.aliases {
		s.aliases[name] = s.class(class)
	}
	for _, class := range s.classes {
		if c.classes == nil || slices.Contains(s.read, class.Name) {
			s.fields = append(s.fields, class.Fields...)
		}
	}
	s.fields = distinct(s.fields)
	switch {
	case c.inner != nil:
		s.columns, s.fields, s.isFollowed = c.inner.columns, nil, c.inner.isFollowed
		s.isClosed, s.listsColumns = !c.inner.star, !c.inner.star
		if c.inner.star {
			s.fields = c.inner.scope.fields
		}
	case c.operator == "epsilon":
		s.columns, s.listsColumns = changeColumns, true
	}
	if c.unnest != nil {
		s.columns = append(slices.Clip(s.columns), column{c.unnest.heading, fieldNamed(c.unnest.heading)})
	}
	return s
}

// fold returns the one of known that name is, if letter case is ignored and that leaves no doubt.
func fold(name string, known []string) string {
	alike := slices.DeleteFunc(slices.Clone(known), func(other string) bool { return !strings.EqualFold(name, other) })
	if len(alike) != 1 {
		return name
	}
	return alike[0]
}

func (s scope) class(name string) string {
	var names []string
	for _, class := range s.classes {
		names = append(names, class.Name)
	}
	return fold(name, names)
}

// path spells an unquoted path as the records have it. Without a JOIN, it drops the name of the class.
func (s scope) path(text string) string {
	first := text[:stream.BareNameLen(text)]
	rest, dotted := strings.CutPrefix(text[len(first):], ".")
	class, isAlias := s.aliases[strings.ToLower(first)]
	if !isAlias {
		class = fold(first, s.read)
	}
	switch isClass := slices.Contains(s.read, class); {
	case !dotted || !isAlias && !isClass:
	case s.partner != "" && isClass && rest != "time" && (rest != "key" || class == s.partner):
		return class + "." + s.field(rest)
	case isAlias, s.partner != "", len(s.read) == 1 && !slices.Contains(s.fields, s.field(first)):
		return s.field(rest)
	}
	return s.field(text)
}

func (s scope) field(text string) string {
	first := text[:stream.BareNameLen(text)]
	if first == "key" || first == "time" {
		return text
	}
	name := fold(first, s.fields)
	if !slices.Contains(s.fields, name) {
		name = fold(first, []string{"key", "time"})
	}
	return name + text[len(first):]
}

// A bareWord stands unquoted after =, as in the paper's type=queue.
type bareWord struct {
	token
	left *node
}

// settleWords asks the records about each bare word that also names a field. It is
// that field if every record has it, and the left side never holds the word.
func (c *compiler) settleWords(s scope) error {
	for _, word := range c.words {
		path := s.path(word.text)
		if class, rest, dotted := strings.Cut(path, "."); dotted && s.partner != "" && slices.Contains(s.read, class) {
			path = rest
		}
		if !slices.Contains(s.fields, path[:stream.BareNameLen(path)]) || hasCalls(word.left) {
			continue
		}
		field, spelled := term{tree: pathNode(s.path(word.text))}, term{tree: expression.NewNode(expression.Call, "string", word.left)}
		isText := binary(binary(field, "==", null), "||", binary(spelled, "==", textTerm(word.text)))
		test, err := condition.FromTree(runnable(isText.tree))
		if err != nil {
			return err
		}
		probe := compiler{job: c.job, keyCopies: c.keyCopies}
		probe.query = &query{from: c.from, star: true, join: c.join, window: c.window, conditions: condition.All{test}, offsets: c.offsets}
		if err := probe.read(); err != nil {
			return err
		}
		found, err := c.options.FirstKey(append(probe.pipeline, firstKey))
		if err != nil {
			return err
		}
		s.isField[word.offset] = found == ""
	}
	return nil
}

// firstKey ends a pipeline that only looks for a record.
var firstKey = operator.Call{Name: "nu", Args: []string{"key"}}.WithSwitch("no-header").With("limit", "1")
