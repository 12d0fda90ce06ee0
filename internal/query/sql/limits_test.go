package sql_test

import (
	"strings"
	"testing"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/query/plan"
	"github.com/deltapipe/deltapipe/internal/query/sql"
)

func TestBudget(t *testing.T) {
	many := strings.Repeat
	for query, want := range map[string]string{
		"SELECT a WHERE " + many("(", 200) + "a>1" + many(")", 200): "",
		"SELECT a WHERE a IN (1" + many(",1", 9000) + ")":           "",
		"SELECT a WHERE a>1" + many(" AND a>1", 2000):               "",
		"SELECT a" + many("*a", 4000) + " AS b":                     "",

		"SELECT a WHERE " + many("(", 201) + "a>1" + many(")", 201):             "200 levels",
		"SELECT a WHERE " + many("NOT ", 100_000) + "a":                         "200 levels",
		"SELECT " + many("- ", 100_000) + "a":                                   "200 levels",
		"SELECT " + many("abs(", 100_000):                                       "200 levels",
		"SELECT " + many("tMAX(", 100_000):                                      "one function over time",
		"SELECT a WHERE a" + many(" AND a", 100_000):                            "20000 parts",
		"SELECT a WHERE a" + many(" OR a", 4000):                                "10000 parts",
		"SELECT a" + many("+1", 100_000):                                        "20000 parts",
		"SELECT a WHERE a IN (1" + many(",1", 100_000) + ")":                    "JOIN it",
		"SELECT a WHERE " + many("(", 99) + "a" + many(" BETWEEN 1 AND 2)", 99): "20000 parts",
		"SELECT a" + many("*a", 999) + " AS b ORDER BY b" + many("*b", 999):     "20000 parts",
		"SELECT a" + many(",a", 1000):                                           "1000 columns",
		"SELECT a" + many(".a", 1000):                                           "1000 bytes",
		"SELECT a" + many("*a", 1000):                                           "needs a name",
		"SELECT a WHERE a = '" + many("b", 200_000) + "'":                       "130000 bytes",
		"SELECT a" + many(" ", plan.MaxText):                                    "limit of 1 MiB",
	} {
		compiled, err := sql.Compile(query, sql.Options{})
		if want == "" && err == nil {
			err = reread(compiled)
		}
		if want == "" && err != nil || want != "" && (fault.Status(err) != fault.StatusUsage || !strings.Contains(err.Error(), want) || len(err.Error()) > 500) {
			t.Errorf("%.40s: got %.600v, want %q", query, err, want)
		}
	}
}

// reread does what deltapipe run does with the output of --explain.
func reread(pipeline plan.Pipeline) error {
	parsed, err := plan.Parse(pipeline.String())
	if err != nil {
		return err
	}
	return parsed.Check()
}

// FuzzCompile checks that any text is either refused briefly, or a pipeline that run can read.
func FuzzCompile(f *testing.F) {
	f.Add(`SELECT time, sSUM(tMAX(a.b[1])) AS "x y" FROM q, r WHERE c = d AND e NOT IN (1, 'f') AT '2024-01-01' PLUS 1 DAY BY SPANS OF 1h`)
	f.Add(`SELECT lower(a) AS l, ROUND(SUM(b*-c) / COUNT(*), 2) GROUP BY l, 1 HAVING l LIKE 'x%' OR MAX(b) BETWEEN 1 AND 2 ORDER BY 2 DESC NULLS FIRST, l LIMIT 3;`)
	f.Add(`SELECT key, r.a, COALESCE(q.a, ["b c"]) FROM q LEFT JOIN r USING (@id) WHERE a IS NOT NULL -- d`)
	f.Fuzz(func(t *testing.T, query string) {
		compiled, err := sql.Compile(query, sql.Options{})
		if err != nil {
			if fault.Status(err) != fault.StatusUsage || len(err.Error()) > 5000 {
				t.Fatal(err)
			}
			return
		}
		parsed, err := plan.Parse(compiled.String())
		if err != nil || parsed.String() != compiled.String() {
			t.Fatalf("run reads %q as %q, %v", compiled, parsed, err)
		}
	})
}
