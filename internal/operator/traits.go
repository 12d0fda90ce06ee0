package operator

import (
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/stream"
)

// Traits are what a planner may know about one call. An operator that sets
// nothing is never split, and is taken to need the whole of every record.
type Traits struct {
	Paths *Paths

	// ByTime is set if the operator may run on each stretch of a window by itself, starting from a checkpoint.
	ByTime bool
	// Spans is set if it also reduces over time. The stretches must then end where its spans do.
	Spans *Spans
	// WhyNotByTime finishes the sentence "It runs after the merge, since …".
	WhyNotByTime string

	// ByKey is set if the operator treats each record apart from the others.
	ByKey bool
	// Partials is set if it does not, but results for shares of the records can be combined.
	Partials    *Partials
	WhyNotByKey string
	// Partners is set if it treats each record apart from all others but those of one class, which it does not pass on.
	Partners *Partners

	// Reduces is set if it usually writes far less than it reads, so that a split of it pays.
	Reduces bool
	// IgnoresPast is set if its output depends only on the records that are live at the end.
	// Combines is set if it only adds up partial results.
	IgnoresPast, Combines bool
	// ShowsOrder is set if its output depends on the order of the lines within an instant, which a split may change.
	ShowsOrder bool

	// Memory tells how much of the past the output depends on.
	Memory Memory

	// Selects is set if all it does is keep the records that match these conditions,
	// and Projects if all it does is keep these paths. tau can do either in its place.
	Selects, Projects []string
}

// ReadsClock returns the traits of a call that reads @time, and so cannot be split. If it reads more than the hour,
// its output depends on which instants the stream has. Then no update may be left out before it, whatever its paths.
func ReadsClock(paths *Paths, readsInstants bool) Traits {
	const why = "@time is read at every instant of the whole stream"
	if readsInstants {
		paths = nil
	} else if paths != nil {
		paths.othersMoveLines = true
	}
	return Traits{Paths: paths, WhyNotByTime: why, WhyNotByKey: why}
}

// IsInstantaneous reports whether the output at an instant depends only on the records at that instant.
func (t Traits) IsInstantaneous() bool { return t.ByTime && t.Spans == nil }

// IgnoresPast reports whether that holds for a chain of operators.
func IgnoresPast(chain []Traits) bool {
	if len(chain) > 0 && chain[0].Combines {
		chain = chain[1:]
	}
	return len(chain) > 0 && chain[0].IgnoresPast
}

// Paths tell which parts of a record an operator uses.
type Paths struct {
	Reads []*record.Selector
	// Writes are the places whose old content is gone from the output.
	Writes []stream.Path
	// KeepsRest is set if the other parts of a record reach the output too.
	KeepsRest bool
	// othersMoveLines is set if an update of another part can change the order of its lines within an instant.
	othersMoveLines bool
}

// Reads returns the paths of its input on which the output of a chain of operators
// depends. all is set instead if any part of a record may matter.
func Reads(chain []Traits) (paths []*record.Selector, all bool) {
	all = true
	isReduced := false // after which the order within an instant no longer shows
	for _, traits := range slices.Backward(chain) {
		isReduced = isReduced || traits.Reduces
		switch uses := traits.Paths; {
		case uses == nil, uses.othersMoveLines && !isReduced:
			paths, all = nil, true
		case !uses.KeepsRest:
			paths, all = slices.Clone(uses.Reads), false
		case !all:
			paths = append(slices.DeleteFunc(paths, uses.replaces), uses.Reads...)
		}
	}
	return paths, all
}

// IsRead returns a test of whether an attribute of its input may matter to a chain of operators.
func IsRead(chain []Traits) func(name string) bool {
	paths, all := Reads(chain)
	if all {
		return func(string) bool { return true }
	}
	return record.Affecting(paths)
}

// replaces reports whether all that a later operator reads at a path was written by this one.
func (p *Paths) replaces(later *record.Selector) bool {
	return slices.ContainsFunc(p.Writes, later.Path().HasPrefix) && len(later.Paths()) == 1
}

// Spans describe an operator that cuts time into spans, and writes no checkpoint.
type Spans struct {
	// Grid returns the boundaries for a stream with this begin line.
	Grid func(begin *stream.Event) (Grid, error)
	// Resumed is the call for a stretch that starts on one of the boundaries.
	Resumed Call
}

// Partials split a call in two: Part runs on each share, numbered from 1, and Combine on their merged output.
type Partials struct {
	Part    func(share int) Call
	Combine Call
}

// Partners are the records that a join reads for the sake of the others.
type Partners struct {
	Class string
	// Changes may be set by a source that writes the class first in its checkpoint. It returns, in order, the times
	// of the class's deltas, or false if they are too many. It holds for a join that the source asks for its Horizon.
	Changes func() (times []stream.Time, isKnown bool)
}
