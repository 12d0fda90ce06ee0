package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/deltapipe/deltapipe/internal/base/bucket"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/internal/query/plan"
)

// settle returns the window that tau has over all the query's databases.
func (q Query) settle(ctx context.Context, tau operator.Call) (window plan.Window, err error) {
	var places []plan.Site
	for _, site := range q.Sites {
		places = append(places, q.copiesOf(site)...)
	}
	surveys, err := q.survey(ctx, tau, places)
	if err != nil {
		return window, err
	}
	set := make([]member, len(q.Sites))
	for i, site := range q.Sites {
		s, err := agreed(q.copiesOf(site), surveys)
		if err != nil {
			return window, err
		}
		set[i] = member{site, s}
	}
	if err := checkShards(set); err != nil {
		return window, err
	}
	found, owners := false, map[string]plan.Site{}
	for _, m := range set {
		if other, twice := owners[m.Opening]; twice && m.Opening != "" {
			return window, fault.Usage("%s and %s hold the same records, which would count twice; name each shard once", other, m.site)
		}
		switch owners[m.Opening] = m.site; {
		case m.Empty:
		case found:
			window = window.Union(m.Window)
		default:
			window, found = m.Window, true
		}
	}
	if !found {
		return window, fmt.Errorf("%s holds no history yet; record some with noam-ingest", q.Sites[0])
	}
	return window, nil
}

// copiesOf returns the places where a task might read a database.
func (q Query) copiesOf(site plan.Site) (copies []plan.Site) {
	parallel, hasHosts := q.Engine.(Parallel)
	if !hasHosts || site.Host != "" || bucket.IsURL(site.Dir) || q.Explaining && exists(site.Dir) {
		return []plan.Site{site}
	}
	for _, host := range parallel.Hosts {
		copies = append(copies, plan.Site{Host: host, Dir: site.Dir})
	}
	return copies
}

// exists reports whether this machine can look at a database for itself.
func exists(dir string) bool {
	_, err := os.Stat(dir)
	return err == nil || bucket.IsURL(dir)
}

// agreed returns the survey of the copy that is furthest behind, since any of them may get the last task.
func agreed(copies []plan.Site, surveys map[plan.Site]plan.Survey) (plan.Survey, error) {
	least := surveys[copies[0]]
	for _, place := range copies[1:] {
		s := surveys[place]
		if s.Opening != least.Opening || s.First != least.First || !sameShards(s, least) {
			return s, fault.Usage("%s and %s are not copies of one database; if each holds a shard, name each with --db HOST:/DIR", copies[0], place)
		}
		if s.End < least.End {
			least = s
		}
	}
	return least, nil
}

// survey looks at each database, here if it can and otherwise by a task.
func (q Query) survey(ctx context.Context, tau operator.Call, places []plan.Site) (_ map[plan.Site]plan.Survey, err error) {
	surveys := map[plan.Site]plan.Survey{}
	var asked []plan.Site
	var tasks []plan.Task
	for _, place := range places {
		tau := tau.With("db", place.Dir)
		if _, local := q.Engine.(Local); local || place.Host == "" && exists(place.Dir) {
			if surveys[place], err = plan.TakeSurvey(tau, clock.Now(), len(places) > 1); err != nil {
				return nil, err
			}
			continue
		}
		ask := operator.Call{Name: "run", Args: []string{tau.String()}}.WithSwitch("survey")
		asked, tasks = append(asked, place), append(tasks, plan.Task{Host: place.Host, Pipeline: plan.Pipeline{ask}})
	}
	if tasks == nil {
		return surveys, nil
	}
	err = runTasks(ctx, q.Engine, tasks, func(results []result) error {
		for i, place := range asked {
			var s plan.Survey
			if json.NewDecoder(results[i].output()).Decode(&s) != nil {
				return &taskError{i, place.Host, errors.New("its answer is not deltapipe's; check that logging in to the host prints nothing")}
			}
			surveys[place] = s
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("finding the window: %w", err)
	}
	return surveys, nil
}
