package advise

import (
	"bytes"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// These bounds keep a shape small, however long and varied the history is.
const (
	deepest       = 8
	mostTopFields = 512
	mostFields    = 64 // an object with more names is a map, whose names are data
	mostGroups    = 4096
)

// A shape sums up what happened at one place of a class's records, such as
// rounds[*], and below it. An access is a write or a read.
type shape struct {
	whole   traffic // if the place is one attribute
	asLeaf  traffic // the part of it in which there was nothing to split
	carried float64 // bytes that it added to the accesses of its parent

	fields   map[string]*shape
	anyField *shape // stands for all fields, once there are too many
	element  *shape
	groups   map[string]float64 // how often each set of fields was accessed together

	growth growth
}

// traffic counts accesses to attributes.
type traffic struct{ accesses, nameBytes, valueBytes float64 }

func (t *traffic) add(other traffic, weight float64) {
	t.accesses += weight * other.accesses
	t.nameBytes += weight * other.nameBytes
	t.valueBytes += weight * other.valueBytes
}

// A spot is where one value stands in a record.
type spot struct{ depth, nameBytes int }

func (at spot) below(step stream.Step) spot {
	n := len(step.Field) + min(at.depth, 1)
	if step.Position > 0 {
		n = len(strconv.Itoa(step.Position)) + len("[]")
	}
	return spot{at.depth + 1, at.nameBytes + n + stepBytes}
}

// writeRecord is write for the top of a record.
func (s *shape) writeRecord(v *version, changes []change) {
	var top spot
	var group []string
	for _, c := range changes {
		if c.name == "" {
			s.write(top, c.before, c.after)
			continue
		}
		s.child(top, c.step).write(top.below(c.step), c.before, c.after)
		group = append(group, c.step.Field)
	}
	if _, fieldless := v.fields[""]; fieldless {
		return
	}
	s.whole.add(traffic{1, 0, float64(v.size)}, 1)
	s.countGroup(group)
	for _, field := range v.fields {
		s.child(top, field.Step).carried += memberBytes(field.Step, field.Value)
	}
}

// write takes in a change between two canonical values, either of which may be absent.
func (s *shape) write(at spot, before, after []byte) {
	s.access(at, after, before != nil && value.IsLeaf(before) || after != nil && value.IsLeaf(after))
	if at.depth == deepest || value.IsLeaf(before) && value.IsLeaf(after) {
		return
	}
	old, now := members(before), members(after)
	var group []string
	edited := false
	pairUp(old, now, func(step stream.Step, was, is []byte) {
		child := s.child(at, step)
		child.carried += memberBytes(step, is)
		if !bytes.Equal(was, is) {
			child.write(at.below(step), was, is)
			group, edited = appendField(group, step), edited || was != nil && is != nil
		}
	})
	s.countGroup(group)
	s.growth.note(before != nil, len(old), len(now), len(after), edited)
}

// read takes in one read of the given paths, which start at this place.
func (s *shape) read(at spot, v []byte, paths []stream.Path) {
	if s.access(at, v, value.IsLeaf(v)); at.depth == deepest {
		return
	}
	var group []string
	for _, member := range members(v) {
		var below []stream.Path
		for _, path := range paths {
			if len(path) == 0 || path[0] == member.Step {
				below = append(below, path[min(1, len(path)):])
			}
		}
		child := s.child(at, member.Step)
		child.carried += memberBytes(member.Step, member.Value)
		if below != nil {
			child.read(at.below(member.Step), member.Value, below)
			group = appendField(group, member.Step)
		}
	}
	s.countGroup(group)
}

func (s *shape) access(at spot, v []byte, leaf bool) {
	access := traffic{1, float64(at.nameBytes), float64(len(v))}
	s.whole.add(access, 1)
	if leaf {
		if !value.IsLeaf(v) {
			access.valueBytes = 0 // the leaf is only unset
		}
		s.asLeaf.add(access, 1)
	}
}

// members is value.Members for a canonical value, which repeats no name. The
// names share its memory.
func members(v []byte) []value.Member {
	all := make([]value.Member, 0, min(len(v)/8, 32))
	for step, child := range value.Children(v) {
		all = append(all, value.Member{Step: step, Value: child})
	}
	return all
}

// pairUp visits each step of two canonical containers once.
func pairUp(old, now []value.Member, visit func(step stream.Step, was, is []byte)) {
	for len(old) > 0 || len(now) > 0 {
		switch {
		case len(old) > 0 && len(now) > 0 && old[0].Step == now[0].Step:
			visit(now[0].Step, old[0].Value, now[0].Value)
			old, now = old[1:], now[1:]
		case len(now) == 0 || len(old) > 0 && old[0].Step.Field <= now[0].Step.Field:
			visit(old[0].Step, old[0].Value, nil)
			old = old[1:]
		default:
			visit(now[0].Step, nil, now[0].Value)
			now = now[1:]
		}
	}
}

func memberBytes(step stream.Step, v []byte) float64 {
	if v == nil {
		return 0
	}
	return float64(len(step.Field) + len(`"":,`) + len(v))
}

const groupSeparator = "\xff" // which UTF-8 never holds

func appendField(group []string, step stream.Step) []string {
	if step.Position > 0 {
		return group
	}
	return append(group, step.Field)
}

func (s *shape) countGroup(fields []string) {
	if len(fields) > 0 {
		s.addGroup(strings.Join(fields, groupSeparator), 1)
	}
}

// addGroup files a group that there is no room for under the access of every
// field, which errs toward splitting.
func (s *shape) addGroup(group string, weight float64) {
	if s.anyField != nil {
		return
	}
	if s.groups == nil {
		s.groups = map[string]float64{}
	}
	if _, known := s.groups[group]; !known && len(s.groups) >= mostGroups {
		group = strings.Join(s.fieldNames(), groupSeparator)
	}
	s.groups[strings.Clone(group)] += weight
}

func (s *shape) fieldNames() []string { return slices.Sorted(maps.Keys(s.fields)) }

// child returns the shape at a step, which it adds if need be.
func (s *shape) child(at spot, step stream.Step) *shape {
	if step.Position != 0 {
		if s.element == nil {
			s.element = &shape{}
		}
		return s.element
	}
	if known := s.fields[step.Field]; known != nil {
		return known
	}
	if len(s.fields) == mostTopFields || at.depth > 0 && len(s.fields) == mostFields {
		s.becomeMap(at)
	}
	if s.anyField != nil {
		return s.anyField
	}
	if s.fields == nil {
		s.fields = map[string]*shape{}
	}
	added := &shape{}
	s.fields[strings.Clone(step.Field)] = added
	return added
}

func (s *shape) becomeMap(at spot) {
	if s.anyField != nil {
		return
	}
	s.anyField = &shape{}
	for _, name := range s.fieldNames() {
		s.anyField.absorb(spot{depth: at.depth + 1}, s.fields[name], 1)
	}
	s.fields, s.groups = nil, nil
}

// absorb adds other's accesses, each counted weight times.
func (s *shape) absorb(at spot, other *shape, weight float64) {
	s.whole.add(other.whole, weight)
	s.asLeaf.add(other.asLeaf, weight)
	s.carried += weight * other.carried
	s.growth.absorb(other.growth)
	below := spot{depth: at.depth + 1}
	if other.element != nil {
		s.child(at, stream.Step{Position: stream.AnyPosition}).absorb(below, other.element, weight)
	}
	if other.anyField != nil {
		s.becomeMap(at)
		s.anyField.absorb(below, other.anyField, weight)
	}
	for _, name := range other.fieldNames() {
		s.child(at, stream.Step{Field: name}).absorb(below, other.fields[name], weight)
	}
	for _, group := range slices.Sorted(maps.Keys(other.groups)) {
		s.addGroup(group, weight*other.groups[group])
	}
}
