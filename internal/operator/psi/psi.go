// Package psi summarises the live records, at the end of each instant.
package psi

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/operator/reduction"
	"github.com/deltapipe/deltapipe/stream"
)

// Options are psi's arguments and flags.
type Options struct {
	// Args are each PATH,FUNC, or CNT alone.
	Args []string
	By   []string
	// As is the class of the summaries; empty means group.
	As string
	// Partial, if not 0, numbers the share of the records that the input holds.
	// The output is then partial results, which Combine adds up.
	Partial int
	Combine bool
}

type summariser struct {
	class   string
	by      []*record.Selector
	byNames []string
	counts  []string // the names under which records are counted
	sources []*source
	watch   *record.Watch
	warn    fault.Warn

	settler  record.Settler
	members  record.Index[member]
	groups   map[string]*group
	changed  []*group
	families map[string]*family

	share     int
	signature []byte              // the arguments, as partial results name them
	partials  map[string]*partial // nil unless they are being combined

	out    stream.Sink
	mirror *record.Mirror
	attrs  []stream.Attr
	values []byte
}

// A member is a live record, with what it adds to its group.
type member struct {
	record.Record
	group  *group
	labels [][]byte // its --by values
	shares []share
}

type group struct {
	key       string
	size      int
	summaries []summary
	// labels counts the spellings of each --by value, since 7 and "7" are one group.
	labels []map[string]int
	family *family
	// relabelled is set if a spelling has come or gone since the group joined its family.
	changed, relabelled bool
}

// countLabel takes a spelling of a --by value in, with sign 1, or out, with sign -1.
func (g *group) countLabel(i int, label []byte, sign int) {
	before := len(g.labels[i])
	g.labels[i] = tallied(g.labels[i], string(label), sign)
	g.relabelled = g.relabelled || len(g.labels[i]) != before
}

// idPart spells the text of a --by value for a key.
func idPart(text []byte) string { return cmp.Or(stream.EscapeIDPart(string(text)), "%00") }

// label returns the least spelling of a --by value, or nil.
func (g *group) label(i int) (least []byte) {
	for label := range g.labels[i] {
		if least == nil || value.Compare([]byte(label), least) < 0 {
			least = []byte(label)
		}
	}
	return least
}

// New returns the operator.
func New(options Options, out stream.Sink, warn fault.Warn) (stream.Sink, error) {
	return newSummariser(options, out, warn)
}

func newSummariser(options Options, out stream.Sink, warn fault.Warn) (*summariser, error) {
	o := &summariser{
		class: cmp.Or(options.As, "group"), warn: warn,
		groups: map[string]*group{}, families: map[string]*family{},
		out: out, mirror: record.NewMirror(out),
	}
	if err := fault.CheckClass(o.class); err != nil {
		return nil, err
	}
	if err := o.setUpPartials(options); err != nil {
		return nil, err
	}
	var written []stream.Path
	for _, arg := range options.By {
		selector, err := record.ParseSelector(arg)
		if err != nil {
			return nil, err
		}
		path := selector.Path()
		if selector.IsKeyPart() { // the summary has a key of its own
			path = stream.Path{{Field: arg[1:]}}
		}
		o.by, o.byNames, written = append(o.by, selector), append(o.byNames, path.String()), append(written, path)
	}
	var args []string
	for _, arg := range options.Args {
		if f := reduction.ParseFunc(arg); f.Name != "CNT" {
			args = append(args, arg)
		} else if !slices.Contains(o.counts, f.Typed) {
			o.counts, written = append(o.counts, f.Typed), append(written, f.Result(nil))
		}
	}
	sources, err := reduction.Parse(args, checkFunc)
	if err != nil {
		return nil, err
	}
	for _, s := range sources {
		o.sources = append(o.sources, newSource(s))
	}
	o.watch = record.NewWatch(slices.Concat(o.by, reduction.Selectors(sources))...)
	return o, reduction.CheckOverlap(sources, written...)
}

func (o *summariser) Write(e *stream.Event) error {
	if err := o.settler.Next(e, o.publish); err != nil {
		return err
	}
	switch {
	case e.Op.HasKey():
		if o.partials != nil {
			return o.takePartial(e)
		}
		return o.take(e)
	case e.Op == stream.Begin && len(o.by) == 0:
		o.touch(o.group(stream.JoinKey(o.class, "all")))
	case e.Op == stream.End:
		for _, s := range o.sources {
			s.Report(o.warn)
		}
	}
	if err := o.watch.Check(e, o.warn); err != nil {
		return err
	}
	return o.out.Write(e)
}

