package psi

import (
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/operator/reduction"
)

// A family is the groups whose --by values differ only in how numbers are
// spelled, such as 25 and 25.0. They are written as one, under the first one's
// key. Groups themselves go by text, so 1.10 keeps its key, and stays with "1.10".
type family struct {
	name   string
	groups []*group
}

// relate puts the changed groups into their families, and marks their relatives as changed too.
func (o *summariser) relate() {
	for _, g := range o.changed { // not those that the loop adds
		if g.relabelled {
			g.relabelled = false
			o.leaveFamily(g)
			o.joinFamily(g)
		}
		o.touchFamily(g.family)
	}
}

func (o *summariser) touchFamily(f *family) {
	if f != nil {
		for _, g := range f.groups {
			o.touch(g)
		}
	}
}

func (o *summariser) leaveFamily(g *group) {
	f := g.family
	if f == nil {
		return
	}
	g.family, f.groups = nil, slices.DeleteFunc(f.groups, func(other *group) bool { return other == g })
	if o.touchFamily(f); len(f.groups) == 0 {
		delete(o.families, f.name)
	}
}

func (o *summariser) joinFamily(g *group) {
	if g.size == 0 {
		return
	}
	parts := make([]string, len(g.labels))
	for i := range parts {
		parts[i] = idPart(value.Text(reduction.Normal(g.label(i))))
	}
	name := strings.Join(parts, ":")
	if g.family = o.families[name]; g.family == nil {
		g.family = &family{name: name}
		o.families[name] = g.family
	}
	g.family.groups = append(g.family.groups, g)
	slices.SortFunc(g.family.groups, func(a, b *group) int { return reduction.CompareSpellings(a.key, b.key) })
}

// isSpokenFor reports whether another group's result includes g.
func (g *group) isSpokenFor() bool { return g.family != nil && g.family.groups[0] != g }

// withRelatives returns a group that sums up g's whole family.
func (g *group) withRelatives() *group {
	if g.family == nil || len(g.family.groups) == 1 {
		return g
	}
	all := &group{labels: g.labels, summaries: make([]summary, len(g.summaries))}
	for _, relative := range g.family.groups {
		all.size += relative.size
		for i := range all.summaries {
			all.summaries[i].pool(&relative.summaries[i])
		}
	}
	return all
}

func (s *summary) pool(other *summary) {
	s.count, s.numbers = s.count+other.count, s.numbers+other.numbers
	s.sum.Add(other.sum.Total(), 1)
	s.squares.Add(other.squares.Total(), 1)
	for _, bound := range other.extremes.bounds() {
		s.extremes.insert(bound)
	}
	s.pooled = append(s.pooled, &other.ranked)
	for v, n := range other.distinct {
		s.distinct = tallied(s.distinct, v, n)
	}
}
