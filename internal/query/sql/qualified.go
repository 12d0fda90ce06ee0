package sql

import (
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/condition"
	"github.com/deltapipe/deltapipe/internal/model/expression"
	"github.com/deltapipe/deltapipe/internal/model/record"
)

// A layout tells where the paths of a join's two sides will be, such as job.cores and user.name.
//
// Such a path can always be a copy, a field of that very name which only the records of its class have. But copying
// costs more than the join. So if chi can be told what to add, a record keeps its own paths, and chi names its partner's.
type layout struct {
	*compiler
	// moves is set if copies are avoided, and isNamed if chi adds only the paths in gained and renamed.
	moves, isNamed  bool
	gained, renamed []string

	// kept and formulas are for the pi before chi. moved has the new spelling of the paths that get one.
	kept, formulas []string
	moved          map[string]string
}

// qualifier splits a path such as user.name. The class is "" if the path starts with none of the join's.
func (c *compiler) qualifier(path string) (class, rest string) {
	class, rest, _ = strings.Cut(path, ".")
	if rest == "" || class != c.join.class && !slices.Contains(c.classes, class) {
		return "", path
	}
	return class, rest
}

func (c *compiler) isQualified(path string) bool {
	class, _ := c.qualifier(path)
	return class != ""
}

// has reports whether one side of the join is known to have a path's field.
func (c *compiler) has(ofPartner bool, path string) bool {
	return slices.ContainsFunc(c.options.Classes, func(class Class) bool {
		isRead := class.Name == c.join.class || c.classes == nil || slices.Contains(c.classes, class.Name)
		return isRead && (class.Name == c.join.class) == ofPartner && slices.Contains(class.Fields, record.TopField(path))
	})
}

// newLayout is given the paths that are read after the join, and those that it matches.
func (c *compiler) newLayout(read, matched []string) *layout {
	l := &layout{compiler: c, moved: map[string]string{}}
	plain := slices.DeleteFunc(slices.Clone(read), func(path string) bool { return c.isQualified(path) || slices.Contains(matched, path) })
	l.gained = slices.DeleteFunc(slices.Clone(plain), func(path string) bool { return !c.has(true, path) })
	knowsPartner := slices.ContainsFunc(c.options.Classes, func(class Class) bool { return class.Name == c.join.class && class.HasAllFields })
	l.moves = !c.star && c.unnest == nil && slices.ContainsFunc(slices.Concat(read, matched), c.isQualified) && (len(plain) == 0 || knowsPartner)
	// chi refuses a path that it is given if the two sides differ in it.
	l.isNamed = l.moves || !c.star && slices.ContainsFunc(l.gained, func(path string) bool { return c.has(false, path) })
	return l
}

// placeRead sees to a path that is read after the join.
func (l *layout) placeRead(path string) error {
	class, rest := l.qualifier(path)
	isShared := func(gained string) bool { return record.TopField(gained) == record.TopField(rest) }
	switch {
	case class == "":
	case class == l.join.class && l.moves:
		l.renamed, l.moved[path] = append(l.renamed, fieldNamed(path)+"="+rest), fieldNamed(path)
	case class == l.join.class:
		l.gained = append(l.gained, fieldNamed(path))
		return l.copy(path)
	case l.moves && len(l.classes) == 1 && !slices.ContainsFunc(l.gained, isShared):
		l.moved[path] = rest
	default:
		return l.copy(path)
	}
	l.kept = append(l.kept, rest)
	return nil
}

// placeMatched returns how chi reads a path of USING or ON.
func (l *layout) placeMatched(path string) (string, error) {
	class, rest := l.qualifier(path)
	if class != "" && (!l.moves || class != l.join.class && len(l.classes) > 1) {
		return path, l.copy(path)
	}
	if isOfValue(rest) {
		l.kept = append(l.kept, rest)
	}
	return rest, nil
}

func (l *layout) copy(path string) error {
	class, rest := l.qualifier(path)
	isOfClass := expression.NewNode(expression.Binary, "==", pathNode("@class"), expression.NewNode(expression.String, class))
	value := expression.NewNode(expression.Conditional, "", isOfClass, pathNode(rest), null.tree)
	formula, err := l.formula(l.itemAt("JOIN"), fieldNamed(path), value)
	l.formulas, l.scratch = append(l.formulas, formula), distinct(append(l.scratch, fieldNamed(path)))
	return err
}

// respell gives the items and conditions the paths that have moved.
func (l *layout) respell() (err error) {
	respelled := func(tree *node) *node {
		return rewrite(tree, func(n *node) *node {
			if path := l.moved[pathOf(n)]; path != "" {
				return pathNode(path)
			}
			return nil
		})
	}
	for _, it := range present(slices.Concat(l.needed, l.groups)) {
		it.tree = respelled(it.tree)
	}
	for i, test := range l.conditions {
		if tree := respelled(test.Tree()); !tree.Equal(test.Tree()) {
			if l.conditions[i], err = condition.FromTree(runnable(tree)); err != nil {
				return l.fail(l.itemAt("WHERE"), "%v", err)
			}
		}
	}
	return nil
}
