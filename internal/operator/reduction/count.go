package reduction

import "github.com/deltapipe/deltapipe/internal/model/value"

func init() {
	register(Reducer{
		Name: "CNT", Alias: "COUNT", Additive: true, CountsSamples: true,
		Help: "the number of values; alone, that of the records", TimeHelp: "the number of samples",
		overTime: shared[Tally]((*count).result), overRecords: shared[Summary]((*count).result),
	})
}

type count struct{ n int64 }

func (c *count) Add(run *Run) {
	for i := range run.Stays {
		if stay := &run.Stays[i]; stay.isSample() && !stay.IsOld {
			c.n++
		}
	}
}

func (c *count) Merge(later Tally) { c.n += later.(*count).n }
func (c *count) Reset()            { c.n = 0 }

func (c *count) Change(_ int, from, to *Item) {
	if from.Kind != Missing {
		c.n--
	}
	if to.Kind != Missing {
		c.n++
	}
}

func (c *count) AppendPart(dst []value.Value) []value.Value { return append(dst, value.Int(c.n)) }

func (c *count) Combine(_ int, part []value.Value, sign int64) bool {
	if len(part) != 1 {
		return false
	}
	n, scale, ok := part[0].Decimal()
	c.n += sign * n
	return ok && scale == 0
}

func (c *count) result(*Span) value.Value { return value.Int(c.n) }
