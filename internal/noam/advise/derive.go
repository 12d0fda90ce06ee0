package advise

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/stream"
)

// leastSaving is the share of a class's cost that a rule must save, so that
// the rules describe the data's habits and not its accidents.
const leastSaving = 0.01

// A plan is a way to partition one place, with an estimate of its cost.
type plan struct {
	cost float64
	// inner are the rules for places below, strongest first, each without the
	// part that leads to this place.
	inner []string
	// needsRule is set if something is left for the place's own attribute.
	needsRule bool
}

type planner struct{ attributeBytes, ruleCost float64 }

// derive returns rules for a class that follow NoAM's guidelines: what is
// accessed together shares an attribute, and what is accessed apart does not.
func derive(class string, root *shape, attributeBytes float64) []string {
	p := planner{attributeBytes: attributeBytes}
	p.ruleCost = leastSaving * p.best(root).cost
	best := p.best(root)
	if !slices.Contains(best.inner, "/*") {
		best.inner = append(best.inner, "")
	}
	return prefixed("/"+class+"/*", best.inner)
}

func prefixed(prefix string, rules []string) (longer []string) {
	for _, rule := range rules {
		longer = append(longer, prefix+rule)
	}
	return longer
}

func fieldStep(name string) string { return "/" + stream.Path{{Field: name}}.String() }

func (p planner) price(t traffic) float64 {
	return t.accesses*p.attributeBytes + t.nameBytes + t.valueBytes
}

// best chooses between keeping a place whole, splitting all its members off,
// and splitting off some of its fields.
func (p planner) best(s *shape) plan {
	best := plan{cost: p.price(s.whole), needsRule: true}
	if s.element == nil && s.anyField == nil && len(s.fields) == 0 {
		return best
	}
	names := s.fieldNames()
	fields := make([]plan, len(names))
	for i, name := range names {
		fields[i] = p.best(s.fields[name])
	}
	if all := p.splitAll(s, names, fields); all.cost < best.cost {
		best = all
	}
	if len(names) > 1 && s.element == nil {
		for _, order := range []func(a, b restField) int{busiestFirst, quietestFirst, largestFirst} {
			if some := p.splitSome(s, names, fields, order); some.cost < best.cost {
				best = some
			}
		}
	}
	return best
}

func (p planner) splitAll(s *shape, names []string, fields []plan) plan {
	all := plan{cost: p.price(s.asLeaf), needsRule: s.asLeaf.accesses > 0}
	take := func(step string, child plan) {
		all.cost += child.cost
		all.inner = append(all.inner, prefixed(step, child.inner)...)
	}
	if s.element != nil {
		take("[*]", p.best(s.element))
		all.cost, all.inner = all.cost+p.ruleCost, append(all.inner, "[*]")
	}
	for i, name := range names {
		take(fieldStep(name), fields[i])
	}
	if s.anyField != nil {
		take("/*", p.best(s.anyField))
	}
	if s.anyField != nil || len(names) > 0 {
		all.cost, all.inner = all.cost+p.ruleCost, append(all.inner, "/*")
	}
	return all
}

// splitSome takes fields out of the place's own attribute one at a time, in the
// given order, and returns the cheapest stage.
func (p planner) splitSome(s *shape, names []string, fields []plan, order func(a, b restField) int) plan {
	rest := newRest(s, names)
	perAccess := p.attributeBytes + s.whole.nameBytes/s.whole.accesses + float64(len("{"))
	stage := plan{cost: p.price(s.asLeaf), needsRule: true}
	var best plan
	slices.SortStableFunc(rest.fields, order)
	for _, field := range rest.fields[:len(names)-1] {
		rest.takeOut(field)
		i := field.index
		stage.cost += fields[i].cost
		stage.inner = append(stage.inner, prefixed(fieldStep(names[i]), fields[i].inner)...)
		if fields[i].needsRule {
			stage.cost, stage.inner = stage.cost+p.ruleCost, append(stage.inner, fieldStep(names[i]))
		}
		if cost := stage.cost + rest.accesses*(perAccess+rest.bytes); best.inner == nil || cost < best.cost {
			best = plan{cost, slices.Clip(stage.inner), true}
		}
	}
	return best
}

// A rest is the fields of an object that are still together.
type rest struct {
	accesses, bytes float64 // bytes is the mean for one access
	fields          []restField
}

type restField struct {
	index           int
	bytes, accesses float64
	groups          []*restGroup
}

func busiestFirst(a, b restField) int  { return cmp.Compare(b.accesses, a.accesses) }
func quietestFirst(a, b restField) int { return cmp.Compare(a.accesses, b.accesses) }
func largestFirst(a, b restField) int  { return cmp.Compare(b.bytes, a.bytes) }

type restGroup struct {
	accesses   float64
	fieldsLeft int
}

func newRest(s *shape, names []string) *rest {
	r := &rest{fields: make([]restField, len(names))}
	for i, name := range names {
		field := s.fields[name]
		r.fields[i] = restField{index: i, bytes: field.carried / s.whole.accesses, accesses: field.whole.accesses}
		r.bytes += r.fields[i].bytes
	}
	for _, joined := range slices.Sorted(maps.Keys(s.groups)) {
		group := &restGroup{accesses: s.groups[joined]}
		r.accesses += group.accesses
		for name := range strings.SplitSeq(joined, groupSeparator) {
			i, _ := slices.BinarySearch(names, name)
			r.fields[i].groups = append(r.fields[i].groups, group)
			group.fieldsLeft++
		}
	}
	return r
}

func (r *rest) takeOut(field restField) {
	r.bytes -= field.bytes
	for _, group := range field.groups {
		if group.fieldsLeft--; group.fieldsLeft == 0 {
			r.accesses -= group.accesses
		}
	}
}
