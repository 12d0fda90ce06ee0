package main

import (
	_ "embed"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/base/shell"
)

//go:embed query1.sql
var query1SQL string

// A step is a shell command, which is left out unless what it needs is there.
type step struct {
	name, needs, script string
	large               bool // left out by -quick
	repeats             int  // for a command too short to time once
}

const (
	reduce1 = ` | phi m15 workers,MAX tasks,MAX | psi name,CNT workers.MAX,SUM tasks.MAX,SUM | nu name.CNT workers.MAX.SUM tasks.MAX.SUM`
	query1  = ` | sigma type=queue` + reduce1
	every   = ` | phi h1 load1,PAVG load5,MAX | psi load1.PAVG,AVG load5.MAX,MAX | nu`
	month   = `tau 2013-02-01@00:00:00 d30`
	moment  = `tau --at 2013-02-14@12:00:00 | nu`

	peerMonth  = `deltadb_query --db cctools --from 2013-02-01 --to 2013-03-03 2>/dev/null`
	duckStream = `read_json('history.jsonl.zst', format = 'newline_delimited', columns = {t: 'BIGINT', op: 'VARCHAR', key: 'VARCHAR', ` +
		`\"set\": 'STRUCT(type VARCHAR, workers BIGINT, tasks BIGINT)'})`

	poll = `noam-ingest --class fileserver --id address --id port --id name --ignore time --ignore key`
)

// inputs are made once, each under its name.
var inputs = slices.Concat(catalogInputs, bikeInputs, questionInputs, millionInputs, earlierInputs)

var catalogInputs = []step{
	{name: "days1", script: `"$GENERATE" -generate 1 | deltapipe append --db "$OUT"`},
	{name: "days30", script: `"$GENERATE" -generate 30 | deltapipe append --db "$OUT" && deltapipe compact --db "$OUT"`},
	{name: "days365", large: true, script: `"$GENERATE" -generate 365 | deltapipe append --db "$OUT"`},
	{name: "scale10", large: true, script: `"$GENERATE" -generate 30 -scale 10 | deltapipe append --db "$OUT"`},
	{name: "days1.poll", script: `tau --db days1 --class fileserver --at 2013-02-02 | nu --format jsonl >"$OUT"`},
	{name: "days365.poll", large: true, script: `tau --db days365 --class fileserver --at 2014-02-01 | nu --format jsonl >"$OUT"`},
	{name: "cctools", needs: "deltadb_query", script: `"$GENERATE" -generate 30 -cctools "$OUT"`},
	{name: "history.jsonl.zst", needs: "duckdb zstd", script: `"$GENERATE" -generate 30 | zstd -q >"$OUT"`},
	{name: "history.parquet", needs: "duckdb zstd", script: `duckdb -c "copy (from read_json('history.jsonl.zst', format = 'newline_delimited', sample_size = -1, map_inference_threshold = -1, field_appearance_threshold = 0)) to '$OUT' (format parquet, compression zstd)"`},
}

func byRun(pipeline string) string { return "deltapipe run " + shell.Quote(pipeline) }

// duckdb asks a query of a view named history.
func duckdb(source, query string) string {
	return `duckdb -noheader -list -separator "$(printf '\t')" -c "create view history as from ` + source + "; " + strings.ReplaceAll(query, `"`, `\"`) + `"`
}

// cases are timed. What they print is kept under their names, unless it goes to /dev/null.
var cases = slices.Concat(catalogCases, bikeCases, questionCases, millionCases, earlierCases)

var catalogCases = []step{
	{name: "query 1", script: month + query1},
	{name: "query 1 by run", script: byRun(month + query1), repeats: 3},
	{name: "query 1, deltadb_query", needs: "deltadb_query", script: peerMonth + ` --filter 'type=="queue"' --output 'COUNT(name)' --output 'SUM(workers)' --output 'SUM(tasks)' --every 15m`},
	{name: "query 1, DuckDB on zstd", needs: "duckdb zstd", script: duckdb(duckStream, query1SQL)},
	{name: "query 1 by class", script: month + " --class queue" + reduce1, repeats: 5},
	{name: "query 1, DuckDB on Parquet", needs: "duckdb zstd", script: duckdb("'history.parquet'", query1SQL)},
	{name: "every record", script: month + every},
	{name: "every record by run", script: byRun(month + every)},
	{name: "every record, deltadb_query", needs: "deltadb_query", script: peerMonth + ` --output 'AVERAGE(load1)' --output 'GLOBAL_MAX(load5)' --every 1h`},
	{name: "one moment", script: moment, repeats: 10},
	// Its --at leaves out the deltas at that very second, so this is the same moment.
	{name: "one moment, deltadb_query", needs: "deltadb_query", script: `deltadb_query --db cctools --at '2013-02-14 12:00:01' --json`},
	{name: "tau alone", script: month + " >/dev/null"},
	{name: "export", script: month + " | deltapipe export -o export.parquet"},
	{name: "tau into a pipe", script: month + " | cat >/dev/null"},
	{name: "query 1, 300 days", large: true, script: `tau --db days365 2013-02-01 d300` + query1},
	{name: "query 1, 10 times the records", large: true, script: month + " --db scale10" + query1},
	{name: "query 1 by run, 300 days", large: true, script: byRun(`tau --db days365 2013-02-01 d300` + query1)},
	{name: "query 1 by run, 10 times the records", large: true, script: byRun(month + " --db scale10" + query1)},
	{name: "poll after a day", script: poll + ` --db days1 --time 2013-02-02 days1.poll`, repeats: 20},
	{name: "poll after a year", large: true, script: poll + ` --db days365 --time 2014-02-01 days365.poll`, repeats: 20},
	{name: "start sigma", script: `sigma a=1 <empty.jsonl >/dev/null`, repeats: 300},
	{name: "start true", script: `/usr/bin/true <empty.jsonl >/dev/null`, repeats: 300},
}

// A ratio is one case's time over another's, with the bound that it is meant to keep.
type ratio struct {
	of, over        string
	atLeast, atMost float64
}

var ratios = slices.Concat(catalogRatios, bikeRatios, questionRatios, millionRatios, earlierRatios)

var catalogRatios = []ratio{
	{"query 1, deltadb_query", "query 1", 15, 0},
	{"query 1, DuckDB on zstd", "query 1", 3, 0},
	{"query 1, deltadb_query", "query 1 by class", 100, 0},
	{"query 1, DuckDB on Parquet", "query 1 by class", 1, 0},
	{"every record, deltadb_query", "every record", 10, 0},
	{"one moment, deltadb_query", "one moment", 10, 0},
	{"query 1, deltadb_query", "query 1 by run", 150, 0},
	{"query 1, DuckDB on Parquet", "query 1 by run", 1, 0},
	{"every record, deltadb_query", "every record by run", 30, 0},
	{"query 1 by run, 300 days", "query 1 by run", 0, 12},
	{"query 1 by run, 10 times the records", "query 1 by run", 0, 12},
	{"query 1, 300 days", "query 1", 0, 12},
	{"query 1, 10 times the records", "query 1", 0, 12},
	{"poll after a year", "poll after a day", 0, 1.5},
	{"start sigma", "start true", 0, 10},
}
