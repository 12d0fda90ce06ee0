package record

import (
	"github.com/deltapipe/deltapipe/stream"
)

// A Mirror remembers the records that an operator has written. The operator
// says what each record now is, and the Mirror writes only what changed.
type Mirror struct {
	// Live is what a reader of the output now holds.
	Live Table

	out     stream.Sink
	event   stream.Event
	changed []stream.Attr
}

// NewMirror returns a Mirror that writes to out.
func NewMirror(out stream.Sink) *Mirror { return &Mirror{Live: Table{}, out: out} }

// Put makes attrs, whose names must be distinct, the whole record. It writes a
// create, an update or nothing.
func (m *Mirror) Put(t stream.Time, key string, attrs []stream.Attr) error {
	r := m.Live[key]
	if r == nil {
		return m.write(stream.Event{Time: t, Op: stream.Create, Key: key, Set: attrs})
	}
	var unset []string
	if m.changed, unset = r.Diff(attrs, m.changed); len(m.changed)+len(unset) == 0 {
		return nil
	}
	return m.write(stream.Event{Time: t, Op: stream.Update, Key: key, Set: m.changed, Unset: unset})
}

// State writes a record of the checkpoint.
func (m *Mirror) State(t stream.Time, key string, attrs []stream.Attr) error {
	return m.write(stream.Event{Time: t, Op: stream.State, Key: key, Set: attrs})
}

// Follow is State or Put, as the input event that caused the write calls for.
func (m *Mirror) Follow(cause *stream.Event, key string, attrs []stream.Attr) error {
	if cause.Op == stream.State {
		return m.State(cause.Time, key, attrs)
	}
	return m.Put(cause.Time, key, attrs)
}

// Delete removes a record, if it is live.
func (m *Mirror) Delete(t stream.Time, key string) error {
	if m.Live[key] == nil {
		return nil
	}
	return m.write(stream.Event{Time: t, Op: stream.Delete, Key: key})
}

func (m *Mirror) write(e stream.Event) error {
	m.event = e
	if err := m.out.Write(&m.event); err != nil {
		return err
	}
	m.Live.Apply(&m.event)
	return nil
}
