package lambda

import (
	"strconv"
	"time"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/stream"
)

// A writer makes the record of a life.
type writer struct {
	field stream.Path
	least clock.Duration // zero without --min
	out   flow.Sink
	warn  fault.Warn

	opened stream.Time
	zone   *time.Location
	warned bool
	// times are those that were spelled lately, since many lives start or end with one poll.
	times [256]struct {
		time stream.Time
		text []byte
	}

	mirror *flow.Mirror
	attrs  []flow.Attr
	text   []byte
}

func (w *writer) begin(e *flow.Event) (err error) {
	if w.zone, err = clock.ChooseZone("", e.Line().Zone()); err != nil {
		return err
	}
	w.opened = e.Time
	return w.out.Take(&flow.Event{Time: e.Time, Op: e.Op, Extra: record.Declare(operator.WithoutSums(e.Extra), w.field.String())})
}

func (w *writer) isTooShort(l life, end stream.Time) bool {
	return w.least != clock.Duration{} && end < w.least.Add(l.start, 1, w.zone)
}

// write creates the record of a life, with the attributes that its record last had.
func (w *writer) write(l life, end stream.Time) (err error) {
	r, name := l.of, w.field.String()
	if !w.warned && r.Has(w.field) {
		w.warned = true
		w.warn.About(fault.Notice, name, "%s already has a field %s, which is replaced; choose another name with --as", r.Key, name)
	}
	if w.attrs, err = r.Without(w.attrs[:0], []stream.Path{w.field}, nil); err != nil {
		return err
	}
	w.text = l.start.AppendSeconds(append(append(w.text[:0], r.Key...), ':'))
	key := string(w.text)
	text := jsontext.AppendString(append(w.text[:0], `{"key":`...), r.Key)
	text = w.appendTime(append(text, `,"start":`...), l.start)
	text = w.appendTime(append(text, `,"end":`...), end)
	text = (end - l.start).AppendSeconds(append(text, `,"duration":`...))
	text = strconv.AppendBool(append(text, `,"open_start":`...), l.openStart)
	text = strconv.AppendBool(append(text, `,"open_end":`...), l.openEnd)
	w.text = append(text, '}')
	w.attrs = append(w.attrs, flow.Attr{Name: name, Value: value.Of(w.text)})
	return w.mirror.Only(end, stream.Create, key, w.attrs)
}

func (w *writer) appendTime(dst []byte, t stream.Time) []byte {
	known := &w.times[uint64(t)*0x9E3779B97F4A7C15>>56]
	if known.time != t || known.text == nil {
		known.time, known.text = t, jsontext.AppendString(known.text[:0], clock.Format(t, w.zone))
	}
	return append(dst, known.text...)
}
