package entity

import (
	"fmt"

	"github.com/deltapipe/deltapipe/internal/base/statefile"
	"github.com/deltapipe/deltapipe/internal/model/header"
	"github.com/deltapipe/deltapipe/stream"
)

// Remember makes w go on from the entities in file, and keep them there. Call it before the first Write.
func (w *Wrap) Remember(file *statefile.File) error {
	w.memory = &memory{file: file, edits: statefile.Edits{}}
	nodes, at, err := w.memory.load()
	if err == nil && at != nil {
		w.nodes, w.changedAt, w.now, w.resuming = nodes, at.Stream, stamp(at.Stamp), &stream.Event{}
	}
	return err
}

// catchUp takes the events up to the time of the remembered entities, which
// those events have made already. It reports whether e is one of them.
func (w *Wrap) catchUp(e *stream.Event) (taken bool, err error) {
	cause := w.resuming
	if e.Op == stream.Begin {
		cause.Time, cause.Op = e.Time, stream.State
		return false, nil
	}
	if at := min(e.Time, w.changedAt); at > cause.Time {
		cause.Time, cause.Op = at, stream.Create
	}
	if e.Op != stream.State && e.Time > w.changedAt || e.Op == stream.End || w.following && header.IsPresent(e) {
		return false, w.resume(cause)
	}
	w.watch.Touched(e)
	w.live.Apply(e)
	return true, nil
}

// resume dates whatever changed while no Wrap ran, and writes every entity.
func (w *Wrap) resume(cause *stream.Event) error {
	for key, r := range w.live {
		n := w.node(key)
		n.source, n.live = r, true
	}
	stale := map[end]bool{}
	for key, n := range w.nodes {
		if n.source != nil {
			w.touched[key] = true
		}
		for e := range n.valid {
			stale[end{key, e}] = true
		}
	}
	now, err := w.update(cause, stale)
	if err != nil {
		return err
	}
	if len(w.dirty) > 0 && cause.Time < w.changedAt {
		return fmt.Errorf("the stream is at %s and differs from the state, which is from %s; give a stream that reaches that time, such as tau --follow without FROM, or another --state",
			cause.Time, w.changedAt)
	}
	return w.flush(cause, now)
}

func (w *Wrap) save() error {
	if w.memory == nil {
		return nil
	}
	return w.memory.save(savedClock{w.changedAt, int64(w.now)})
}

// MarkUndated goes after a Wrap that remembers nothing. If the stream starts from a checkpoint,
// it marks the begin, so that the entities do not replace stored ones that know their past.
func MarkUndated(out stream.Sink) stream.Sink {
	var begin *stream.Event
	return stream.SinkFunc(func(e *stream.Event) error {
		if e.Op == stream.Begin {
			begin = e.Clone()
			return nil
		}
		if held := begin; held != nil {
			begin = nil
			if e.Op == stream.State {
				held.Extra = append(held.Extra, stream.Attr{Name: header.Undated, Value: []byte("true")})
			}
			if err := out.Write(held); err != nil {
				return err
			}
		}
		return out.Write(e)
	})
}
