package reduction

import (
	"github.com/deltapipe/deltapipe/internal/base/number"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

func init() {
	register(Reducer{
		Name: "DUR", Help: "the seconds for which the path had a value",
		overTime: shared[Tally](func(d *duration, _ *Span) value.Value { return value.FromNumber(seconds(d.length)) }),
	})
}

type duration struct{ length stream.Time }

func (d *duration) Add(run *Run) {
	for i := range run.Stays {
		if stay := &run.Stays[i]; !stay.Value.IsMissing() {
			d.length += stay.Length
		}
	}
}

func (d *duration) Merge(later Tally) { d.length += later.(*duration).length }
func (d *duration) Reset()            { d.length = 0 }

// seconds keeps a whole number short, which is then quick to divide by.
func seconds(t stream.Time) number.Number {
	if t%stream.Second == 0 {
		return number.Int(int64(t / stream.Second))
	}
	return number.Scaled(int64(t), -6)
}
