package plan

import (
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/internal/testkit/testbin"
)

func TestOptimize(t *testing.T) {
	for text, want := range map[string]string{
		"tau | sigma a=1 'b>2' | sigma c=3 | pi a b | nu":     "tau --where a=1 --where 'b>2' --where c=3 --attrs a,b | nu",
		"tau | pi a | sigma b=1":                              "tau --attrs a | sigma b=1",
		"tau --attrs a | pi b":                                "tau --attrs a | pi b",
		"tau | sigma --static a=1 | pi a":                     "tau | sigma --static a=1 | pi a",
		"tau | sigma --static=false a=1":                      "tau --where a=1",
		"tau | pi a b=a+1":                                    "tau | pi a b=a+1",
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
		"tau | phi ^--alig h1":        "phi has no flag --alig",
		"tau | nu ^'a":                "quote",
	} {
		_, err := Parse(strings.Replace(marked, "^", "", 1))
		caret := "\n  " + strings.Repeat(" ", strings.Index(marked, "^")) + "^"
		if err == nil || fault.Status(err) != fault.StatusUsage || !strings.Contains(err.Error(), want) || !strings.HasSuffix(err.Error(), caret) {
			t.Errorf("%s: got %v\nwant %q", marked, err, want)
		}
	}
}

func TestQuotedTextStaysText(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"a", "'", `"`, `\`, "\n", "\r", " ", "$(echo x)", "`", "~", "#", "*", "{a,b}", "!", "=", "é", "|", ";"})
	streamtest.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(pieces, 0, 6).Draw(t, "text"), "")
		if got, err := exec.Command("sh", "-c", "printf %s "+Quote(text)).Output(); err != nil || string(got) != text {
			t.Fatalf("sh reads %q as %q, %v", text, got, err)
		}
		if got, err := Parse("tau " + Quote(text)); err != nil || !slices.Equal(got[0].Args, []string{text}) {
			t.Fatalf("Parse reads %q as %q, %v", text, got, err)
		}
	})
}

func TestEveryOperatorFlagIsKnown(t *testing.T) {
	flag := regexp.MustCompile(`(?m)^   --([a-z-]+)( [^ ])?`)
	for name, known := range operatorFlags {
		_, help, _ := strings.Cut(testbin.Output(t, t.TempDir(), name+" --help"), "\nFlags:")
		found := flag.FindAllStringSubmatch(help, -1)
		if len(found) < 3 {
			t.Errorf("found only %q in the help of %s", found, name)
		}
		for _, match := range found {
			if match[2] != "" {
				match[1] += "="
			}
			if !slices.Contains(known, match[1]) && match[1] != "help" && match[1] != "version" {
				t.Errorf("operatorFlags lacks %s of %s; add it, and decide how it splits", match[1], name)
			}
		}
	}
}
