package runner

import (
	"context"

	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/query/plan"
)

// A Query is a pipeline, with how to split it and where to run it.
type Query struct {
	Pipeline plan.Pipeline
	// Sites are the databases. If there are several, each is one task's.
	Sites []plan.Site
	// Split is nil to let the planner choose.
	Split  plan.Split
	Parts  int
	Engine Engine
	// Explaining lets the plan rest on this machine's copy of a database, without asking any host.
	Explaining bool
}

// Plan checks the query, settles its window and splits it.
func (q Query) Plan(ctx context.Context) (plan.Plan, error) {
	if err := q.Pipeline.Check(); err != nil {
		return plan.Plan{}, err
	}
	pipeline := q.Pipeline.Optimize()
	tau, err := plan.Pin(pipeline[0].Without("db"), clock.Now())
	if err != nil {
		return plan.Plan{}, err
	}
	verify := watchPast(q.Sites[0], tau.Values("class"))
	window, err := q.settle(ctx, tau)
	if err != nil {
		return plan.Plan{}, err
	}
	if pipeline[0] = tau.With("db", q.Sites[0].Dir); len(q.Sites) > 1 {
		return plan.BySite(pipeline, window, q.Sites), nil
	}
	split := q.Split
	if split == nil {
		split = plan.Best
	}
	p, err := split(pipeline, window, q.Parts)
	p.Verify = verify
	for i := range p.Tasks {
		p.Tasks[i].Host = q.Sites[0].Host
	}
	return p, err
}

// watchPast returns a check that no class has had its past changed since now, or nil for a database
// that is not on this machine. Each task notices only a change that comes while it reads.
func watchPast(site plan.Site, classes []string) func() error {
	view, err := db.Read(site.Dir)
	if err != nil || site.Host != "" {
		return nil
	}
	return func() error { return view.CheckPast(classes) }
}
