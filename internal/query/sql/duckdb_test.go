package sql_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/deltapipe/deltapipe/internal/query/runner"
	"github.com/deltapipe/deltapipe/internal/query/sql"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/internal/testkit/testbin"
)

// grammar has the forms of each <part> of a statement. Its columns are a to d. The fields
// n, x, g and u may be null, so none is negated: here a condition is never unknown.
var grammar = map[string][]string{
	"statement": {
		"SELECT id a, <number> b, <text> AS c, <date> d FROM t WHERE <test>",
		"SELECT DISTINCT <group> a, <group> b FROM t WHERE <test>",
		"SELECT DISTINCT ON (g) g a, id b FROM t ORDER BY g, <order>, id",
		"SELECT <summary> a, <summary> b, <summary> c FROM t WHERE <test>",
		"SELECT <group> a, <summary> b, <summary> c FROM t WHERE <test> GROUP BY ALL",
		"SELECT <group> AS a, <summary> b FROM t GROUP BY 1 HAVING <summary> > <small>",
		"SELECT DISTINCT count(*) a FROM t GROUP BY <group>",
		"SELECT id a, <number> b FROM t ORDER BY <order>, id LIMIT <small> OFFSET <small>",
		"SELECT id a, <window> b, <window> c FROM t WHERE <test>",
		"SELECT id a, <window> b FROM t QUALIFY <window> > <small> OR b < <small>",
		"SELECT g a, sum(n) / sum(sum(n)) OVER () b, rank() OVER (ORDER BY round(<summary>, 6) DESC) c FROM t WHERE n > 0 GROUP BY g",
		"WITH s AS (SELECT <group> AS k, <summary> AS v FROM t GROUP BY ALL), r AS (SELECT * FROM s WHERE v > 1) SELECT count(k) a, max(r.v) b FROM r",
		"SELECT g a, <summary> b FROM (SELECT * FROM t ORDER BY <order>, id LIMIT 9 OFFSET <small>) AS z GROUP BY g",
		"SELECT z.id a, w + <number> b FROM (SELECT *, <window> AS w FROM t) z WHERE <test>",
		"SELECT l.id a, r.city b, l.n * r.size c FROM t l <join> users AS r ON l.u = r.login",
		"SELECT city a, <summary> b FROM t JOIN users ON users.login = t.u AND t.k = users.size AND m > <small> GROUP BY city",
		"SELECT city a, <summary> b, max(t.m) c FROM t <join> users ON users.login = t.u WHERE <test> GROUP BY city",
		"SELECT t.id a, t.n b FROM t <join> users ON t.u = users.login",
		"SELECT city a, users.size b, t.k + n c FROM t <join> users ON t.u = users.login",
		"WITH j AS (SELECT l.k, r.city FROM t l JOIN users r ON l.u = r.login WHERE l.m > r.size) SELECT city a, sum(k) b FROM j GROUP BY city",
		"SELECT id a, unnest(tags) b FROM t WHERE <test>",
		"SELECT tag a, <summary> b FROM t, unnest(tags) AS e(tag) WHERE tag <> 'x' GROUP BY tag",
	},
	"join":  {"JOIN", "LEFT JOIN"},
	"small": {"1", "2", "3", "5"},
	"whole": {"n", "m", "k", "n + m", "length(s)", "coalesce(n, <small>)", "nullif(k, <small>)", "m % <small>", "strpos(s, 'a')", "position('-' IN s)"},
	"number": {
		"<whole>", "<whole>", "x", "<whole> * <number>", "(<number> - <whole>)", "m / <small>", "abs(<number>)", "sqrt(k)", "ln(k)", "log(k)", "power(m, 2)",
		"sin(x)", "atan2(m, k)", "floor(x)", "ceiling(x)", "sign(m)", "greatest(n, m)", "least(n, m, <small>)", "CAST(x AS INTEGER)", "x::DECIMAL(9, 1)",
		"CASE WHEN <test> THEN <number> WHEN <test> THEN <whole> END", "CASE g WHEN 'a' THEN 1 WHEN u THEN 2 ELSE <whole> END",
		"extract(<part> FROM ts::TIMESTAMP)", "TRY_CAST(split_part(s, '-', 2) AS DOUBLE)",
	},
	"part": {"year", "quarter", "month", "week", "day", "dow", "isodow", "doy", "hour", "epoch"},
	"text": {
		"s", "g", "upper(<text>)", "<text> || '/' || <whole>", "concat(g, s, n)", "concat_ws(',', g, u)", "substr(<text>, m, <small>)", "substring(s FROM 2 FOR <small>)",
		"left(s, m)", "right(s, m)", "reverse(s)", "split_part(s, '-', m)", "replace(s, 'a', 'bb')", "ltrim(s, 'aA')", "CAST(n AS TEXT)",
		`regexp_extract(s, '(\w)-(\d*)', 1)`, `regexp_replace(s, '(a|n)', '[\1]')`, "coalesce(g, <text>)",
	},
	"date": {
		"strftime(date_trunc('<unit>', ts::TIMESTAMP), '%Y-%m-%d %H:%M')", "strftime(ts::TIMESTAMP - INTERVAL <small> <unit2>, '%d %b %Y %H')",
		"CAST(CAST(ts AS TIMESTAMP) + INTERVAL '1 month' AS DATE)", "ts::DATE - DATE '2024-01-01'",
	},
	"unit":  {"year", "quarter", "month", "week", "day", "hour"},
	"unit2": {"YEAR", "MONTH", "DAYS", "HOUR"},
	"test": {
		"<whole> > <small>", "m <> k + 0", "<whole> BETWEEN 1 AND 5", "g = 'a'", "g IN ('a', 'c')", "n IS NULL", "g IS NOT NULL", "s ILIKE 'a%'", "s NOT LIKE '%n_%'",
		"n IS DISTINCT FROM m", "NOT k = 2", "(<test> OR <test>)", "<test> AND <test>", "ts::TIMESTAMP >= TIMESTAMP '2024-02-01 00:00:00'", "m", "k > 9",
	},
	"group": {"g", "k", "u", "k % 2", "n > 0 AND n IS NOT NULL", "upper(g)", "CASE WHEN <test> THEN 'y' ELSE 'n' END"},
	"order": {"n", "n DESC", "x NULLS FIRST", "g DESC NULLS FIRST", "k", "m * k DESC"},
	"summary": {
		"count(*)", "count(n)", "count(DISTINCT <whole>)", "count(*) FILTER (WHERE <test>)", "<reducer>(<whole>)", "<reducer>(x)",
		"<reducer>(<whole>) FILTER (WHERE <test>)", "arg_max(m, id)",
	},
	"reducer": {"sum", "sum", "min", "max", "avg", "median", "stddev", "stddev_pop"},
	"window": {
		"<rank> OVER (<by> ORDER BY <order>)", "<place> OVER (<by> ORDER BY <order>, id)", "<framed> OVER (<by>)", "<framed> OVER (<by> ORDER BY <order>)",
		"<framed> OVER (<by> ORDER BY <order>, id ROWS <frame>)", "<framed> OVER (<by> ORDER BY m <direction> RANGE <frame>)",
		"<end>(n) OVER (<by> ORDER BY id ROWS <frame>)", "sum(m) OVER (ORDER BY ts::TIMESTAMP RANGE BETWEEN INTERVAL 30 DAY PRECEDING AND CURRENT ROW)",
	},
	"by":        {"", "PARTITION BY g", "PARTITION BY k % 2, u"},
	"direction": {"ASC", "DESC"},
	"rank":      {"rank()", "dense_rank()", "percent_rank()", "cume_dist()"},
	"place":     {"row_number()", "ntile(<small>)", "lag(n)", "lead(<whole>, <small>)", "lag(n, 2, 0)"},
	"framed":    {"count(*)", "<reducer>(<whole>)", "sum(n) FILTER (WHERE <test>)"},
	"end":       {"first_value", "last_value"},
	"frame": {
		"<small> PRECEDING", "UNBOUNDED PRECEDING", "BETWEEN <small> PRECEDING AND <small> FOLLOWING", "BETWEEN 3 PRECEDING AND 1 PRECEDING",
		"BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING", "BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING",
	},
}

