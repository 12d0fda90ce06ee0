package ingestcmd

import (
	"sync"
	"time"

	"github.com/deltapipe/deltapipe/internal/model/fault"
)

// mostShown is how many warnings of one kind are shown before the rest are only counted.
const mostShown = 5

// Repeats passes on the first few warnings of each kind, and counts the rest. It is safe for concurrent use.
type Repeats struct {
	show   fault.Warn
	period time.Duration

	mutex   sync.Mutex
	seen    map[string]int // by kind
	hidden  int
	renewal *time.Timer
}

// NewRepeats returns a Repeats that warns through show. A run that may never end gives a
// period: that long after the first warning that was hidden, Flush is called for it.
func NewRepeats(show fault.Warn, period time.Duration) *Repeats {
	return &Repeats{show: show, period: period, seen: map[string]int{}}
}

// Warn is a fault.Warn.
func (r *Repeats) Warn(warning fault.Warning) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.seen[warning.Kind]++; r.seen[warning.Kind] <= mostShown {
		r.show(warning)
	} else if r.hidden++; r.hidden == 1 && r.period > 0 {
		r.renewal = time.AfterFunc(r.period, r.Flush)
	}
}

// Flush tells how many warnings were hidden, and starts afresh.
func (r *Repeats) Flush() {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.renewal != nil {
		r.renewal.Stop()
	}
	if r.hidden > 0 {
		r.show.Printf("left out %s like those above", fault.Count(r.hidden, "more warning"))
	}
	r.hidden = 0
	clear(r.seen)
}
