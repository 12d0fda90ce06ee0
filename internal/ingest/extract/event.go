package extract

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"time"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/ingest/input"
	"github.com/deltapipe/deltapipe/internal/ingest/input/jsondoc"
	"github.com/deltapipe/deltapipe/internal/ingest/source"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// An Event is a record with a time of its own.
type Event struct {
	Record
	// Time is the one of Reading that its place in the log speaks for.
	Time    stream.Time
	Reading clock.Reading
	Amounts [][]byte // what it adds to each total of --add, as JSON numbers
	Input   []byte   // the record as the input has it
}

// LogOptions say how logs are read.
type LogOptions struct {
	Endless bool
	// Whole makes a bad document yield nothing but its error.
	Whole bool
	// MayBeEmpty lets all the logs be without any text.
	MayBeEmpty bool
}

// Arrival is the path of the time for events that have none.
const Arrival = "@now"

// DatesOnArrival reports whether each event gets the time at which it is read.
func (x *Extractor) DatesOnArrival() bool { return x.Events[0] == Arrival }

// StoresEventTimes reports whether an event's time stays in its record.
func (x *Extractor) StoresEventTimes() bool {
	return !x.DatesOnArrival() && !slices.ContainsFunc(x.events, func(s *record.Selector) bool { return x.ignored.Hides(s.Path()) })
}

// ReadEvents yields the events of some logs in their order, each with its log's index.
func (x *Extractor) ReadEvents(logs []source.Source, o LogOptions) iter.Seq2[int, Result] {
	split := jsondoc.SplitAll
	if o.Endless || o.Whole {
		split = jsondoc.SplitNone
	}
	return func(yield func(int, Result) bool) {
		var sequence clock.Sequence
		for i, log := range logs {
			_, err := x.open(log, split, o.Endless, func(in *input.Reader) error {
				return x.readEvents(in, &sequence, func(r Result) bool { return yield(i, r) })
			})
			x.reportSkips()
			if !errors.Is(err, jsondoc.ErrEmpty) {
				o.MayBeEmpty = true
			} else if o.MayBeEmpty || i < len(logs)-1 {
				err = nil
			}
			if err == nil && i == len(logs)-1 {
				err = x.typos.Err()
			}
			if errors.Is(err, ErrEnough) || err != nil && !yield(i, Result{Err: err}) {
				return
			}
		}
	}
}

// A Result is an event, or why some input was none.
type Result struct {
	Event
	Err error
}

func (x *Extractor) readEvents(in *input.Reader, sequence *clock.Sequence, yield func(Result) bool) error {
	take := func(f found) error {
		e, wanted, err := x.event(f)
		switch {
		case err != nil:
			err = x.ignored.Conceal(err, f.value)
		case !wanted:
			return nil
		case x.options.JSON.Endless: // there is no end to wait for
			err = x.typos.Err()
		}
		if err == nil && x.Zone != time.UTC {
			e.Time = sequence.Next(e.Reading, e.Key)
		}
		if !yield(Result{e, err}) {
			return ErrEnough
		}
		return nil
	}
	for {
		document, err := in.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err == nil {
			err = x.find(document, take)
		} else if _, resumable := errors.AsType[*jsondoc.LineError](err); !resumable {
			return err
		}
		if err != nil && !x.skips(err) && (errors.Is(err, ErrEnough) || !yield(Result{Err: err})) {
			return ErrEnough
		}
	}
}

func (x *Extractor) event(f found) (e Event, wanted bool, err error) {
	e.Input = f.value
	if e.Record, wanted, err = x.sift(f); err != nil || !wanted {
		return e, wanted, err
	}
	if e.Reading, err = x.eventTime(f); err != nil {
		return e, true, err
	}
	e.Time = e.Reading.First
	for _, selector := range x.added {
		v, _ := selector.In(f.value)
		amount, numeric := value.Numeric(v)
		if !numeric && !value.IsMissing(v) && !e.Gone {
			return e, true, fmt.Errorf("%v has %s at %s, and --add needs a number", f, value.Preview(v), selector.Text)
		}
		e.Amounts = append(e.Amounts, amount.Append(nil))
	}
	return e, true, nil
}

func (x *Extractor) eventTime(f found) (clock.Reading, error) {
	if x.DatesOnArrival() {
		return clock.Exactly(clock.Now()), nil
	}
	v, err := x.timeValue(f)
	if err != nil {
		return clock.Reading{}, fmt.Errorf("%w; --events @now dates events on arrival", err)
	}
	r, err := x.readTime(v)
	if err != nil {
		return r, fmt.Errorf("%v: %w", f, err)
	}
	if err := ledger.CheckNotFuture(r.First); err != nil {
		return r, fmt.Errorf("%v: %w (if %s means another time, give its layout with --time-format)", f, err, value.Preview(v))
	}
	return r, nil
}

// timeValue returns an event's time as it is spelled. The parts of one that has several paths are joined by spaces.
func (x *Extractor) timeValue(f found) ([]byte, error) {
	v, err := x.require(x.events[0], "time", f)
	for i := 1; i < len(x.events) && err == nil; i++ {
		var part []byte
		if part, err = x.require(x.events[i], "time", f); err == nil {
			v = jsontext.Quote(string(value.Text(v)) + " " + string(value.Text(part)))
		}
	}
	return v, err
}
