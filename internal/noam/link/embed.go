package link

import (
	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/partition"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// An Embed replaces each reference at a place by a copy of its target. Copies
// are taken from the input, so records that refer to each other do not nest.
type Embed struct {
	place  *Place
	fields Fields
	out    stream.Sink
	warn   fault.Warn

	watch   *record.Watch
	targets record.Table      // every live record, with only what copies need
	copies  map[string][]byte // of those

	holders    record.Table
	mirror     *record.Mirror
	references References

	settler        record.Settler
	changedTargets map[string]bool
	staleHolders   map[string]bool
}

// NewEmbed returns an Embed that writes to out.
func NewEmbed(place *Place, fields Fields, out stream.Sink, warn fault.Warn) (*Embed, error) {
	for _, field := range fields {
		if field.Path()[0].Field == "ref" {
			return nil, fault.Usage("%s cannot be copied, because a copy's ref is its target's key; rename it first, with pi", field.Text)
		}
	}
	return &Embed{
		place: place, fields: fields, out: out, warn: warn,
		watch: record.NewWatch(fields...), targets: record.Table{}, copies: map[string][]byte{},
		holders: record.Table{}, mirror: record.NewMirror(out),
		changedTargets: map[string]bool{}, staleHolders: map[string]bool{},
	}, nil
}

func (m *Embed) Write(e *stream.Event) error {
	if err := m.settler.Next(e, m.settle); err != nil {
		return err
	}
	if e.Op == stream.End {
		m.place.Report(m.warn)
		m.watch.Report(m.warn)
		m.references.Report(m.warn)
	}
	if !e.Op.HasKey() {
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

func (m *Embed) updateCopy(e *stream.Event) (err error) {
	if e = m.watch.Narrow(e); e == nil {
		return nil
	}
	r := m.targets.Apply(e)
	if r == nil {
		return nil
	}
	before := m.copies[r.Key]
	if e.Op == stream.Delete {
		delete(m.copies, r.Key)
		m.references.Gone(r.Key)
	} else if m.copies[r.Key], err = m.fields.Copy(r, refTo(r.Key)); err != nil {
		return err
	}
	if !value.Equal(before, m.copies[r.Key]) {
		m.changedTargets[r.Key] = true
	}
	return nil
}

func refTo(key string) stream.Attr { return stream.Attr{Name: "ref", Value: jsontext.Quote(key)} }

func (m *Embed) settle(cause *stream.Event) error {
	for _, target := range Drain(&m.changedTargets) {
		for holder := range m.references.Holders(target) {
			m.staleHolders[holder] = true
		}
	}
	for _, key := range Drain(&m.staleHolders) {
		if err := m.writeHolder(cause, m.holders[key]); err != nil {
			return err
		}
	}
	m.references.CountDangling(func(key string) bool { return m.copies[key] != nil })
	return nil
}

func (m *Embed) writeHolder(cause *stream.Event, r *record.Record) error {
	targets := map[string]bool{}
	attrs, err := m.place.rewrite(r, func(found Found, _ partition.Outline) ([]byte, error) {
		target := m.references.Target(r.Key, found)
		if target == "" {
			return found.Value, nil
		}
		if targets[target] = true; m.copies[target] != nil {
			return m.copies[target], nil
		}
		return assemble(target, []stream.Attr{refTo(target)})
	})
	if err != nil {
		return err
	}
	m.references.Set(r.Key, targets)
	return m.mirror.Follow(cause, r.Key, attrs)
}
