package chi

import (
	"cmp"
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// partners are the live records of CLASS.
type partners struct {
	index
	fields  []*record.Selector // none means all top-level fields
	renamed []string           // for each field, its new name or ""
	under   stream.Path
	// isAsOf is set if a holder keeps its partner as that was at its birth.
	isAsOf bool
	seen   bool

	typer flow.Typer // for the lines of a source
	// table reads the paths of the match, unless that is the id, and then the fields.
	table    *flow.Table
	byNumber flow.ByID[*partner]
	byKey    map[string]*partner // only if isMany is set

	// places has the place of each name on offer, and tops their top-level fields.
	// Both keep names that are gone, until there are more than room.
	places map[string]*place
	tops   map[string]bool
	room   int

	attrs   []flow.Attr
	offers  []offer
	scratch flow.Scratch
}

const spareNames = 1024

type partner struct {
	*offering
	link
	// changed is the earliest time for one of a checkpoint, which does not tell.
	changed stream.Time
}

func (p *partner) isNewer(other *partner) bool {
	return p.changed > other.changed || p.changed == other.changed && p.key > other.key
}

// An offering is what a partner offers for a time. It never changes, so holders share it.
type offering struct {
	key    string
	offers []offer
}

// An offer is an attribute for a holder.
type offer struct {
	*place
	value value.Value
}

// A place is where a holder gets what its partner has under the name source.
type place struct {
	source, name string
	path         stream.Path
}

// newPartners is given the partner's paths in --on.
func newPartners(class string, on, fields []*record.Selector, renamed []string, under stream.Path, isAsOf bool) *partners {
	p := &partners{
		fields: fields, renamed: renamed, under: under, isAsOf: isAsOf,
		byKey: map[string]*partner{}, places: map[string]*place{}, tops: map[string]bool{},
	}
	hasID := slices.ContainsFunc(on, isID)
	p.index = index{class: class, matched: len(on), byID: hasID && len(on) == 1 && !isAsOf, isMany: !hasID && !isAsOf, groups: map[string]*group{}}
	if p.byID {
		on = nil
	}
	p.table = flow.NewTable(slices.Concat(on, fields), len(fields) == 0)
	return p
}

// names returns those that a record may gain, as far as the call tells.
func (p *partners) names() (names []string) {
	for i, field := range p.fields {
		names = append(names, record.Under(p.under.String(), cmp.Or(p.renamed[i], field.Path().String())))
	}
	if names == nil && p.under != nil {
		return []string{p.under.String()}
	}
	return names
}

// Write takes a line from a source.
func (p *partners) Write(line *stream.Event) error { return p.typer.Give(line, p) }

// Take takes an event about a partner.
func (p *partners) Take(e *flow.Event) error {
	p.seen = true
	one := *p.byNumber.At(e.ID)
	if e.Op == stream.Delete {
		p.move(one, nil)
		p.table.Drop(e.ID)
		p.byNumber[e.ID] = nil
		delete(p.byKey, e.Key)
		return nil
	}
	r, err := p.table.Take(e)
	if err != nil || e.Op == stream.Update && len(p.fields) > 0 && !p.isAsOf && !p.table.Touched() {
		return err
	}
	if err := p.findOffers(r); err != nil {
		return err
	}
	if one == nil {
		one = p.admit(e)
	}
	to := p.groupFor(one, r)
	if !slices.EqualFunc(one.offers, p.offers, func(a, b offer) bool { return a.name == b.name && a.value.Same(b.value) }) {
		one.offering = &offering{e.Key, cloneOffers(p.offers)}
	} else if to == one.group && !p.isAsOf {
		return nil
	}
	one.changed = e.Time
	if e.Op == stream.State {
		one.changed = stream.MinTime
	}
	p.move(one, to)
	return nil
}

func (p *partners) admit(e *flow.Event) *partner {
	one := &partner{offering: &offering{key: e.Key}}
	p.byNumber[e.ID] = one
	if p.isMany {
		p.byKey[e.Key] = one
	}
	return one
}

func (p *partners) groupFor(one *partner, r *flow.Record) *group {
	switch {
	case !p.byID:
		return p.groupOf(string(p.matchOf(p.table.Values(r)[:p.matched])))
	case one.group == nil:
		_, id := stream.SplitKey(one.key)
		return p.groupOf(id)
	}
	return one.group
}

func cloneOffers(offers []offer) []offer {
	clones := slices.Clone(offers)
	for i := range clones {
		clones[i].value = clones[i].value.Clone()
	}
	return clones
}

// findOffers sets offers to those of a record, in its memory.
func (p *partners) findOffers(r *flow.Record) error {
	if len(p.places) > p.room && !p.isAsOf { // else holders keep old offers
		p.forgetOldNames()
	}
	attrs, err := p.offered(r)
	if err != nil {
		return err
	}
	p.offers = p.offers[:0]
	for _, attr := range attrs {
		if attr.Name == "" { // the record is no object, so it has no fields
			continue
		}
		at, err := p.placeOf(attr.Name)
		if err != nil {
			return err
		}
		// Of the paths a and a.b, only a is offered.
		if len(p.fields) > 1 {
			if slices.ContainsFunc(p.offers, func(other offer) bool { return at.path.HasPrefix(other.path) }) {
				continue
			}
			p.offers = slices.DeleteFunc(p.offers, func(other offer) bool { return other.path.HasPrefix(at.path) })
		}
		p.offers = append(p.offers, offer{at, attr.Value})
	}
	return nil
}

// offered returns the chosen fields that a record has, or else all of its top-level fields.
func (p *partners) offered(r *flow.Record) ([]flow.Attr, error) {
	first := p.matched
	if p.byID {
		first = 0
	}
	p.attrs = p.attrs[:0]
	for i, field := range p.fields {
		if v, path := p.table.Locate(r, first+i); v.Kind() != value.Absent {
			p.attrs = append(p.attrs, flow.Attr{Name: cmp.Or(p.renamed[i], field.NameOf(path)), Value: v})
		}
	}
	switch {
	case len(p.fields) > 0:
		return p.attrs, nil
	case !slices.ContainsFunc(r.Attrs(), func(attr flow.Attr) bool { return !record.IsField(attr.Name) }):
		return r.Attrs(), nil
	}
	fields, err := r.Spelled(&p.scratch).Fields()
	return flow.AppendTyped(p.attrs, fields), err
}

func (p *partners) placeOf(source string) (at *place, err error) {
	if at = p.places[source]; at != nil {
		return at, nil
	}
	at = &place{source: source, name: record.Under(p.under.String(), source)}
	if at.path, err = stream.ParsePath(at.name); err != nil {
		return nil, err
	}
	p.remember(at)
	return at, nil
}

func (p *partners) remember(at *place) {
	p.places[at.source], p.tops[record.TopField(at.name)] = at, true
}

// forgetOldNames leaves room for as many new names as it visits old ones, so its cost for each is constant.
func (p *partners) forgetOldNames() {
	p.places, p.tops, p.room = map[string]*place{}, map[string]bool{}, spareNames+len(p.byNumber)
	for _, one := range p.byNumber {
		if one == nil {
			continue
		}
		p.room += 2 * len(one.offers)
		for _, o := range one.offers {
			p.remember(o.place)
		}
	}
}

// reaches reports whether a holder's attribute may be in the way of some offer.
func (p *partners) reaches(name string) bool {
	if name == "" || name[0] == '[' {
		top := record.TopField(name)
		return top == "" || p.tops[top]
	}
	end := 0
	for end < len(name) && name[end] != '.' && name[end] != '[' {
		end++
	}
	return p.tops[name[:end]]
}

// fit reports whether r has room for an offer and, if not, whether what is in the way says something else.
func (o offer) fit(r *record.Record) (room, differs bool, err error) {
	own, err := r.Get(o.path[:1])
	if own == nil && !r.IsByField() && err == nil {
		var whole []byte
		if whole, err = r.Value(); value.KindOf(whole) != value.Object {
			return false, true, err
		}
	}
	for i := 1; i < len(o.path) && own != nil; i++ {
		if value.KindOf(own) != value.ContainerFor(o.path[i]) {
			return false, true, err
		}
		own = value.Get(own, o.path[i:i+1])
	}
	return own == nil, own != nil && !value.Of(own).Equals(o.value), err
}
