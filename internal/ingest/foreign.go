package ingest

import (
	"github.com/deltapipe/deltapipe/internal/history/ledger"
)

// absorb folds the next foreign arrival into a, if it can, so that a batch grows only with the share's own events.
func (a *arrival) absorb(next *arrival) bool {
	if !a.foreign || !next.foreign || a.class != next.class {
		return false
	}
	a.time, a.until = min(a.time, next.time), max(a.until, next.until)
	return true
}

// meetForeign does what other shares' events would do to the whole class, but
// for their records. So a share exists before its first event, and knows a log
// that it has read before.
func (l *eventLog) meetForeign(a *arrival) (*ledger.Class, error) {
	class, err := l.open(a.class)
	if err != nil {
		return nil, err
	}
	if f := l.floors[a.class]; a.time < f.clock {
		f.replaying = true
	}
	if class.Meta.Started && a.time < class.Meta.Clock { // the share that owns it will object
		return class, nil
	}
	rules, err := l.rulesFor(class)
	if err == nil {
		err = l.expire(class, a.time, never)
	}
	if err == nil {
		err = class.SetRules(a.time, rules, never)
	}
	if err == nil && !class.Meta.Started {
		err = class.Tick(a.time)
	}
	return class, err
}
