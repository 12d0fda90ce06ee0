package phi

import (
	"github.com/deltapipe/deltapipe/internal/base/number"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// A series follows one path of one record through the current piece of time.
type series struct {
	entry entry

	held     []byte   // empty when absent or null
	room     [16]byte // for a short held, which is then in the cache with the rest
	number   number.Number
	isNumber bool
	// covered tells whether the record's last result counted towards its source's coverage.
	covered bool
	since   stream.Time // up to when the time that held was held is counted
	path    stream.Path // where it was last found

	// tally and bag leave out the entry, which is no sample if the piece only continues a span.
	tally
	bag
}

func newSeries(n int) []series {
	all := make([]series, n)
	for i := range all {
		all[i].held = all[i].room[:0]
	}
	return all
}

// An entry is the value with which a series came into a piece.
type entry struct {
	text   []byte // not kept if MIN, MAX, sums and means are all that is asked for
	number number.Number
	at     stream.Time
	// isSample is false if there was no value, or if it was replaced at the very start.
	isSample, isNumber bool
}

// open starts a piece, in which the series is known from the given time on.
func (s *series) open(of *source, from stream.Time) {
	s.levels, s.since = levels{}, from
	s.entry.number, s.entry.at, s.entry.isSample, s.entry.isNumber = s.number, from, len(s.held) > 0, s.isNumber
	if of.ends || of.distinct || of.counts || of.ranks {
		s.counter, s.bag, s.first, s.last = counter{}, bag{}, s.first[:0], s.last[:0]
		s.entry.text = append(s.entry.text[:0], s.held...)
	}
}

// start makes t the tally of the entry alone, and adds the entry to b.
func (e *entry) start(of *source, t *tally, b *bag) {
	*t = tally{}
	t.cutBefore, t.cutAfter = true, true
	if e.isSample {
		if t.count, t.first, t.last = 1, e.text, e.text; of.distinct {
			b.addValue(e.text)
		}
	}
	switch {
	case e.isNumber && e.isSample:
		t.sampleNumber(of, e.number, e.at)
	case e.isNumber && of.counts: // a counter grows from it all the same
		t.read(of, e.number)
	}
}

// advance counts the time up to t.
func (s *series) advance(of *source, t stream.Time) {
	elapsed := t - s.since
	if s.since = t; elapsed <= 0 || len(s.held) == 0 {
		return
	}
	if s.heldTime += elapsed; !s.isNumber {
		return
	}
	if s.numericTime += elapsed; of.weighs {
		s.weighted = s.weighted.Add(s.number.Mul(seconds(elapsed)))
	}
	if of.ranks {
		s.addStays(stay{s.number, elapsed})
	}
}

func (s *series) hold(of *source, key string, v []byte) {
	s.held, s.isNumber = append(s.held[:0], v...), false
	if len(v) > 0 && of.numeric {
		if s.number, s.isNumber = value.Numeric(v); !s.isNumber {
			of.Skip(key, v)
		}
	}
}

func (s *series) sample(of *source, at stream.Time) {
	if len(s.held) == 0 {
		return
	}
	if s.count++; of.ends {
		if s.count == 1 {
			s.first = append(s.first[:0], s.held...)
		}
		s.last = append(s.last[:0], s.held...)
	}
	if of.distinct {
		s.addValue(s.held)
	}
	if s.isNumber {
		s.sampleNumber(of, s.number, at)
	}
}
