package ledger

import (
	"math"
	"strconv"

	"github.com/google/uuid"

	"github.com/deltapipe/deltapipe/stream"
)

// DeletedIDs is a range that holds every number above the counter that a deleted
// record had as its id. The counter jumps over it, and steps over the live ids,
// so it never gives out an id that the class has had.
type DeletedIDs struct {
	// Known is false if an older program wrote the class, and so the range may lack some.
	Known bool  `json:"known"`
	Low   int64 `json:"low,omitempty"`
	High  int64 `json:"high,omitempty"`
}

// Retire keeps the counter from giving out a key's id.
func (m *Meta) Retire(key string) {
	n := numberOf(key)
	m.RetireRange(n, n)
}

// RetireRoughly is Retire for an id that must leave no trace. It retires all the
// numbers with the same length and first digit, so that no end of the range tells it.
func (m *Meta) RetireRoughly(key string) {
	n, unit := numberOf(key), int64(1)
	for n/unit >= 10 {
		unit *= 10
	}
	if low := n - n%unit; n > m.Counter {
		m.RetireRange(low, low+min(unit-1, math.MaxInt64-low))
	}
	if d := &m.DeletedIDs; d.High <= m.Counter {
		d.Low, d.High = 0, 0
	} else if d.Low <= m.Counter {
		d.Low = 0
	}
}

// RetireRange keeps the counter from giving out the numbers from low to high.
func (m *Meta) RetireRange(low, high int64) {
	switch d := &m.DeletedIDs; {
	case high <= m.Counter:
	case d.High <= m.Counter:
		d.Low, d.High = low, high
	default:
		d.Low, d.High = min(d.Low, low), max(d.High, high)
	}
}

// numberOf returns the value of the counter that stands for a key, or 0.
func numberOf(key string) int64 {
	if _, id := stream.SplitKey(key); id != "" && '1' <= id[0] && id[0] <= '9' {
		if n, err := strconv.ParseInt(id, 10, 64); err == nil {
			return n
		}
	}
	return 0
}

// Count moves the counter to its next value that no deleted record had, and reports whether there was one.
func (m *Meta) Count() bool {
	if m.Counter >= m.DeletedIDs.Low-1 {
		m.Counter = max(m.Counter, m.DeletedIDs.High)
	}
	if m.Counter == math.MaxInt64 {
		return false
	}
	m.Counter++
	return true
}

// CountedKey returns the key that a value of a class's counter stands for.
func CountedKey(class string, counter int64) string {
	return stream.JoinKey(class, strconv.FormatInt(counter, 10))
}

// NewKey chooses the key of a new record: the next counter value that the class
// has never had, or a random UUID if that is asked for or the numbers have run out.
func (c *Class) NewKey(random bool) string {
	for !random && c.Meta.Count() {
		if key := CountedKey(c.Name, c.Meta.Counter); !c.Has(key) {
			return key
		}
	}
	return stream.JoinKey(c.Name, uuid.NewString())
}
