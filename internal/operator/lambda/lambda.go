// Package lambda turns each life of a record into a record of its own.
package lambda

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// A tracker finds where lives start and end. That shows only at the end of an instant, and a life
// that ends is written as it was before that instant. So the deltas of a running life wait in a
// backlog, and only the --by paths are read at once.
type tracker struct {
	by     *flow.Table // nil without --by
	writer *writer
	recall func(since, at stream.Time) error
	// records changes the subjects' records, and remembers where they have each name.
	records *flow.Table

	instants   flow.Instants
	subjects   flow.Roster[subject]
	backlog    flow.Backlog
	owners     []*subject // of the backlog's events
	unsettled  []*subject // those whose life may start or end in this instant
	ended      []life
	unobserved stream.Unobserved
	label      []byte

	followed bool
	// heldTick waits for the next line. If that is the end, at the same time, the tick
	// is left out, so that a summary counts the ended and the running lives in one row.
	heldTick *stream.Event
}

// A subject is a key that is live, or was at some point of this instant.
type subject struct {
	flow.Record
	id        flow.ID // while it is live
	live      bool    // after the latest delta
	running   bool    // it was live and observed at the end of the previous instant
	unsettled bool
	openStart bool
	start     stream.Time
	label     string // the --by values of the running life
}

type life struct {
	of                 *flow.Record
	start              stream.Time
	openStart, openEnd bool
}

func newTracker(by []*record.Selector, w *writer, recall func(since, at stream.Time) error) *tracker {
	t := &tracker{writer: w, recall: recall, records: flow.NewTable(nil, true)}
	if len(by) > 0 {
		t.by = flow.NewTable(by, false)
	}
	return t
}

func (t *tracker) IgnoresOrder() bool { return true }

func (t *tracker) Take(e *flow.Event) error {
	if t.heldTick != nil && e.Op != stream.Span {
		if err := t.releaseTick(e); err != nil {
			return err
		}
	}
	if err := t.instants.Next(e, t.finishInstant); err != nil {
		return err
	}
	if e.Op.HasKey() {
		return t.take(e)
	}
	if t.by != nil {
		if err := t.by.Watch().Check(e.Line(), t.writer.warn); err != nil {
			return err
		}
	}
	switch e.Op {
	case stream.Begin:
		t.followed = e.Line().Live()
		return t.writer.begin(e)
	case stream.Tick:
		return t.tick(e)
	case stream.End:
		return t.finishStream(e)
	}
	return nil // a span line would make every finished life a result of each later span too
}

func (t *tracker) tick(e *flow.Event) error {
	if unobserved, isMark := e.Line().Unobserved(); isMark {
		if err := t.mark(e.Time, unobserved); err != nil {
			return err
		}
	}
	if t.followed {
		return t.writer.out.Take(e)
	}
	t.heldTick = e.Line().Clone()
	return nil
}

func (t *tracker) releaseTick(next *flow.Event) error {
	tick := t.heldTick
	t.heldTick = nil
	if next.Op == stream.End && next.Time == tick.Time {
		return nil
	}
	return t.writer.out.Take(flow.Keyless(tick))
}

// mark cuts short the lives that are no longer observed, and starts one for each record that is again.
func (t *tracker) mark(now stream.Time, unobserved stream.Unobserved) error {
	t.unobserved = unobserved
	for s := range t.subjects.All() {
		switch observed := t.isObserved(s); {
		case s.running && !observed:
			if s.start < now {
				t.ended = append(t.ended, life{&s.Record, s.start, s.openStart, true})
			}
			s.running = false
		case !s.running && observed:
			s.running, s.start, s.openStart, s.label = true, now, true, string(t.labelOf(s))
		}
	}
	return t.writeEnded(now)
}

func (t *tracker) isObserved(s *subject) bool {
	if len(t.unobserved) == 0 {
		return true
	}
	class, _ := stream.SplitKey(s.Key)
	return !t.unobserved.Has(class)
}

func (t *tracker) take(e *flow.Event) error {
	s, isNew := t.subjects.Of(e)
	if isNew {
		*s = subject{Record: s.Record}
	}
	s.Key, s.id, s.live = e.Key, e.ID, e.Op != stream.Delete
	if !s.live {
		t.unsettle(s)
		if t.by != nil {
			t.by.Drop(e.ID)
		}
		return nil
	}
	if s.running {
		t.backlog.Add(e)
		t.owners = append(t.owners, s)
	} else {
		t.records.Apply(&s.Record, e)
		t.unsettle(s)
	}
	if t.by == nil {
		return nil
	}
	_, err := t.by.Take(e)
	if t.by.Touched() {
		t.unsettle(s)
	}
	return err
}

func (t *tracker) unsettle(s *subject) {
	if !s.unsettled {
		s.unsettled, t.unsettled = true, append(t.unsettled, s)
	}
}

func (t *tracker) finishInstant() error {
	for _, s := range t.unsettled {
		t.settle(s)
	}
	if err := t.writeEnded(t.instants.Time); err != nil {
		return err
	}
	events := t.backlog.Take()
	for i, s := range t.owners {
		t.records.Apply(&s.Record, &events[i])
	}
	t.unsettled, t.owners = t.unsettled[:0], t.owners[:0]
	t.subjects.Settle()
	return nil
}

// settle ends s's life, starts one, or does both or neither.
func (t *tracker) settle(s *subject) {
	now, label := t.instants.Time, t.labelOf(s)
	s.unsettled = false
	if s.running && s.live && string(label) == s.label {
		return
	}
	if s.running && s.start < now {
		t.ended = append(t.ended, life{&s.Record, s.start, s.openStart, false})
	}
	s.running, s.start, s.openStart, s.label = s.live && t.isObserved(s), now, now == t.writer.opened, string(label)
}

// writeEnded writes in key order, so that the output does not depend on the order within an instant.
func (t *tracker) writeEnded(end stream.Time) error {
	if t.recall != nil && len(t.ended) > 0 {
		oldest := slices.MinFunc(t.ended, func(a, b life) int { return cmp.Compare(a.start, b.start) })
		if err := t.recall(oldest.start, end); err != nil {
			return err
		}
	}
	t.ended = slices.DeleteFunc(t.ended, func(l life) bool { return t.writer.isTooShort(l, end) })
	if !flow.IgnoresOrder(t.writer.out) {
		flow.SortByKey(t.ended, func(l life) string { return l.of.Key })
	}
	for _, l := range t.ended {
		if err := t.writer.write(l, end); err != nil {
			return err
		}
	}
	t.ended = t.ended[:0]
	return nil
}

// labelOf spells the --by values so that those of one group come out alike, as do null, absent and "".
func (t *tracker) labelOf(s *subject) []byte {
	t.label = t.label[:0]
	if t.by == nil || !s.live {
		return nil
	}
	for _, v := range t.by.Values(t.by.Record(s.id)) {
		if v.Kind() > value.Null {
			t.label = v.AppendKey(t.label)
		}
		t.label = binary.LittleEndian.AppendUint32(t.label, uint32(len(t.label)))
	}
	return t.label
}

// finishStream keeps a running life that has had no time yet.
func (t *tracker) finishStream(end *flow.Event) error {
	for s := range t.subjects.All() {
		if s.running {
			t.ended = append(t.ended, life{&s.Record, s.start, s.openStart, true})
		}
	}
	if err := t.writeEnded(end.Time); err != nil {
		return err
	}
	return t.writer.out.Take(end)
}
