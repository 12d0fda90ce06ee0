package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/deltapipe/deltapipe/internal/base/shell"
)

// A question is asked by pipes, by run, in our SQL where that can say it, and of DuckDB.
type question struct {
	name string
	// atNoon asks about one moment in the middle of the window, and not about all of it.
	atNoon bool
	// pipeline follows tau. sql lacks its AT.
	pipeline, sql string
	// duckdb reads the view v. In all three, {x} and {d} are the bikes and the docks.
	// Here {from}, {to} and {noon} are Unix seconds, and {days} is the window's length.
	duckdb string
}

// questionGoal is how many times as fast as DuckDB run and sql are meant to be, at the least.
const questionGoal = 2

func (b *bench) questions() (all []contest) {
	for _, set := range []struct {
		name      string
		data      dataset
		questions []question
	}{
		{"bikes", b.bikes(), bikeQuestions},
		{"catalog", catalog, catalogQuestions},
		{"accounts", accounts, accountQuestions},
		{"jobs", jobs, jobQuestions},
		{"pods", pods, podQuestions},
		{"small", small, []question{means, oneMoment}},
	} {
		for _, q := range set.questions {
			all = append(all, contest{set.name + "/" + q.name, q.ways(set.data)})
		}
	}
	return all
}

func (q question) ways(d dataset) []way {
	noon := d.day(d.days / 2).Add(12*time.Hour + time.Second)
	fill := strings.NewReplacer(
		"{x}", "num_bikes_available", "{d}", "num_docks_available", "{days}", fmt.Sprint(d.days),
		"{from}", fmt.Sprint(d.from.Unix()), "{to}", fmt.Sprint(d.day(d.days).Unix()), "{noon}", fmt.Sprint(noon.Unix()),
		"| nu ", "| nu --no-header --epoch ", "\n\t\t", " ",
	).Replace
	tau, at := d.tau(d.days), fmt.Sprintf(" AT '%s' PLUS %d DAYS", d.from.Format(time.DateOnly), d.days)
	if q.atNoon {
		tau, at = fmt.Sprintf("tau %s --at %s", d.db(), noon.Format(time.RFC3339)), fmt.Sprintf(" AT '%s'", noon.Format(time.RFC3339))
	}
	pipeline := tau + " " + fill(q.pipeline)
	ways := []way{
		{name: duckDB, isBaseline: true, script: duckdb("create view v as from '$DATA/" + d.name + ".parquet'; " + fill(q.duckdb))},
		{name: "pipes", script: pipeline},
		{name: "run", script: byRun(pipeline), goal: questionGoal},
	}
	if q.sql != "" {
		ways = append(ways, way{name: "sql", script: "deltapipe sql --no-header --epoch " + d.db() + " " + shell.Quote(fill(q.sql)+at), goal: questionGoal})
	}
	return ways
}

// byRun leaves $DATA to the shell.
func byRun(pipeline string) string {
	return `deltapipe run "` + strings.ReplaceAll(pipeline, `"`, `\"`) + `"`
}

// inSpans gives DuckDB's rows once for each span that they touch, with its start s and the seconds w within it.
func inSpans(table string, seconds int) string {
	return fmt.Sprintf(`(select *, least(b, s + %[2]d) - greatest(a, s) as w from (select *, unnest(range(a - a %% %[2]d, b, %[2]d)) as s from %[1]s))`, table, seconds)
}

// totals gives DuckDB the total of an expression over all records, and from when to when it held.
func totals(of string) string {
	return fmt.Sprintf(`(select t as a, lead(t) over (order by t) as b, sum(sum(n)) over (order by t) as total
		from (select a as t, %[1]s as n from v union all select b, -%[1]s from v) group by t qualify t < {to})`, of)
}

var means = question{
	name:     "means",
	pipeline: `| phi all {d},PAVG | nu key {d}.PAVG`,
	sql:      `SELECT key, tPAVG({d})`,
	duckdb:   `select key, sum({d} * (b - a)) / sum(b - a) from v group by key`,
}

