package phi

import (
	"github.com/deltapipe/deltapipe/internal/base/number"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/operator/reduction"
	"github.com/deltapipe/deltapipe/stream"
)

// tracks holds the records that may have a result.
type tracks struct {
	live flow.ByID[cursor]
	// byKey holds the records that have been deleted, while they have a result or a counter to come back to.
	byKey map[string]*track
	// retired holds those that are kept only for their counters, oldest first.
	retired []*track
	// active holds the tracks whose result may differ from their last one. The first sorted of them are in order.
	active []*track
	sorted int

	sawCheckpoint bool
	// noRecord stands for a deleted one that was bare.
	noRecord flow.Record
}

// mostRetired keeps memory from growing with the length of the history.
const mostRetired = 100_000

// A track is what is kept of a key after its record is deleted, too. There may be millions, so it is small.
type track struct {
	key    string
	record *flow.Record
	class  *class
	id     flow.ID // if it isLive

	isLive, isActive bool
	isListed         bool // in byKey
	shape            shape
	changedIn        int         // the last step in which a delta reached it
	unwritten        flow.Places // what has been set since its last result, if it is flat
	counters         *counters   // if any source needs one
	lanes
}

type counters struct {
	of []reduction.Counter // by source
}

// A cursor follows a live record through time. The next record with its ID takes over its memory.
type cursor struct {
	*track
	// former was its last track. A record that sigma lets go and come back mostly has the same ID again.
	former    *track
	series    []series // by source
	piece     int      // the one that it has entered
	attrCount int      // of its record, when the shape was found
	since     stream.Time
	labels    []reduction.Label // its --by values
	// lane is the one that its time now goes to, or nil if that is still to be looked up.
	lane *lane
	// before is the last one that was looked up.
	before *lane
}

func (o *reducer) create(e *flow.Event) error {
	c := o.live.At(e.ID)
	wasLive := c.track != nil
	if !wasLive {
		o.admit(c, e)
	}
	if e.Op == stream.State {
		o.sawCheckpoint = true
	} else if !o.varied.isIdle() && (wasLive || c.isInOpenSpan()) {
		o.varied.replace(c.record, e, o.step.known)
	}
	if err := o.take(c, e); err != nil {
		return err
	}
	for _, of := range o.sources {
		held := &c.series[of.index].open
		if e.Op == stream.State && c.class.hasEvents {
			c.series[of.index].last.Set(held.Value)
		}
		switch {
		case !of.counts:
		case e.Op == stream.State && held.Kind == reduction.Numeric:
			c.counters.of[of.index].Start(held.Number, e.Time)
		case of.isTotal && (o.sawCheckpoint || e.Time > o.dawn):
			c.counters.of[of.index].Start(number.Number{}, e.Time-1)
		case !wasLive:
			c.series[of.index].fromZero = held.Kind == reduction.Numeric && held.Number.IsZero()
		}
	}
	return nil
}

// admit gives a cursor to a key that was not live.
func (o *reducer) admit(c *cursor, e *flow.Event) {
	t := c.former
	if t == nil || !t.isListed || t.key != e.Key {
		t = o.byKey[e.Key]
	}
	if t == nil {
		t = &track{key: e.Key, class: o.classOf(e.Key)}
		if o.hasCounters {
			t.counters = &counters{make([]reduction.Counter, len(o.sources))}
		}
	}
	t.id, t.isLive = e.ID, true
	if c.series == nil {
		c.series, c.labels = make([]series, len(o.sources)), make([]reduction.Label, len(o.by))
	}
	c.track, c.lane, c.piece, c.since = t, nil, o.piece.number, e.Time
	for i := range c.series {
		c.series[i] = series{open: reduction.Stay{From: e.Time}}
	}
}

func (o *reducer) update(e *flow.Event) error {
	c := o.live.At(e.ID)
	if !o.varied.isIdle() {
		o.varied.update(c.record, e, o.step.known)
	}
	return o.take(c, e)
}

