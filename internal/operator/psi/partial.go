package psi

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/operator/reduction"
	"github.com/deltapipe/deltapipe/stream"
)

// A partial result summarises one group in one shard of the records. Its key is
// the group's with the shard's number before the id, and its attributes are:
//
//	of         psi's arguments, so that other ones cannot misread it
//	size       the number of records
//	by1, by2…  the --by values, where there is one
//	s1, s2…    a list for each summary, with numbers that are never rounded; absent if no record has had the path
type partial struct {
	member
	size  int64
	parts [][]value.Value // by summary; nil for an absent one
}

// partials is what --partial and --combine need.
type partials struct {
	signature          value.Value
	byNames, partNames []string
	shards             flow.ByID[partial]
	values             []value.Value
	text               []byte
}

// indivisible returns the first of psi's arguments that cannot be computed from partial results, or "".
func (o *summariser) indivisible() string {
	for _, s := range o.sources {
		summaries := s.AppendStates(nil)
		for _, f := range s.Funcs {
			if _, ok := f.State(summaries).(reduction.Divisible); !ok {
				return s.Text + "," + f.Typed
			}
		}
	}
	return ""
}

func (o *summariser) setUpPartials() error {
	if o.options.Partial == 0 && !o.options.Combine {
		return nil
	}
	if arg := o.indivisible(); arg != "" {
		return fault.At(arg, strings.LastIndexByte(arg, ',')+1, "a percentile needs every value, so it has no partial result; merge the records with mu first")
	}
	o.signature = value.FromText(strings.Join(slices.Concat(o.options.By, o.options.Args), " "))
	for i := range o.by {
		o.byNames = append(o.byNames, "by"+strconv.Itoa(i+1))
	}
	for _, s := range o.sources {
		for i := s.first; i < s.end; i++ {
			o.partNames = append(o.partNames, "s"+strconv.Itoa(i+1))
		}
	}
	if o.options.Combine {
		o.selectors = nil
	}
	return nil
}

func (o *summariser) partialKey(g *group) string {
	if g.written.IsLive() {
		return g.written.Key
	}
	_, id := stream.SplitKey(g.key)
	return stream.JoinKey(o.class, strconv.Itoa(o.options.Partial)+":"+id)
}

func (o *summariser) partialResults(g *group) []flow.Attr {
	o.attrs, o.text = o.attrs[:0], o.text[:0]
	o.addResult("of", o.signature)
	o.addResult("size", value.Int(g.size))
	for i, name := range o.byNames {
		o.addResult(name, g.labels[i].Group())
	}
	for _, of := range o.sources {
		for i := of.first; i < of.end && of.isKnown; i++ {
			o.values = g.summaries[i].(reduction.Divisible).AppendPart(o.values[:0])
			o.addResult(o.partNames[i], o.list(o.values))
		}
	}
	return o.attrs
}

func (p *partials) list(values []value.Value) value.Value {
	start := len(p.text)
	p.text = append(p.text, '[')
	for i, v := range values {
		if i > 0 {
			p.text = append(p.text, ',')
		}
		p.text = v.AppendJSON(p.text)
	}
	p.text = append(p.text, ']')
	return value.Of(p.text[start:])
}

// takePartial replaces what one shard adds to its group.
func (o *summariser) takePartial(e *flow.Event) error {
	r, err := o.table.Take(e)
	if err != nil {
		return err
	}
	p := o.shards.At(e.ID)
	if p.group != nil {
		p.combine(-1)
		o.part(&p.member, p.size)
	}
	if e.Op == stream.Delete {
		return nil
	}
	if !r.Attr("of").Same(o.signature) {
		return fmt.Errorf("%s is not a partial result of this summary; give psi --partial and psi --combine the same arguments", e.Key)
	}
	if o.decode(p, r) {
		o.join(&p.member, o.byValues, p.size)
		if p.combine(1) {
			return nil
		}
	}
	return fmt.Errorf("cannot read the partial result %s; run psi on the records themselves", e.Key)
}

func (o *summariser) decode(p *partial, r *flow.Record) bool {
	o.byValues = o.byValues[:0]
	for _, name := range o.byNames {
		o.byValues = append(o.byValues, r.Attr(name))
	}
	p.parts = slices.Grow(p.parts[:0], len(o.partNames))[:len(o.partNames)]
	for _, of := range o.sources {
		for i := of.first; i < of.end; i++ {
			list := r.Attr(o.partNames[i])
			if list.IsMissing() {
				p.parts[i] = nil
				continue
			}
			if list.Kind() != value.Array {
				return false
			}
			of.Optional()
			p.parts[i] = slices.Grow(p.parts[i][:0], 1)
			for _, element := range value.Children(list.JSON()) {
				p.parts[i] = append(p.parts[i], value.Of(element).Clone())
			}
		}
	}
	size, scale, ok := r.Attr("size").Decimal()
	p.size = size
	return ok && scale == 0 && size > 0
}

// combine adds the parts to their group, with sign 1, or takes them out, with sign -1.
func (p *partial) combine(sign int64) bool {
	for i, part := range p.parts {
		if part != nil && !p.group.summaries[i].(reduction.Divisible).Combine(p.seat, part, sign) {
			return false
		}
	}
	return true
}