var oneMoment = question{
	name: "one-moment", atNoon: true,
	pipeline: `| nu key {x} {d}`,
	sql:      `SELECT key, {x}, {d}`,
	duckdb:   `select key, {x}, {d} from v where a <= {noon} and b > {noon}`,
}

var bikeQuestions = []question{means, oneMoment, {
	name:     "medians",
	pipeline: `| phi all {d},MEDIAN | nu key {d}.MEDIAN`,
	sql:      `SELECT key, tMEDIAN({d})`,
	duckdb: `select key, min(n) from (select key, {d} as n, sum(sum(b - a)) over (partition by key order by {d}) as below,
		sum(sum(b - a)) over (partition by key) as total from v group by key, {d}) where 2 * below >= total group by key`,
}, {
	name:     "computed",
	pipeline: `| pi 'full={x} / ({x} + {d})' | phi all full,PAVG | nu key full.PAVG`,
	sql:      `SELECT key, tPAVG({x} / ({x} + {d}))`,
	duckdb:   `select key, sum({x} / nullif({x} + {d}, 0) * (b - a)) / sum(b - a) filter ({x} + {d} != 0) from v group by key`,
}, {
	name:     "time-empty",
	pipeline: `| sigma '{x}==0' | phi all {x},DUR | nu key {x}.DUR`,
	sql:      `SELECT key, tDUR({x}) WHERE {x} = 0`,
	duckdb:   `select key, sum(b - a) from v where {x} = 0 group by key`,
}, {
	name:     "long-spells",
	pipeline: `| sigma '{x}==0' | lambda --min 1h | nu life.key life.duration`,
	duckdb: `select key, sum(b - a) from (select *, sum(isnew) over (partition by key order by a) as spell
		from (select key, a, b, (a is distinct from lag(b) over (partition by key order by a))::int as isnew from v where {x} = 0))
		group by key, spell having sum(b - a) >= 3600`,
}, {
	name:     "peak-of-total",
	pipeline: `| psi {x},SUM | phi all {x}.SUM,MAX | nu {x}.SUM.MAX`,
	sql:      `SELECT tMAX(sSUM({x}))`,
	duckdb:   `select max(total) from ` + totals("{x}"),
}, {
	name:     "daily-range",
	pipeline: `| phi d1 {x},MIN {x},MAX | nu time key {x}.MIN {x}.MAX`,
	sql:      `SELECT time, key, tMIN({x}), tMAX({x}) BY SPANS OF 1 DAY`,
	duckdb:   `select s, key, min({x}), max({x}) from ` + inSpans("v", 86400) + ` group by s, key`,
}, {
	name:     "first-and-last",
	pipeline: `| phi all {x},FIRST {x},LAST | nu key {x}.FIRST {x}.LAST`,
	sql:      `SELECT key, tFIRST({x}), tLAST({x})`,
	duckdb:   `select key, arg_min({x}, a), arg_max({x}, a) from v group by key`,
}, {
	name:     "by-hour-of-day",
	pipeline: `| phi all --fold hour {x},PAVG | psi --by hour {x}.PAVG,AVG | nu hour {x}.PAVG.AVG`,
	duckdb:   `select h, avg(mean) from (select s // 3600 % 24 as h, sum({x} * w) / sum(w) as mean from ` + inSpans("v", 3600) + ` group by key, h) group by h`,
}, {
	name:     "moving-mean",
	pipeline: `| phi d7 --every d1 {x},SPANAVG | psi {x}.SPANAVG,SUM | nu time {x}.SPANAVG.SUM`,
	duckdb: `select s, sum(sum({x} * w)) over (order by s rows between current row and 6 following) / (7 * 86400)
		from ` + inSpans("v", 86400) + ` group by s qualify s + 7 * 86400 <= {to}`,
}, {
	name:     "daily-leaders",
	pipeline: `| phi d1 {x},MAX | omega --order {x}.MAX,DESC --top 10 RANK | nu time key RANK`,
	duckdb: `select s, key, rank() over (partition by s order by max({x}) desc) from ` + inSpans("v", 86400) + `
		group by s, key qualify row_number() over (partition by s order by max({x}) desc, key) <= 10`,
}, {
	name:     "daily-changes",
	pipeline: `| epsilon {x} --per 1d | psi diff,CNT diff,MAX | nu time diff.CNT diff.MAX`,
	duckdb: `select a - a % 86400 as s, count(*), max(diff)
		from (select a, {x} - lag({x}) over w as diff from v window w as (partition by key order by a) qualify diff != 0 and a = lag(b) over w) group by s`,
}, {
	name:     "one-station",
	pipeline: `| sigma legacy_id=62 | nu time {x}`,
	sql:      `SELECT time, {x} WHERE legacy_id = '62'`,
	duckdb:   `select a, {x} from v where legacy_id = '62' qualify {x} is distinct from lag({x}) over (order by a)`,
}}

