package sql_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/query/plan"
	"github.com/deltapipe/deltapipe/internal/query/sql"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/internal/testkit/testbin"
)

const history = `{"t":0,"op":"begin","v":1}
{"t":0,"op":"create","key":"q:a","set":{"owner":"ann","peer":"ann","n":10,"load":1.50,"[\"Max Temp\"]":70,"[\"temp.C\"]":21,"port":"80","up":true,"5xx":1}}
{"t":0,"op":"create","key":"q:b","set":{"owner":"bo","peer":"ann","n":4,"load":2,"time":"noon","added":"2024-03-01","list":[3,4],"_1":"mine"}}
{"t":0,"op":"create","key":"s:c","set":{"owner":"it's \"$(x)\"\n50%\\","port":8080,"up":false,"load":-1}}
{"t":10,"op":"update","key":"q:a","set":{"n":2}}
{"t":20,"op":"update","key":"q:b","set":{"n":9}}
{"t":30,"op":"end"}
`

// answerer returns a function that runs a query's pipeline in a shell, as --explain invites, and joins its rows with |.
func answerer(t *testing.T) func(query string) string {
	dir := t.TempDir()
	streamtest.Must(t, os.WriteFile(filepath.Join(dir, "history"), []byte(history), 0o600))
	testbin.Output(t, dir, "deltapipe append < history")
	return func(query string) string {
		pipeline, err := sql.Compile(query, sql.Options{})
		if err != nil {
			return err.Error()
		}
		if parsed, err := plan.Parse(pipeline.String()); err != nil || parsed.String() != pipeline.String() {
			t.Errorf("run reads %s as %s, %v", pipeline, parsed, err)
		}
		return strings.NewReplacer("\n", "|", "\t", " ").Replace(strings.TrimSuffix(testbin.Output(t, dir, pipeline.String()), "\n"))
	}
}

func TestColumns(t *testing.T) {
	answer := answerer(t)
	for query, want := range map[string]string{
		"SELECT sSUM(tMAX(n))":                                                     "n.MAX.SUM|19",
		"SELECT tMAX(sSUM(n))":                                                     "n.SUM.MAX|14",
		"select tmax(sum(n)), count(*), sum(n);":                                   "n.SUM.MAX CNT n.SUM|14 3 11",
		"SELECT sMAX(tLAST(n)), sMAX(tMAX(n)), sSUM(tMAX(n))":                      "n.LAST.MAX n.MAX.MAX n.MAX.SUM|9 10 19",
		"SELECT key, n, tMAX(n), tMIN(n) AS low FROM q":                            "key n n.MAX low|q:a 2 10 2|q:b 9 9 4",
		"SELECT _1, n, tMIN(n) WHERE owner=bo":                                     "_1 n n.MIN|mine 9 4",
		"SELECT list, tMAX(list[2]) WHERE owner=bo":                                "list list[2].MAX|[3,4] 4",
		"SELECT peer, COUNT(peer) FROM q GROUP BY peer AT 0":                       "peer peer.CNT|ann 2",
		"SELECT @class, COUNT(*) GROUP BY @class AT 0":                             "class CNT|q 2|s 1",
		"SELECT key AS k, sMAX(n) FROM q GROUP BY key AT 0":                        "k n.MAX|q:a 10|q:b 4",
		"SELECT peer AS p, COUNT(*) FROM q GROUP BY p AT 0":                        "p CNT|ann 2",
		"SELECT peer FROM q GROUP BY peer":                                         "peer|ann",
		"SELECT peer AS p, tMIN(sSUM(n)) FROM q GROUP BY peer":                     "p n.SUM.MIN|ann 6",
		"SELECT n AS load, load AS n FROM q AT 0":                                  "load n|10 1.50|4 2",
		`SELECT "Max Temp" AS "°F now", tMAX(temp.C) WHERE up`:                     "°F now temp.C.MAX|70 21",
		`SELECT time, "time" AS said, 5xx AS errors FROM q AT 0`:                   "time said errors|1970-01-01T00:00:00Z  1|1970-01-01T00:00:00Z noon ",
		"SELECT n WHERE key='q:a' AT 0 PLUS 30s BY SPANS OF 10s":                   "n|10|2|2",
		"SELECT median(n), round(stddev(n), 2) AS s AT 0":                          "n.MEDIAN s|7 4.24",
		"SELECT key, n, SUM(tDUR(load)) AS s FROM q GROUP BY key, n AT 0 PLUS 30s": `["key"] n s|q:a 2 20|q:a 10 10|q:b 4 20|q:b 9 10`,
		"SELECT peer, UNIQUE(@id) AS ids, SUM(tMAX(n)) AS s FROM q GROUP BY peer":  `peer ids s|ann ["a","b"] 19`,
		"SELECT sMEDIAN(n), sP99(n), sSTDDEV(n), AVERAGE(n) AT 0":                  "n.MEDIAN n.P99 n.STDDEV n.AVG|4 10 3 7",
		"SELECT tLAST(key) -- a comment\nFROM s":                                   "@key.LAST|s:c",
		"SELECT * FROM s WHERE NOT up AT '1970-01-01 00:00:05'":                    `time key load owner port up|1970-01-01T00:00:05Z s:c -1 it's "$(x)"\n50%\\ 8080 false`,
		"SELECT sSUM(tPAVG(n)) BY SPANS OF 20 SECONDS AT 0 PLUS 20s":               "n.PAVG.SUM|10",
	} {
		if got := answer(query); got != want {
			t.Errorf("%s\n got %s\nwant %s", query, got, want)
		}
	}
}

