package expression_test

import (
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/deltapipe/deltapipe/internal/model/expression"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
)

func TestMatchesAgreesWithTheLibrary(t *testing.T) {
	draw := func(t *rapid.T, most int, parts ...string) string {
		return strings.Join(rapid.SliceOfN(rapid.SampledFrom(parts), 0, most).Draw(t, "parts"), "")
	}
	streamtest.Check(t, func(t *rapid.T) {
		x, err := expression.Compile("text matches pattern", 0)
		streamtest.Must(t, err)
		for range 20 {
			pattern := draw(t, 1, "(?s)", "(?i)", "(?is)", "(?m)") + draw(t, 1, "^") + draw(t, 4, "a", "ab", "K", "é", ".*", ".*", "|", ".", "(?i:b)", `"`) + draw(t, 1, "$")
			library := regexp.MustCompile(pattern)
			for range 5 {
				text := draw(t, 5, "a", "b", "A", "B", "k", "\u212a", "é", "É", "\n", `"`)
				got, err := x.Test([]value.Value{value.FromText(text), value.FromText(pattern)})
				if want := library.MatchString(text); err != nil || got != want {
					t.Fatalf("%q matches %q: got %v, %v", text, pattern, got, err)
				}
			}
		}
	})
}
