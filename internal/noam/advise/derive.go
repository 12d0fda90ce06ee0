package advise

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/stream"
)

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
// Each rule that the natural layout lacks must save leastGain of what the class
// would cost without it, so that rules describe the data's habits and not its accidents.
func derive(class *Class, natural string, attributeBytes float64) []string {
	p := planner{attributeBytes: attributeBytes}
	for {
		best := p.bestForRecord(class, natural)
		// Dropping rules raises the cost, and so what the others must save.
		if worthwhile := best.cost * leastGain / (1 - leastGain); worthwhile > p.ruleCost {
			p.ruleCost = worthwhile
			continue
		}
		if !slices.Contains(best.inner, "/*") {
			best.inner = append(best.inner, "")
		}
		return prefixed("/"+class.Name+"/*", best.inner)
	}
}

// bestForRecord is best for the top of a record. Where ETF is natural, its rule
// is free, and the rule that packs fields together must pay instead.
func (p planner) bestForRecord(class *Class, natural string) plan {
	root := &class.shape
	best := p.best(root)
	if natural == eao || root.anyField == nil && len(root.fields) == 0 {
		return best
	}
	names, fields := p.bestForFields(root)
	byField := p.splitAll(root, names, fields)
	if class.readsAreKnown() && p.score(best)+p.ruleCost < p.score(byField)-p.ruleCost {
		return best
	}
	return byField
}

// score is a plan's cost, with a charge for each of its rules.
func (p planner) score(of plan) float64 { return of.cost + float64(len(of.inner))*p.ruleCost }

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
	names, fields := p.bestForFields(s)
	if all := p.splitAll(s, names, fields); p.score(all) < p.score(best) {
		best = all
	}
	if len(names) > 1 && s.element == nil {
		for _, order := range []func(a, b restField) int{busiestFirst, quietestFirst, largestFirst} {
			if some := p.splitSome(s, names, fields, order); p.score(some) < p.score(best) {
				best = some
			}
		}
	}
	return best
}

func (p planner) bestForFields(s *shape) (names []string, fields []plan) {
	names = s.fieldNames()
	for _, name := range names {
		fields = append(fields, p.best(s.fields[name]))
	}
	return names, fields
}

func (p planner) splitAll(s *shape, names []string, fields []plan) plan {
	all := plan{cost: p.price(s.asLeaf), needsRule: s.asLeaf.accesses > 0}
	take := func(step string, child plan) {
		all.cost += child.cost
		all.inner = append(all.inner, prefixed(step, child.inner)...)
	}
	if s.element != nil {
		take("[*]", p.best(s.element))
		all.inner = append(all.inner, "[*]")
	}
	for i, name := range names {
		take(fieldStep(name), fields[i])
	}
	if s.anyField != nil {
		take("/*", p.best(s.anyField))
	}
	if s.anyField != nil || len(names) > 0 {
		all.inner = append(all.inner, "/*")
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
			stage.inner = append(stage.inner, fieldStep(names[i]))
		}
		next := plan{stage.cost + rest.accesses*(perAccess+rest.bytes), slices.Clip(stage.inner), true}
		if best.inner == nil || p.score(next) < p.score(best) {
			best = next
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
