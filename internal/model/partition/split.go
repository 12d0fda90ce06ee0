package partition

import (
	"fmt"
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// Split returns the attributes of a record's value. Each leaf goes to the first
// rule that selects it or a place above it. Split fails if a leaf has no rule.
// The attributes may share the value's memory.
func (rules Rules) Split(key string, whole []byte) ([]stream.Attr, error) {
	class, id := stream.SplitKey(key)
	if rules.ByField(class) {
		return record.Fields(whole), nil
	}
	s := splitter{rules: rules, key: key}
	var candidates []int
	for i, rule := range rules {
		if rule.class.matches(class) && rule.id.matches(id) {
			candidates = append(candidates, i)
		}
	}
	_, err := s.visit(whole, candidates, false)
	return slices.DeleteFunc(s.attrs, func(attr stream.Attr) bool { return attr.Value == nil }), err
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

type splitter struct {
	rules Rules
	key   string
	path  stream.Path
	attrs []stream.Attr
}

// visit splits the value at s.path. candidates are the rules that match the
// path so far and outrank any rule that selected a place above, which owned
// tells of. It returns what is left for that owner, or nil.
func (s *splitter) visit(v []byte, candidates []int, owned bool) ([]byte, error) {
	depth, leaf := len(s.path), value.IsLeaf(v)
	chosen := slices.IndexFunc(candidates, func(i int) bool {
		rule := s.rules[i]
		return len(rule.steps) <= depth && (!rule.leaves || leaf && depth > 0)
	})
	if chosen >= 0 || depth == 0 && value.KindOf(v) != value.Object {
		if chosen >= 0 {
			candidates = candidates[:chosen]
		}
		// The slot is taken first so that attributes come in the value's order.
		slot := len(s.attrs)
		s.attrs = append(s.attrs, stream.Attr{Name: s.path.String()})
		rest, err := s.prune(v, candidates, true)
		s.attrs[slot].Value = rest
		return nil, err
	}
	if leaf && !owned && depth > 0 {
		return nil, s.uncovered()
	}
	return s.prune(v, candidates, owned)
}

// prune returns v without what the candidates take from inside it.
func (s *splitter) prune(v []byte, candidates []int, owned bool) ([]byte, error) {
	if value.IsLeaf(v) || owned && len(candidates) == 0 {
		return v, nil
	}
	depth, kind := len(s.path), value.KindOf(v)
	var kept []value.Member
	var below []int
	for _, member := range value.Members(v) {
		below = below[:0]
		for _, i := range candidates {
			if steps := s.rules[i].steps; depth >= len(steps) || steps[depth].matches(member.Step) {
				below = append(below, i)
			}
		}
		s.path = append(s.path, member.Step)
		rest, err := s.visit(member.Value, below, owned)
		if s.path = s.path[:depth]; err != nil {
			return nil, err
		}
		if rest != nil {
			// Null holds the place of the elements that were taken before this one.
			for len(kept)+1 < member.Step.Position {
				kept = append(kept, value.Member{})
			}
			kept = append(kept, value.Member{Step: member.Step, Value: rest})
		}
	}
	if len(kept) == 0 {
		return nil, nil
	}
	return value.Join(kind, kept), nil
}

func (s *splitter) uncovered() error {
	class, _ := stream.SplitKey(s.key)
	return fmt.Errorf("no rule covers %s in %s; add the rule %s, or end the rules with ETF (/*/*/*)",
		s.path, s.key, RuleFor(class, s.path[:1]))
}