// query1 is the DeltaDB paper's: each quarter of an hour, the queues and the sums of their peak workers and tasks.
const query1 = `| phi m15 workers,MAX tasks,MAX | psi name,CNT workers.MAX,SUM tasks.MAX,SUM | nu time name.CNT workers.MAX.SUM tasks.MAX.SUM`

var catalogQuestions = []question{{
	name:     "query-1",
	pipeline: `| sigma type=queue ` + query1,
	sql:      `SELECT time, sCNT(name), sSUM(tMAX(workers)), sSUM(tMAX(tasks)) WHERE type = 'queue' BY SPANS OF 15 MINUTES`,
	duckdb: `select s, count(*), sum(workers), sum(tasks) from (select s, max(workers) as workers, max(tasks) as tasks
		from ` + inSpans("(from v where type = 'queue')", 900) + ` group by s, key) group by s`,
}, {
	name:     "hourly-load",
	pipeline: `| phi h1 load1,SPANAVG load5,MAX | psi load1.SPANAVG,SUM load5.MAX,MAX | nu time load1.SPANAVG.SUM load5.MAX.MAX`,
	sql:      `SELECT time, sSUM(tSPANAVG(load1)), sMAX(tMAX(load5)) BY SPANS OF 1 HOUR`,
	duckdb:   `select s, sum(load1 * w) / 3600, max(load5) from ` + inSpans("(from v where load1 is not null)", 3600) + ` group by s`,
}, {
	name:     "counters",
	pipeline: `--class fileserver | phi all total_ops,GROWTH | nu key total_ops.GROWTH`,
	sql:      `SELECT key, tGROWTH(total_ops) FROM fileserver`,
	duckdb: `select key, coalesce(sum(if(total_ops < 0.9 * was, total_ops, total_ops - was)), 0)
		from (select key, total_ops, lag(total_ops) over (partition by key order by a) as was from v where type = 'fileserver') group by key`,
}}

