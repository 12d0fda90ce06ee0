package testscripts

import (
	"strings"
	"testing"

	"github.com/deltapipe/deltapipe/internal/base/shell"
	"github.com/deltapipe/deltapipe/internal/testkit/testbin"
)

// DuckDB reads the snapshot files, and not our export. polls has a row for each station in each poll, which held
// from t until u. moment(x) is the rows that held at x, and days has the midnights of the week that is asked about.
const osloTables = `
	CREATE TABLE files AS SELECT last_updated AS t, data.stations AS stations, lead(t, 1, t + 1) OVER (ORDER BY t) AS u, lag(t) OVER (ORDER BY t) AS before
		FROM read_json('oslo-bikes/*.json', columns = {last_updated: 'BIGINT', data: 'STRUCT(stations STRUCT(station_id TEXT, num_bikes_available INT)[])'});
	CREATE TABLE polls AS SELECT t, u, before, s.station_id AS id, s.num_bikes_available AS n FROM (SELECT *, unnest(stations) AS s FROM files);
	CREATE TABLE steps AS SELECT a.t, a.id, b.n AS old, a.n AS new FROM polls a JOIN polls b ON a.id = b.id AND b.t = a.before;
	CREATE TABLE days AS SELECT range AS day FROM range(1681862400, 1682467200, 86400);
	CREATE MACRO moment(x) AS TABLE FROM polls WHERE t <= x AND x < u;
	CREATE MACRO month_of(x) AS strftime(make_timestamp(x * 1000000), '%Y-%m');`

