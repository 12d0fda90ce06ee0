package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/shard"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/stream"
)

// A Plan is tasks that can run anywhere, in any order, and what then becomes of their outputs.
type Plan struct {
	Tasks []Task
	// Source, if set, is the tau of which the tasks read shards. One process can read that once for them all.
	Source *operator.Call
	// Rest reads the merged outputs.
	Rest Pipeline
	// By is time or key, and Reason says why the tasks could not do more, if that is not plain.
	By, Reason string
	// Verify, if set, is called once the tasks are done, and fails if they may have read different pasts.
	Verify func() error
}

// A Task writes one stream. Host is set if it must run there.
type Task struct {
	Host     string
	Pipeline Pipeline
	// Rest is the plan's. The task may leave out what that does not read.
	Rest Pipeline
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

// ByKey splits p into tasks that each take a shard of the records.
func ByKey(p Pipeline, w Window, parts int) (Plan, error) {
	return byKey(p, w, parts, p[1:].Apart(false))
}

// Dealt is ByKey for tasks that get their records from the plan's Source. They can also join, since each gets all partners.
func Dealt(p Pipeline, w Window, parts int) (Plan, error) {
	return byKey(p, w, parts, p[1:].Apart(true))
}

// Apart returns how many calls at the start treat each record apart from the others, or if joins is set from all but its partners.
func (p Pipeline) Apart(joins bool) (n int) {
	for _, traits := range p.Traits() {
		if !traits.ByKey && (!joins || traits.Partners == nil) {
			break
		}
		n++
		joins = joins && !traits.Reduces // a span's notes would count the partners once for each task
	}
	return n
}

func byKey(p Pipeline, w Window, parts, apart int) (Plan, error) {
	whole, err := shard.Parse(p[0].Value("shard"))
	if err != nil {
		return Plan{}, err
	}
	// The shards are ranges of a hash, so those of a shard are shards too.
	skipped, count := max(whole.Index-1, 0)*parts, max(whole.Count, 1)*parts
	sources := make([]Task, parts)
	for i := range sources {
		sources[i].Pipeline = Pipeline{p[0].Without("shard").With("shard", fmt.Sprintf("%d/%d", skipped+i+1, count))}
	}
	plan := acrossKeys(sources, p[1:], apart, w)
	plan.Source = &over(p[:1], w.Begin, w.End, w.Inclusive)[0]
	return plan, nil
}

// BySite is ByKey for databases that each hold a shard of the records.
func BySite(p Pipeline, w Window, sites []Site) Plan {
	sources := make([]Task, len(sites))
	for i, site := range sites {
		sources[i] = Task{Host: site.Host, Pipeline: Pipeline{p[0].Without("db").With("db", site.Dir)}}
	}
	return acrossKeys(sources, p[1:], p[1:].Apart(false), w)
}

// acrossKeys completes tasks that so far hold only their tau. They get the first n calls.
func acrossKeys(tasks []Task, calls Pipeline, n int, w Window) Plan {
	plan := Plan{Tasks: tasks, Rest: calls[n:], By: "key"}
	var partials *operator.Partials
	if n < len(calls) {
		traits := traitsOf(calls[n])
		partials, plan.Reason = traits.Partials, traits.WhyNotByKey
	}
	if partials != nil {
		plan.Rest = append(Pipeline{partials.Combine}, calls[n+1:]...)
	}
	for i, task := range tasks {
		pipeline := slices.Concat(task.Pipeline, calls[:n])
		if partials != nil {
			pipeline = append(pipeline, partials.Part(i+1))
		}
		tasks[i].Pipeline, tasks[i].Rest = over(pipeline, w.Begin, w.End, w.Inclusive), plan.Rest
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
	// tau leaves out the deltas at TO, so it reads a little further, and mu takes that back.
	// The later mu comes, the fewer lines it reads, so it lets pass what cannot tell.
	task[0].Args = []string{from.String(), min(to+1, stream.MaxTime).String()}
	n := 1
	for n < len(task) && traitsOf(task[n]).IsInstantaneous() {
		n++
	}
	return slices.Insert(task, n, operator.Call{Name: "mu", Args: []string{"-"}}.With("through", to.String()))
}
