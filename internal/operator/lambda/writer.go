package lambda

import (
	"strconv"
	"time"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/stream"
)

// A writer makes the record of a life.
type writer struct {
	field stream.Path
	least clock.Duration // zero without --min
	out   stream.Sink
	warn  fault.Warn

	opened stream.Time
	zone   *time.Location
	warned bool
	attrs  []stream.Attr
	text   []byte
}

func (w *writer) begin(e *stream.Event) (err error) {
	if w.zone, err = clock.ChooseZone("", e.Zone()); err != nil {
		return err
	}
	w.opened = e.Time
	return w.out.Write(e)
}

// write creates the record of a life that r last was in, unless the life is too short.
// A life that is still running may have had no time yet, and is kept.
func (w *writer) write(r *record.Record, start, end stream.Time, running bool) error {
	if start == end && !running || end < w.least.Add(start, 1, w.zone) {
		return nil
	}
	old, err := r.Get(w.field)
	if err != nil {
		return err
	}
	if old != nil && !w.warned {
		w.warned = true
		w.warn.About(fault.Notice, w.field.String(), "%s already has a field %s, which is replaced; choose another name with --as", r.Key, w.field)
	}
	if w.attrs, err = r.Without(w.attrs[:0], []stream.Path{w.field}, nil); err != nil {
		return err
	}
	text := jsontext.AppendString(append(w.text[:0], `{"key":`...), r.Key)
	text = jsontext.AppendString(append(text, `,"start":`...), clock.Format(start, w.zone))
	text = jsontext.AppendString(append(text, `,"end":`...), clock.Format(end, w.zone))
	text = (end - start).AppendSeconds(append(text, `,"duration":`...))
	text = strconv.AppendBool(append(text, `,"open_start":`...), start == w.opened)
	text = strconv.AppendBool(append(text, `,"open_end":`...), running)
	w.text = append(text, '}')
	w.attrs = append(w.attrs, stream.Attr{Name: w.field.String(), Value: w.text})
	return w.out.Write(&stream.Event{Time: end, Op: stream.Create, Key: string(start.AppendSeconds([]byte(r.Key + ":"))), Set: w.attrs})
}