func (o *reducer) take(c *cursor, e *flow.Event) (err error) {
	if err := o.open(c); err != nil {
		return err
	}
	c.changedIn = o.step.number
	if c.record, err = o.table.Take(e); err != nil {
		return err
	}
	if count := len(c.record.Attrs()); count != c.attrCount || e.Op != stream.Update || len(e.Unset) > 0 {
		c.shape, c.attrCount = o.shapeOf(c.record), count
	}
	if c.shape == flat {
		c.unwritten |= o.table.Changed(e)
	}
	if o.by != nil {
		return o.takeByLane(c)
	}
	for _, of := range o.sources {
		if points := o.table.Points(of.index); len(points) > 0 {
			if err := o.follow(c, of, points); err != nil {
				return err
			}
		}
	}
	return nil
}

func (o *reducer) delete(e *flow.Event) (err error) {
	c := o.live.At(e.ID)
	if err := o.flush(c, e.Time); err != nil {
		return err
	}
	o.settleCounters(c, true)
	if c.shape == bare {
		o.table.Drop(e.ID)
		c.record = &o.noRecord
	} else if c.record, err = o.table.Take(e); err != nil {
		return err
	}
	if !c.isListed {
		c.isListed, o.byKey[e.Key] = true, c.track
	}
	c.isLive, c.changedIn = false, o.step.number
	c.former, c.track, c.lane, c.before = c.track, nil, nil, nil
	return nil
}

// forget lets go of a deleted record that has no more results.
func (o *reducer) forget(t *track) {
	if !o.hasCounters {
		o.unlist(t)
		return
	}
	t.record, t.lanes, o.retired = nil, lanes{}, append(o.retired, t)
	if len(o.retired) > mostRetired {
		if oldest := o.retired[0]; oldest.record == nil && oldest.isListed {
			o.unlist(oldest)
		}
		o.retired = o.retired[1:]
	}
}

func (o *reducer) unlist(t *track) {
	delete(o.byKey, t.key)
	t.isListed = false
}

// open brings a cursor into the current piece.
func (o *reducer) open(c *cursor) error {
	if !c.isActive {
		c.isActive, o.active = true, append(o.active, c.track)
	}
	if c.piece == o.piece.number {
		return nil
	}
	err := o.catchUp(c)
	o.enter(c, &o.piece)
	return err
}

// catchUp fills in the steps of the open spans that a quiet record was left out of.
func (o *reducer) catchUp(c *cursor) error {
	if o.fold != nil || len(o.past) == 0 {
		return nil
	}
	for _, step := range o.past[max(0, c.piece+1-o.past[0].number):] {
		o.enter(c, &piece{stretch: step.stretch, continues: true})
		if err := o.cut(c, step.end, false); err != nil {
			return err
		}
		if c.lane != nil {
			o.push(c.lane, step.number, o.past[0].number)
		}
	}
	return nil
}

func (o *reducer) enter(c *cursor, p *piece) {
	c.piece, c.since = p.number, p.known
	if o.fold != nil {
		c.lane = nil
	}
	for i := range c.series {
		c.series[i].open.From = p.known
		if o.overlap == 1 || !p.continues {
			c.series[i].lastIn = nil
		}
	}
}

// flush brings a record's tallies up to a time in the current piece.
func (o *reducer) flush(c *cursor, until stream.Time) error {
	if err := o.open(c); err != nil {
		return err
	}
	err := o.cut(c, until, o.isFinal)
	if o.isFinal {
		o.settleCounters(c, false)
	}
	return err
}

func (o *reducer) flushAll(until stream.Time) error {
	for id := range o.live {
		if c := &o.live[id]; c.track != nil {
			if err := o.flush(c, until); err != nil {
				return err
			}
		}
	}
	return nil
}

// resample makes each live value a sample again, as a span of the input calls for.
func (o *reducer) resample(now stream.Time) error {
	err := o.flushAll(now)
	for id := range o.live {
		c := &o.live[id]
		for i := 0; c.track != nil && i < len(c.series); i++ {
			c.series[i].lastIn, c.changedIn = nil, o.step.number
		}
	}
	return err
}
