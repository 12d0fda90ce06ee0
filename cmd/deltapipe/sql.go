package main

import (
	"context"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/base/bucket"
	"github.com/deltapipe/deltapipe/internal/cli/command"
	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/model/classglob"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/tabular"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/internal/operator/nu"
	"github.com/deltapipe/deltapipe/internal/query/catalog"
	"github.com/deltapipe/deltapipe/internal/query/plan"
	"github.com/deltapipe/deltapipe/internal/query/runner"
	"github.com/deltapipe/deltapipe/internal/query/sql"
)

func sqlCommand() *cli.Command {
	return &cli.Command{
		Name:      "sql",
		Usage:     "ask a question in SQL",
		ArgsUsage: "QUERY",
		Description: `   [WITH name AS (query), …] SELECT [DISTINCT] column [AS name], …
   [FROM class, … | (query) | CHANGES(class) | LIVES(class)] [[LEFT] JOIN class ON …]
   [WHERE condition] [GROUP BY path, …] [HAVING condition] [QUALIFY condition]
   [AT time [PLUS n DAYS]] [BY SPANS OF n MINUTES] [ORDER BY column, …] [LIMIT n] [OFFSET n]

tMAX(x) reduces one record over time, with any of phi's functions. sSUM(x), or plain
SUM(x), summarises the records, with any of psi's. Either can hold the other. AT alone
is one moment, and WHERE time >= … AND time < … a window. A summary that mentions no time
is about now. ORDER BY and LIMIT apply to the whole table; --sort and --top rank each span.
A QUERY of - is read from stdin. For the SQL that this lacks, there is deltapipe duckdb.

Examples:
   deltapipe sql "SELECT owner, COUNT(*) FROM queue GROUP BY owner"
   deltapipe sql "SELECT time, sSUM(tSPANAVG(workers)) AS workers WHERE type=queue
                  AT '2013-02-01' PLUS 365 DAYS BY SPANS OF 15 MINUTES"
   deltapipe sql "SELECT key, tMAX(load) AS peak, tARGMAX(load) AT now-7d PLUS 7 DAYS
                  ORDER BY peak DESC LIMIT 5"`,
		Flags: append([]cli.Flag{
			&cli.BoolFlag{Name: "explain", Usage: "print the pipeline, ready for a shell, and do not run it"},
		}, command.Flags(append([]operator.Flag{alignFlag, operator.ClassFlag, operator.DBFlag, operator.StaleFlag, operator.ZoneFlag}, nu.TableFlags...)...)...),
		Action: runSQL,
	}
}

var alignFlag = operator.Flag{Name: "align", Usage: "start the spans on round clock times, as phi --align does"}

func runSQL(c *cli.Context) error {
	query, err := textArgument(c)
	if err != nil {
		return err
	}
	if err := bucket.Check(command.DB(c)); err != nil { // before --explain shows a password
		return err
	}
	ctx, stop := untilInterrupted(c)
	defer stop()
	command.CollectSeldom()
	options, err := sqlOptions(ctx, c)
	if err != nil {
		return err
	}
	pipeline, err := sql.Compile(query, options)
	if err != nil {
		return err
	}
	if err := setClasses(c, pipeline); err != nil {
		return err
	}
	last := len(pipeline) - 1
	pipeline[0] = pipeline[0].WithFlagsOf(c, operator.DBFlag, operator.StaleFlag)
	pipeline[last] = pipeline[last].WithFlagsOf(c, nu.TableFlags...)
	if i := slices.IndexFunc(pipeline, func(s operator.Call) bool { return s.Name == "phi" && s.Args[0] != "all" }); i >= 0 {
		pipeline[i] = pipeline[i].WithFlagsOf(c, alignFlag)
	} else if c.Bool("align") {
		return fault.Usage("--align moves the spans, and this query has none; add BY SPANS OF")
	}
	setZone(c, pipeline)
	if c.Bool("explain") {
		return printLine(c, "%s", pipeline)
	}
	return runner.RunHere(ctx, pipeline, outputOf(c), c.App.ErrWriter)
}

// sqlOptions tells the compiler of the database. One that cannot be read is left to tau, since --explain needs none.
func sqlOptions(ctx context.Context, c *cli.Context) (options sql.Options, err error) {
	options = sql.Options{Sort: c.String("sort"), Last: c.Bool("last") || command.Format(c) == tabular.Prometheus, Now: clock.Now()}
	if view, err := db.Read(command.DB(c)); err == nil {
		for _, name := range classglob.List(c.StringSlice("class")).Among(view.Classes()) {
			info := view.Class(name)
			options.Classes = append(options.Classes, sql.Class{Name: name, Fields: info.Names.All(), HasAllFields: info.Names.IsComplete(), First: info.First})
		}
	}
	if options.Classes != nil || !c.Bool("explain") {
		options.FirstKey = func(pipeline plan.Pipeline) (string, error) {
			pipeline[0] = pipeline[0].WithFlagsOf(c, operator.DBFlag, operator.StaleFlag, operator.ZoneFlag)
			var found strings.Builder
			err := runner.RunHere(ctx, pipeline, runner.Output{Text: &found}, io.Discard) // the query itself gives the warnings
			return strings.TrimSpace(found.String()), err
		}
	}
	options.Zone, err = clock.ChooseZone(c.String("tz"), "")
	return options, err
}

// textArgument returns the one argument, or stdin if that is -. It reads only enough of that to tell that it is too long.
func textArgument(c *cli.Context) (string, error) {
	args, err := command.Args(c, 1, 1)
	if err != nil {
		return "", err
	}
	if args[0] != "-" {
		return args[0], nil
	}
	text, err := io.ReadAll(io.LimitReader(c.App.Reader, plan.MaxText+1))
	return string(text), err
}

// setClasses gives --class to tau.
func setClasses(c *cli.Context, pipeline plan.Pipeline) error {
	if c.IsSet("class") && pipeline[0].Has("class") {
		return fault.Usage("the query names its classes itself; leave out --class")
	}
	pipeline[0] = pipeline[0].WithFlagsOf(c, operator.ClassFlag)
	return nil
}

// setZone gives --tz to tau, from which the others inherit it. They cannot inherit
// UTC, which a begin line leaves unsaid, and would take DELTAPIPE_TZ instead.
func setZone(c *cli.Context, pipeline plan.Pipeline) {
	everywhere := c.String("tz") == "UTC" && !pipeline[0].Has("tz")
	for i, call := range pipeline {
		definition, _ := catalog.Find(call.Name)
		if _, takesZone := definition.Flag("tz"); i == 0 || everywhere && takesZone {
			pipeline[i] = call.WithFlagsOf(c, operator.ZoneFlag)
		}
	}
}

func outputOf(c *cli.Context) runner.Output {
	return runner.Output{Text: c.App.Writer, Terminal: command.IsTerminal(c.App.Writer)}
}

// untilInterrupted lets a query stop what it has started and remove its files.
func untilInterrupted(c *cli.Context) (context.Context, context.CancelFunc) {
	// A closed pipe is then an error, which ends the command quietly. An ignored signal would stay so in a child.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	signals := slices.DeleteFunc([]os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP}, signal.Ignored) // as under nohup
	return signal.NotifyContext(c.Context, signals...)
}
