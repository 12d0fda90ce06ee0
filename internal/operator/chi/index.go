package chi

import (
	"encoding/binary"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// An index groups the live partners and holders by their match: the values of their paths in --on, spelled as one text.
type index struct {
	class string
	// matched is the number of those paths. byID is set if the partner's only one is its id, which is then the match itself.
	matched int
	byID    bool
	// isMany is set if a holder has a record in the output for each of its partners.
	isMany bool

	groups map[string]*group
	// due are the outputs that the partners' changes in this instant may bear on.
	due  []slot
	text []byte
}

// A group is the partners and the holders with one match, in no order.
type group struct {
	match   string
	members []*partner
	holders []*holder
	// newest is the member that changed last, or nil if that is yet to be found.
	newest *partner
}

// A link is a place among the members or the holders of a group. The zero value is none.
type link struct {
	group *group
	place int
}

func (l link) partners() []*partner {
	if l.group == nil {
		return nil
	}
	return l.group.members
}

func (x *index) includes(key string) bool {
	n := len(x.class)
	return len(key) > n && key[n] == ':' && key[:n] == x.class
}

// matchOf is empty if a value is missing, which as in SQL matches nothing. It is valid until the next call.
func (x *index) matchOf(values []value.Value) []byte {
	x.text = x.text[:0]
	for _, v := range values {
		if v.IsMissing() {
			return nil
		}
		x.text = v.Unwrapped().AppendKey(x.text)
		x.text = binary.LittleEndian.AppendUint32(x.text, uint32(len(x.text)))
	}
	return x.text
}

// groupOf makes the group if there is none. It returns nil for the empty match.
func (x *index) groupOf(match string) *group {
	g := x.groups[match]
	if g == nil && match != "" {
		g = &group{match: strings.Clone(match)}
		x.groups[g.match] = g
	}
	return g
}

// groupsOf returns the groups for a holder's values. An id may be read in a
// second way: a number such as 7.0 is also the id 7, and text may be a whole key.
func (x *index) groupsOf(values []value.Value) (groups [2]*group) {
	if !x.byID {
		return [2]*group{x.groupOf(string(x.matchOf(values)))}
	}
	v := values[0].Unwrapped()
	id, isID := value.ID(v.JSON())
	if !isID {
		return groups
	}
	other := ""
	if _, scale, isDecimal := v.Decimal(); v.Kind() == value.Number && (scale > 0 || !isDecimal) {
		other = string(v.AppendKey(nil))
	} else if x.includes(id) {
		_, other = stream.SplitKey(id)
	}
	groups[0] = x.groupOf(id)
	if other != "" && other != id {
		groups[1] = x.groupOf(other)
	}
	return groups
}

// link moves a holder to some groups, which may be nil.
func (x *index) link(h *holder, groups [2]*group) {
	left := h.links
	if left[0].group == groups[0] && left[1].group == groups[1] {
		return
	}
	for _, l := range left {
		if g := l.group; g != nil {
			last := takeOut(&g.holders, l.place)
			last.linkTo(g).place = l.place
		}
	}
	h.links = [2]link{}
	for i, g := range groups {
		if g != nil {
			h.links[i], g.holders = link{g, len(g.holders)}, append(g.holders, h)
		}
	}
	x.dropIfEmpty(left[0].group)
	x.dropIfEmpty(left[1].group)
}

func (h *holder) linkTo(g *group) *link {
	if h.links[0].group == g {
		return &h.links[0]
	}
	return &h.links[1]
}

// takeOut overwrites an item with the last one, which it returns.
func takeOut[T any](items *[]*T, place int) *T {
	end := len(*items) - 1
	last := (*items)[end]
	(*items)[place], (*items)[end] = last, nil
	*items = (*items)[:end]
	return last
}

func (x *index) dropIfEmpty(g *group) {
	if g != nil && len(g.members)+len(g.holders) == 0 {
		delete(x.groups, g.match)
	}
}

// move puts a partner that has changed in a group, which may be nil or the one that it is in.
func (x *index) move(p *partner, to *group) {
	x.touch(p)
	if from := p.group; from != to {
		if from != nil {
			takeOut(&from.members, p.place).place = p.place
			if from.newest == p {
				from.newest = nil
			}
			x.dropIfEmpty(from)
		}
		p.link = link{group: to}
		if to != nil {
			p.place, to.members = len(to.members), append(to.members, p)
		}
		x.touch(p)
	}
	if to != nil && to.newest != nil && p.isNewer(to.newest) {
		to.newest = p
	}
}

// touch makes the outputs due that a partner bears on in its group.
func (x *index) touch(p *partner) {
	if p.group == nil {
		return
	}
	for _, h := range p.group.holders {
		if !h.isStale {
			h.isStale, x.due = true, append(x.due, slot{holder: h})
		}
		if x.isMany {
			x.due = append(x.due, slot{h, p.key})
		}
	}
}

// latest returns the partner that changed last among those for a holder's values, or nil.
func (x *index) latest(values []value.Value) *partner {
	g := x.groups[string(x.matchOf(values))]
	if g == nil {
		return nil
	}
	if g.newest == nil {
		for _, p := range g.members {
			if g.newest == nil || p.isNewer(g.newest) {
				g.newest = p
			}
		}
	}
	return g.newest
}
