package partition

import (
	"fmt"

	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// Split returns the attributes of a record's value. Each leaf goes to the first
// rule that selects it or a place above it. Split fails if a leaf has no rule,
// or the attributes are too large for a line. The attributes may share the value's memory.
func (rules Rules) Split(key string, whole []byte) ([]stream.Attr, error) {
	class, id := stream.SplitKey(key)
	if rules.ByField(class) {
		return record.Fields(whole), nil
	}
	var matching candidates
	for i, rule := range rules {
		if rule.class.matches(class) && rule.id.matches(id) {
			matching = append(matching, &rules[i])
		}
	}
	attrs, uncovered, ok := split(whole, matching, stream.MaxLine)
	if uncovered != nil {
		return nil, fmt.Errorf("no rule covers %s in %s; add the rule %s, or end the rules with ETF (/*/*/*)",
			uncovered, key, RuleFor(class, uncovered[:1]))
	} else if !ok {
		return nil, fmt.Errorf("split into its attributes, the record %.80s %w", key, ErrTooLarge)
	}
	return attrs, nil
}

// ByField reports whether the rules give every record of a class one attribute
// per top-level field.
func (rules Rules) ByField(class string) bool {
	for _, rule := range rules {
		if rule.class.matches(class) {
			return rule.id.wildcard && len(rule.steps) == 1 && rule.steps[0].anyField && !rule.leaves
		}
	}
	return len(rules) == 0
}

// candidates are the rules that match the path so far, and outrank any rule
// that selected a place above. They guide a splitter.
type candidates []*Rule

func (c candidates) choose(v []byte, depth int, _ bool) (candidates, bool) {
	leaf := value.IsLeaf(v)
	for i, rule := range c {
		if len(rule.steps) <= depth && (!rule.leaves || leaf && depth > 0) {
			return c[:i], true
		}
	}
	return c, depth == 0 && value.KindOf(v) != value.Object
}

func (c candidates) follow(step stream.Step, depth int, spare candidates) candidates {
	below := spare[:0]
	for _, rule := range c {
		if depth >= len(rule.steps) || rule.steps[depth].matches(step) {
			below = append(below, rule)
		}
	}
	return below
}

func (c candidates) goesDeeper() bool { return len(c) > 0 }
