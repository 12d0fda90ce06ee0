// Package alert is deltapipe alert: it tells a command of each record that enters or leaves a pipeline's result.
//
// No operator's state is stored. Each run starts the pipeline a little before its position, as early as the
// operators' traits ask. At the position it compares the result with the records that are firing, which covers
// a changed past, and from there on each change of the result is an event. The events are stored together with the
// new position, and then delivered one by one. So a kill repeats at most the one in flight, with the same id.
package alert

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/operator/tau"
	"github.com/deltapipe/deltapipe/internal/query/plan"
	"github.com/deltapipe/deltapipe/stream"
)

// Options say what to watch, and whom to tell.
type Options struct {
	Pipeline plan.Pipeline
	// State is the path of the state file, and Wait how long another run may hold it.
	State string
	Wait  time.Duration
	// Follow keeps the run going until its context is done. DryRun leaves the state file as it is.
	Follow, DryRun bool
	// Deliver takes an event as a line of JSON.
	Deliver func(line []byte) error
	Warn    fault.Warn
}

// An alerter is one run.
type alerter struct {
	Options
	*query
	*state
	file *stateFile
	// found holds the events of the current look, and isChanged tells whether it has changed the state.
	found     []change
	isChanged bool
}

// Run delivers the events since the last run.
func Run(ctx context.Context, o Options) (err error) {
	a := &alerter{Options: o, file: &stateFile{path: o.State, isReadOnly: o.DryRun}}
	if a.query, err = newQuery(o.Pipeline); err != nil {
		return err
	}
	if a.state, err = a.file.open(ctx, o.Wait); err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, a.file.close()) }()
	if err := a.deliverPending(ctx); err != nil {
		return err
	}
	view, err := db.Read(a.source.Dir)
	for wait, isLast := tau.Steadily(ctx, a.source.Dir), !o.Follow; err == nil; isLast = wait() {
		if ctx.Err() != nil && o.Follow {
			return nil //nolint:nilerr // being stopped is how following ends
		}
		if view, err = a.step(ctx, view); isLast {
			break
		}
	}
	if o.Follow && errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}

// step finds the events up to the latest commit, stores them and delivers them. A class that fails holds up no other.
func (a *alerter) step(ctx context.Context, view *db.View) (*db.View, error) {
	view, err := latest(view)
	if err != nil {
		return nil, err
	}
	if a.Text != a.text {
		if err := a.check(ctx, view, a.Warn); err != nil {
			return nil, err
		}
	}
	failure := a.look(ctx, view)
	if failure != nil && view.CheckPast(a.source.Classes) != nil { // it was revised while it was being read
		if view, failure = latest(view); failure == nil {
			failure = a.look(ctx, view)
		}
	}
	if a.isChanged {
		a.enqueue(a.found, a.source.Zone)
		a.found, a.isChanged = nil, false
		if err := a.file.save(a.state); err != nil {
			return nil, err
		}
	}
	return view, errors.Join(failure, a.deliverPending(ctx))
}

func latest(view *db.View) (*db.View, error) {
	newer, err := view.Newer()
	if errors.Is(err, db.ErrReplaced) {
		return db.Read(view.Place)
	}
	return cmp.Or(newer, view), err
}

// look brings the state up to a view.
func (a *alerter) look(ctx context.Context, view *db.View) error {
	now, classes := clock.Now(), a.source.Among(view.Classes())
	groups := a.groups(classes)
	isFirst := a.Text != a.text
	if isFirst {
		a.Text, a.Cursors, a.isChanged = a.text, map[string]cursor{}, true
		for name := range groups {
			a.Cursors[name] = cursor{}
		}
	}
	var failures []error
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		failures = append(failures, a.advance(ctx, name, past{view, groups[name], a.query}, now))
	}
	for _, class := range classes {
		failures = append(failures, a.watchFeed(view, class, now, isFirst))
	}
	a.forgetOthers(groups, classes, now)
	return errors.Join(failures...)
}

// forgetOthers resolves the alerts of classes that are erased, or no longer chosen.
func (a *alerter) forgetOthers(groups map[string][]string, classes []string, now stream.Time) {
	for class, feed := range a.Feeds {
		if !slices.Contains(classes, class) {
			a.tellFeed(&feed, class, nil, now)
			delete(a.Feeds, class)
			a.isChanged = true
		}
	}
	if !a.isChanged {
		return
	}
	maps.DeleteFunc(a.Cursors, func(name string, _ cursor) bool { return groups[name] == nil })
	for _, key := range slices.Sorted(maps.Keys(a.Firing)) {
		if a.onlyAdds || groups[a.groupOf(key)] == nil {
			a.found = append(a.found, change{resolved, key, now, a.Firing[key]})
			delete(a.Firing, key)
		}
	}
}
