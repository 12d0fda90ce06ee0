package plan

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/shard"
	"github.com/deltapipe/deltapipe/internal/operator/psi"
	"github.com/deltapipe/deltapipe/stream"
)

// A Plan is tasks that can run anywhere, in any order, and what then becomes of their outputs.
type Plan struct {
	Tasks []Task
	// Rest reads the merged outputs.
	Rest Pipeline
	// By is time or key, and Reason says why the tasks could not do more, if that is not plain.
	By, Reason string
}

// A Task writes one stream. Host is set if it must run there.
type Task struct {
	Host     string
	Pipeline Pipeline
}

// A Site is a database, on a given host or wherever a task runs.
type Site struct{ Host, Dir string }

func (s Site) String() string { return strings.TrimPrefix(s.Host+":"+s.Dir, ":") }

// Final returns the pipeline that makes the answer of the tasks' output files.
func (p Plan) Final(files []string) Pipeline {
	return append(Pipeline{{Name: "mu", Args: files}}, p.Rest...)
}

// String spells the plan as a shell script.
func (p Plan) String() string {
	var script strings.Builder
	var files []string
	fmt.Fprintf(&script, "# split by %s\n", p.By)
	for i, task := range p.Tasks {
		files = append(files, fmt.Sprintf("part-%d.jsonl", i+1))
		if task.Host != "" {
			fmt.Fprintf(&script, "# on %q\n", task.Host)
		}
		fmt.Fprintf(&script, "%s > %s &\n", task.Pipeline, files[i])
	}
	script.WriteString("wait\n")
	if p.Reason != "" {
		fmt.Fprintf(&script, "# after the merge, since %s\n", p.Reason)
	}
	return script.String() + p.Final(files).String()
}

// ByKey splits p into tasks that each take a share of the records.
func ByKey(p Pipeline, w Window, parts int) (Plan, error) {
	whole, err := shard.Parse(p[0].Value("shard"))
	if err != nil {
		return Plan{}, err
	}
	// The shares are ranges of a hash, so those of a share are shares too.
	skipped, count := max(whole.Index-1, 0)*parts, max(whole.Count, 1)*parts
	sources := make([]Task, parts)
	for i := range sources {
		sources[i].Pipeline = Pipeline{p[0].Without("shard").With("shard", fmt.Sprintf("%d/%d", skipped+i+1, count))}
	}
	return acrossKeys(sources, p[1:], w), nil
}

// BySite is ByKey for databases that each hold a share of the records.
func BySite(p Pipeline, w Window, sites []Site) Plan {
	sources := make([]Task, len(sites))
	for i, site := range sites {
		sources[i] = Task{site.Host, Pipeline{p[0].Without("db").With("db", site.Dir)}}
	}
	return acrossKeys(sources, p[1:], w)
}

// acrossKeys completes tasks that so far hold only their tau.
func acrossKeys(tasks []Task, stages Pipeline, w Window) Plan {
	n := slices.IndexFunc(stages, func(s Stage) bool { return s.Name == "psi" || s.Name == "nu" })
	if n < 0 {
		n = len(stages)
	}
	plan := Plan{Tasks: tasks, Rest: stages[n:], By: "key"}
	summarises := n < len(stages) && stages[n].Name == "psi" && !stages[n].Has("partial", "combine")
	if summarises && psi.NeedsEveryValue(stages[n].Args) != "" {
		summarises, plan.Reason = false, "a percentile needs every value"
	}
	for i, task := range tasks {
		pipeline := slices.Concat(task.Pipeline, stages[:n])
		if summarises {
			pipeline = append(pipeline, stages[n].With("partial", strconv.Itoa(i+1)))
		}
		tasks[i].Pipeline = over(pipeline, w.Begin, w.End, w.Inclusive)
	}
	if summarises {
		plan.Rest = append(Pipeline{stages[n].WithSwitch("combine")}, stages[n+1:]...)
	}
	return plan
}

// over returns a task that reads the given window.
func over(task Pipeline, from, to stream.Time, inclusive bool) Pipeline {
	task = slices.Clone(task)
	if task[0].Has("at") {
		return task
	}
	if !inclusive {
		task[0].Args = []string{from.String(), to.String()}
		return task
	}
	// tau leaves out the deltas at TO, so it reads a little further. Only phi can
	// tell, and the later that mu takes it back, the fewer lines mu must read.
	task[0].Args = []string{from.String(), min(to+1, stream.MaxTime).String()}
	n := slices.IndexFunc(task, func(s Stage) bool { return s.Name == "phi" })
	if n < 0 {
		n = len(task)
	}
	return slices.Insert(task, n, Stage{Name: "mu", Args: []string{"-"}}.With("through", to.String()))
}
