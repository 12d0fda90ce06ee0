package phi

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/base/number"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/operator/reduction"
	"github.com/deltapipe/deltapipe/stream"
)

// Funcs are the functions that phi knows, besides P1 to P99.
var Funcs = []string{
	"MIN", "MAX", "SUM", "AVG", "FIRST", "LAST", "CNT", "UNIQUE", "PAVG", "INC", "RATE", "DUR",
	"INTEGRAL", "SPANAVG", "ARGMAX", "ARGMIN", "MEDIAN", "GROWTH",
}

// Knows reports whether phi has a function of this name.
func Knows(name string) bool { return isPercentile(name) || slices.Contains(Funcs, name) }

func isPercentile(name string) bool {
	_, ok := reduction.Percentile(name)
	return ok
}

func checkFunc(name string) (problem string) {
	if Knows(name) {
		return ""
	}
	return "phi has no such function; it has " + strings.Join(Funcs, " ") + " and P1 to P99"
}

// A source is a reduced path, with the work that its functions need.
type source struct {
	*reduction.Source
	attr                                                   string // the attribute that is just the path
	numeric, extremes, sums, weighs, ranks, ends, distinct bool
	// counts is set for any function of a counter; rises and grows are for RATE and GROWTH.
	counts, rises, grows bool

	// The names of the results, for the place where the path was last found.
	namedFor stream.Path
	names    []string
	doubts
}

func newSource(s *reduction.Source) *source {
	of := &source{
		Source:   s,
		attr:     s.Path().String(),
		extremes: s.Uses("MIN", "MAX", "ARGMIN", "ARGMAX"),
		sums:     s.Uses("SUM", "AVG"),
		weighs:   s.Uses("PAVG", "INTEGRAL", "SPANAVG"),
		ranks:    slices.ContainsFunc(s.Funcs, func(f reduction.Func) bool { return isPercentile(f.Name) }),
		ends:     s.Uses("FIRST", "LAST"),
		distinct: s.Uses("UNIQUE"),
		counts:   s.Uses("INC", "RATE", "GROWTH"), rises: s.Uses("RATE"), grows: s.Uses("GROWTH"),
		doubts: newDoubts(s),
	}
	of.numeric = of.extremes || of.sums || of.weighs || of.ranks || of.counts
	return of
}

// An outcome is all that one path of one record did in a span.
type outcome struct {
	tally
	bag
	// length is the time that the window has of the span, or of its calendar value.
	length stream.Time
	// current is the numeric value at the end, or 0.
	current number.Number
	zone    *time.Location
}

// appendResult appends a function's result, or nothing if it has none.
func (r *outcome) appendResult(dst []byte, function string) []byte {
	switch {
	case function == "CNT":
		return strconv.AppendInt(dst, r.count, 10)
	case function == "DUR":
		return r.heldTime.AppendSeconds(dst)
	case r.count == 0:
		return dst
	case function == "FIRST":
		return append(dst, r.first...)
	case function == "LAST":
		return append(dst, r.last...)
	case function == "UNIQUE":
		return append(dst, reduction.Unique(r.distinct)...)
	case r.numbers == 0 || function == "RATE" && r.length == 0:
		return dst
	case function == "ARGMIN":
		return append(dst, jsontext.Quote(clock.Format(r.least.at, r.zone))...)
	case function == "ARGMAX":
		return append(dst, jsontext.Quote(clock.Format(r.most.at, r.zone))...)
	}
	return r.numericResult(function).Append(dst)
}

func (r *outcome) numericResult(function string) number.Number {
	switch function {
	case "MIN":
		return r.least.number
	case "MAX":
		return r.most.number
	case "SUM":
		return r.sum.Rounded()
	case "AVG":
		return r.sum.Div(number.Int(r.numbers))
	case "INC":
		return r.increase().Rounded()
	case "RATE":
		return r.rise.Div(seconds(r.length))
	case "GROWTH":
		return r.growth.Rounded()
	case "INTEGRAL":
		return r.weighted.Rounded()
	case "SPANAVG":
		if r.length == 0 {
			return r.current
		}
		return r.weighted.Div(seconds(r.length))
	}
	switch {
	case r.numericTime == 0:
		return r.lastNumber
	case function == "PAVG":
		return r.weighted.Div(seconds(r.numericTime))
	}
	p, _ := reduction.Percentile(function)
	return r.percentile(p, r.numericTime)
}

func seconds(t stream.Time) number.Number {
	if t%stream.Second == 0 {
		return number.Int(int64(t / stream.Second))
	}
	return number.Scaled(int64(t), -6)
}
