package fault

// Coverage is the evidence for a PartLives warning: how much of their spans
// some records existed for. Times are in microseconds. The evidence from parts
// of the data adds up to that of the whole, whereas their verdicts would not.
type Coverage struct {
	// Spanned is the length of each record's spans, summed, and Absent the part of that in which it did not exist.
	Spanned float64 `json:"spanned"`
	Absent  float64 `json:"absent"`
	// Since is when the first record came. Earlier time is not held against any
	// record, since a window may well start before the first poll.
	Since *int64      `json:"since"`
	Early []EarlySpan `json:"early,omitempty"`
}

// An EarlySpan is one that starts before the first record came.
type EarlySpan struct {
	Start   int64 `json:"start"`
	Records int   `json:"records"`
}

// AddLife notes when a record came into a span, and for how long it was absent from it.
func (c *Coverage) AddLife(born, absent int64) {
	if c.Absent += float64(absent); c.Since == nil || born < *c.Since {
		c.Since = new(born)
	}
}

// AddSpan notes a span, after the lives in it.
func (c *Coverage) AddSpan(start, end int64, records int) {
	if c.Spanned += float64(end-start) * float64(records); records > 0 && start < *c.Since {
		c.Early = append(c.Early, EarlySpan{start, records})
	}
}

// add takes in the evidence from another part of the data.
func (c *Coverage) add(other *Coverage) {
	c.Spanned, c.Absent, c.Early = c.Spanned+other.Spanned, c.Absent+other.Absent, append(c.Early, other.Early...)
	if other.Since != nil {
		c.AddLife(*other.Since, 0)
	}
}

// isLow reports whether the records existed for under four fifths of their spans.
func (c *Coverage) isLow() bool {
	if c.Since == nil {
		return false
	}
	excused := 0.0
	for _, span := range c.Early {
		excused += float64(max(0, *c.Since-span.Start)) * float64(span.Records)
	}
	return 5*(c.Absent-excused) > c.Spanned-excused
}
