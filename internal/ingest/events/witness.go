package events

import (
	"math"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/deltapipe/deltapipe/internal/base/number"
	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// A witness reads a class's history alongside the events that are too old to be remembered.
// It shows one if, at the event's time, the record took the event's value and its totals grew by the event's amounts.
type witness struct {
	cursor *db.Cursor
	state  *ledger.Class
	events int // that the lines so far stand for
}

// witnesses has one for each class that has needed it.
type witnesses map[string]*witness

// goTo passes over the lines before t.
func (all witnesses) goTo(b *batch, class string, t stream.Time) (err error) {
	w := all[class]
	if w == nil {
		w = &witness{}
		all[class] = w
		w.cursor, w.state, err = b.tx.Book.(*db.Tx).View.Seek(class, t, &db.Scan{}) // nothing else has an earlier run
		return err
	}
	return w.readBefore(b, t, func(line *stream.Event) error {
		w.state.Replay(line)
		return nil
	})
}

// readBefore gives take the deltas before t.
func (w *witness) readBefore(b *batch, t stream.Time, take func(*stream.Event) error) error {
	for {
		if next, _, err := w.cursor.Peek(); err != nil || next >= t {
			return err
		}
		line, err := w.cursor.Next()
		if err != nil {
			return err
		} else if line == nil || !line.Op.HasKey() || line.Op == stream.State {
			continue
		}
		if line.Op != stream.Create || len(b.totals) == 0 { // totals are born at zero, by a line of their own
			w.events++
		}
		if err := take(line); err != nil {
			return err
		}
	}
}

// An inquiry compares the old events of one instant with the history. Each side is reduced to hashes, called looks.
type inquiry struct {
	*batch
	// fields has, for each key in question, the lists of fields that its events set. A nil list stands for the whole record.
	fields map[string][][]string
	shown  map[uint64]int // how many events of each look the history has room for
}

// look marks the events of an instant that the history shows.
func (all witnesses) look(b *batch, t stream.Time, instant []sighting) error {
	q := inquiry{b, map[string][][]string{}, map[uint64]int{}}
	looks, classes := make([]uint64, len(instant)), map[string]bool{}
	for i, s := range instant {
		if s.old != nil {
			looks[i], classes[s.old.Class] = q.ask(s.old), true
		}
	}
	for class := range classes {
		if err := all.goTo(b, class, t); err != nil {
			return err
		}
	}
	for key := range q.fields {
		if class, id := stream.SplitKey(key); id != "" {
			if err := q.show(key, all[class].state.Record(key), nil, math.MaxInt32); err != nil {
				return err
			}
		}
	}
	for class := range classes {
		w := all[class]
		if err := w.readBefore(b, t+1, func(line *stream.Event) error { return q.take(w.state, line) }); err != nil {
			return err
		}
	}
	taken := map[match]int{}
	for i, s := range instant {
		if s.old != nil {
			equal := match{s.part, looks[i]}
			taken[equal]++
			instant[i].shown = taken[equal] <= q.shown[looks[i]]
		}
	}
	return nil
}

// ask returns an event's look, and has the history of its record looked at in the same way.
func (q *inquiry) ask(e *event) uint64 {
	key, v := e.Key, []byte(nil)
	if key == "" {
		key = stream.JoinKey(e.Class, "")
	}
	var fields []string
	if !e.Gone {
		amounts := slices.Repeat([]number.Number{number.Int(1)}, len(q.totals))
		for i, amount := range e.Amounts {
			amounts[i], _ = number.Parse(amount)
		}
		v = q.withAmounts(q.classes[e.Class].Ignored.Remove(e.Value), amounts)
	}
	if q.Patch {
		fields = []string{}
		for step := range value.Children(v) {
			fields = append(fields, step.Field)
		}
	}
	if !slices.ContainsFunc(q.fields[key], func(other []string) bool { return slices.Equal(other, fields) }) {
		q.fields[key] = append(q.fields[key], fields)
	}
	return lookOf(key, v)
}

// take applies a delta, and notes the events that may have made it.
func (q *inquiry) take(state *ledger.Class, line *stream.Event) error {
	if anonymous := stream.JoinKey(state.Name, ""); q.fields[anonymous] != nil && line.Op == stream.Create {
		state.Replay(line)
		return q.show(anonymous, state.Record(line.Key), nil, 1)
	}
	before := q.totalsOf(state.Record(line.Key))
	state.Replay(line)
	r := state.Record(line.Key)
	if line.Op == stream.Update && len(q.totals) > 0 {
		amounts := q.totalsOf(r)
		for i := range amounts {
			amounts[i] = amounts[i].Sub(before[i])
		}
		if err := q.show(line.Key, r, amounts, 1); err != nil {
			return err
		}
	}
	return q.show(line.Key, r, nil, math.MaxInt32) // any number of events may have left it as it is
}

// show makes room for some more events that leave a record as r is, and add the given amounts or nothing.
func (q *inquiry) show(key string, r *record.Record, amounts []number.Number, events int) error {
	if amounts == nil {
		amounts = make([]number.Number, len(q.totals))
	}
	looks := map[uint64]bool{}
	for _, fields := range q.fields[key] {
		v, err := pick(r, fields)
		if err != nil {
			return err
		} else if v != nil {
			v = q.withAmounts(v, amounts)
		}
		looks[lookOf(key, v)] = true
	}
	for look := range looks {
		q.shown[look] += min(events, math.MaxInt32-q.shown[look])
	}
	return nil
}

// pick returns some fields of a record, or with nil all of it.
func pick(r *record.Record, fields []string) ([]byte, error) {
	if r == nil {
		return nil, nil
	} else if fields == nil {
		return r.Value()
	}
	picked := value.NewBuilder(value.Object, 64)
	for _, name := range fields {
		step := stream.Step{Field: name}
		if v, err := r.Get(stream.Path{step}); err != nil {
			return nil, err
		} else if v != nil {
			picked.Add(step, v)
		}
	}
	return picked.Close(), nil
}

// withAmounts puts in the place of each total what was added to it.
func (l *log) withAmounts(v []byte, amounts []number.Number) []byte {
	for i, total := range l.totals {
		_, path := total.Peek(v)
		if path == nil {
			path = total.Path()
		}
		if set, err := value.Set(v, path, amounts[i].Append(nil)); err == nil {
			v = set
		}
	}
	return v
}

func lookOf(key string, v []byte) uint64 {
	return ledger.KeyHash(key) + xxhash.Sum64(value.Canonical(v))
}
