package plan

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/deltapipe/deltapipe/internal/base/shell"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

func TestOptimize(t *testing.T) {
	for text, want := range map[string]string{
		"tau | sigma a=1 'b>2' | sigma c=3 | pi a b | nu":     "tau --where a=1 --where 'b>2' --where c=3 --attrs a,b | nu",
		"tau | pi a | sigma b=1":                              "tau --attrs a | sigma b=1",
		"tau --attrs a | pi b":                                "tau --attrs a | pi b",
		"tau | sigma --static a=1 | pi a":                     "tau | sigma --static a=1 | pi a",
		"tau | sigma --static=false a=1":                      "tau --where a=1",
		"tau | pi a b=a+1":                                    "tau | pi a b=a+1",
		"tau --where 'a=1,2' --where ' b'":                    "tau --where a=1,2 --where ' b'",
		"tau | pi 'a,b'":                                      "tau | pi a,b",
		"tau | pi --keep a":                                   "tau | pi --keep a",
		"tau | phi h1 a,MAX | sigma a.MAX=1":                  "tau | phi h1 a,MAX | sigma a.MAX=1",
		"deltapipe tau -db=x |\n nu \\\n a\\ b \"c\\\"\\d\"":  `tau --db x | nu 'a b' 'c"\d'`,
		"tau | nu games[1].opponent --top 1 -- -x # comments": "tau | nu --top 1 -- 'games[1].opponent' -x",
	} {
		if pipeline, err := Parse(text); err != nil {
			t.Errorf("%s: %v", text, err)
		} else if got := pipeline.Optimize().String(); got != want {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
	}
}

// In each pipeline, ^ marks where the caret belongs.
func TestParseRefuses(t *testing.T) {
	for marked, want := range map[string]string{
		"^sigma a=1":                  "must start with tau",
		"tau | ^jq .":                 "pipe the output of this command",
		"tau | nu | ^pi a":            "can only come last",
		"tau | sigma a^>1":            "quote a condition",
		"tau | sigma a==1 ^&& b==2":   "only | can join",
		"tau; ^tau":                   "one pipeline",
		"tau | sigma a=^$(reboot)":    "nothing is expanded",
		"tau | sigma \"a=^`reboot`\"": "nothing is expanded",
		"tau --db ^~/db":              "nothing is expanded",
		"^X=1 tau":                    "expected an operator",
		"tau ^--follow":               "has no end",
		"tau ^--db":                   "needs a value",
		"tau | phi ^--alig h1":        "phi: there is no flag --alig; did you mean --align?",
		"tau ^--db ''":                "--db is empty",
		"tau --db a ^--db b":          "--db is given twice",
		"tau | nu ^--top few":         "takes a whole number",
		"tau | nu ^'a":                "quote",
	} {
		_, err := Parse(strings.Replace(marked, "^", "", 1))
		caret := "\n  " + strings.Repeat(" ", strings.Index(marked, "^")) + "^"
		if err == nil || fault.Status(err) != fault.StatusUsage || !strings.Contains(err.Error(), want) || !strings.HasSuffix(err.Error(), caret) {
			t.Errorf("%s: got %v\nwant %q", marked, err, want)
		}
	}
}

func TestParseRefusesWhatIsPastItsBudget(t *testing.T) {
	for text, want := range map[string]string{
		strings.Repeat("( ", 400_000):                   "nested too deeply",
		"tau " + strings.Repeat(`"$(`, 300_000):         "nested too deeply",
		strings.Repeat("if ", 300_000):                  "nested too deeply",
		"tau" + strings.Repeat("|pi a", 200_000):        "at most 100 commands",
		"tau" + strings.Repeat(" --key a", 100_000):     "at most 5000 arguments",
		"tau | sigma a=" + strings.Repeat("b", 200_000): "130000 bytes",
		"tau | " + strings.Repeat("b", 200_000):         "is not one of",
		"tau" + strings.Repeat(" ", MaxText):            "limit of 1 MiB",
	} {
		if _, err := Parse(text); fault.Status(err) != fault.StatusUsage || !strings.Contains(err.Error(), want) || len(err.Error()) > 500 {
			t.Errorf("%.30s: got %.600v, want %q", text, err, want)
		}
	}
}

func TestReads(t *testing.T) {
	for text, want := range map[string]string{
		"tau":                                     "all",
		"tau | nu":                                "all",
		"tau | sigma a=1":                         "all",
		"tau | psi CNT":                           "",
		"tau | sigma 'a>b.c' | nu d":              "a b.c d",
		"tau | nu time --sort b a":                "a b time",
		"tau | pi a b=c+1 | nu":                   "a c",
		"tau | pi --keep b=c+1 | nu a b":          "a c",
		"tau | pi --keep 'l[1]=c' | nu 'l[1]'":    "c l[1]",
		"tau | pi --drop 'l[1]' | nu 'l[1]'":      "all",
		"tau | phi h1 a,MAX | psi --by b CNT":     "a b",
		"tau | psi --combine a,SUM | nu a.SUM":    "all",
		"tau | psi --by a CNT | sigma CNT=1 | nu": "a",
	} {
		pipeline, err := Parse(text)
		streamtest.Must(t, err)
		var got []string
		paths, all := operator.Reads(pipeline[1:].Traits())
		for _, path := range paths {
			got = append(got, path.Text)
		}
		if slices.Sort(got); all {
			got = []string{"all"}
		}
		if strings.Join(slices.Compact(got), " ") != want {
			t.Errorf("%s reads %q, want %s", text, got, want)
		}
	}
}

func TestATaskWithoutAnEndStillReadsOnlyItsPaths(t *testing.T) {
	pipeline, err := Parse("tau | phi all load,MAX | nu key load.MAX")
	if err != nil {
		t.Fatal(err)
	}
	p, err := ByKey(pipeline, Window{End: 10, Inclusive: true, Last: 10}, 2)
	if err != nil {
		t.Fatal(err)
	}
	if _, all := operator.Reads(slices.Concat(p.Tasks[0].Pipeline[1:], p.Rest).Traits()); all {
		t.Errorf("%s reads every attribute", p.Tasks[0].Pipeline)
	}
}

func TestWhatSaysNothingIsNotSplit(t *testing.T) {
	pipeline := Pipeline{{Name: "tau"}, {Name: "sigma", Args: []string{"a=1"}}, {Name: "stranger"}, {Name: "pi", Args: []string{"b"}}}
	window := Window{End: 100 * stream.Second, Last: 100 * stream.Second}
	for _, split := range []func(Pipeline, Window, int) (Plan, error){ByTime, ByKey} {
		p, err := split(pipeline, window, 2)
		if err != nil || len(p.Tasks) != 2 || p.Rest.String() != "stranger | pi b" {
			t.Errorf("got %v\n%s", err, p)
		}
	}
	if _, all := operator.Reads(pipeline[1:].Traits()); !all {
		t.Error("it was taken to read only some paths")
	}
}

func TestQuotedTextStaysText(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"a", "'", `"`, `\`, "\n", "\r", " ", "$(echo x)", "`", "~", "#", "*", "{a,b}", "!", "=", "é", "|", ";"})
	streamtest.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(pieces, 0, 6).Draw(t, "text"), "")
		if got, err := exec.Command("sh", "-c", "printf %s "+shell.Quote(text)).Output(); err != nil || string(got) != text {
			t.Fatalf("sh reads %q as %q, %v", text, got, err)
		}
		if got, err := Parse("tau " + shell.Quote(text)); err != nil || !slices.Equal(got[0].Args, []string{text}) {
			t.Fatalf("Parse reads %q as %q, %v", text, got, err)
		}
	})
}
