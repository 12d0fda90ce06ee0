package nu

import (
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/header"
	"github.com/deltapipe/deltapipe/stream"
)

// An outage tells which records are only the last known, and not current. The zero value hides none.
type outage struct {
	marked stream.Unobserved
	// lastPolls is the latest header.Stopped. stopped has those of its classes whose last poll the stream has reached.
	lastPolls map[string]*header.Time
	stopped   []string
	hasHidden bool
}

// take is for each line that is about no record.
func (o *outage) take(e *stream.Event) (err error) {
	if marked, isMark := e.Unobserved(); isMark {
		o.marked = marked
	}
	isTold := e.Field(header.Stopped) != nil
	if isTold {
		o.lastPolls, err = header.Read[*header.Time](e, header.Stopped)
	}
	if isTold && e.Op == stream.Tick {
		o.stopped = header.StoppedBy(o.lastPolls, stream.MaxTime)
	} else if e.Op == stream.End {
		o.stopped = append(o.stopped, header.StoppedBy(o.lastPolls, e.Time)...)
	}
	return err
}

// hides takes a record of a class that an operator has made, such as psi's summary, to need all the stored ones.
func (o *outage) hides(key string) bool {
	if len(o.marked)+len(o.stopped) == 0 {
		return false
	}
	class, _ := stream.SplitKey(key)
	_, isStored := o.lastPolls[class]
	hides := o.marked.Has(class) || slices.Contains(o.stopped, class) || !isStored && len(o.stopped) > 0
	o.hasHidden = o.hasHidden || hides
	return hides
}

func (o *outage) report(warn fault.Warn) {
	if o.hasHidden {
		warn.Printf("an unobserved class gives no samples, nor does a summary of it; deltapipe fresh tells which feed has stopped, and --stale never keeps its last values")
	}
}
