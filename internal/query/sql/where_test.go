package sql

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/deltapipe/deltapipe/internal/model/condition"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
)

func drawWhere(t *rapid.T, depth int) string {
	forms := []string{
		"a", "a.b[1]", "5xx", "key", `"Max Temp"`, `"not"`, `"in"`, `"-n"`, `"7"`, `"a=b"`, "1.50", "12345678901234567890",
		"NULL", "TRUE", "2024-01-01", "'x'", `'it''s "\d" != 1'`, "'😀\n'",
	}
	if depth > 0 {
		forms = []string{
			"~", "(~ = ~)", "(~ != ~)", "(~ < ~)", "(~ == ~)", "(~ AND ~)", "(~ OR ~ AND ~)", "(NOT ~)", "~ + ~", "~ - ~ * ~", "- ~", "(~)",
			"(~ IN (~))", "(~ NOT IN (~, ~))", `(~ IN "x y")`, `(~ LIKE 'a\_%.')`, "(~ BETWEEN ~ AND ~)", "(~ IS NOT NULL)", "LEN(~)", "any(~, ~)",
		}
	}
	text, rest, more := strings.Cut(rapid.SampledFrom(forms).Draw(t, "form"), "~")
	for more {
		var next string
		next, rest, more = strings.Cut(rest, "~")
		text += drawWhere(t, rapid.IntRange(0, depth-1).Draw(t, "depth")) + next
	}
	return text
}

// --explain and run hand on a condition as text, which must mean what was built.
func TestWherePrintsAsTheSameTree(t *testing.T) {
	streamtest.Check(t, func(t *rapid.T) {
		for range 20 {
			clause := drawWhere(t, 3) + rapid.SampledFrom([]string{"", " = x", " <> x", " != 1", " AND b"}).Draw(t, "end")
			p, err := newParser(clause, scope{})
			streamtest.Must(t, err)
			all, _, err := p.where()
			streamtest.Must(t, err)
			for _, built := range all {
				if parsed, err := condition.Parse(built.String()); err != nil || !parsed.Tree().Equal(built.Tree()) {
					t.Fatalf("%s\nis printed as\n%s\nwhich reads as\n%v, %v", clause, built, parsed, err)
				}
			}
		}
	})
}
