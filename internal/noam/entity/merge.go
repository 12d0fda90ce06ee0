package entity

import (
	"fmt"
	"maps"
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/lookahead"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/operator/join"
	"github.com/deltapipe/deltapipe/stream"
)

// Merge writes the history whose state at each time joins all that the
// replicas have held until then. It runs from the first begin to the last end.
func Merge(out stream.Sink, inputs ...*stream.Reader) error {
	m := &merger{out: out, mirror: record.NewMirror(out), entities: map[string]*entity{}, changed: map[string]bool{}}
	for _, in := range inputs {
		m.replicas = append(m.replicas, &replica{Reader: lookahead.Reader{Reader: in}, live: record.Table{}, touched: map[string]*record.Record{}})
	}
	if err := m.begin(); err != nil {
		return err
	}
	for {
		now, err := m.nextTime()
		if err != nil {
			return err
		}
		if err := m.instant(now); err != nil {
			return err
		}
		if len(m.replicas) == 0 {
			return out.Write(&stream.Event{Time: now, Op: stream.End})
		}
	}
}

type merger struct {
	replicas []*replica // those that have not ended
	entities map[string]*entity
	changed  map[string]bool
	mirror   *record.Mirror
	out      stream.Sink
}

type replica struct {
	lookahead.Reader
	ended   bool
	live    record.Table
	touched map[string]*record.Record
}

// take ignores a deletion, but for the record's last state: a merge loses nothing.
func (r *replica) take() {
	e := r.Take()
	if entity := r.live.Apply(e); entity != nil {
		r.touched[entity.Key] = entity
	}
	r.ended = e.Op == stream.End
}

func (m *merger) nextTime() (stream.Time, error) {
	earliest := stream.MaxTime
	for _, r := range m.replicas {
		e, err := r.Peek()
		if err != nil {
			return 0, err
		}
		earliest = min(earliest, e.Time)
	}
	return earliest, nil
}

// begin writes the first line and the checkpoint. The checkpoint of a replica
// that begins later is taken in as deltas.
func (m *merger) begin() error {
	start, err := m.nextTime()
	if err != nil {
		return err
	}
	fields := map[string][]byte{}
	for _, r := range m.replicas {
		for _, field := range r.Head().Extra {
			if value.Compare(field.Value, fields[field.Name]) > 0 {
				fields[field.Name] = value.Canonical(field.Value)
			}
		}
	}
	begin := &stream.Event{Time: start, Op: stream.Begin}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		begin.Extra = append(begin.Extra, stream.Attr{Name: name, Value: fields[name]})
	}
	if err := m.out.Write(begin); err != nil {
		return err
	}
	for _, r := range m.replicas {
		for r.Head().Time == start && r.Head().Op <= stream.State {
			r.take()
			if _, err := r.Peek(); err != nil {
				return err
			}
		}
	}
	return m.settle(&stream.Event{Time: start, Op: stream.State})
}

// instant takes in one instant of each replica that has one at this time.
func (m *merger) instant(now stream.Time) error {
	seen := map[stream.Op]bool{}
	for _, r := range m.replicas {
		for over := false; !over; {
			e, err := r.Peek()
			if err != nil {
				return err
			} else if e.Time != now {
				break
			}
			if _, isMark := e.Unobserved(); !isMark { // as a plain tick, it would say that the past is all replayed
				seen[e.Op], over = true, e.Op == stream.Tick || e.Op == stream.End
			}
			r.take()
		}
	}
	if seen[stream.Span] {
		if err := m.out.Write(&stream.Event{Time: now, Op: stream.Span}); err != nil {
			return err
		}
	}
	if err := m.settle(&stream.Event{Time: now, Op: stream.Update}); err != nil {
		return err
	}
	m.replicas = slices.DeleteFunc(m.replicas, func(r *replica) bool { return r.ended })
	if seen[stream.Tick] {
		return m.out.Write(&stream.Event{Time: now, Op: stream.Tick})
	}
	return nil
}

func (m *merger) settle(cause *stream.Event) error {
	for _, r := range m.replicas {
		touched := r.touched
		for _, key := range join.Drain(&r.touched) {
			e, err := parse(touched[key])
			if err != nil {
				return fmt.Errorf("%s: %w", r.Name, err)
			}
			if e.normalize(); m.entities[key] == nil {
				m.entities[key] = e
			} else {
				m.entities[key].join(e)
			}
			m.changed[key] = true
		}
	}
	for _, key := range join.Drain(&m.changed) {
		e := m.entities[key]
		if err := m.mirror.Follow(cause, key, slices.Concat(e.head(), underData(orEmptyObject(record.Fields(e.Data))), e.links())); err != nil {
			return err
		}
	}
	return nil
}