var partPattern = regexp.MustCompile(`<\w+>`)

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func expand(r *rand.Rand, form string) string {
	return partPattern.ReplaceAllStringFunc(form, func(part string) string { return expand(r, pick(r, grammar[strings.Trim(part, "<>")]...)) })
}

func drawTables(r *rand.Rand) map[string]string {
	var records, users strings.Builder
	for id := range 24 {
		fmt.Fprintf(&records, `{"id":%d,"k":%d,"m":%d,"n":%s,"x":%s,"g":%s,"u":%s,"s":%q,"ts":"2024-%02d-%02dT%02d:30:00","tags":%s}`+"\n",
			id, 1+r.IntN(4), r.IntN(12)-4, pick(r, "null", "0", "3", "-2", "7", "12"), pick(r, "null", "0.125", "-1.75", "2.375", "10"),
			pick(r, "null", `"a"`, `"b"`, `"c"`), pick(r, "null", `"ann"`, `"bo"`, `"a"`), pick(r, "Anna-12", "ann", "béa-7-x", "a'n", "n-"),
			pick(r, 1, 3, 12), pick(r, 1, 15, 31), r.IntN(24), pick(r, "[]", `["x"]`, `["x","y","y"]`, `["z","y"]`))
	}
	for uid := range 6 {
		fmt.Fprintf(&users, `{"uid":%d,"login":%s,"city":%q,"size":%d}`+"\n", uid, pick(r, "null", `"ann"`, `"ann"`, `"bo"`), pick(r, "Oslo", "Rome"), 1+r.IntN(3))
	}
	return map[string]string{"t": records.String(), "users": users.String()}
}

