package plan_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/deltapipe/deltapipe/internal/base/shell"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/internal/testkit/testbin"
	"github.com/deltapipe/deltapipe/stream"
)

// A scale stretches a generated history, so that calendar spans have something to cut.
type scale struct {
	origin, factor stream.Time
	spans          []string
}

var scales = []scale{
	{streamtest.Start, 1, []string{"s5", "s10", "s7", "m1", "2500ms", "all", "--every s5 s15", "--whole s7"}},
	// From 02:30 in Oslo, three days before the night that has no such time.
	{1711589400 * stream.Second, 8640, []string{"d1", "h12", "1d12h", "w1", "--every d1 d2", "--whole d1"}},
	// From 31 January 2020, so that no window ends at the wall clock, which @time would show.
	{1580428800 * stream.Second, 86400, []string{"mo1", "d10", "w2", "--every mo1 mo2"}},
}

func (s scale) at(t stream.Time) stream.Time { return s.origin + (t-streamtest.Start)*s.factor }

// length draws a duration. The last of the spans may be "all", which is none.
func (s scale) length(t *rapid.T) string { return pick(t, s.spans[:len(s.spans)-1]...) }

func pick[T any](t *rapid.T, choices ...T) T { return rapid.SampledFrom(choices).Draw(t, "choice") }

func drawRecord(t *rapid.T) map[string]any {
	record := map[string]any{}
	for _, name := range []string{"a", "b"} {
		if text := pick(t, "1", "2", "7", "0.1", "-3", "1.10", "1.1", "7.0", "1e18", "0.30000000000000004", `"7"`, `"x:y"`, "true", "null", "[1]", ""); text != "" {
			record[name] = streamtest.Decode([]byte(text))
		}
	}
	return record
}

func drawTau(t *rapid.T, s scale) string {
	from := s.at(streamtest.Start + pick[stream.Time](t, 0, 0, 5, 10, -20, 900)*stream.Second)
	to := from + pick[stream.Time](t, 60, 100, 300, 10, 0)*stream.Second*s.factor
	return "tau " + pick(t, "", from.String(), from.String()+" "+to.String(), from.String()+" "+to.String(), "--at "+to.String()) +
		pick(t, "", "", " --tz Europe/Oslo", " --class Player", " --shard 2/2", " --where 'unix(@time)%20<10'", " --where 'weekday(@time)<4'")
}

