package chi

import (
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/stream"
)

// A holder is a live record that may gain fields.
type holder struct {
	*flow.Record
	// links are the groups in which its partner may be, the first choice first.
	links [2]link
	// isStale is set if a partner has changed since it was written.
	isStale bool

	// own is the output with its own key. paired has those for each of many partners, in the order of the partners' keys.
	own    output
	paired []*output

	// chosen is its partner as of its birth, or nil.
	chosen *offering
	born   stream.Time
}

// take writes a line or a run about a holder. The partners must be as they are at its time.
func (j *joiner) take(e *flow.Event) error {
	h := *j.holders.At(e.ID)
	switch e.Op {
	case stream.Update:
		return j.update(h, e)
	case stream.Delete:
		defer j.forget(h, e.ID)
		return j.pass(h, e)
	}
	r, err := j.table.Take(e)
	if err != nil {
		return err
	}
	if h == nil {
		h = j.admit(r, e)
	}
	if !j.knowsChanges || len(j.changes) > 0 { // a partner may yet add a line
		e = e.NotOnly(&j.passed)
	}
	if e.IsOnly {
		defer j.forget(h, e.ID)
	}
	return j.rejoin(h, e)
}

func (j *joiner) admit(r *flow.Record, e *flow.Event) (h *holder) {
	if n := len(j.spare) - 1; n >= 0 {
		h, j.spare = j.spare[n], j.spare[:n]
	} else {
		h = new(holder)
	}
	h.Record, h.own.key, h.own.id, h.born = r, e.Key, e.ID, e.Time
	j.holders[e.ID], j.report.sawHolder = h, true
	if !j.partners.seen {
		j.report.noteOther(e.Key)
	}
	return h
}

func (j *joiner) forget(h *holder, id flow.ID) {
	j.partners.link(h, [2]*group{})
	j.table.Drop(id)
	*h = holder{paired: h.paired[:0]}
	j.holders[id], j.spare = nil, append(j.spare, h)
}

// update passes on the lines between the turns as they are, so that a run costs little more than one line.
func (j *joiner) update(h *holder, e *flow.Event) error {
	if _, err := j.table.Read(h.Record, e); err != nil {
		return err
	}
	j.findTurns(h, e)
	if len(j.turns) == 0 {
		j.table.Commit(h.Record, e)
		return j.pass(h, e)
	}
	j.lines.Start(e)
	for _, t := range j.turns {
		if err := j.applyAndPass(h, j.lines.Before(t)); err != nil {
			return err
		}
		line := j.lines.Line()
		j.table.Apply(h.Record, line)
		if err := j.rejoin(h, line); err != nil {
			return err
		}
	}
	return j.applyAndPass(h, j.lines.Rest())
}

// findTurns lists the times of the lines that may change what h gains, in the update that the table has read.
func (j *joiner) findTurns(h *holder, e *flow.Event) {
	j.turns = j.turns[:0]
	if h.isStale || slices.ContainsFunc(e.Unset, j.partners.reaches) {
		j.turns = append(j.turns, e.Time)
		return
	}
	for i := range j.partners.matched {
		points := j.table.Points(i)
		if len(points) == 0 {
			continue
		}
		held := j.table.Value(h.Record, i)
		for _, p := range points {
			if !p.Value.Same(held) {
				j.turns, held = append(j.turns, p.Time), p.Value
			}
		}
	}
	for i := range e.Set {
		if f := &e.Set[i]; j.partners.reaches(f.Name) {
			for _, p := range f.Points {
				j.turns = append(j.turns, p.Time)
			}
		}
	}
	if len(j.turns) > 1 {
		slices.Sort(j.turns)
		j.turns = slices.Compact(j.turns)
	}
}

// applyAndPass takes in lines without a turn. There may be none.
func (j *joiner) applyAndPass(h *holder, lines *flow.Event) error {
	if lines == nil {
		return nil
	}
	j.table.Apply(h.Record, lines)
	return j.pass(h, lines)
}

// rejoin finds h's partners anew, and writes e, which h has taken in, together with the change in what h gains.
func (j *joiner) rejoin(h *holder, e *flow.Event) error {
	h.isStale = false
	switch {
	case !j.partners.isAsOf:
		j.partners.link(h, j.partners.groupsOf(j.table.Values(h.Record)))
	case e.Op == stream.State:
		return errMadeEarlier(h.Key)
	case e.Time == h.born:
		j.choose(h)
	}
	if err := j.writeSlot(slot{holder: h}, e); err != nil || !j.partners.isMany {
		return err
	}
	j.keys = h.pastAndPresentPartners(j.keys[:0])
	for _, partner := range j.keys {
		if err := j.writeSlot(slot{h, partner}, e); err != nil {
			return err
		}
	}
	return nil
}

// choose gives a new holder the partner that changed last, for good.
func (j *joiner) choose(h *holder) {
	h.chosen = nil
	p := j.partners.latest(j.table.Values(h.Record))
	if p != nil && (j.within == clock.Duration{} || h.born <= j.within.Add(p.changed, 1, j.zone)) {
		h.chosen = p.offering
	}
}

// pastAndPresentPartners fills an empty slice with the keys of the partners that h has an output for, or should have, in order.
func (h *holder) pastAndPresentPartners(keys []string) []string {
	for _, o := range h.paired {
		keys = append(keys, o.partner)
	}
	for _, p := range h.links[0].partners() {
		keys = append(keys, p.key)
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}
