package condition_test

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"github.com/deltapipe/deltapipe/internal/model/condition"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

var records = []struct{ id, value string }{
	{"a", `{"owner":"Ann","peer":"ann","id":"z","n":2,"load":1.50,"up":true,"tags":["a"],"face":"😀","age":"65 and over",` +
		`"Max Temp":5,"temp.C":1,"Price (USD)":5,"size(kb)":0,"R&D":1,"it's":"x","%":1,"$id":1,"5xx":1,"2024":5,"a=b":1,` +
		`"Price in USD":5,"yes/no":"yes","a/b":1,"a":4,"b":2,"len(cm)":3,"cm":"x"}`},
	{"b", `{"owner":"bo","peer":"ann","id":"y","n":1,"up":false,"tags":[],"Max Temp":6,"temp":{"C":5},"Price (USD)":1,` +
		`"size(kb)":1,"yes/no":"no","a/b":7,"a":2,"b":2,"len(cm)":9,"cm":"xyz"}`},
	{"c", `{"owner":"x y","id":"http://x/?a=b&c=d","n":"5","a":3,"b":3,"cm":"xyz"}`},
	{"d", `{"id":"YQ=="}`},
}

// judge returns the ids of the records that c keeps, and its warnings or its error.
func judge(c *condition.Condition) (kept, warnings []string, err error) {
	all := condition.All{c}
	watch := record.NewWatch(all.Selectors()...)
	for _, each := range records {
		r := recordOf("h:"+each.id, each.value)
		watch.Touched(&stream.Event{Op: stream.Create, Key: r.Key, Set: r.Attrs()})
		holds, err := all.Holds(r)
		if err != nil {
			return nil, nil, err
		}
		if holds {
			kept = append(kept, each.id)
		}
	}
	watch.Report(func(w fault.Warning) { warnings = append(warnings, w.Text) })
	return kept, warnings, all.Check(func(fault.Warning) {})
}

func TestCases(t *testing.T) {
	for arg, outcome := range streamtest.Cases(t, "testdata/cases.txt") {
		c, err := condition.Parse(arg)
		if reason, refused := strings.CutPrefix(outcome, "error: "); refused || err != nil {
			if !refused || err == nil || fault.Status(err) != fault.StatusUsage || !strings.Contains(err.Error(), reason) {
				t.Errorf("%s: got %v, want %s", arg, err, outcome)
			}
			continue
		}
		checkRoundTrip(t, arg, c)
		want, warning, warns := strings.Cut(outcome, "; warns: ")
		kept, warnings, err := judge(c)
		if reason, fails := strings.CutPrefix(outcome, "fails: "); fails || err != nil {
			if !fails || err == nil || !strings.Contains(err.Error(), reason) {
				t.Errorf("%s: got %v, want %s", arg, err, outcome)
			}
			continue
		}
		if got := cmp.Or(strings.Join(kept, " "), "none"); got != want {
			t.Errorf("%s: kept %s, want %s", arg, got, want)
		}
		if warns && (len(warnings) != 1 || !strings.Contains(warnings[0], warning)) || !warns && warnings != nil {
			t.Errorf("%s: warned %q, want %q", arg, warnings, warning)
		}
	}
}

func TestSelectorsListBothReadings(t *testing.T) {
	for arg, want := range map[string][]string{
		"type=queue":                    {"type", "queue"},
		"Price (USD)!=5":                {"Price (USD)"},
		"a/b!=c":                        {"a", "b", "c", "a/b"},
		"lower(a)=b":                    {"a", "b", "lower(a)"},
		"n>1 && n<5 && any(l, .x==@id)": {"n", "l", "@id"},
	} {
		c, err := condition.Parse(arg)
		streamtest.Must(t, err)
		if !slices.EqualFunc(c.Selectors(), want, func(s *record.Selector, text string) bool { return s.Text == text }) {
			t.Errorf("%s: got %v, want %q", arg, c.Selectors(), want)
		}
	}
}

func TestAHintCuresItsMistake(t *testing.T) {
	for _, left := range []string{"a", "Max Temp", "n*2", "a/b", "5xx", `["x y"]`} {
		for _, test := range []string{"=x", "!=x", "=1", "!=1", `="x"`, "!='x'", "=null", "!=x y", " = x", " != x"} {
			_, err := condition.Parse(left + test + " && n>1")
			if err == nil {
				continue
			}
			_, hint, _ := strings.Cut(err.Error(), "write '")
			cure, _, found := strings.Cut(hint, " …'")
			if _, again := condition.Parse(cure + " && n>1"); found && again != nil {
				t.Errorf("%v\nbut then %v", err, again)
			}
		}
	}
}

func TestAnyWordIsPrintedAsItself(t *testing.T) {
	for _, path := range []string{"a", "5xx", "-n", "null", "2024", "@key"} {
		for _, text := range []string{"x", "", "=", " a && b ", `"q"`, "it's", "1.5", "😀\n"} {
			c, err := condition.FromWord(path, text, true, true)
			streamtest.Must(t, err)
			checkRoundTrip(t, path+" != "+text, c)
		}
	}
}
