package sql_test

import (
	"strings"
	"testing"

	"github.com/deltapipe/deltapipe/internal/query/sql"
)

func checkAnswers(t *testing.T, answers map[string]string) {
	answer := answerer(t)
	for query, want := range answers {
		if got := answer(query); got != want {
			t.Errorf("%s\n got %s\nwant %s", query, got, want)
		}
	}
}

func TestFunctionsOfTime(t *testing.T) {
	checkAnswers(t, map[string]string{
		"SELECT tINTEGRAL(n), tSPANAVG(n) WHERE up AT 0 PLUS 20s":              "n.INTEGRAL n.SPANAVG|120 6",
		"SELECT tMEDIAN(n), tP99(n), tGROWTH(n) WHERE up AT 0 PLUS 30s":        "n.MEDIAN n.P99 n.GROWTH|2 10 2",
		"SELECT tARGMAX(SUM(n)) AS peak, tARGMIN(SUM(n)) AS low AT 0 PLUS 30s": "peak low|1970-01-01T00:00:00Z 1970-01-01T00:00:10Z",
	})
}

func TestExtremesOfText(t *testing.T) {
	checkAnswers(t, map[string]string{
		"SELECT min(owner), max(owner), max(key) AS k FROM q":                  "owner.MIN owner.MAX k|ann bo q:b",
		"SELECT max('node' || n) AS top FROM q AT 0":                           "top|node4",
		"SELECT max(owner) OVER (ORDER BY n DESC) AS top FROM q AT 0":          "top|ann|bo",
		"SELECT min(tLAST(owner)) FROM q":                                      "owner.LAST.MIN|ann",
		"SELECT max(if(n > 5, 'n/a', n)) AS top, max(port) AS port AT 0":       "top port|4 8080",
		"SELECT peer, max(owner) FROM q GROUP BY peer HAVING min(owner) < 'b'": "peer owner.MAX|ann bo",
	})
}

func TestArithmetic(t *testing.T) {
	checkAnswers(t, map[string]string{
		"SELECT n*load,  n /  4 FROM q AT 0":                             "n*load n / 4|15 2.5|8 1",
		`SELECT "Max Temp" - temp.C, -list[2] FROM q AT 0`:               `"Max Temp" - temp.C -list[2]|49 | -4`,
		"SELECT port + port AS p, owner + '!' AS o WHERE up AT 0":        "p o|160 ann!",
		"SELECT SUM(n*load), SUM(n) / COUNT(1) AS mean FROM q AT 0":      "SUM(n*load) mean|23 7",
		"SELECT n - tMIN(n) AS up, tMAX(n) - tMIN(n) AS range FROM q":    "up range|0 8|5 5",
		"SELECT SUM(tMAX(n * 2) - n) AS x FROM q":                        "x|27",
		"SELECT tMAX(SUM(n) / COUNT(*)) AS x FROM q":                     "x|7",
		"SELECT SUM(load > 0) AS x, len(UNIQUE(peer)) AS y AT 0":         "x y|2 1",
		"SELECT ROUND(n / 3, 2) AS x, COALESCE(5xx, n) AS y FROM q AT 0": "x y|3.33 1|1.33 4",
		"SELECT load > 0 AS on, COUNT(*) GROUP BY on AT 0":               "on CNT|false 1|true 2",
		"SELECT upper(peer), SUM(n) FROM q GROUP BY upper(peer) AT 0":    "upper(peer) n.SUM|ANN 14",
		"SELECT peer, COUNT(*) FROM q GROUP BY 1 AT 0":                   "peer CNT|ann 2",
		"SELECT 2020, n WHERE up AT 0":                                   "2020 n| 10",
	})
}