func TestConditions(t *testing.T) {
	answer := answerer(t)
	for condition, want := range map[string]string{
		"owner=ann":                           "a",
		"owner = 'ann' OR owner = \"bo\"":     "a|b",
		"owner <> ann AND owner != bo":        "c",
		"owner == peer":                       "a",
		"'ann' = owner OR 4 = n":              "a|b",
		"'ann' != owner":                      "b|c",
		"'bo' IN (owner, peer)":               "b",
		`69 < "Max Temp"`:                     "a",
		"4 IN list":                           "b",
		"4 NOT IN list":                       "a|c",
		"owner = peer":                        "",
		"owner = 'it''s \"$(x)\"\n50%\\'":     "c",
		"owner = 'ann && 1'":                  "",
		"load = 1.5":                          "a",
		"load != 1.5":                         "b|c",
		"load = -1":                           "c",
		"-load > 0":                           "c",
		"port = 80 OR port = '8080'":          "a|c",
		"up = TRUE":                           "a",
		"n IS NULL":                           "c",
		"n IS NOT NULL AND NOT n > 5":         "b",
		"n = 'null'":                          "",
		"up OR owner=bo AND n > 5":            "a",
		"(up OR owner=bo) AND n < 5":          "b",
		"NOT (up OR n = 4)":                   "c",
		"owner IN (ann)":                      "a",
		"owner NOT IN (ann, 'bo')":            "c",
		"n BETWEEN 4 AND 9 AND peer = ann":    "b",
		"n NOT BETWEEN 4 AND 9":               "a|c",
		"owner LIKE '_o'":                     "b",
		"owner LIKE 'a.%'":                    "",
		`owner LIKE '%"$(x)"_50\%\\'`:         "c",
		"n - 1 = load * 6":                    "a",
		`"Max Temp" > 60 AND temp.C = 21`:     "a",
		`"time" = noon AND list[2] >= 4`:      "b",
		"added > 2024-01-01":                  "b",
		"UPPER(owner) = BO":                   "b",
		"@class = s OR key = 'q:a' AND 5xx=1": "a|c",
	} {
		if got := answer("SELECT @id AT 0 WHERE " + condition); strings.TrimPrefix(strings.TrimPrefix(got, "@id"), "|") != want {
			t.Errorf("%s: got %s, want %s", condition, got, want)
		}
	}
}

