package chi

import (
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// An output is a record that a holder gives rise to.
type output struct {
	key     string
	id      flow.ID
	partner string  // the key of the one among many that it is for
	gained  []offer // what it has beside the holder's attributes
	isLive  bool
}

// A slot names an output, live or not: that for one of many partners, or else that with the holder's own key.
type slot struct {
	holder  *holder
	partner string
}

// pass writes an update or a delete, as it is, for each of a holder's outputs.
func (j *joiner) pass(h *holder, e *flow.Event) error {
	if h.own.isLive {
		return j.passTo(&h.own, e)
	}
	for _, o := range h.paired {
		if err := j.passTo(o, e); err != nil {
			return err
		}
	}
	return nil
}

func (j *joiner) passTo(o *output, e *flow.Event) error {
	if e.Op == stream.Delete {
		return j.remove(o, e.Time)
	}
	j.passed = flow.Event{Time: e.Time, Op: e.Op, ID: o.id, Key: o.key, Set: e.Set, Unset: e.Unset}
	return j.out.Take(&j.passed)
}

func (j *joiner) remove(o *output, t stream.Time) error {
	if !o.isLive {
		return nil
	}
	o.isLive, o.gained = false, nil
	if j.partners.isMany {
		j.ids.Free(o.id)
	}
	return j.out.Take(j.builder.Start(t, stream.Delete, o.id, o.key))
}

// writeSlot creates, updates or deletes an output, for a line about its holder.
func (j *joiner) writeSlot(s slot, e *flow.Event) error {
	h := s.holder
	if s.partner != "" {
		return j.writePair(h, s.partner, e)
	}
	from := h.chosen
	for _, link := range h.links {
		if partners := link.partners(); from == nil && len(partners) > 0 {
			from = partners[0].offering
		}
	}
	if from == nil && j.inner || from != nil && j.partners.isMany {
		return j.remove(&h.own, e.Time)
	}
	return j.write(h, &h.own, from, e)
}

func (j *joiner) writePair(h *holder, key string, e *flow.Event) error {
	at, found := slices.BinarySearchFunc(h.paired, key, func(o *output, key string) int { return strings.Compare(o.partner, key) })
	p := j.partners.byKey[key]
	isWanted := p != nil && p.group != nil && p.group == h.links[0].group
	switch {
	case !isWanted && !found:
		return nil
	case !isWanted:
		o := h.paired[at]
		h.paired = slices.Delete(h.paired, at, at+1)
		return j.remove(o, e.Time)
	case !found:
		_, id := stream.SplitKey(key)
		h.paired = slices.Insert(h.paired, at, &output{key: h.Key + ":" + stream.EscapeIDPart(id), partner: key})
	}
	return j.write(h, h.paired[at], p.offering, e)
}

// write makes an output its holder, with what fits of an offering. That may be nil.
func (j *joiner) write(h *holder, o *output, from *offering, e *flow.Event) (err error) {
	before, wasLive := o.gained, o.isLive
	if o.gained, err = j.gain(h, from); err != nil {
		return err
	}
	if !wasLive && j.partners.isMany {
		o.id = j.ids.New()
	}
	o.isLive = true
	if wasLive && e.Op == stream.Update {
		return j.writeUpdate(h, o, before, e)
	}
	op := e.Op
	if op == stream.Update {
		op = stream.Create
	}
	whole := j.builder.Whole(e.Time, op, o.id, o.key, h.Attrs())
	whole.IsOnly = e.IsOnly
	for _, gained := range o.gained {
		j.builder.Add(gained.name, gained.value)
	}
	return j.out.Take(whole)
}

// writeUpdate writes a holder's update, with the step from what its output had gained before.
func (j *joiner) writeUpdate(h *holder, o *output, before []offer, e *flow.Event) error {
	delta := j.builder.Start(e.Time, stream.Update, o.id, o.key)
	delta.Set = append(delta.Set, e.Set...)
	if len(e.Unset) == 0 && slices.EqualFunc(before, o.gained, func(a, b offer) bool { return a.name == b.name }) {
		for i, gained := range o.gained {
			if !gained.value.Same(before[i].value) {
				j.builder.Add(gained.name, gained.value)
			}
		}
	} else {
		delta.Unset = j.reshape(h, e.Unset, before, o.gained)
	}
	if len(delta.Set)+len(delta.Unset) == 0 {
		return nil
	}
	return j.out.Take(delta)
}

// reshape adds the gains that are new or changed to the update under way. It returns the names to unset, given the holder's own.
func (j *joiner) reshape(h *holder, removed []string, before, after []offer) (unset []string) {
	old, isGone := map[string]value.Value{}, map[string]bool{}
	unset = slices.Clone(removed)
	for _, name := range removed {
		isGone[name] = true
	}
	for _, lost := range before {
		old[lost.name] = lost.value
		if !isGone[lost.name] && h.Attr(lost.name).Kind() == value.Absent {
			unset, isGone[lost.name] = append(unset, lost.name), true
		}
	}
	for _, gained := range after {
		delete(isGone, gained.name)
		if !gained.value.Same(old[gained.name]) {
			j.builder.Add(gained.name, gained.value)
		}
	}
	return slices.DeleteFunc(unset, func(name string) bool { return !isGone[name] })
}

// gain returns the offers that a holder has room for.
func (j *joiner) gain(h *holder, from *offering) (gained []offer, err error) {
	if from == nil {
		return nil, nil
	}
	j.report.paired = true
	if !slices.ContainsFunc(h.Attrs(), func(attr flow.Attr) bool { return j.partners.reaches(attr.Name) }) {
		return from.offers, nil
	}
	own := h.Spelled(&j.scratch)
	for _, o := range from.offers {
		room, differs, err := o.fit(own)
		switch {
		case err != nil:
			return nil, err
		case room:
			gained = append(gained, o)
		case differs:
			if err := j.report.noteClash(h.Key, from.key, j.partners, o.name); err != nil {
				return nil, err
			}
		}
	}
	return gained, nil
}