// table spells JSON Lines such that equal tables are equal: without nulls or the last digits, and sorted unless the order counts.
func table(t *testing.T, lines string, isOrdered bool) string {
	var rows []string
	for line := range strings.Lines(strings.TrimSpace(lines)) {
		if line == "{" { // DuckDB writes this for no rows
			continue
		}
		var row map[string]any
		streamtest.Must(t, json.Unmarshal([]byte(line), &row))
		for name, cell := range row {
			if n, err := strconv.ParseFloat(fmt.Sprint(cell), 64); err == nil { // DuckDB quotes its longest integers
				row[name] = strings.Replace(fmt.Sprintf("%.6f", n+1e-9), "-0.000000", "0.000000", 1)
			} else if cell == nil {
				delete(row, name)
			}
		}
		rows = append(rows, fmt.Sprint(row))
	}
	if !isOrdered {
		slices.Sort(rows)
	}
	return strings.Join(rows, "\n")
}

func TestRandomStatementsAgreeWithDuckDB(t *testing.T) {
	testbin.Need(t, "duckdb")
	rounds := 60
	if testing.Short() {
		rounds = 4
	}
	r, dir, script := rand.New(rand.NewPCG(1, 2)), t.TempDir(), ""
	for class, lines := range drawTables(r) {
		streamtest.Must(t, os.WriteFile(filepath.Join(dir, class+".jsonl"), []byte(lines), 0o600))
		id, _, _ := strings.Cut(lines[len(`{"`):], `"`)
		testbin.Output(t, dir, fmt.Sprintf("noam-ingest --db db --time 0 --class %s --id %s < %[1]s.jsonl", class, id))
		script += fmt.Sprintf("CREATE TABLE %s AS FROM '%[1]s.jsonl';\n", class)
	}
	script += "ALTER TABLE t ALTER m TYPE INT; ALTER TABLE t ALTER n TYPE INT; ALTER TABLE t ALTER k TYPE INT;\n"
	var statements []string
	for _, form := range slices.Repeat(grammar["statement"], rounds) {
		statements = append(statements, expand(r, form))
	}
	script += strings.Join(statements, ";\n.print ====\n") + ";\n"
	streamtest.Must(t, os.WriteFile(filepath.Join(dir, "script"), []byte(script), 0o600))
	wanted := strings.Split(testbin.Output(t, dir, "duckdb -bail -jsonlines -cmd 'SET threads = 1' < script"), "====")
	known := []sql.Class{{Name: "users", Fields: []string{"uid", "login", "city", "size"}, HasAllFields: true}}
	for i, statement := range statements {
		var got strings.Builder
		var options sql.Options
		if strings.Contains(statement, " users ") && r.IntN(2) == 0 {
			options.Classes = known
		}
		pipeline, err := sql.Compile(statement+" AS OF 1", options)
		if err == nil {
			last := len(pipeline) - 1
			pipeline[0], pipeline[last] = pipeline[0].With("db", filepath.Join(dir, "db")), pipeline[last].With("format", "jsonl")
			err = runner.RunHere(context.Background(), pipeline, runner.Output{Text: &got}, io.Discard)
		}
		isOrdered := strings.Contains(statement, "FROM t ORDER BY") && !strings.Contains(statement, "FROM (")
		if got, want := table(t, got.String(), isOrdered), table(t, wanted[i], isOrdered); err != nil || got != want {
			t.Errorf("%s\n%s\nerror: %v\ngot\n%s\nwant\n%s", statement, pipeline, err, got, want)
		}
	}
}
