package phi

import (
	"bytes"
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// A track follows one key.
type track struct {
	series    []series
	piece     int // the one that its series are open for
	changedIn int // the last step in which a delta reached it
	live      bool
	active    bool // it is in reducer.active
	// counts tells whether the piece gives it a result, and created whether it was created there.
	counts, created bool
	record.Lazy

	life      // in the piece, up to liveSince
	liveSince stream.Time
	// lanes are in the order of their slots. Only a span of several pieces needs them.
	lanes []*lane
}

// A lane keeps the finished pieces of one slot, and becomes one result.
type lane struct {
	slot      slot
	key       string
	countedIn int     // the last step with a piece that gave the record a result
	queues    []queue // one for each source
}

// open brings a track into the current piece.
func (o *reducer) open(t *track) {
	if t.piece != o.piece.number {
		o.catchUp(t)
		o.enter(t, &o.piece)
	}
	if !t.active {
		t.active = true
		o.active = append(o.active, t)
	}
}

// catchUp fills in the steps of the open spans that a quiet record was left out of.
func (o *reducer) catchUp(t *track) {
	if !t.live || o.fold != nil || len(o.past) == 0 {
		return
	}
	for _, step := range o.past[max(0, t.piece+1-o.past[0].number):] {
		missed := piece{stretch: step.stretch, step: step.number, continues: true}
		o.enter(t, &missed)
		o.shelve(t, &missed, missed.end)
	}
}

func (o *reducer) enter(t *track, p *piece) {
	t.piece, t.counts, t.created, t.life, t.liveSince = p.number, t.live, false, life{}, p.known
	for i, of := range o.sources {
		t.series[i].open(of, p.known)
	}
}

// age counts the record's life up to now.
func (t *track) age(now stream.Time) {
	if t.live {
		t.extend(life{lived: now - t.liveSince, born: t.liveSince})
	}
	t.liveSince = now
}

// leave completes the tallies of a piece that stops at end.
func (o *reducer) leave(t *track, end stream.Time) {
	t.age(end)
	for i, of := range o.sources {
		t.series[i].advance(of, end)
		t.series[i].life = t.life
	}
}

// shelve moves a piece that stops at end into its lane.
func (o *reducer) shelve(t *track, p *piece, end stream.Time) {
	n, found := slices.BinarySearchFunc(t.lanes, p.slot, func(l *lane, s slot) int { return bytes.Compare(l.slot[:], s[:]) })
	if !found {
		t.lanes = slices.Insert(t.lanes, n, &lane{slot: p.slot, key: o.fold.key(t.Key(), p.slot), countedIn: -1, queues: make([]queue, len(o.sources))})
	}
	l := t.lanes[n]
	if t.counts {
		l.countedIn = p.step
	}
	o.leave(t, end)
	for i, of := range o.sources {
		l.queues[i].dropBefore(of, p.step+1-o.overlap)
		l.queues[i].push(of, &t.series[i], p)
	}
}

func (o *reducer) take(e *stream.Event) error {
	t := o.tracks.Get(e.Key)
	if !e.Op.IsWhole() && (t == nil || !t.live) {
		return nil
	}
	if t == nil {
		t = o.tracks.Put(e.Key, track{Lazy: record.NewLazy(e.Key), series: newSeries(len(o.sources)), piece: -1})
	}
	if t.piece != o.piece.number || !t.active { // the test saves most deltas a call
		o.open(t)
	}
	if t.changedIn = o.piece.step; e.Op != stream.Update {
		t.age(e.Time)
		if t.live = e.Op != stream.Delete; t.live {
			t.counts, t.created = true, t.created || e.Op == stream.Create
		} else if e.Time == o.piece.start {
			t.counts = t.created
		}
	}
	if !o.columns.Apply(&t.Lazy, e) {
		return nil
	}
	for i, s := range o.sources {
		if err := o.observe(t, s, &t.series[i], e); err != nil {
			return err
		}
	}
	return nil
}

// observe brings a series up to date with its record.
func (o *reducer) observe(t *track, of *source, s *series, e *stream.Event) error {
	var v []byte
	if t.live {
		var path stream.Path
		var err error
		if v, path, err = o.columns.Locate(&t.Lazy, of.Selector); err != nil {
			return err
		}
		if s.path = path; value.IsMissing(v) {
			v = nil
		}
	}
	switch joined := o.joined.Of(e, of.attr); {
	case e.Op == stream.State:
		s.hold(of, t.Key(), v)
		s.open(of, o.piece.known)
	case joined == nil:
		o.change(t, of, s, v, e.Time)
	case value.KindOf(v) != value.Number || !slices.Equal(s.path, of.Path()): // another attribute hides the numbers
		o.change(t, of, s, v, joined.FirstAt)
	default:
		if o.change(t, of, s, joined.First, joined.FirstAt); joined.Count > 0 {
			s.entry.isSample = s.entry.isSample && joined.From != o.piece.start
			s.follow(of, joined)
			s.held = append(s.held[:0], v...)
		}
	}
	return nil
}

func (o *reducer) change(t *track, of *source, s *series, v []byte, at stream.Time) {
	if value.Equal(v, s.held) {
		return
	}
	if at == o.piece.start {
		s.entry.isSample = false
	}
	s.advance(of, at)
	if s.hold(of, t.Key(), v); !o.resampling {
		s.sample(of, at)
	}
}

// finishInstant takes one sample of every live value after an input span.
func (o *reducer) finishInstant() error {
	if !o.resampling {
		return nil
	}
	o.resampling = false
	for t := range o.tracks.All() {
		o.open(t)
		t.changedIn = o.piece.step
		for i, of := range o.sources {
			if o.instants.Time == o.piece.start {
				t.series[i].entry.isSample = false
			}
			t.series[i].sample(of, o.instants.Time)
		}
	}
	return nil
}
