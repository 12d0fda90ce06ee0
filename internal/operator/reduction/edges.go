package reduction

import (
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

func init() {
	register(Reducer{
		Name: "START", Help: "the value at the span's start, if the record lived then",
		overTime: shared[Tally]((*edges).atStart),
	})
	register(Reducer{
		Name: "END", Help: "the value at the span's end, if the record lived then",
		overTime: shared[Tally]((*edges).atEnd),
	})
	register(Reducer{
		Name: "FIRSTSEEN", Dated: true, Help: "the time from which the path had a value; of @key, the record",
		overTime: shared[Tally](func(e *edges, span *Span) value.Value { return e.when(e.since, span) }),
	})
	register(Reducer{
		Name: "LASTSEEN", Dated: true, Help: "the time until which it had one",
		overTime: shared[Tally](func(e *edges, span *Span) value.Value { return e.when(e.until, span) }),
	})
}

// edges has the first and the last stay with a value.
type edges struct {
	first, last  value.Value
	since, until stream.Time
	isFinal      bool // of the last
}

func (e *edges) Add(run *Run) {
	for i := 0; i < len(run.Stays) && e.first.IsMissing(); i++ {
		if stay := &run.Stays[i]; !stay.Value.IsMissing() {
			e.first, e.since = stay.Value.Clone(), stay.From
		}
	}
	for i := len(run.Stays) - 1; i >= 0; i-- {
		if stay := &run.Stays[i]; !stay.Value.IsMissing() {
			e.last.Set(stay.Value)
			e.until, e.isFinal = stay.From+stay.Length, stay.IsFinal
			return
		}
	}
}

func (e *edges) Merge(later Tally) {
	other := later.(*edges)
	if e.first.IsMissing() {
		e.first, e.since = other.first, other.since
	}
	if !other.last.IsMissing() {
		e.last.Set(other.last)
		e.until, e.isFinal = other.until, other.isFinal
	}
}

func (e *edges) Reset() { *e = edges{} }

func (e *edges) atStart(span *Span) value.Value {
	if e.since != span.Start {
		return value.Value{}
	}
	return e.first
}

// atEnd leaves out a value that ended at the very end of the window, whose last deltas count.
func (e *edges) atEnd(span *Span) value.Value {
	if e.until != span.End || e.isFinal != span.IsFinal {
		return value.Value{}
	}
	return e.last
}

func (e *edges) when(t stream.Time, span *Span) value.Value {
	if e.first.IsMissing() {
		return value.Value{}
	}
	return value.FromText(clock.Format(t, span.Zone))
}
