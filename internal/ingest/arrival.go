package ingest

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"time"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/ingest/input"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// An arrival is an event, or why some input was none.
type arrival struct {
	item
	origin string
	err    error
	// A foreign arrival stands for other shares' events of one class, from its time until this one.
	foreign bool
	until   stream.Time
}

// errEnough stops the reading of events that nobody wants.
var errEnough = errors.New("no more events are wanted")

// arrivals yields what the origins hold, in their order.
func (x *extractor) arrivals(origins []Origin, endless bool) iter.Seq[arrival] {
	return func(yield func(arrival) bool) {
		var sequence clock.Sequence
		for _, o := range origins {
			_, err := x.read(o, endless, func(source *input.Source) error { return x.readEvents(source, o.Name, &sequence, yield) })
			x.noteBadRows(o)
			if errors.Is(err, io.EOF) || errors.Is(err, input.ErrEmpty) { // a log may well have no events
				continue
			}
			if errors.Is(err, errEnough) || !yield(arrival{origin: o.Name, err: err}) {
				return
			}
		}
	}
}

func (x *extractor) readEvents(source *input.Source, origin string, sequence *clock.Sequence, yield func(arrival) bool) error {
	take := func(f found) error {
		it, wanted, err := x.event(f)
		if err == nil && !wanted {
			return nil
		}
		if err = x.ignored.Conceal(err, f.value); err == nil && x.current.Endless {
			err = x.checkIgnored()
		}
		if err == nil && x.Zone != time.UTC {
			it.time = sequence.Next(it.reading, it.key)
		}
		a := arrival{item: it, origin: origin, err: err}
		if err == nil && !x.Shard.Has(it.key) {
			a = arrival{item: item{class: it.class, time: it.time}, foreign: true, until: it.time}
		}
		if !yield(a) {
			return errEnough
		}
		return nil
	}
	for {
		document, err := source.Next()
		if _, resumable := errors.AsType[*input.LineError](err); err != nil && !resumable {
			return err
		}
		if err == nil {
			err = x.find(document, take)
		}
		if err != nil && (errors.Is(err, errEnough) || !yield(arrival{origin: origin, err: err})) {
			return errEnough
		}
	}
}

// event reads all that a record says as an event. An event from a file passes
// through it twice, before and after the sort, and must give the same both times.
func (x *extractor) event(f found) (it item, wanted bool, err error) {
	if it, wanted, err = x.sift(f); err != nil || !wanted {
		return it, wanted, err
	}
	v, err := x.timeValue(f)
	if err != nil {
		return it, true, err
	}
	if it.reading, err = x.readTime(v); err != nil {
		return it, true, fmt.Errorf("%v: %w", f, err)
	}
	it.time = it.reading.First
	if err := ledger.CheckNotFuture(it.time); err != nil {
		return it, true, fmt.Errorf("%v: %w (if %s means another time, give its layout with --time-format)", f, err, value.Preview(v))
	}
	if !it.gone {
		it.totals, err = x.totalsOf(f)
	}
	return it, true, err
}

// timeValue returns an event's time as it is spelled. The parts of one that has several paths are joined by spaces.
func (x *extractor) timeValue(f found) ([]byte, error) {
	v, err := x.require(x.events, "time", f)
	for i := 0; i < len(x.eventsRest) && err == nil; i++ {
		var part []byte
		if part, err = x.require(x.eventsRest[i], "time", f); err == nil {
			v = jsontext.Quote(string(value.Text(v)) + " " + string(value.Text(part)))
		}
	}
	return v, err
}
