package link

import (
	"cmp"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/partition"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/operator/join"
	"github.com/deltapipe/deltapipe/stream"
)

// An Embed replaces each reference at a place by a copy of its target. Copies
// are taken from the input, so records that refer to each other do not nest.
type Embed struct {
	place *Place
	out   stream.Sink
	warn  fault.Warn

	watch  *record.Watch
	copies *Copies

	holders    record.Table
	mirror     *record.Mirror
	references References

	settler      record.Settler
	staleHolders map[string]bool
}

// NewEmbed returns an Embed that writes to out. The place holds the bare ids of class, or whole keys if that is "".
func NewEmbed(place *Place, class string, fields join.Fields, out stream.Sink, warn fault.Warn) (*Embed, error) {
	for _, field := range fields {
		if field.Path()[0].Field == "ref" {
			return nil, fault.Usage("%s cannot be copied, because a copy's ref is its target's key; rename it first, with pi", field.Text)
		}
	}
	return &Embed{
		place: place, out: out, warn: warn, references: References{Class: class},
		watch: record.NewWatch(fields...), copies: newCopies(fields),
		holders: record.Table{}, mirror: record.NewMirror(out), staleHolders: map[string]bool{},
	}, nil
}

func (m *Embed) Write(e *stream.Event) error {
	if err := m.settler.Next(e, m.settle); err != nil {
		return err
	}
	if !e.Op.HasKey() {
		if err := cmp.Or(m.place.Check(e, m.warn), m.watch.Check(e, m.warn), m.references.Check(e, m.warn)); err != nil {
			return err
		}
		return m.out.Write(e)
	}
	if err := m.updateCopy(e); err != nil {
		return err
	}
	if !m.place.Covers(e.Key) {
		return m.out.Write(e)
	}
	r := m.holders.Apply(e)
	switch {
	case r == nil:
		return nil
	case e.Op == stream.Delete:
		m.references.Set(e.Key, nil)
		return m.mirror.Delete(e.Time, e.Key)
	case e.Op == stream.State:
		m.staleHolders[e.Key] = true // its targets may come later in the checkpoint
		return nil
	}
	if done, err := m.place.bypass(e, r, m.mirror, m.out); done {
		return err
	}
	return m.writeHolder(e, r)
}

func (m *Embed) updateCopy(e *stream.Event) error {
	if class, _ := stream.SplitKey(e.Key); m.references.Class != "" && class != m.references.Class {
		return nil
	}
	if e = m.watch.Narrow(e); e == nil {
		return nil
	}
	if e.Op == stream.Delete && m.copies.Has(e.Key) {
		m.references.Gone(e.Key)
	}
	return m.copies.Take(e)
}

func refTo(key string) stream.Attr { return stream.Attr{Name: "ref", Value: jsontext.Quote(key)} }

func (m *Embed) settle(cause *stream.Event) error {
	for _, holder := range m.copies.Outdated(&m.references.Links) {
		m.staleHolders[holder] = true
	}
	for _, key := range join.Drain(&m.staleHolders) {
		if err := m.writeHolder(cause, m.holders[key]); err != nil {
			return err
		}
	}
	m.references.CountDangling(m.copies.Has)
	return nil
}

func (m *Embed) writeHolder(cause *stream.Event, r *record.Record) error {
	targets := map[string]bool{}
	attrs, err := m.place.rewrite(r, func(found Found, _ partition.Outline) ([]byte, error) {
		target := m.references.Target(r.Key, found)
		if target == "" {
			return found.Value, nil
		}
		if targets[target] = true; m.copies.Has(target) {
			return m.copies.Of(target), nil
		}
		return assemble(target, []stream.Attr{refTo(target)})
	})
	if err != nil {
		return err
	}
	m.references.Set(r.Key, targets)
	return m.mirror.Follow(cause, r.Key, attrs)
}