var accountQuestions = []question{{
	name: "by-city", atNoon: true,
	pipeline: `| psi --by city CNT balance,MEDIAN balance,STDDEV | nu city CNT balance.MEDIAN balance.STDDEV`,
	sql:      `SELECT city, COUNT(*), sMEDIAN(balance), sSTDDEV(balance) GROUP BY city`,
	duckdb:   `select city, count(*), quantile_disc(balance, 0.5), stddev_pop(balance) from v where a <= {noon} and b > {noon} group by city`,
}, {
	name:     "daily-total",
	pipeline: `| phi d1 balance,SPANAVG | psi balance.SPANAVG,SUM | nu time balance.SPANAVG.SUM`,
	sql:      `SELECT time, sSUM(tSPANAVG(balance)) BY SPANS OF 1 DAY`,
	duckdb:   `select s, sum(balance * w) / 86400 from ` + inSpans("v", 86400) + ` group by s`,
}, {
	name: "richest", atNoon: true,
	pipeline: `| omega --by city --order balance,DESC --top 3 share=balance,SHARE | nu key share`,
	duckdb: `select key, balance / sum(balance) over (partition by city) from v where a <= {noon} and b > {noon}
		qualify row_number() over (partition by city order by balance desc, key) <= 3`,
}, {
	name:     "top-gains",
	pipeline: `| phi all balance,INC | nu --order balance.INC,DESC --limit 10 name balance.INC`,
	sql:      `SELECT name, tINC(balance) AS gain ORDER BY gain DESC LIMIT 10`,
	duckdb:   `select any_value(name), arg_max(balance, a) - arg_min(balance, a) as gain from v group by key order by gain desc limit 10`,
}}

var jobQuestions = []question{{
	name:     "core-seconds",
	pipeline: `| sigma state=running | phi all cores,INTEGRAL | psi --by owner cores.INTEGRAL,SUM | nu owner cores.INTEGRAL.SUM`,
	sql:      `SELECT owner, sSUM(tINTEGRAL(cores)) WHERE state = 'running' GROUP BY owner`,
	duckdb:   `select owner, sum(cores * (b - a)) from v where state = 'running' group by owner`,
}, {
	name:     "waits",
	pipeline: `| sigma state=queued | lambda | psi --by queue life.duration,P95 | nu --last queue life.duration.P95`,
	duckdb:   `select queue, quantile_disc(b - a, 0.95) from v where state = 'queued' group by queue`,
}, {
	name:     "transitions",
	pipeline: `| epsilon state | sigma change=changed | psi --by old --by new CNT | nu --last old new CNT`,
	duckdb:   `select old, state, count(*) from (select state, lag(state) over (partition by key order by a) as old from v qualify old != state) group by all`,
}, {
	name:     "daily-peak",
	pipeline: `| psi cores,SUM | phi d1 cores.SUM,MAX | nu time cores.SUM.MAX`,
	sql:      `SELECT time, tMAX(sSUM(cores)) BY SPANS OF 1 DAY`,
	duckdb:   `select s, max(total) from ` + inSpans(totals("cores"), 86400) + ` group by s`,
}}

var podQuestions = []question{{
	name:     "text-match",
	pipeline: `--class pod | sigma 'message contains "timeout"' | phi all message,DUR | nu key message.DUR`,
	sql:      `SELECT key, tDUR(message) FROM pod WHERE message LIKE '%timeout%'`,
	duckdb:   `select key, sum(b - a) from v where message like '%timeout%' group by key`,
}, {
	name:     "images",
	pipeline: `--class pod | phi all spec.image,UNIQUE status.restarts,CNT | nu key spec.image.UNIQUE status.restarts.CNT`,
	sql:      `SELECT key, tUNIQUE(spec.image), tCNT(status.restarts) FROM pod`,
	duckdb:   `select key, to_json(list_sort(list(distinct image))), count(distinct restarts) from v where image is not null group by key`,
}, {
	name:     "join",
	pipeline: `| chi --inner node zone --on spec.node | sigma status.phase=Failed | phi all cpu,INTEGRAL | psi --by zone cpu.INTEGRAL,SUM | nu zone cpu.INTEGRAL.SUM`,
	sql:      `SELECT zone, sSUM(tINTEGRAL(cpu)) FROM pod JOIN node USING (spec.node) WHERE status.phase = 'Failed' GROUP BY zone`,
	duckdb: `select n.zone, sum(p.cpu * (least(p.b, n.b) - greatest(p.a, n.a))) from v as p join (from v where zone is not null) as n
		on n.key = 'node:' || p.node and n.a < p.b and p.a < n.b where p.phase = 'Failed' group by n.zone`,
}}
