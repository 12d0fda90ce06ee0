package ingest

import (
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/ingest/input"
	"github.com/deltapipe/deltapipe/internal/model/clock"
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
		for _, o := range origins {
			_, err := x.read(o, endless, func(source *input.Source) error { return x.readEvents(source, o.Name, yield) })
			if errors.Is(err, io.EOF) || errors.Is(err, input.ErrEmpty) { // a log may well have no events
				continue
			}
			if errors.Is(err, errEnough) || !yield(arrival{origin: o.Name, err: err}) {
				return
			}
		}
	}
}

func (x *extractor) readEvents(source *input.Source, origin string, yield func(arrival) bool) error {
	take := func(f found) error {
		it, err := x.event(f)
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
func (x *extractor) event(f found) (item, error) {
	it, err := x.identify(f)
	if err != nil {
		return it, err
	}
	v, err := require(x.events, "time", f)
	if err != nil {
		return it, err
	}
	if it.time, err = clock.FromValue(v, x.Zone); err == nil {
		err = ledger.CheckNotFuture(it.time)
	}
	if err != nil {
		return it, fmt.Errorf("%v: %w", f, err)
	}
	it.totals, err = x.totalsOf(f)
	return it, err
}