// drawPipeline keeps track of two paths that have values, so that few tables come out empty.
func drawPipeline(t *rapid.T, s scale) string {
	stages, a, b := []string{drawTau(t, s)}, "a", "b"
	for range rapid.IntRange(0, 4).Draw(t, "stages") {
		var stage string
		switch pick(t, "phi", "psi", "phi", "psi", "sigma", "pi", "lambda", "chi", "timed", "omega", "epsilon") {
		case "sigma":
			stage = "sigma " + pick(t, "", "", "--static ", "--always ", "--ever ") + shell.Quote(pick(t, a+">0", b+"!=7", a+"<5 || "+b+">1", "unix(@time)%20<10 || "+a+">1", "hour(@time)<9 || "+a+">1"))
		case "timed":
			stage = "sigma " + pick(t, "--for ", "--bridge ", "--bridge "+s.length(t)+" --for ") + s.length(t) + " " + shell.Quote(pick(t, a+">0", b+"!=7"))
		case "lambda":
			stage = "lambda" + pick(t, "", " --by "+a, " --min "+s.length(t))
			a, b = "life.duration", pick(t, b, b, "life.start", "life.open_end", "life")
		case "omega":
			stage = "omega --order " + a + pick(t, "", " --top 2", " --last", " --all", " --by "+b) + " w=" + pick(t, "RANK", a+",LAG", a+",SHARE")
			a = "w"
		case "epsilon":
			stage = "epsilon" + pick(t, "", " "+a) + pick(t, "", "", " --per "+s.length(t))
			a, b = "diff", pick(t, "change", "change", "first", "path", "time")
		case "chi":
			stage = "chi Game --on " + b + pick(t, "", " a", " --inner", " --as game", " a --from history", "=b a --as game", " a --asof --as game", " a --as game --ago "+s.length(t))
			a = pick(t, a, a, "game.a")
		case "pi":
			stage = pick(t, "pi "+a+" "+b, "pi --keep "+shell.Quote("c="+a+"+1"), "pi --drop c", "pi --unnest "+shell.Quote("u=["+a+",1]"),
				"pi --keep "+shell.Quote(a+"=prev("+a+")"), "pi --keep "+shell.Quote(b+"="+pick(t, "minute", "hour", "weekday")+"(@time)+day(@time)"))
		case "phi":
			f := pick(t, "MAX", "MIN", "SUM", "AVG", "FIRST", "LAST", "CNT", "UNIQUE", "PAVG", "INC", "RATE", "DUR",
				"INTEGRAL", "SPANAVG", "ARGMAX", "ARGMIN", "MEDIAN", "P90", "GROWTH", "START", "END", "FIRSTSEEN", "FALLS")
			flags := pick(t, "", "", "--align ", "--tz Europe/Oslo ") + pick(t, "", "", "", "--fold weekday ", "--fold month,hour ", "--by "+b+" ")
			stage = fmt.Sprintf("phi %s%s %s,%s", flags, pick(t, s.spans...), a, f)
			a += "." + f
		case "psi":
			f := pick(t, "SUM", "AVG", "MIN", "MAX", "CNT", "STDDEV", "UNIQUE", "MEDIAN", "CNT_DISTINCT")
			if stage = fmt.Sprintf("psi --by %s %s,%s", b, a, f); pick(t, true, false) {
				stage, b = fmt.Sprintf("psi COUNT %s,%s", a, f), "COUNT"
			}
			a += "." + f
		}
		if stages = append(stages, stage); !strings.HasPrefix(a, "COUNT") && b == "COUNT" && pick(t, true, false) {
			a, b = b, a
		}
	}
	return strings.Join(append(stages, pick(t, "nu", "nu time key @op "+a+" "+b, "nu --sort "+a+" time key "+a, "nu --all time key @op "+a, "nu --last time key "+a+" "+b)), " | ")
}

func TestSplitPipelinesPrintThePlainTable(t *testing.T) {
	testbin.Dir(t)
	streamtest.Check(t, func(rt *rapid.T) {
		s, dir := pick(rt, scales...), t.TempDir()
		events := streamtest.WithOutages(rt, streamtest.HistoryOf(rt, streamtest.Rules(rt), drawRecord))
		if !slices.ContainsFunc(events, func(e *stream.Event) bool { return e.Op.HasKey() }) {
			rt.Skip("no history")
		}
		for _, e := range events {
			e.Time = s.at(e.Time)
		}
		streamtest.Must(rt, os.WriteFile(filepath.Join(dir, "history"), []byte(streamtest.Text(rt, events)), 0o600))
		run := func(script string) (string, error) {
			output, err := testbin.Shell(t, dir, script).Output()
			lines := strings.Split(string(output), "\n")
			if strings.Contains(script, "nu --all") { // order within an instant is not promised
				slices.Sort(lines)
			}
			return strings.Join(lines, "\n"), err
		}
		pipeline := drawPipeline(rt, s)
		want, err := run("deltapipe append < history && " + pipeline)
		if err != nil {
			rt.Skip("its results would overwrite each other")
		}
		for _, split := range []string{"time", "key"} {
			split = fmt.Sprintf("deltapipe run --split %s --parts %d %s", split, pick(rt, 2, 3, 5, 1, 9), shell.Quote(pipeline))
			if got, err := run(split); err != nil || got != want {
				explained, _ := run(split + " --explain 2>&1")
				rt.Fatalf("%s: %v\n%s\ngot:\n%s\nwant:\n%s\nhistory:\n%s", split, err, explained, got, want, streamtest.Text(rt, events))
			}
		}
	})
}
