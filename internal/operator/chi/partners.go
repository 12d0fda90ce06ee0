package chi

import (
	"bytes"
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/operator/join"
	"github.com/deltapipe/deltapipe/stream"
)

// partners are the live records of CLASS, each as the attributes that it offers.
type partners struct {
	*join.Copies[[]offer]
	class  string
	fields join.Fields // none means all top-level fields
	under  stream.Path
	watch  *record.Watch
	seen   bool
	index  *index // only for a matcher

	// paths holds each name on offer, and tops their top-level fields. Both keep
	// names that are gone, until paths has more than room.
	paths map[string]stream.Path
	tops  map[string]bool
	room  int
}

const spareNames = 1024

// An offer is an attribute for the other record. Its bytes never change, so records share them.
type offer struct {
	stream.Attr
	path stream.Path
}

func newPartners(class string, fields join.Fields, under stream.Path) *partners {
	p := &partners{class: class, fields: fields, under: under, watch: record.NewWatch(fields...), paths: map[string]stream.Path{}, tops: map[string]bool{}}
	p.Copies = join.NewCopies(p.offersOf, func(a, b []offer) bool {
		return slices.EqualFunc(a, b, func(a, b offer) bool { return sameAttr(a.Attr, b.Attr) })
	})
	return p
}

// names returns those that a record may gain, as far as the call tells.
func (p *partners) names() (names []string) {
	for _, field := range p.fields {
		names = append(names, record.Under(p.under.String(), field.Path().String()))
	}
	if names == nil && p.under != nil {
		return []string{p.under.String()}
	}
	return names
}

func (p *partners) includes(key string) bool {
	n := len(p.class)
	return len(key) > n && key[n] == ':' && key[:n] == p.class
}

func (p *partners) take(e *stream.Event) error {
	p.seen = true
	if p.index != nil {
		if err := p.index.take(e); err != nil {
			return err
		}
	}
	if len(p.fields) > 0 {
		if e = p.watch.Narrow(e); e == nil {
			return nil
		}
	}
	if len(p.paths) > p.room {
		p.forgetOldNames()
	}
	return p.Take(e)
}

// forgetOldNames leaves room for as many new names as it visits old ones, so its cost for each is constant.
func (p *partners) forgetOldNames() {
	p.paths, p.tops, p.room = map[string]stream.Path{}, map[string]bool{}, spareNames
	for offers := range p.All() {
		p.room += 1 + 2*len(offers)
		for _, o := range offers {
			p.noteName(o)
		}
	}
}

func (p *partners) noteName(o offer) {
	p.paths[o.Name], p.tops[record.TopField(o.Name)] = o.path, true
}

func (p *partners) offersOf(r *record.Record) (offers []offer, err error) {
	attrs, err := p.fields.Of(r)
	if len(p.fields) == 0 {
		attrs, err = r.Fields()
	}
	if err != nil {
		return nil, err
	}
	for _, attr := range attrs {
		if attr.Name == "" { // the record is no object, so it has no fields
			continue
		}
		o := offer{Attr: stream.Attr{Name: record.Under(p.under.String(), attr.Name), Value: bytes.Clone(attr.Value)}}
		if o.path = p.paths[o.Name]; o.path == nil {
			if o.path, err = stream.ParsePath(o.Name); err != nil {
				return nil, err
			}
			p.noteName(o)
		}
		// Of the paths a and a.b, only a is offered.
		if len(p.fields) > 0 {
			if slices.ContainsFunc(offers, func(other offer) bool { return o.path.HasPrefix(other.path) }) {
				continue
			}
			offers = slices.DeleteFunc(offers, func(other offer) bool { return other.path.HasPrefix(o.path) })
		}
		offers = append(offers, o)
	}
	return offers, nil
}

// contests reports whether an update may change which offers a record has room for.
func (p *partners) contests(e *flow.Event) bool {
	for i := range e.Set {
		if p.reaches(e.Set[i].Name) {
			return true
		}
	}
	return slices.ContainsFunc(e.Unset, p.reaches)
}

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
	return own == nil, own != nil && !value.Of(own).Equals(value.Of(o.Value)), err
}
