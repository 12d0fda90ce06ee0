package ingest

import (
	"github.com/deltapipe/deltapipe/internal/history/ledger"
)

// withArrival folds a run of foreign events into one, so that a batch grows only with the share's own.
func withArrival(batch []arrival, a arrival) []arrival {
	if len(batch) > 0 && a.foreign {
		if last := &batch[len(batch)-1]; last.foreign && last.class == a.class {
			last.time, last.until = min(last.time, a.time), max(last.until, a.until)
			return batch
		}
	}
	return append(batch, a)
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