// These are the cookbook's questions across rows and changes, over shorter times.
var acrossQuestions = []struct{ pipeline, duckdb, sql string }{{
	`tau --at 2023-04-26 | omega --order n,DESC RANK | chi station RANK --as then --from ranks.jsonl | nu --order RANK --limit 10 @id RANK then.RANK`,
	`SELECT id, rank() OVER (ORDER BY n DESC) AS r, was FROM moment(1682467200)
		LEFT JOIN (SELECT id, rank() OVER (ORDER BY n DESC) AS was FROM moment(1669593600)) USING (id) ORDER BY r, id LIMIT 10`,
	`SELECT @id, rank() OVER (ORDER BY tEND(n) DESC) r, CASE WHEN tSTART(n) IS NOT NULL THEN rank() OVER (ORDER BY tSTART(n) DESC) END was
		WHERE time BETWEEN 1669593600 AND 1682467200 ORDER BY r, @id LIMIT 10`,
}, {
	`tau --at 2023-04-20 | omega --by '@id[1:1]' --order n,DESC --top 3 | nu --order @id @id n`,
	`SELECT id, n FROM moment(1681948800) QUALIFY row_number() OVER (PARTITION BY id[1] ORDER BY n DESC, id) <= 3 ORDER BY id::INT`,
	`SELECT @id, n AT '2023-04-20' QUALIFY row_number() OVER (PARTITION BY left(@id, 1) ORDER BY n DESC) <= 3 ORDER BY @id`,
}, {
	`tau 2023-04-19 w1 | phi d1 n,START | omega --order n.START,DESC --top 10 share=n.START,SHARE | psi share,SUM | nu time share.SUM`,
	`SELECT day, list_sum(list_reverse_sort(list(n))[:10]) / sum(n) FROM days JOIN polls ON t <= day AND day < u GROUP BY day ORDER BY day`,
	`WITH top AS (SELECT time, tSTART(n) / sum(tSTART(n)) OVER (PARTITION BY time) AS share AT '2023-04-19' PLUS 1 WEEK BY SPANS OF 1 DAY
		QUALIFY row_number() OVER (PARTITION BY time ORDER BY share DESC) <= 10) SELECT time, sum(share) FROM top GROUP BY time`,
}, {
	`tau | epsilon --per 1mo | psi first,SUM | pi new=first.SUM 'gain=first.SUM - prev(first.SUM)' | nu time new gain`,
	`SELECT epoch(m)::BIGINT, count(first) AS c, c - lag(c) OVER (ORDER BY m) FROM range(DATE '2022-11-01', DATE '2023-05-01', INTERVAL 1 MONTH) months(m)
		LEFT JOIN (SELECT min(t) AS first FROM polls GROUP BY id) ON month_of(first) = strftime(m, '%Y-%m') GROUP BY m ORDER BY m`,
	"", // SQL has no row for a month without changes, so it comes last
}, {
	`tau | phi all n,FIRSTSEEN n,END | psi --by 'cohort=n.FIRSTSEEN[1:7]' CNT n.END,CNT | nu cohort CNT n.END.CNT`,
	`SELECT month_of(first), count(*), count_if(last = (SELECT max(t) FROM files)) FROM (SELECT min(t) AS first, max(t) AS last FROM polls GROUP BY id) GROUP BY 1 ORDER BY 1`,
	`SELECT cohort, count(*), count(n) FROM (SELECT strftime(tFIRSTSEEN(n), '%Y-%m') AS cohort, tEND(n) AS n) GROUP BY cohort`,
}, {
	`tau | pi n 'big=n >= 15 ? n : null' | phi all n,FIRSTSEEN big,FIRSTSEEN | pi 'wait=date(big.FIRSTSEEN) - date(n.FIRSTSEEN)' | psi wait,MEDIAN | nu wait.MEDIAN`,
	`SELECT quantile_disc(wait, 0.5) FROM (SELECT min(t) FILTER (n >= 15) - min(t) AS wait FROM polls GROUP BY id)`,
	`SELECT sMEDIAN(tFIRSTSEEN(n) FILTER (WHERE n >= 15) - tFIRSTSEEN(n)) AS wait`,
}, {
	`tau | epsilon n | sigma change=changed | psi --by time CNT | nu --sort CNT --top 3 time CNT`,
	`SELECT t, count(*) AS c FROM steps WHERE old != new GROUP BY t ORDER BY c DESC, t LIMIT 3`,
	`SELECT epoch(time) AS t, count(*) c FROM CHANGES(station, n) WHERE change = 'changed' GROUP BY t ORDER BY c DESC, t LIMIT 3`,
}, {
	`tau | pi 'state=min(n, 2)' | epsilon state | sigma change=changed | psi --by old --by new CNT | nu --last --pivot new old CNT`,
	`PIVOT (SELECT least(old, 2) AS a, least(new, 2) AS b, 1 AS one FROM steps WHERE a != b) ON b USING sum(one) ORDER BY a`,
	`SELECT a, nullif(count(*) FILTER (WHERE b = 0), 0) to0, nullif(count(*) FILTER (WHERE b = 1), 0) to1, nullif(count(*) FILTER (WHERE b = 2), 0) to2
		FROM (SELECT least(old, 2) a, least(new, 2) b FROM CHANGES(station, n) WHERE change = 'changed') WHERE a != b GROUP BY a ORDER BY a`,
}, {
	`tau 2022-11-28 2023-04-21 | phi all n,START n,END | psi n.START,SUM n.END,SUM | nu n.START.SUM n.END.SUM`,
	`SELECT (SELECT sum(n) FROM moment(1669593600)), (SELECT sum(n) FROM moment(1682035199))`,
	`SELECT sum(tSTART(n)), sum(tEND(n)) WHERE time >= '2022-11-28' AND time < '2023-04-21'`,
}, {
	`tau 2023-04-19 w1 | psi n,SUM | phi h1 n.SUM,END | omega --all --order @time --range -7h..-1h mean=n.SUM.END,AVG sd=n.SUM.END,STDDEV |
		sigma 'n.SUM.END > mean + 2 * sd' | nu time n.SUM.END`,
	`SELECT h, total FROM (SELECT range AS h, sum(n) AS total FROM range(1681862400, 1682467200, 3600) JOIN polls ON t < range + 3600 AND range + 3600 <= u GROUP BY h)
		WINDOW w AS (ORDER BY h RANGE BETWEEN 25200 PRECEDING AND 3600 PRECEDING) QUALIFY total > avg(total) OVER w + 2 * stddev_pop(total) OVER w ORDER BY h`,
	`WITH hours AS (SELECT time, tEND(sum(n)) AS total AT '2023-04-19' PLUS 1 WEEK BY SPANS OF 1 HOUR) SELECT time, total FROM hours
		QUALIFY total > avg(total) OVER (ORDER BY time RANGE BETWEEN INTERVAL 7 HOURS PRECEDING AND INTERVAL 1 HOUR PRECEDING)
		+ 2 * stddev_pop(total) OVER (ORDER BY time RANGE BETWEEN INTERVAL 7 HOURS PRECEDING AND INTERVAL 1 HOUR PRECEDING)`,
}, {
	`tau | sigma n=0 | lambda | omega --last --by life.key --order life.start before=life.end,LAG | pi 'pause=date(life.start) - date(before)' | psi pause,CNT pause,SUM | nu --last pause.CNT pause.SUM`,
	`SELECT count(*), sum(pause) FROM (SELECT t - lag(u) OVER (PARTITION BY id ORDER BY t) AS pause FROM polls WHERE n = 0) WHERE pause > 0`,
	`SELECT count(pause), sum(pause) FROM (SELECT life.start - lag(life.end) OVER (PARTITION BY life.key ORDER BY life.start) AS pause FROM LIVES(station, n) WHERE n = 0)
		WHERE pause > 0`,
}, {
	"",
	`SELECT epoch(strptime(month_of(t), '%Y-%m'))::BIGINT AS m, count(DISTINCT id) FILTER (t = first)::INT AS c, c - lag(c) OVER (ORDER BY m)
		FROM (SELECT *, min(t) OVER (PARTITION BY id) AS first FROM polls) GROUP BY m ORDER BY m`,
	`SELECT epoch(date_trunc('month', time)) AS m, count(*) FILTER (WHERE first) AS c, c - lag(c) OVER (ORDER BY m) AS gain FROM CHANGES(station, n) GROUP BY m ORDER BY m`,
}, {
	// The feed has no places, so these are made up from the ids.
	`tau 2023-04-19 w1 | sigma 'distance(59 + @id % 100 / 50, 10 + @id % 7 / 5, 59.9, 10.7) < 25' | phi d1 n,SPANAVG | psi n.SPANAVG,SUM | nu time n.SPANAVG.SUM`,
	`SELECT day, sum(n * (least(u, day + 86400) - greatest(t, day))) / 86400 FROM days JOIN (SELECT *, radians(59 + id::INT % 100 / 50) AS lat FROM polls) ON t < day + 86400 AND day < u
		WHERE 6371 * acos(least(1, sin(lat) * sin(radians(59.9)) + cos(lat) * cos(radians(59.9)) * cos(radians(id::INT % 7 / 5 - 0.7)))) < 25 GROUP BY day ORDER BY day`,
	`SELECT time, sum(tSPANAVG(n)) WHERE distance(59 + @id % 100 / 50, 10 + @id % 7 / 5, 59.9, 10.7) < 25 AT '2023-04-19' PLUS 7 DAYS BY SPANS OF 1 DAY`,
}}

