package chi

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/operator/rows"
	"github.com/deltapipe/deltapipe/stream"
)

// A matcher does the joins that are more than following the partner with some id: on any fields, and as of a record's birth.
type matcher struct {
	*index
	partners *partners
	report   *report
	left     int // the number of a holder's cells that make its match
	// isMany is set if a holder has a record in the output for each of its partners.
	isMany, isAsOf, inner bool
	within                clock.Duration // zero for any age
	zone                  *time.Location

	tracker *rows.Tracker[pairing]
	holders map[string]map[*holderRow]bool // by match
	due     []slot

	mirror  *flow.Mirror
	scratch flow.Scratch
	attrs   []flow.Attr
	values  []value.Value
}

type holderRow = rows.Row[pairing]

// A pairing is what is known of a holder.
type pairing struct {
	match  string
	isGone bool
	// written has its records in the output, by slot.
	written map[string]*flow.Written
	// chosen is its partner as of its birth, with what that then offered.
	chosen string
	offers []offer
}

// A slot is a record that a holder may have in the output: that for one of many partners, or else that with its own key.
type slot struct {
	holder  *holderRow
	partner string
}

// settle writes what an instant has changed.
func (m *matcher) settle(cause *flow.Event) error {
	m.index.settle(func(partner, match string) {
		for h := range m.holders[match] {
			m.touch(h, partner)
		}
	})
	err := m.tracker.Settle(false, func(h *holderRow, op stream.Op) error {
		m.report.sawHolder = true
		if !m.partners.seen {
			m.report.noteOther(h.Key)
		}
		if m.isAsOf {
			return m.freeze(h, op, cause)
		}
		m.follow(h, op)
		return nil
	})
	if err != nil {
		return err
	}
	slices.SortFunc(m.due, func(a, b slot) int {
		return cmp.Or(strings.Compare(a.holder.Key, b.holder.Key), strings.Compare(a.partner, b.partner))
	})
	for _, s := range slices.Compact(m.due) {
		if err := m.write(s, cause); err != nil {
			return err
		}
	}
	m.due = m.due[:0]
	return nil
}

func (m *matcher) touch(h *holderRow, partner string) {
	m.due = append(m.due, slot{h, ""})
	if m.isMany && partner != "" {
		m.due = append(m.due, slot{h, partner})
	}
}

func (m *matcher) matchOf(h *holderRow) string {
	m.values = m.values[:0]
	for _, cell := range h.Cells[:m.left] {
		m.values = append(m.values, cell.Value)
	}
	return matchOf(m.values)
}

// follow touches the slots that a holder has had, and those that it now should have.
func (m *matcher) follow(h *holderRow, op stream.Op) {
	m.touch(h, "")
	for partner := range h.State.written {
		m.touch(h, partner)
	}
	h.State.isGone = op == stream.Delete
	match := ""
	if !h.State.isGone {
		match = m.matchOf(h)
	}
	if match == h.State.match {
		return
	}
	removeFrom(m.holders, h.State.match, h)
	addTo(m.holders, match, h)
	h.State.match = match
	for partner := range m.byMatch[match] {
		m.touch(h, partner.key)
	}
}

// freeze gives a new holder the partner that changed last, for good.
func (m *matcher) freeze(h *holderRow, op stream.Op, cause *flow.Event) error {
	if cause.Op == stream.State {
		return errMadeEarlier(h.Key)
	}
	m.touch(h, "")
	h.State.isGone = op == stream.Delete
	if op != stream.Create {
		return nil
	}
	p := m.latest(m.matchOf(h))
	if p != nil && (m.within == clock.Duration{} || cause.Time <= m.within.Add(p.changed, 1, m.zone)) {
		h.State.chosen, h.State.offers = p.key, m.partners.Of(p.key)
	}
	return nil
}

// partnerOf returns the key of a slot's partner, or "", and whether the slot should be in the output.
func (m *matcher) partnerOf(s slot) (partner string, isWanted bool) {
	state := &s.holder.State
	switch {
	case state.isGone:
		return "", false
	case m.isAsOf:
		partner = state.chosen
	case s.partner != "":
		p := m.byKey[s.partner]
		return s.partner, p != nil && p.match != "" && p.match == state.match
	case m.isMany:
		return "", !m.inner && len(m.byMatch[state.match]) == 0
	default:
		for p := range m.byMatch[state.match] { // its id is a part of the match, so it is the only one
			partner = p.key
		}
	}
	return partner, partner != "" || !m.inner
}

func (m *matcher) write(s slot, cause *flow.Event) error {
	state := &s.holder.State
	written := state.written[s.partner]
	partner, isWanted := m.partnerOf(s)
	switch {
	case !isWanted && written == nil:
		return nil
	case !isWanted:
		delete(state.written, s.partner)
		return m.mirror.Delete(written, cause.Time)
	case written == nil:
		written = &flow.Written{Record: flow.Record{Key: s.key()}}
		if state.written == nil {
			state.written = map[string]*flow.Written{}
		}
		state.written[s.partner] = written
	}
	offers := state.offers
	if !m.isAsOf {
		offers = m.partners.Of(partner)
	}
	m.report.paired = m.report.paired || partner != ""
	m.attrs = append(m.attrs[:0], s.holder.Cells[m.left:]...)
	own := m.scratch.Spell(s.holder.Key, m.attrs)
	err := m.report.fit(own, partner, offers, m.partners, func(gained stream.Attr) {
		m.attrs = append(m.attrs, flow.Attr{Name: gained.Name, Value: value.Of(gained.Value)})
	})
	if err != nil {
		return err
	}
	return m.mirror.Follow(written, cause, written.Key, m.attrs)
}

func (s slot) key() string {
	if s.partner == "" {
		return s.holder.Key
	}
	_, id := stream.SplitKey(s.partner)
	return s.holder.Key + ":" + stream.EscapeIDPart(id)
}
