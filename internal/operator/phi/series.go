package phi

import (
	"strconv"

	"github.com/deltapipe/deltapipe/internal/base/number"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/operator/reduction"
	"github.com/deltapipe/deltapipe/stream"
)

// Funcs are the functions that phi knows.
var Funcs = []string{"MIN", "MAX", "SUM", "AVG", "FIRST", "LAST", "CNT", "UNIQUE", "PAVG", "INC", "RATE", "DUR"}

// A source is a reduced path, with the work that its functions need.
type source struct {
	*reduction.Source
	numeric, extremes, sums, weighs, grows, ends, distinct bool

	// The names of the results, for the place where the path was last found.
	namedFor stream.Path
	names    []string
}

func newSource(s *reduction.Source) *source {
	return &source{
		Source:   s,
		numeric:  s.Uses("MIN", "MAX", "SUM", "AVG", "PAVG", "INC", "RATE"),
		extremes: s.Uses("MIN", "MAX"), sums: s.Uses("SUM", "AVG"), weighs: s.Uses("PAVG"), grows: s.Uses("RATE"),
		ends: s.Uses("FIRST", "LAST"), distinct: s.Uses("UNIQUE"),
	}
}

// A series follows one path of one record.
type series struct {
	held     []byte // empty when absent or null
	number   number.Number
	isNumber bool
	since    stream.Time // up to when the time that held was held is counted
	path     stream.Path // where it was last found

	tally
	first, last []byte
}

// A tally is what a series has seen in the current span.
type tally struct {
	entering bool // held came from before the span, and is yet to be sampled

	count, numbers        int64
	least, most, sum      number.Number
	base, latest, growth  number.Number
	hasBase               bool
	weighted              number.Number
	numericTime, heldTime stream.Time
	distinct              map[string]struct{}
}

// open starts a span, in which the series is known from the given time on.
func (s *series) open(from stream.Time) {
	s.tally = tally{entering: true, base: s.number, latest: s.number, hasBase: s.isNumber}
	s.since = from
}

// advance counts the time up to t.
func (s *series) advance(of *source, t stream.Time) {
	elapsed := t - s.since
	if s.since = t; elapsed <= 0 || len(s.held) == 0 {
		return
	}
	s.heldTime += elapsed
	if s.isNumber && of.weighs {
		s.numericTime += elapsed
		s.weighted = s.weighted.Add(s.number.Mul(seconds(elapsed)))
	}
}

func seconds(t stream.Time) number.Number {
	if t%stream.Second == 0 {
		return number.Int(int64(t / stream.Second))
	}
	return number.Scaled(int64(t), -6)
}

func (s *series) hold(of *source, key string, v []byte) {
	s.held, s.isNumber = append(s.held[:0], v...), false
	if len(v) > 0 && of.numeric {
		if s.number, s.isNumber = value.Numeric(v); !s.isNumber {
			of.Skip(key, v)
		}
	}
}

// enter samples the value that the series entered the span with, once.
func (s *series) enter(of *source) {
	if s.entering {
		s.sample(of)
	}
}

func (s *series) sample(of *source) {
	if s.entering = false; len(s.held) == 0 {
		return
	}
	if s.count++; of.ends {
		if s.count == 1 {
			s.first = append(s.first[:0], s.held...)
		}
		s.last = append(s.last[:0], s.held...)
	}
	if of.distinct {
		if s.distinct == nil {
			s.distinct = map[string]struct{}{}
		}
		s.distinct[string(value.Canonical(s.held))] = struct{}{}
	}
	if s.isNumber {
		s.sampleNumber(of, s.number)
	}
}

func (s *series) sampleNumber(of *source, n number.Number) {
	if !s.hasBase {
		s.base, s.latest, s.hasBase = n, n, true
	}
	if s.numbers++; of.extremes {
		if s.numbers == 1 || n.Cmp(s.least) < 0 {
			s.least = n
		}
		if s.numbers == 1 || n.Cmp(s.most) > 0 {
			s.most = n
		}
	}
	if of.sums {
		s.sum = s.sum.Add(n)
	}
	if of.grows {
		if s.growth = s.growth.Add(n); n.Cmp(s.latest) >= 0 {
			s.growth = s.growth.Sub(s.latest)
		}
	}
	s.latest = n
}

// appendResult appends a function's result for a span of the given length, or nothing if it has none.
func (s *series) appendResult(dst []byte, function string, length stream.Time) []byte {
	switch {
	case function == "CNT":
		return strconv.AppendInt(dst, s.count, 10)
	case function == "DUR":
		return s.heldTime.AppendSeconds(dst)
	case s.count == 0:
		return dst
	case function == "FIRST":
		return append(dst, s.first...)
	case function == "LAST":
		return append(dst, s.last...)
	case function == "UNIQUE":
		return append(dst, reduction.Sorted(s.distinct)...)
	case s.numbers == 0 || function == "RATE" && length == 0:
		return dst
	}
	return s.numericResult(function, length).Append(dst)
}

func (s *series) numericResult(function string, length stream.Time) number.Number {
	switch function {
	case "MIN":
		return s.least
	case "MAX":
		return s.most
	case "SUM":
		return s.sum.Rounded()
	case "AVG":
		return s.sum.Div(number.Int(s.numbers))
	case "INC":
		return s.latest.Sub(s.base).Rounded()
	case "RATE":
		return s.growth.Div(seconds(length))
	}
	if s.numericTime == 0 {
		return s.latest
	}
	return s.weighted.Div(seconds(s.numericTime))
}
