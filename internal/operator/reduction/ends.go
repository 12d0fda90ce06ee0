package reduction

import "github.com/deltapipe/deltapipe/internal/model/value"

func init() {
	register(Reducer{
		Name: "FIRST", Help: "the first sample",
		overTime: shared[Tally](func(e *ends, _ *Span) value.Value { return e.first }),
	})
	register(Reducer{
		Name: "LAST", Help: "the last sample",
		overTime: shared[Tally](func(e *ends, _ *Span) value.Value { return e.last }),
	})
}

type ends struct{ first, last value.Value }

func (e *ends) Add(run *Run) {
	for i := 0; i < len(run.Stays) && e.first.IsMissing(); i++ {
		if run.Stays[i].isSample() {
			e.first = run.Stays[i].Value.Clone()
		}
	}
	for i := len(run.Stays) - 1; i >= 0; i-- {
		if run.Stays[i].isSample() {
			e.last.Set(run.Stays[i].Value)
			return
		}
	}
}

func (e *ends) Merge(later Tally) {
	other := later.(*ends)
	if e.first.IsMissing() {
		e.first = other.first
	}
	if !other.last.IsMissing() {
		e.last.Set(other.last)
	}
}

func (e *ends) Reset() { *e = ends{} }