func TestHavingOrderAndLimit(t *testing.T) {
	checkAnswers(t, map[string]string{
		"SELECT @class GROUP BY @class HAVING COUNT(*) > 1 AT 0":                     "class|q",
		"SELECT owner, SUM(n) AS n GROUP BY owner HAVING n > 5 AND SUM(n) < 11 AT 0": "owner n|ann 10",
		"SELECT @id, tMAX(n) AS top FROM q HAVING tLAST(n) = top":                    "@id top|b 9",
		"SELECT @id BY SPANS OF 15s HAVING tMAX(n) > 8":                              "@id|a|b",
		"SELECT @id AT 0 ORDER BY n":                                                 "@id|b|a|c",
		"SELECT @id AT 0 ORDER BY n DESC":                                            "@id|a|b|c",
		"SELECT @id AT 0 ORDER BY n NULLS FIRST":                                     "@id|c|b|a",
		"SELECT @id AT 0 ORDER BY owner DESC":                                        "@id|c|b|a",
		"SELECT @id AT 0 ORDER BY peer ASC, key DESC":                                "@id|b|a|c",
		"SELECT @id, load AS n AT 0 ORDER BY n":                                      "@id n|c -1|a 1.50|b 2",
		"SELECT @id, load AS n AT 0 ORDER BY -n LIMIT 1":                             "@id n|b 2",
		"SELECT @id, load AT 0 ORDER BY 2 DESC LIMIT 2":                              "@id load|b 2|a 1.50",
		`SELECT n AS "a,DESC" FROM q AT 0 ORDER BY 1`:                                "a,DESC|4|10",
		"SELECT n AS list FROM q AT 0 ORDER BY list[1]":                              "list|4|10",
		"SELECT @id FROM q ORDER BY tMIN(n) DESC":                                    "@id|b|a",
		"SELECT @class, COUNT(*) GROUP BY @class AT 0 ORDER BY CNT":                  "class CNT|s 1|q 2",
		"SELECT key, MAX(n) FROM q GROUP BY key AT 0 ORDER BY key DESC":              `["key"] n.MAX|q:b 4|q:a 10`,
		"SELECT @id AT 0 LIMIT 1":                                                    "@id|a",
		"SELECT @id LIMIT 0":                                                         "@id",
		"SELECT limit, order AT 0 ORDER BY order LIMIT 1":                            "limit order| ",

		// Over many instants or spans, both clauses apply to the whole table.
		"SELECT n FROM q AT 0 PLUS 30s ORDER BY n":                      "n|2|4|9|10",
		"SELECT n FROM q ORDER BY time DESC LIMIT 2":                    "n|9|2",
		"SELECT time FROM q ORDER BY n LIMIT 1":                         "time|1970-01-01T00:00:10Z",
		"SELECT tMAX(n) FROM q BY SPANS OF 15s ORDER BY 1 DESC LIMIT 3": "n.MAX|10|9|4",
		"SELECT tMAX(n) FROM q BY SPANS OF 15s LIMIT 3":                 "n.MAX|10|4|2",
	})
}

// What is about one moment is checked against DuckDB, in duckdb_test.go.
func TestTablesThroughTime(t *testing.T) {
	checkAnswers(t, map[string]string{
		"SELECT n FROM q AS OF TIMESTAMP '1970-01-01 00:00:15'":                                                     "n|2|4",
		"SELECT n, n - lag(n) OVER (PARTITION BY key ORDER BY time) AS gain FROM q":                                 "n gain|10 |4 |2 -8|9 5",
		"SELECT @id, rank() OVER (PARTITION BY time ORDER BY tLAST(n) DESC) r FROM q BY SPANS OF 10s QUALIFY r = 1": "@id r|a 1|b 1|b 1",
		"SELECT tMAX(n) m FROM q BY SPANS OF 15s ORDER BY m DESC LIMIT 2 OFFSET 1":                                  "m|9|4",
		"WITH big AS (SELECT key, n FROM q WHERE n > 3) SELECT tMIN(SUM(n)) AS low FROM big":                        "low|4",
		"SELECT SUM(n) AS s FROM (SELECT * FROM q) AT 0":                                                            "s|14",
		"SELECT SUM(m) AS s FROM (SELECT time, tMAX(n) AS m FROM q BY SPANS OF 15s) GROUP BY time":                  "s|14|11",
		"SELECT *, rank() OVER (ORDER BY load) AS r FROM s AT 0":                                                    `time key load owner port r up|1970-01-01T00:00:00Z s:c -1 it's "$(x)"\n50%\\ 8080 1 false`,
		"SELECT key, unnest(list) AS x FROM q":                                                                      `["key"] x|q:b 3|q:b 4`,
		"SELECT time, key, old, new, owner FROM CHANGES(q) WHERE change = changed AND time > '1970-01-01 00:00:15'": "time key old new owner|1970-01-01T00:00:20Z q:b 4 9 bo",
		"SELECT key, count(*) n, sum(diff) d FROM CHANGES(q, n) GROUP BY ALL":                                       "key n d|q:a 2 -8|q:b 2 5",
		"SELECT n, life.duration d FROM LIVES(q, n) AT 0 PLUS 30s ORDER BY n":                                       "n d|2 20|4 20|9 10|10 10",
		`SELECT z.*, 1 AS one, 'x' AS x FROM (SELECT r."Max Temp" AS t FROM q r) z AT 0 ORDER BY ALL DESC`:          "t one x|70 1 x| 1 x",
		"SELECT * FROM (SELECT owner, n FROM q) ORDER BY 2":                                                         "owner n|ann 2|bo 9",
		"SELECT SUM(1) s FROM (SELECT n FROM q)":                                                                    "s|2",
		"SELECT count(*) n FROM q WHERE NOT n - 2 = 0 AND load":                                                     "n|1",
	})
}

