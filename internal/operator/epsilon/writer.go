package epsilon

import (
	"slices"
	"strconv"
	"time"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/stream"
)

var added, changed, removed = value.FromText("added"), value.FromText("changed"), value.FromText("removed")

type change struct {
	kind, old, current, first value.Value
	path                      string
}

// wanted tells which of the costly fields of a change a later operator may read.
type wanted struct{ values, time, key, path, diff, first bool }

// A writer makes the record of a change. Its key is KEY:SECONDS:N, where N counts that record's changes in the instant.
// An instant that follows a tick at its own time has the number of those ticks before N.
type writer struct {
	wanted wanted
	kept   []string // the names of the kept paths
	out    flow.Sink
	mirror *flow.Mirror

	zone       *time.Location
	unobserved stream.Unobserved
	tickTime   stream.Time
	ticks      int

	now stream.Time
	// stamp is that time as JSON, and suffix that of the instant's keys. It is empty until the instant has a change.
	stamp, suffix []byte
	// key is that of the record in hand, with its kept cells and the number of its changes so far.
	key   string
	cells []flow.Attr
	count int

	attrs []flow.Attr
	text  []byte
}

// pass takes a line that is about no record.
func (w *writer) pass(e *flow.Event) (err error) {
	switch e.Op {
	case stream.Span: // it would make every change so far a result of this span too
		return nil
	case stream.Begin:
		if w.zone, err = clock.ChooseZone("", e.Line().Zone()); err != nil {
			return err
		}
		line := operator.WithList(operator.WithOwnChanges(e.Line()), operator.SumsField, nil)
		line = operator.WithList(line, operator.ColumnsField, []string{"key", "time"})
		line.Extra = record.NewWatch().Declare(line.Extra, slices.Concat(columns, w.kept)...)
		operator.Fold(line)
		e = flow.Keyless(line)
	case stream.Tick:
		if unobserved, isMark := e.Line().Unobserved(); isMark {
			w.unobserved = unobserved
		}
		if e.Time != w.tickTime {
			w.tickTime, w.ticks = e.Time, 0
		}
		w.ticks++
	}
	return w.out.Take(e)
}

func (w *writer) moveTo(t stream.Time) { w.now, w.suffix = t, w.suffix[:0] }

func (w *writer) turnTo(key string, kept []flow.Attr) { w.key, w.cells, w.count = key, kept, 0 }

func (w *writer) spellTime() {
	if w.wanted.time {
		w.stamp = jsontext.AppendString(w.stamp[:0], clock.Format(w.now, w.zone))
	}
	w.suffix = append(w.now.AppendSeconds(append(w.suffix[:0], ':')), ':')
	if w.tickTime == w.now && w.ticks > 0 {
		w.suffix = append(strconv.AppendInt(w.suffix, int64(w.ticks), 10), ':')
	}
}

func (w *writer) write(c change) error {
	if len(w.suffix) == 0 {
		w.spellTime()
	}
	w.count++
	w.text = strconv.AppendInt(append(append(w.text[:0], w.key...), w.suffix...), int64(w.count), 10)
	key := string(w.text)
	w.attrs, w.text = w.attrs[:0], w.text[:0]
	w.add("time", value.Of(w.stamp))
	w.add("change", c.kind)
	if w.wanted.key {
		w.addText("key", w.key)
	}
	if w.wanted.path && c.path != "" {
		w.addText("path", c.path)
	}
	w.add("old", c.old)
	w.add("new", c.current)
	if w.wanted.diff {
		w.add("diff", difference(c.old, c.current))
	}
	w.add("first", c.first)
	if len(w.unobserved) > 0 {
		if class, _ := stream.SplitKey(w.key); w.unobserved.Has(class) {
			w.add("gap", value.True)
		}
	}
	for i, name := range w.kept {
		w.add(name, w.cells[i].Value)
	}
	return w.mirror.Only(w.now, stream.Create, key, w.attrs)
}

func (w *writer) add(name string, v value.Value) {
	if v.Kind() != value.Absent {
		w.attrs = append(w.attrs, flow.Attr{Name: name, Value: v})
	}
}

func (w *writer) addText(name, text string) {
	start := len(w.text)
	w.text = jsontext.AppendString(w.text, text)
	w.add(name, value.Of(w.text[start:]))
}

func difference(old, current value.Value) value.Value {
	if before, ok := old.Number(); ok {
		if after, ok := current.Number(); ok {
			return value.FromNumber(after.Sub(before).Rounded())
		}
	}
	return value.Value{}
}