func (o *summariser) group(key string) *group {
	g := o.groups[key]
	if g == nil {
		g = &group{key: key, summaries: make([]summary, len(o.sources)), labels: make([]map[string]int, len(o.by))}
		o.groups[key] = g
	}
	return g
}

func (o *summariser) touch(g *group) {
	if !g.changed {
		g.changed = true
		o.changed = append(o.changed, g)
	}
}

func (o *summariser) take(e *stream.Event) error {
	if e = o.watch.Narrow(e); e == nil {
		return nil
	}
	m := o.members.Get(e.Key)
	switch {
	case m == nil && !e.Op.IsWhole():
		return nil
	case e.Op == stream.Delete:
		o.enrol(m, -1)
		o.members.Delete(e.Key)
		return nil
	case m == nil:
		m = o.members.Put(e.Key, member{Record: record.Record{Key: e.Key}, labels: make([][]byte, len(o.by)), shares: make([]share, len(o.sources))})
	}
	m.Apply(e)
	if m.group == nil || slices.ContainsFunc(o.by, func(s *record.Selector) bool { return s.Touched(e) }) {
		if err := o.regroup(m); err != nil {
			return err
		}
	}
	for i, of := range o.sources {
		v, err := of.Read(&m.Record)
		if err != nil {
			return err
		}
		o.reshare(m, i, v)
	}
	return nil
}

func (o *summariser) reshare(m *member, i int, v []byte) {
	of, part, into := o.sources[i], &m.shares[i], &m.group.summaries[i]
	if value.IsMissing(v) {
		v = nil
	}
	if bytes.Equal(v, part.value) {
		return
	}
	into.add(of, part, -1)
	part.value, part.isNumber = append(part.value[:0], v...), false
	if v != nil && of.numeric {
		if part.number, part.isNumber = value.Numeric(v); !part.isNumber {
			of.Skip(m.Key, v)
		}
	}
	into.add(of, part, 1)
	o.touch(m.group)
}

func (o *summariser) regroup(m *member) error {
	if m.group != nil {
		o.enrol(m, -1)
	}
	parts := make([]string, len(o.by))
	for i, selector := range o.by {
		v, err := selector.Read(&m.Record)
		if err != nil {
			return err
		}
		if value.IsMissing(v) || string(v) == `""` {
			parts[i], m.labels[i] = "%00", nil
		} else {
			parts[i], m.labels[i] = idPart(value.Text(v)), bytes.Clone(value.Canonical(v))
		}
	}
	m.group = o.group(stream.JoinKey(o.class, cmp.Or(strings.Join(parts, ":"), "all")))
	o.enrol(m, 1)
	return nil
}

// enrol puts a member into its group, with sign 1, or takes it out, with sign -1.
func (o *summariser) enrol(m *member, sign int) {
	g := m.group
	g.size += sign
	for i, label := range m.labels {
		if label != nil {
			g.countLabel(i, label, sign)
		}
	}
	for i, of := range o.sources {
		g.summaries[i].add(of, &m.shares[i], sign)
	}
	o.touch(g)
}

// publish writes the groups that changed.
func (o *summariser) publish(cause *stream.Event) error {
	if o.share == 0 { // partial results stay apart, and are related when they are combined
		o.relate()
	}
	slices.SortFunc(o.changed, func(a, b *group) int { return strings.Compare(a.key, b.key) })
	for _, g := range o.changed {
		key, results := g.key, o.results
		if o.share > 0 {
			key, results = o.partialKey(g), o.partialResults
		}
		var err error
		if g.changed = false; g.size == 0 && (len(o.by) > 0 || o.share > 0) {
			delete(o.groups, g.key)
			err = o.mirror.Delete(cause.Time, key)
		} else if g.isSpokenFor() {
			err = o.mirror.Delete(cause.Time, key)
		} else {
			err = o.mirror.Follow(cause, key, results(g.withRelatives()))
		}
		if err != nil {
			return err
		}
	}
	o.changed = o.changed[:0]
	return nil
}

func (o *summariser) results(g *group) []stream.Attr {
	o.attrs, o.values = o.attrs[:0], o.values[:0]
	add := func(name string, values []byte) {
		if len(values) > len(o.values) {
			o.attrs = append(o.attrs, stream.Attr{Name: name, Value: slices.Clip(values[len(o.values):])})
		}
		o.values = values
	}
	for i, name := range o.byNames {
		add(name, append(o.values, g.label(i)...))
	}
	for _, name := range o.counts {
		add(name, strconv.AppendInt(o.values, int64(g.size), 10))
	}
	for i, of := range o.sources {
		for n, name := range of.names {
			add(name, g.summaries[i].appendResult(o.values, of.Funcs[n].Name))
		}
	}
	return o.attrs
}
