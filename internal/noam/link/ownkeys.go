package link

import (
	"fmt"
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/stream"
)

// ownKeys keeps the records that an operator makes from replacing those of its input.
type ownKeys struct {
	class  string
	made   record.Table
	theirs map[string]bool // the input's live keys of that class
}

func (o *ownKeys) seeInput(e *stream.Event) error {
	if class, _ := stream.SplitKey(e.Key); class != o.class || e.Op == stream.Update {
		return nil
	}
	if e.Op == stream.Delete {
		delete(o.theirs, e.Key)
		return nil
	}
	o.theirs[e.Key] = true
	if o.made[e.Key] != nil {
		return o.check(e.Key)
	}
	return nil
}

func (o *ownKeys) check(key string) error {
	if o.theirs[key] {
		return fmt.Errorf("the input has its own record %s, which would be replaced; choose another --class", key)
	}
	return nil
}

// pass writes an input event, unless it is a stray delta that would hit a made record.
func (o *ownKeys) pass(e *stream.Event, out stream.Sink) error {
	if o.made[e.Key] != nil {
		return nil
	}
	return out.Write(e)
}

// observedAs returns a line that is about no record. If it marks the source class as unobserved, it now marks the made one too.
func (o *ownKeys) observedAs(source string, e *stream.Event) *stream.Event {
	unobserved, _ := e.Unobserved()
	if !unobserved.Has(source) || unobserved.Has(o.class) {
		return e
	}
	unobserved = append(unobserved, o.class)
	slices.Sort(unobserved)
	return unobserved.Mark(e.Time)
}
