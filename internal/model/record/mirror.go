package record

import (
	"github.com/deltapipe/deltapipe/stream"
)

// A Differ turns what a record now is into a delta. The zero value is ready to use.
type Differ struct{ changed []stream.Attr }

// Delta returns the create or update that makes attrs, whose names must be
// distinct, the whole record. old is nil if the record is not live. ok is false
// if nothing changes. The next call reuses the delta's memory.
func (d *Differ) Delta(t stream.Time, key string, old *Record, attrs []stream.Attr) (delta stream.Event, ok bool) {
	if old == nil {
		return stream.Event{Time: t, Op: stream.Create, Key: key, Set: attrs}, true
	}
	var unset []string
	d.changed, unset = old.Diff(attrs, d.changed)
	return stream.Event{Time: t, Op: stream.Update, Key: key, Set: d.changed, Unset: unset}, len(d.changed)+len(unset) > 0
}

// A Mirror remembers the records that an operator has written. The operator
// says what each record now is, and the Mirror writes only what changed.
type Mirror struct {
	// Live is what a reader of the output now holds.
	Live Table

	out    stream.Sink
	event  stream.Event
	differ Differ
}

// NewMirror returns a Mirror that writes to out.
func NewMirror(out stream.Sink) *Mirror { return &Mirror{Live: Table{}, out: out} }

// Put makes attrs, whose names must be distinct, the whole record. It writes a
// create, an update or nothing.
func (m *Mirror) Put(t stream.Time, key string, attrs []stream.Attr) error {
	if delta, ok := m.differ.Delta(t, key, m.Live[key], attrs); ok {
		return m.write(delta)
	}
	return nil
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
