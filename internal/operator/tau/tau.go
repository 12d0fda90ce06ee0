// Package tau writes a span of a stored history as a stream.
package tau

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/deltapipe/deltapipe/internal/history/cctools"
	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/model/classglob"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/stream"
)

// A Query says which part of a history to write. A nil time is not given.
type Query struct {
	Dir          string
	From, To, At *stream.Time
	// FromNow tells that From was given relative to now.
	FromNow bool
	Follow  bool
	// Stale is how long a poll's values hold, as ledger.ParseStale gives it.
	Stale stream.Time
	// BusyCores is how many cores other work needs meanwhile.
	BusyCores int
	Filter
	Zone *time.Location
	Now  stream.Time
}

// ParseTimes sets From and To from tau's arguments: [FROM [TO | DURATION]].
func (q *Query) ParseTimes(args []string) error {
	if len(args) == 0 {
		return nil
	}
	from, err := clock.Parse(args[0], q.Zone, q.Now)
	if q.From, q.FromNow = &from, strings.HasPrefix(args[0], "now"); err != nil || len(args) == 1 {
		return err
	}
	to, err := clock.ParseEnd(args[1], from, q.Zone, q.Now)
	if err != nil {
		return err
	}
	if q.To = &to; to < from {
		return fault.Usage("the window would end at %s, before it starts at %s; give the earlier time first", clock.Format(to, q.Zone), clock.Format(from, q.Zone))
	}
	return nil
}

// IsBulky reports whether q asks for a span of whole classes, which is much text for whoever reads it.
func (q Query) IsBulky() bool {
	return q.At == nil && !q.Follow && len(q.Keys)+len(q.Where)+len(q.Attrs) == 0 && q.Shard.IsWhole()
}

// isFromStart reports whether q asks for all the history that is kept. A follower does so with the FROM 0.
func (q Query) isFromStart() bool {
	if q.Follow {
		return q.From != nil && *q.From == 0
	}
	return q.From == nil && q.At == nil
}

// A Window is a Query's times, settled against a history.
type Window struct {
	// Begin and End are the times of those lines.
	Begin, End stream.Time
	// The checkpoint is the state before From, and the deltas are those from then up to To.
	From, To stream.Time
	// Inclusive is set when the deltas at End are in, which a tick then shows.
	Inclusive bool
}

// A history is a database, ours or cctools'.
type history interface {
	// Bounds returns the first and last recorded instants. ok is false if there is none.
	Bounds() (first, last stream.Time, ok bool, err error)
	// play writes the checkpoint and the deltas.
	play(w Window, out *output) error
}

func open(q Query, warn fault.Warn) (history, error) {
	view, err := db.Read(q.Dir)
	if errors.Is(err, db.ErrNoDatabase) {
		if days := cctools.Open(q.Dir, warn); days != nil {
			if q.Follow {
				return nil, fault.Usage("a cctools history cannot be followed; copy it first, with tau --db %s | deltapipe append", q.Dir)
			}
			return foreign{days}, nil
		}
	}
	if err != nil {
		return nil, err
	}
	return &stored{view: view, query: q, warn: warn, holes: NewHoles(q.Zone, q.Stale, warn)}, nil
}

type foreign struct{ *cctools.History }

func (f foreign) play(w Window, out *output) error {
	var classes record.Names
	chosen := out.choosing()
	err := f.Play(w.Begin, w.From, w.To, stream.SinkFunc(func(e *stream.Event) error {
		if e.Op.IsWhole() {
			class, _ := stream.SplitKey(e.Key)
			classes.Add(class)
		}
		return chosen.Write(e)
	}))
	if err != nil {
		return err
	}
	// There is no list of the classes, so only those in the window are known.
	for _, class := range out.Classes {
		if classes.HasAny(func(known string) bool { return classglob.Match(class, known) }) {
			out.warn.Clear(fault.NoClass, class)
		} else if !classes.IsEmpty() {
			text := "no record in this window is of class " + class + classes.Suggest(&record.Selector{Text: class})
			err = cmp.Or(err, out.warn.Doubt(fault.NoClass, class, text, classes.HasNearMiss(class)))
		}
	}
	return err
}

// Settle returns the window that Run would write.
func Settle(q Query) (Window, error) {
	h, err := open(q, fault.Quiet)
	if err != nil {
		return Window{}, err
	}
	return q.settle(h)
}

func (q Query) settle(h history) (w Window, err error) {
	if q.At != nil {
		return Window{Begin: *q.At, End: *q.At, From: *q.At + 1, To: *q.At + 1}, nil
	}
	first, last, ok, err := h.Bounds()
	switch {
	case err != nil:
		return w, err
	case !ok && q.From == nil && !q.Follow:
		return w, fmt.Errorf("%s holds no history yet; record some with noam-ingest", q.Dir)
	case !ok && q.Follow && q.From != nil:
		first, last = *q.From, *q.From
	case !ok:
		first, last = q.Now, q.Now
	}
	switch {
	case q.From != nil:
		w.Begin, w.From = *q.From, *q.From
	case q.Follow:
		w.Begin, w.From = last, last+1
	default:
		w.Begin, w.From = first, first
	}
	// A feed's clock can be ahead of ours, and its last poll must not be lost for that.
	switch {
	case q.To == nil || *q.To > last && last >= q.Now:
		w.End, w.To, w.Inclusive = last, last+1, true
	default:
		w.End = min(*q.To, max(q.Now, last))
		w.To = w.End
	}
	w.End, w.To = max(w.End, w.Begin), max(w.To, w.From)
	return w, nil
}

// Run writes the stream that q asks for. A followed one ends when ctx does.
func Run(ctx context.Context, q Query, sink stream.Sink, warn fault.Warn) error {
	warn = WithoutEchoes(warn)
	return run(Steadily(ctx, q.Dir), q, sink, warn)
}

func run(wait Pace, q Query, sink stream.Sink, warn fault.Warn) error {
	out, err := q.before(sink, warn)
	if err != nil {
		return err
	}
	h, err := open(q, warn)
	if err != nil {
		return err
	}
	ours, isOurs := h.(*stored)
	if q.Follow && q.isFromStart() { // so that the same command still works after a prune
		q.From = new(max(0, ours.view.KeptFrom(ours.wanted())))
	}
	w, err := q.settle(h)
	if err == nil && isOurs {
		err = ours.checkClasses()
	}
	if err == nil && q.Follow && q.From == nil {
		if q.From, err = ours.awaitClass(wait); err == nil {
			w, err = q.settle(h)
		}
	}
	if err != nil {
		return err
	}
	begin := stream.NewBegin(w.Begin, clock.ZoneName(q.Zone), q.Follow)
	if isOurs {
		begin.Extra = record.Declare(begin.Extra, ours.optionalNames()...)
		begin, ours.followsFrom = ours.withEvents(begin, w), w.From
		if err := cmp.Or(ours.declareIgnored(begin), ours.declareFollowed(begin), ours.declareStale(begin), ours.declareStopped(begin)); err != nil {
			return err
		}
	}
	if err := out.Write(begin); err != nil {
		return err
	}
	if err := h.play(w, out); err != nil {
		return err
	}
	if q.Follow {
		w.End, err = ours.follow(wait, w, out)
	} else if w.Inclusive {
		err = out.Write(&stream.Event{Time: w.End, Op: stream.Tick})
	}
	if err != nil {
		return err
	}
	return out.Write(&stream.Event{Time: w.End, Op: stream.End})
}