func TestQuestionsAcrossRowsAgreeWithDuckDB(t *testing.T) {
	testbin.Need(t, "duckdb")
	dir := unpacked(t, "oslo-bikes.tar.xz")
	testbin.Output(t, dir, `noam-ingest --db whole --class station --records data.stations --id station_id --time-from last_updated oslo-bikes/*.json &&
		tau --db whole --stale never | pi n=num_bikes_available | deltapipe append &&
		tau --at 2022-11-28 | omega --order n,DESC RANK > ranks.jsonl && duckdb oslo.duckdb -c `+shell.Quote(osloTables))
	var answers [][2]string
	for _, q := range acrossQuestions {
		want := rounded(t, testbin.Output(t, dir, "duckdb -list -noheader -separator '\t' -nullvalue '' oslo.duckdb -c "+shell.Quote(q.duckdb)))
		if want == "" {
			t.Errorf("DuckDB has no rows for %s", q.duckdb)
		}
		if q.sql != "" {
			answers = append(answers, [2]string{"deltapipe sql --stale never --no-header --epoch " + shell.Quote(q.sql), want})
		}
		if q.pipeline == "" {
			continue
		}
		pipeline := strings.NewReplacer("tau ", "tau --stale never ", "| nu ", "| nu --no-header --epoch ").Replace(q.pipeline)
		answers = append(answers, [2]string{pipeline, want}, [2]string{"deltapipe run --split key --parts 2 " + shell.Quote(pipeline), want})
	}
	checkAnswers(t, dir, answers)
}
