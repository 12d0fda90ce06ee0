package runner

import (
	"context"
	"io"

	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/operator"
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

// RunHere runs a pipeline on this machine. It splits it over the cores only if the tasks
// would reduce their streams, since merging whole ones costs more than the split saves.
func RunHere(ctx context.Context, pipeline plan.Pipeline, out Output, stderr io.Writer) error {
	if err := checkWhole(pipeline[0]); err != nil {
		return err
	}
	engine := Local{}
	pipeline = pipeline.Optimize()
	if engine.Parts() > 1 && pipeline.GainsBySplitting() {
		q := Query{Pipeline: pipeline, Sites: []plan.Site{{Dir: operator.DB(pipeline[0].Value("db"))}}, Parts: engine.Parts(), Engine: engine}
		// What keeps it from being split, the whole pipeline will report in its own words.
		if p, err := q.Plan(ctx); err == nil && len(p.Tasks) > 1 && p.Reduces() {
			return Run(ctx, engine, p, out, stderr)
		}
	}
	return runWhole(ctx, pipeline, out, stderr)
}
