package condition_test

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/deltapipe/deltapipe/internal/model/condition"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
)

func recordOf(key, text string) *record.Record {
	r := &record.Record{Key: key}
	r.Replace(record.Fields([]byte(text)))
	return r
}

func checkRoundTrip(t streamtest.T, arg string, c *condition.Condition) {
	t.Helper()
	if again, err := condition.Parse(c.String()); err != nil || !again.Tree().Equal(c.Tree()) {
		t.Fatalf("%s\nis printed as\n%s\nwhich reads as\n%v, %v", arg, c, again, err)
	}
}

func TestAnyConditionAgainstTheNaiveJudge(t *testing.T) {
	streamtest.Check(t, func(t *rapid.T) {
		objects := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) map[string]any { return streamtest.Object(t, 3) }), 10, 10).Draw(t, "records")
		for range 30 {
			want := streamtest.Condition(t, []string{"a", "b", "c", "a[1]", "b.a", `["é ü"]`})
			c, err := condition.Parse(want.Text)
			streamtest.Must(t, err)
			checkRoundTrip(t, want.Text, c)
			for _, object := range objects {
				text := streamtest.Encode(object)
				if got, err := (condition.All{c}).Holds(recordOf("Game:1", text)); !streamtest.IsUnreadable(err) && (err != nil || got != want.Holds("Game:1", object)) {
					t.Fatalf("%s on %s: got %v, %v", want.Text, text, got, err)
				}
			}
		}
	})
}

// checkArgument holds what is true of any text: it is refused as a usage error,
// or it runs, and prints as the same tree.
func checkArgument(t streamtest.T, arg string) {
	t.Helper()
	c, err := condition.Parse(arg)
	if err != nil {
		if fault.Status(err) != fault.StatusUsage {
			t.Fatalf("%s: %v is no usage error", arg, err)
		}
		return
	}
	checkRoundTrip(t, arg, c)
	if _, err = (condition.All{c}).Holds(recordOf("h:1", `{"a":1,"b":"x","l":[1,{"a":2}]}`)); err != nil && !strings.HasPrefix(err.Error(), "h:1: ") {
		t.Fatalf("%s: %v does not name the record", arg, err)
	}
}

func TestAnyTokens(t *testing.T) {
	operands := strings.Fields(`a b l l[2].a ["x"] ["x",] [] 5xx in 1 .5 007 2024-01-01 12345678901234567890 "x" '\'' "\\d" null {a:1} {(a):1} -a !a (a) len(l) l[a:] l[-1] any(l,.a) map(l,({a:#})) (a?b:l) (a??b)`)
	operators := append(strings.Fields(`= != == < >= + - * ** ?? .. && || ?: ? : , ( ) [ ]`), " in ", " not in ", " matches ", " and ", " - ", " ", "")
	streamtest.Check(t, func(t *rapid.T) {
		for range 100 {
			arg := rapid.SampledFrom(operands).Draw(t, "operand")
			for range rapid.IntRange(1, 3).Draw(t, "length") {
				arg += rapid.SampledFrom(operators).Draw(t, "operator") + rapid.SampledFrom(operands).Draw(t, "operand")
			}
			checkArgument(t, arg)
			checkArgument(t, "("+arg+")")
		}
	})
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"a=1", `Max Temp != "x"`, "a/b!=1", `id!="z" && n!=1`, `lower(b)=x`, `any(l, .a > #index) ? {k: l[1:2]} : -a ?? 1`,
		`b not matches "\d\ud83d\ude00"`, `["a"] in ["a"]`, "url=http://x/?a=b&c=d", "l | map(#) | len() > 1 < 2",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, arg string) { checkArgument(t, arg) })
}
