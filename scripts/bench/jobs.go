package main

import (
	"fmt"
	"time"
)

// jobPrefix starts the names of the work that is no question.
const jobPrefix = "job/"

const printRows = `nu --no-header --epoch time key last_reported num_bikes_available`

func (b *bench) jobs() []contest {
	bikes := b.bikes()
	all, queues := bikes.tau(bikes.days), catalog.tau(catalog.days)+" | sigma type=queue "
	computed := all + ` | pi 'docks=num_docks_available * 1' | phi all docks,PAVG | nu key docks.PAVG --no-header`
	export := all + " | deltapipe export -o out.parquet"
	exported := duckdb(`select count(*), sum(num_bikes_available), sum(hash(key, valid_from, valid_to, last_reported)) from 'out.parquet'`)
	half := func(day int) string {
		return fmt.Sprintf("<(tau %s %s d15)", jobs.db(), jobs.day(day).Format(time.DateOnly))
	}
	poll := func(db string) string { return `rm -rf db; cp -R "$DATA/` + db + `" db; sync` }
	const (
		pollAgain = pollMillion + ` --db db --time 2024-01-01@02:00 "$DATA/million.jsonl"`
		polled    = `deltapipe get --db db customer:1654300`
		peakJobs  = ` | psi CNT | phi all CNT,MAX | nu --no-header CNT.MAX`
	)
	return []contest{
		{jobPrefix + "query-1", []way{
			// It samples each quarter of an hour, which is less work than finding the peaks.
			{name: cctools, isBaseline: true, unlike: true, script: `deltadb_query --db "$DATA/catalog.cctools" --from 2013-02-01 --to 2013-03-03 ` +
				`--filter 'type=="queue"' --output 'COUNT(name)' --output 'SUM(workers)' --output 'SUM(tasks)' --every 15m`},
			{name: "pipes", script: queues + query1, goal: 11},
			{name: "run", script: byRun(queues + query1), goal: 300},
		}},
		{jobPrefix + "pi", []way{
			{name: "without-pi", isBaseline: true, script: all + ` | phi all num_docks_available,PAVG | nu key num_docks_available.PAVG --no-header`},
			{name: "pipes", script: computed, goal: 1 / 1.5},
		}},
		{jobPrefix + "mu", []way{
			{name: "without-mu", isBaseline: true, script: jobs.tau(30) + peakJobs},
			{name: "pipes", script: "mu " + half(0) + " " + half(15) + peakJobs},
		}},
		{jobPrefix + "export", []way{
			{name: duckDB, isBaseline: true, writes: "out.parquet", answer: exported,
				script: duckdb(`copy (from '$DATA/` + bikes.name + `.export.parquet') to 'out.parquet' (compression zstd)`)},
			{name: "pipes", script: export, writes: "out.parquet", answer: exported},
			{name: "run", script: byRun(export), writes: "out.parquet", answer: exported, goal: 1},
		}},
		{jobPrefix + "nu", []way{
			{name: duckDB, isBaseline: true, answer: "cat out.tsv",
				script: duckdb(`copy (from '$DATA/` + bikes.name + `.rows.parquet') to 'out.tsv' (format csv, delimiter '\t', header false)`)},
			{name: "pipes", script: all + " | " + printRows},
			{name: "run", script: byRun(all + " | " + printRows), goal: 1},
		}},
		{jobPrefix + "backfill", []way{
			{name: duckDB, isBaseline: true, writes: "out.parquet",
				script: duckdb(`copy (select last_updated, unnest(data.stations, recursive := true) from read_json('$DATA/` + bikes.name + `.polls/*.json')) to 'out.parquet' (compression zstd)`),
				answer: duckdb(`select legacy_id, max(num_bikes_available) from 'out.parquet' group by legacy_id`)},
			{name: "noam-ingest", before: "rm -rf db", writes: "db", goal: 1,
				script: `noam-ingest --db db --class station --records data.stations --id legacy_id --time-from last_updated "$DATA/` + bikes.name + `.polls"/*.json`,
				answer: `tau --db db 0 now | phi all num_bikes_available,MAX | nu --no-header legacy_id num_bikes_available.MAX`},
		}},
		{jobPrefix + "partition", []way{
			{name: "tau-alone", isBaseline: true, unlike: true, script: all + " >/dev/null"},
			{name: "pipes", unlike: true, script: all + " | noam-partition EAV >/dev/null", goal: 1. / 11},
			{name: "run", unlike: true, script: byRun(all+" | noam-partition EAV") + " >/dev/null", goal: 1. / 11},
		}},
		{jobPrefix + "sealing-poll", []way{
			{name: "usual", isBaseline: true, before: poll("million.db"), script: pollAgain, answer: polled},
			{name: "sealing", before: poll("million-full.db"), script: pollAgain, answer: `ls db/customer/*.cols >&2; ` + polled, goal: 0.5},
		}},
		{jobPrefix + "get-of-a-million", []way{
			{name: "open", script: `deltapipe get --db "$DATA/million.db" customer:1654321`},
			{name: "sealed", script: `deltapipe get --db "$DATA/million-sealed.db" customer:1654321`},
		}},
	}
}
