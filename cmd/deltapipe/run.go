package main

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/base/bucket"
	"github.com/deltapipe/deltapipe/internal/cli/command"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/internal/operator/export"
	"github.com/deltapipe/deltapipe/internal/operator/nu"
	"github.com/deltapipe/deltapipe/internal/query/catalog"
	"github.com/deltapipe/deltapipe/internal/query/plan"
	"github.com/deltapipe/deltapipe/internal/query/runner"
)

// mostParts keeps the merge within the usual limit on open files.
const mostParts = 1000

func runCommand() *cli.Command {
	return &cli.Command{
		Name:      "run",
		Usage:     "split a pipeline into tasks, and run them on many cores or machines",
		ArgsUsage: "'PIPELINE'",
		Description: `The pipeline is tau and then any of sigma, pi, phi, psi, omega, lambda, epsilon, chi,
noam-partition, noam-link and noam-entity. It may end with nu, nu-plot or deltapipe
export. The answer is the one that it gives by itself. What cannot be split runs after
the merge.

Other machines need deltapipe, and the database at the same path or at a URL. For s3://
they need credentials of their own. If the records were dealt out with noam-ingest
--shard, give --db once for each shard; a set that lacks one is refused.

Examples:
   deltapipe run 'tau 2013-02-01 d365 | phi h1 load,MAX | psi load.MAX,AVG | nu time load.MAX.AVG'
   deltapipe run --split key --parts 4 --explain 'tau | phi all load,MAX | nu key load.MAX'
   deltapipe run --engine parallel --hosts node1,node2 --db /shared/hosts.db 'tau | psi CNT | nu'
   deltapipe run --engine parallel --db node1:/srv/1.db --db node2:/srv/2.db 'tau | psi CNT | nu'
   deltapipe run --engine spark --master spark://head:7077 "$(deltapipe sql --explain "$QUERY")"`,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "split", Usage: "split by `time` or by key (default: time, or key where only that lets the tasks reduce)"},
			&cli.IntFlag{Name: "parts", Usage: "make `N` tasks", DefaultText: "one a core, four a host, or 8 on Spark"},
			&cli.BoolFlag{Name: "explain", Usage: "print the plan as a shell script, and do not run it"},
			&cli.StringFlag{Name: "engine", Usage: "run the tasks with `ENGINE`: local, parallel or spark (default: local)"},
			&cli.StringSliceFlag{Name: "hosts", Usage: "for parallel: the `HOSTS`, joined by commas, each as its --sshlogin takes it"},
			&cli.StringFlag{Name: "master", Usage: "for spark: the `URL` of its master"},
			&cli.StringSliceFlag{Name: "db", Usage: "the database `DIR`, URL or HOST:/DIR; repeat it for a set of shards (default: as for tau)", TakesFile: true},
			command.ClassFlag(), command.ZoneFlag(),
			operator.FormatFlag.Saying("give this `FORMAT` to the pipeline's last command, which is nu if it would else end with a stream").CLI(),
			command.OutputFlag(),
			&cli.BoolFlag{Name: "survey", Usage: "print tau's window and shards, for the machine that makes the plan", Hidden: true},
		},
		Action: runPipeline,
	}
}

var splits = map[string]plan.Split{"time": plan.ByTime, "key": plan.ByKey}

func runPipeline(c *cli.Context) error {
	text, err := textArgument(c)
	if err != nil {
		return err
	}
	pipeline, err := plan.Parse(text)
	if err != nil {
		return err
	}
	if c.Bool("survey") {
		survey, err := plan.TakeSurvey(pipeline[0], clock.Now(), true)
		if err != nil {
			return err
		}
		return json.NewEncoder(c.App.Writer).Encode(survey)
	}
	if err := setClasses(c, pipeline); err != nil {
		return err
	}
	if pipeline, err = withPrinter(c, pipeline); err != nil {
		return err
	}
	setZone(c, pipeline)
	switch {
	case isPrinted(pipeline):
		return execute(c, pipeline)
	case c.Bool("explain") && c.IsSet("output"):
		return fault.Usage("the script of --explain writes this pipeline's stream to stdout; leave out -o, and redirect the script")
	}
	return command.Redirected(func(c *cli.Context) error { return execute(c, pipeline) })(c)
}

func isPrinted(pipeline plan.Pipeline) bool {
	definition, _ := catalog.Find(pipeline[len(pipeline)-1].Name)
	return definition.Role == operator.Printer
}

// withPrinter gives --format and -o to the command that prints. It adds one if they ask for a table, which a file named .jsonl does not.
func withPrinter(c *cli.Context, pipeline plan.Pipeline) (plan.Pipeline, error) {
	if !isPrinted(pipeline) {
		switch format := command.Format(c); {
		case format == "", format == "jsonl" && !c.IsSet("format"):
			return pipeline, nil
		case format == "parquet":
			pipeline = append(pipeline, operator.Call{Name: export.Definition.Name})
		default:
			pipeline = append(pipeline, operator.Call{Name: nu.Definition.Name})
		}
	}
	last := &pipeline[len(pipeline)-1]
	for _, name := range []string{"format", "output"} {
		switch {
		case !c.IsSet(name):
		case last.Has(name):
			return nil, fault.Usage("give --%s to run or to %s, but not to both", name, last.Name)
		case last.IsUnparsed:
			last.Args = append([]string{"--" + name, c.String(name)}, last.Args...)
		default:
			*last = last.With(name, c.String(name))
		}
	}
	return pipeline, nil
}