func TestPipelines(t *testing.T) {
	for query, want := range map[string]string{
		"SELECT a ORDER BY b DESC, a LIMIT 3":                  "tau --at now --attrs a,b | nu --order b,DESC --order a --limit 3 a",
		"SELECT a, COUNT(*) AS n GROUP BY a ORDER BY COUNT(*)": "tau --at now --attrs a | psi --by a CNT | pi a n=CNT | nu --order n a n",
		"SELECT a GROUP BY a HAVING SUM(b) > 1":                "tau --at now --attrs a,b | psi --by a b,CNT b,SUM | sigma '(b.CNT > 0 ? b.SUM : null) > 1' | nu a",
		"SELECT SUM(a*b) AS x":                                 "tau --at now --attrs a,b | pi --keep '_1=a * b' | psi _1,CNT _1,SUM | pi 'x=_1.CNT > 0 ? _1.SUM : null' | nu x",
		"SELECT a FROM q JOIN r USING (b) WHERE c=d":           "tau --class q --class r --attrs a,c,b | chi --on b --inner r | sigma c=d | nu a",
		"SELECT q.a AS a, r.a FROM q JOIN r ON q.b = r.c":      `tau --class q --class r --attrs a,b,c | chi --on b=c --inner r '["r.a"]=a' | pi a '["r.a"]=(["r.a"])' | nu a r.a`,
		"SELECT * FROM q LEFT OUTER JOIN r USING (@id) AT now": "tau --at now --class q --class r | chi --on @id r | nu",
	} {
		if compiled, err := sql.Compile(query, sql.Options{}); err != nil {
			t.Errorf("%s: %v", query, err)
		} else if got := compiled.String(); got != want {
			t.Errorf("%s\n got %s\nwant %s", query, got, want)
		}
	}
}

func TestTheTimeThatAQueryIsAbout(t *testing.T) {
	const jan, feb = "'2024-01-01'", "'2024-02-01'"
	options := sql.Options{Classes: []sql.Class{{Name: "q", First: 60e6}}}
	for query, want := range map[string]string{
		"SELECT MAX(a)":                                                   "--at now",
		"SELECT a GROUP BY a":                                             "--at now",
		"SELECT key, a ORDER BY a":                                        "--at now",
		"SELECT a LIMIT 5":                                                "",
		"SELECT time, MAX(a)":                                             "",
		"SELECT a ORDER BY time DESC":                                     "",
		"SELECT key ORDER BY tMAX(a)":                                     "",
		"SELECT a WHERE hour(time) < 6":                                   "",
		"SELECT a WHERE time >= now() - INTERVAL '1 day 2 hours'":         "1969-12-30T22:00:00Z",
		"SELECT rank() OVER (ORDER BY a)":                                 "--at now",
		"SELECT a FROM (SELECT a)":                                        "--at now",
		"SELECT a WHERE time >= now-7d":                                   "now-7d",
		"SELECT a WHERE time = " + jan:                                    "--at 2024-01-01",
		"SELECT a WHERE time < " + feb:                                    "1970-01-01T00:01:00Z 2024-02-01",
		"SELECT a WHERE " + jan + " < time":                               "2024-01-01T00:00:00.000001Z",
		"SELECT a WHERE date(time) = " + jan:                              "2024-01-01 2024-01-02T00:00:00Z",
		"SELECT a WHERE time >= " + jan + " AND a > 1 AND @time < " + feb: "2024-01-01 2024-02-01",
		"SELECT a WHERE date(time) BETWEEN " + jan + " AND " + feb:        "2024-01-01 2024-02-02T00:00:00Z",
	} {
		pipeline, err := sql.Compile(query, options)
		if err != nil {
			t.Errorf("%s: %v", query, err)
			continue
		}
		got := strings.Join(pipeline[0].Args, " ")
		if pipeline[0].Has("at") {
			got = "--at " + pipeline[0].Value("at")
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", query, pipeline, want)
		}
	}
}