// In each query, ^ marks where the caret belongs.
func TestMistakes(t *testing.T) {
	for marked, want := range map[string]string{
		"^":                                    "expected SELECT",
		"SELECT ^FROM q":                       "expected a path",
		"SELECT a,^":                           "expected a path",
		"SELECT ^tP100(a)":                     "there is no function tP100",
		"SELECT ^sLAST(a)":                     "there is no function sLAST",
		"SELECT ^tMAX(tMIN(a))":                "one function over time",
		"SELECT tMAX(a^":                       "expected )",
		"SELECT SUM(^*)":                       "expected a path",
		"SELECT a[^0]":                         "count from 1",
		"SELECT ^name, COUNT(*)":               "GROUP BY",
		"SELECT ^tMAX(a), COUNT(*)":            "GROUP BY",
		"SELECT ^* GROUP BY a":                 "needs its columns named",
		"SELECT sSUM(tMAX(a)), ^tMAX(sSUM(a))": "both ways",
		"SELECT a, ^b AS a":                    "two columns would be named a",
		"SELECT a.b, ^c AS a":                  "part of another column",
		"SELECT a AS ^time":                    "cannot be time",
		"SELECT time AS ^t":                    "cannot be renamed",
		"SELECT a ^WHERE time > 5 AT now":      "keep one of them",
		"SELECT a ^WHERE time > 'noon'":        "a time in quotes",
		"SELECT tMAX(a) ^WHERE time <= 5 BY SPANS OF 1s":      "write time >=",
		"SELECT ^SUM(a) AT 0 PLUS 1h":                         "select time too",
		"SELECT time, ^SUM(a) BY SPANS OF 1h":                 "tLAST(sSUM(x))",
		"SELECT COUNT(*) ^GROUP BY date(time)":                "BY SPANS OF",
		"SELECT a WHERE ^tMAX(a) > 5":                         "one record at one time",
		"SELECT a WHERE ^[1] > 2":                             "starts with a name",
		"SELECT a WHERE ^lowr(a) = b":                         "did you mean lower",
		"SELECT a WHERE a = ^'b":                              "never closed",
		"SELECT a WHERE key = q^:a":                           "needs quotes",
		"SELECT a WHERE a = ^":                                "expected a path, a number or text",
		"SELECT a WHERE a=1 ^WHERE b=1":                       "already has",
		"SELECT a AT ^'2013-02-30'":                           "expected a time",
		"SELECT a AT now PLUS ^1.5 DAYS":                      "length of time",
		"SELECT a BY SPANS OF ^0 HOURS":                       "above zero",
		"SELECT a AT now ^BY SPANS OF 1 HOUR":                 "add PLUS",
		"SELECT ^'a'":                                         "double quotes",
		"SELECT ^2 * 3":                                       "constant",
		"SELECT tAVG(^time)":                                  "belongs to the stream",
		"SELECT ^a + SUM(b)":                                  "a has a value for each record",
		"SELECT ^lowr(a)":                                     "did you mean lower",
		"SELECT ^any(a) AS b":                                 "any takes 2 arguments",
		"SELECT ^ROUND(a, 1, 2) AS b":                         "round takes 1 or 2",
		"SELECT SUM(^DISTINCT a)":                             "no DISTINCT in SUM; for all of DuckDB's SQL",
		"SELECT CASE WHEN a THEN 1 ^FROM q":                   "expected END",
		"SELECT CAST(a AS ^BLOB)":                             "no such type",
		"SELECT a + INTERVAL ^'1 fortnight'":                  "length of time",
		"SELECT ^lag(a)":                                      "needs OVER",
		"SELECT ^prev(a)":                                     "write lag(x) OVER",
		"SELECT ^string_agg(a, ',')":                          "no function string_agg; for all",
		"SELECT SUM(a) OVER ^w":                               "no named window",
		"SELECT a WHERE ^rank() OVER () = 1":                  "use QUALIFY",
		"SELECT SUM(^rank() OVER ())":                         "only in SELECT",
		"SELECT SUM(a) OVER (ORDER BY a ^GROUPS 1 PRECEDING)": "no GROUPS in a frame",
		"SELECT a WHERE a > ^(SELECT b)":                      "no subquery outside FROM",
		"SELECT a WHERE a IN (^SELECT b)":                     "no subquery outside FROM",
		"SELECT a FROM q ^UNION SELECT a FROM r":              "no UNION",
		"WITH ^RECURSIVE t AS (SELECT a) SELECT a FROM t":     "no WITH RECURSIVE",
		"SELECT ^b FROM (SELECT a FROM q)":                    "no column b; it has a",
		"SELECT a FROM (SELECT a ^AT 0) AT 0":                 "both say when",
		"SELECT SUM(a) ^FROM (SELECT time, a FROM q)":         "add GROUP BY time",
		"SELECT a FROM (SELECT a FROM q) ^JOIN r USING (a)":   "anything but two classes",
		"SELECT ^x.a FROM q x, r y":                           "no product",
		"SELECT tMAX(new) ^FROM CHANGES(q)":                   "plain tables",
		"SELECT time ^FROM LIVES(q)":                          "life.start",
		"SELECT ^tMAX(a) AS m, COUNT(*) GROUP BY m":           "in a subquery",
		"SELECT ^q.* FROM q JOIN r USING (a)":                 "no class.*",
		"SELECT ^unnest(a), COUNT(*)":                         "belongs in FROM",
		"SELECT a GROUP BY ^SUM(a)":                           "before any function",
		"SELECT a ^HAVING a > 1":                              "for a record use WHERE",
		"SELECT a GROUP BY a HAVING ^b > 1":                   "b has a value for each record",
		"SELECT a GROUP BY a ORDER BY ^b":                     "b has a value for each record",
		"SELECT ^* ORDER BY tMAX(a)":                          "needs its columns named",
		"SELECT * ORDER BY ^a + b":                            "name the columns",
		"SELECT a ORDER BY ^2":                                "no column at this position",
		"SELECT a ORDER BY ^0":                                "no column at this position",
		"SELECT a ORDER BY ^'a'":                              "constant",
		"SELECT a ORDER BY a NULLS ^LOW":                      "FIRST or LAST",
		"SELECT a LIMIT ^-1":                                  "whole number",
		"SELECT a LIMIT ^1, 2":                                "whole number",
		"SELECT a FROM q JOIN r ON ^q.a < r.a":                "two equal fields",
		"SELECT a FROM q JOIN r USING (a^, b)":                "one path",
		"SELECT a FROM q JOIN r USING (^key)":                 "USING (@id)",
		"SELECT a FROM q ^JOIN q USING (a)":                   "with itself",
		"SELECT a FROM q ^RIGHT JOIN r USING (a)":             "swap",
		"SELECT a JOIN r USING (a) ^LEFT JOIN s USING (a)":    "second JOIN",
		"SELECT a; ^SELECT b":                                 "one query",
		"SELECT a\nFROM q\nWHERE a > 1 AND b ^~ 2;":           "expected FROM",
	} {
		query := strings.Replace(marked, "^", "", 1)
		_, err := sql.Compile(query, sql.Options{})
		caret := "\n  " + strings.Repeat(" ", strings.Index(marked, "^")) + "^"
		if err == nil || fault.Status(err) != fault.StatusUsage || !strings.Contains(err.Error(), want) || !strings.HasSuffix(err.Error(), caret) {
			t.Errorf("%s: got %v\nwant %q", marked, err, want)
		}
	}
}

// Any run of the dialect's words is either refused as a usage error, or a pipeline that run can read.
func TestAnyWords(t *testing.T) {
	words := strings.Fields(`a a.b a[1] ["x"] @key @ key time "" "é" 'x' 5 - * , , ( ) tMAX( sSUM( COUNT( é( AS FROM WHERE GROUP BY AT PLUS DAYS = < NOT IN LIKE ; + HAVING ORDER LIMIT DESC JOIN USING ON OVER CASE DISTINCT :: || lag( unnest( CHANGES(`)
	streamtest.Check(t, func(t *rapid.T) {
		for range 200 {
			query := "SELECT " + strings.Join(rapid.SliceOfN(rapid.SampledFrom(words), 1, 6).Draw(t, "words"), " ")
			compiled, err := sql.Compile(query, sql.Options{})
			if err == nil {
				_, err = plan.Parse(compiled.String())
			} else if fault.Status(err) == fault.StatusUsage {
				continue
			}
			streamtest.Must(t, err)
		}
	})
}