func execute(c *cli.Context, pipeline plan.Pipeline) error {
	query, err := queryOf(c, pipeline)
	if err != nil {
		return err
	}
	ctx, stop := untilInterrupted(c)
	defer stop()
	command.CollectSeldom()
	if _, isLocal := query.Engine.(runner.Local); isLocal && len(query.Sites) == 1 && !query.Explaining && !c.IsSet("split") && !c.IsSet("parts") {
		pipeline[0] = pipeline[0].Without("db").With("db", query.Sites[0].Dir)
		return runner.RunHere(ctx, pipeline, outputOf(c), c.App.ErrWriter)
	}
	tasks, err := query.Plan(ctx)
	if err != nil {
		return err
	}
	if query.Explaining {
		return printLine(c, "%s", tasks)
	}
	return runner.Run(ctx, query.Engine, tasks, outputOf(c), c.App.ErrWriter)
}

func queryOf(c *cli.Context, pipeline plan.Pipeline) (q runner.Query, err error) {
	q = runner.Query{Pipeline: pipeline, Split: splits[c.String("split")], Parts: c.Int("parts"), Explaining: c.Bool("explain")}
	if q.Sites, err = sitesOf(c, pipeline[0]); err != nil {
		return q, err
	}
	if q.Engine, err = engineOf(c, q.Sites); err != nil {
		return q, err
	}
	switch {
	case c.IsSet("split") && q.Split == nil:
		return q, fault.Usage("--split takes time or key")
	case c.IsSet("parts") && (q.Parts < 1 || q.Parts > mostParts):
		return q, fault.Usage("--parts takes a number of tasks from 1 to %d", mostParts)
	case len(q.Sites) > 1 && (c.String("split") == "time" || c.IsSet("parts") && q.Parts != len(q.Sites)):
		return q, fault.Usage("a set of databases is already split by key, with one task for each; leave out --split and --parts")
	}
	q.Parts = cmp.Or(q.Parts, min(q.Engine.Parts(), mostParts))
	return q, nil
}

func sitesOf(c *cli.Context, tau operator.Call) (sites []plan.Site, err error) {
	names := c.StringSlice("db")
	if tau.Has("db") && len(names) > 0 {
		return nil, fault.Usage("give --db to run or to tau, but not to both")
	} else if len(names) == 0 {
		names = []string{tau.Value("db")}
	}
	for _, name := range names {
		site := plan.Site{Dir: operator.DB(name)}
		if host, dir, found := strings.Cut(site.Dir, ":/"); found && c.String("engine") == "parallel" && !bucket.IsURL(site.Dir) {
			site = plan.Site{Host: host, Dir: "/" + dir}
		} else if err := bucket.Check(site.Dir); err != nil {
			return nil, err
		} else if bucket.IsURL(site.Dir) {
			site.Dir = strings.TrimRight(site.Dir, "/")
		} else if cmp.Or(c.String("engine"), "local") != "local" {
			if site.Dir, err = filepath.Abs(site.Dir); err != nil {
				return nil, err
			}
		}
		if slices.Contains(sites, site) {
			return nil, fault.Usage("%s is named twice, so its records would count twice", site)
		}
		sites = append(sites, site)
	}
	return sites, nil
}

func engineOf(c *cli.Context, sites []plan.Site) (runner.Engine, error) {
	var hosts []string
	for _, list := range c.StringSlice("hosts") {
		hosts = append(hosts, strings.FieldsFunc(list, func(r rune) bool { return r == ',' })...)
	}
	switch name := cmp.Or(c.String("engine"), "local"); {
	case !slices.Contains([]string{"local", "parallel", "spark"}, name):
		return nil, fault.Usage("there is no engine %q; use local, parallel or spark", name)
	case c.IsSet("hosts") && name != "parallel":
		return nil, fault.Usage("--hosts goes with --engine parallel")
	case c.IsSet("master") && name != "spark":
		return nil, fault.Usage("--master goes with --engine spark")
	case name == "local":
		return runner.Local{}, nil
	case name == "spark" && c.String("master") == "":
		return nil, fault.Usage("--engine spark needs --master URL, such as spark://head:7077 or 'local[4]'")
	case name == "spark":
		return runner.Spark{Master: c.String("master")}, nil
	case len(hosts) == 0 && slices.ContainsFunc(sites, func(s plan.Site) bool { return s.Host == "" }):
		return nil, fault.Usage("--engine parallel needs --hosts, or each database as HOST:/DIR")
	}
	return runner.Parallel{Hosts: hosts}, nil
}
