package reduction

import "github.com/deltapipe/deltapipe/internal/model/value"

func init() {
	register(Reducer{
		Name: "FIRST", Help: "the first sample",
		overTime: shared[Tally](func(f *first, _ *Span) value.Value { return f.sample }),
	})
	register(Reducer{
		Name: "LAST", Help: "the last sample",
		overTime: shared[Tally](func(l *last, _ *Span) value.Value { return l.sample }),
	})
}

type first struct{ sample value.Value }

func (f *first) Add(run *Run) {
	for i := 0; i < len(run.Stays) && f.sample.IsMissing(); i++ {
		if run.Stays[i].isSample() {
			f.sample = run.Stays[i].Value.Clone()
		}
	}
}

func (f *first) Merge(later Tally) {
	if f.sample.IsMissing() {
		*f = *later.(*first)
	}
}

func (f *first) Reset() { *f = first{} }

type last struct{ sample value.Value }

func (l *last) Add(run *Run) {
	for i := len(run.Stays) - 1; i >= 0; i-- {
		if run.Stays[i].isSample() {
			l.sample.Set(run.Stays[i].Value)
			return
		}
	}
}

func (l *last) Merge(later Tally) {
	if other := later.(*last); !other.sample.IsMissing() {
		l.sample.Set(other.sample)
	}
}

func (l *last) Reset() { *l = last{} }
