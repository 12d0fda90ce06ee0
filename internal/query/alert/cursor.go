package alert

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"

	"github.com/deltapipe/deltapipe/internal/operator/tau"
	"github.com/deltapipe/deltapipe/stream"
)

// A cursor tells how far a group of classes has been read. The zero value starts from the present.
type cursor struct {
	// Origin is the start of the window whose results the events follow.
	Origin stream.Time `json:"origin"`
	// Through is the last time that was read, and Position the last whose results were final by then.
	Through  stream.Time `json:"through"`
	Position stream.Time `json:"position"`
	// Classes tells how each class was then.
	Classes map[string]revision `json:"classes"`
	// Added has the keys that fired at Position, for a pipeline that only adds records.
	Added []string `json:"added,omitempty"`
}

// A revision changes with each commit to a class.
type revision struct {
	Clock  stream.Time `json:"clock"`
	Commit int64       `json:"commit"`
	Past   string      `json:"past"`
}

// advance moves a group's cursor on, and notes the events. After an error in reading, the cursor is where it was.
func (a *alerter) advance(ctx context.Context, name string, p past, now stream.Time) (err error) {
	before, isKnown := a.Cursors[name]
	c := before
	c.Through, c.Classes = p.settled(now), map[string]revision{}
	if p.seesTicks && c.Through < p.last() { // or the end of the run would be an instant too
		if c.Through, err = p.lastTick(c.Through, before.Through); err != nil {
			return err
		}
	}
	fromPresent := isKnown && (before.Classes == nil || p.last() < before.Through || before.Position < p.earliest())
	if isKnown && !fromPresent {
		c.Through = max(c.Through, before.Through)
	}
	for _, class := range p.classes {
		info := p.view.Class(class)
		c.Classes[class] = revision{min(info.Clock, c.Through), info.Changed, info.Past()}
	}
	if c.Through == before.Through && maps.Equal(c.Classes, before.Classes) {
		return nil
	}
	if fromPresent || !isKnown { // a class that is new since the last run is read from its start
		if c.Origin, err = p.originAt(c.Through); err != nil {
			return err
		}
		if c.Position, err = p.start(c, fromPresent); err != nil {
			return err
		}
		c.Added = nil
	}
	firing := maps.Clone(a.Firing)
	maps.DeleteFunc(firing, func(key string, _ json.RawMessage) bool { return a.groupOf(key) != name || a.onlyAdds })
	r, err := p.read(ctx, &c, firing, fromPresent)
	if err != nil {
		return err
	}
	for _, event := range r.changes {
		delete(a.Firing, event.key)
	}
	maps.Copy(a.Firing, r.firing)
	a.Cursors[name], a.found, a.isChanged = c, append(a.found, r.changes...), true
	if fromPresent || !isKnown || len(p.classes) == 1 {
		return nil
	}
	return p.checkOrder(before)
}

// sourceAt returns tau's query for the classes, with its FROM as it reads at a time.
func (p past) sourceAt(now stream.Time) (tau.Query, error) {
	source := p.source
	source.Classes, source.Now = p.classes, now
	return source, source.ParseTimes(p.window)
}

// originAt returns when the pipeline's window begins, if it is first run at a time.
func (p past) originAt(now stream.Time) (stream.Time, error) {
	source, err := p.sourceAt(now)
	if err != nil {
		return 0, err
	}
	w, err := tau.Settle(source)
	return max(w.Begin, p.earliest()), err
}

// start returns a new cursor's position. The present results may be older than the input, as phi's are.
func (p past) start(c cursor, fromPresent bool) (t stream.Time, err error) {
	t = c.Origin
	if fromPresent {
		if t, err = p.since(c.Through, c.Origin, stream.MaxTime); err != nil {
			return 0, err
		}
	}
	if t > c.Origin {
		return t, nil
	}
	grids, err := p.grids(c.Origin)
	for _, grid := range grids {
		if grid != nil { // an aligned span may start before the window
			t = min(t, grid.Origin)
		}
	}
	return t, err
}

// checkOrder tells of a change that came after the other classes had moved the position past it.
func (p past) checkOrder(before cursor) error {
	for _, class := range p.classes {
		next := p.view.Class(class).First
		if was, isKnown := before.Classes[class]; isKnown {
			next = was.Clock + 1
		}
		if next >= before.Position || next > p.view.Class(class).Clock {
			continue
		}
		changed, err := p.firstChange(class, max(next, p.earliest()))
		if err != nil {
			return err
		}
		if changed < before.Position {
			return fmt.Errorf("class %s has a change dated %v, but the other classes had reached %v, so what began and ended in between was missed; "+
				"classes keep their own clocks, so give each its own alert, as with --class %[1]s, or join with chi --from", class, changed, before.Position)
		}
	}
	return nil
}
