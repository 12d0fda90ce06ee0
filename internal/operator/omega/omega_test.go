package omega_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os/exec"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/internal/operator/omega"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/internal/testkit/testbin"
	"github.com/deltapipe/deltapipe/stream"
)

// callOf reads words without spaces, where a flag with a value is --flag=value.
func callOf(words string) operator.Call {
	call := operator.Call{Name: "omega"}
	for _, word := range strings.Fields(words) {
		flag, isFlag := strings.CutPrefix(word, "--")
		if name, value, hasValue := strings.Cut(flag, "="); !isFlag {
			call.Args = append(call.Args, word)
		} else if hasValue {
			call = call.With(name, value)
		} else {
			call = call.WithSwitch(name)
		}
	}
	return call
}

func run(t streamtest.T, words string, events []*stream.Event) []streamtest.Step {
	return streamtest.Replay(streamtest.Run(t, events, func(out stream.Sink) (stream.Sink, error) {
		op, err := omega.Definition.New(callOf(words), operator.Env{Out: out, Warn: fault.Quiet})
		return op.Sink, err
	}))
}

func finalState(t streamtest.T, words string, events []*stream.Event) streamtest.State {
	steps := run(t, words, events)
	return steps[len(steps)-1].State
}

func checkpoint(t streamtest.T, state streamtest.State) []*stream.Event {
	text := `{"t":0,"op":"begin","v":1,"names":["g","n","x"]}` + "\n"
	for key, record := range state {
		text += fmt.Sprintf(`{"t":0,"op":"state","key":%s,"set":%s}`+"\n", streamtest.Encode(key), streamtest.Encode(record))
	}
	return streamtest.Parse(t, text+`{"t":0,"op":"end"}`+"\n")
}

func TestResultsAreThoseOfDuckDB(t *testing.T) {
	testbin.Long(t)
	testbin.Need(t, "duckdb")
	random, state := rand.New(rand.NewPCG(1, 2)), streamtest.State{}
	var tuples []string
	for i := range 60 {
		record := map[string]any{"g": random.IntN(3), "n": random.IntN(12), "x": random.IntN(40) - 9}
		record["d"] = fmt.Sprintf("2024-%02d-%02d %02d:00:00", 1+random.IntN(3), 27+random.IntN(3), random.IntN(24))
		record[[]string{"n", "x", "d", "y", "y", "y", "y", "y"}[random.IntN(8)]] = nil
		record["nx"], record["xi"] = []any{record["n"], record["x"]}, []any{record["x"], strconv.Itoa(i * 7 % 60)}
		key := fmt.Sprintf("r:%02d", i)
		state[key] = record
		tuples = append(tuples, fmt.Sprintf("('%s', %v, %v, %v, try_cast('%v' AS TIMESTAMP))", key, record["g"], record["n"], record["x"], record["d"]))
	}
	const byKey = "PARTITION BY g ORDER BY n, key"
	cases := [][2]string{
		{"--order=n,DESC v=RANK", "rank() OVER (ORDER BY n DESC)"},
		{"--order=n,DESC,NULLS_FIRST --order=x v=DENSE_RANK", "dense_rank() OVER (ORDER BY n DESC NULLS FIRST, x)"},
		{"--by=g --order=n v=ROW_NUMBER", "row_number() OVER (" + byKey + ")"},
		{"--by=g --order=n v=PERCENT_RANK", "percent_rank() OVER (PARTITION BY g ORDER BY n)"},
		{"--by=g%2 --order=n v=CUME_DIST", "cume_dist() OVER (PARTITION BY g%2 ORDER BY n)"},
		{"--by=g --order=n v=NTILE,7", "ntile(7) OVER (" + byKey + ")"},
		{"--by=g --order=n v=NTILE,99", "ntile(99) OVER (" + byKey + ")"},
		{"--by=g --order=n v=x,LAG,2", "lag(x, 2) OVER (" + byKey + ")"},
		{"--by=g --order=n v=x,LEAD", "lead(x) OVER (" + byKey + ")"},
		{"--by=g --order=n v=x,DIFF", "x - lag(x) OVER (" + byKey + ")"},
		{"--by=g --order=n v=d,DIFF", "epoch(d - lag(d) OVER (" + byKey + "))"},
		{"--by=n v=x,SHARE", "x / nullif(sum(x) OVER (PARTITION BY n), 0)"},
	}
	for frame, over := range map[string]string{
		"--order=n --rows=-3..0":              "n, key ROWS 3 PRECEDING",
		"--order=n --rows=2..":                "n, key ROWS BETWEEN 2 FOLLOWING AND UNBOUNDED FOLLOWING",
		"--order=n --rows=-5..-2":             "n, key ROWS BETWEEN 5 PRECEDING AND 2 PRECEDING",
		"--order=n --range=..0":               "n",
		"--order=n --range=-2..1":             "n RANGE BETWEEN 2 PRECEDING AND 1 FOLLOWING",
		"--order=n,DESC --range=-3..-1":       "n DESC RANGE BETWEEN 3 PRECEDING AND 1 PRECEDING",
		"--order=n,NULLS_FIRST --range=-1..2": "n NULLS FIRST RANGE BETWEEN 1 PRECEDING AND 2 FOLLOWING",
		"--order=d --range=-1d..0":            "d RANGE INTERVAL 1 DAY PRECEDING",
		"--order=d,DESC --range=0..1mo":       "d DESC RANGE BETWEEN CURRENT ROW AND INTERVAL 1 MONTH FOLLOWING",
	} {
		functions := map[string]string{"CNT": "count(*)", "x,CNT": "count(x)", "x,AVG": "avg(x)", "x,MIN": "min(x)", "x,MEDIAN_CONT": "median(x)", "x,STDDEV": "stddev_pop(x)"}
		functions["x,CNT_DISTINCT"], functions["nx,CORR"] = "count(DISTINCT x)", "corr(n, x)"
		functions["xi,ARGMIN"], functions["xi,ARGMAX"] = "arg_min(x, key[3:]::INT * 7 % 60)", "arg_max(x, key[3:]::INT * 7 % 60)"
		if strings.Contains(frame, "--rows") {
			functions["x,FIRST"], functions["x,LAST"] = "first_value(x)", "last_value(x)"
		}
		for ours, theirs := range functions {
			cases = append(cases, [2]string{"--by=g " + frame + " v=" + ours, theirs + " OVER (PARTITION BY g ORDER BY " + over + ")"})
		}
	}
	var columns []string
	for _, c := range cases {
		columns = append(columns, c[1])
	}
	duckdb := exec.Command("duckdb", "-list", "-noheader")
	duckdb.Stdin = strings.NewReader(fmt.Sprintf("SELECT json_group_object(key, [if(isnan(e), NULL, e) FOR e IN v]) FROM (SELECT key, [%s]::DOUBLE[] AS v FROM (VALUES %s) t(key, g, n, x, d));",
		strings.Join(columns, ","), strings.ReplaceAll(strings.Join(tuples, ","), "<nil>", "NULL")))
	answer, err := duckdb.CombinedOutput()
	var want map[string][]*float64
	if err != nil || json.Unmarshal(answer, &want) != nil || len(want) != len(state) {
		t.Fatalf("duckdb: %v: %s", err, answer)
	}
	for i, c := range cases {
		got := finalState(t, c[0], checkpoint(t, state))
		for key, results := range want {
			text := streamtest.Encode(got[key].(map[string]any)["v"])
			var v *float64
			streamtest.Must(t, json.Unmarshal([]byte(text), &v))
			if (v == nil) != (results[i] == nil) || v != nil && math.Abs(*v-*results[i]) > 1e-6 {
				t.Errorf("omega %s gives %s %s, and %s gives %s", c[0], key, text, c[1], streamtest.Encode(results[i]))
			}
		}
	}
}

func TestResultsFollowTheRecords(t *testing.T) {
	streamtest.Check(t, func(t *rapid.T) {
		events := streamtest.HistoryOf(t, streamtest.Rules(t), func(t *rapid.T) map[string]any {
			record := map[string]any{}
			for _, name := range []string{"g", "n", "x"} {
				if v := rapid.SampledFrom([]any{nil, json.Number("1"), json.Number("2"), "3", "10"}).Draw(t, name); v != nil {
					record[name] = v
				}
			}
			return record
		})
		events[0].Extra = append(events[0].Extra, stream.Attr{Name: "names", Value: []byte(`["g","n","x"]`)})
		words := rapid.SampledFrom([]string{
			"--order=n,DESC RANK x,LAG", "--by=g --order=n --top=1 x,SHARE", "--order=x --top=2", "--by=g n=x,MAX CNT", "--order=n --range=-1..0 x,MEDIAN",
		}).Draw(t, "call")
		got := map[stream.Time]streamtest.State{}
		for _, step := range run(t, words, events) {
			got[step.Time] = step.State
		}
		steps, current := streamtest.Replay(events), streamtest.State{}
		for i, step := range steps {
			if i+1 < len(steps) && steps[i+1].Time == step.Time {
				continue
			}
			if state, changed := got[step.Time]; changed {
				current = state
			}
			if want := finalState(t, words, checkpoint(t, step.State)); len(current)+len(want) > 0 && !reflect.DeepEqual(current, want) {
				t.Fatalf("at %v the records are %v, and computed afresh %v", step.Time, current, want)
			}
		}
		if last := finalState(t, words+" --last", events); len(current)+len(last) > 0 && !reflect.DeepEqual(current, last) {
			t.Fatalf("the records end as %v, and with --last as %v", current, last)
		}
	})
}

// CNT needs every row, so with it no row goes to a reserve.
func TestTheTopOfManyRecordsNeedsOnlyTheFirstRows(t *testing.T) {
	random, text := rand.New(rand.NewPCG(3, 4)), `{"t":0,"op":"begin","v":1}`+"\n"
	for i := range 1200 {
		id := random.IntN(60)
		if random.IntN(9) < i/150 {
			text += fmt.Sprintf(`{"t":%d,"op":"delete","key":"r:%d"}`+"\n", i/3, id)
		} else {
			text += fmt.Sprintf(`{"t":%d,"op":"create","key":"r:%d","set":{"g":%d,"n":%d}}`+"\n", i/3, id, random.IntN(2), random.IntN(30))
		}
	}
	events := streamtest.Parse(t, text+`{"t":400,"op":"end"}`+"\n")
	tops := func(words string) map[stream.Time]string {
		byTime := map[stream.Time]string{}
		var last string
		for _, step := range run(t, "--by=g --order=n --top=3 RANK n,DIFF "+words, events) {
			top := map[string]any{}
			for key, record := range step.State {
				top[key] = []any{record.(map[string]any)["RANK"], record.(map[string]any)["n.DIFF"]}
			}
			if spelled := streamtest.Encode(top); spelled != last {
				byTime[step.Time], last = spelled, spelled
			}
		}
		return byTime
	}
	if got, want := tops(""), tops("CNT"); len(want) < 50 || !maps.Equal(got, want) {
		t.Errorf("got %v\nwant %v", got, want)
	}
}

// With --last the rows are seated for good, so most are dropped as they come.
func TestDroppedRowsStillCountForTheirGroup(t *testing.T) {
	random, state := rand.New(rand.NewPCG(5, 6)), streamtest.State{}
	for id := range 300 {
		state[fmt.Sprint("r:", id)] = streamtest.Decode(fmt.Appendf(nil, `{"g":%d,"n":%d,"x":%s}`, random.IntN(3), random.IntN(40), []string{"1", "2.5", "7", "null", `"9"`}[random.IntN(5)]))
	}
	events := checkpoint(t, state)
	for _, functions := range []string{"", "RANK x,LAG", "x,SHARE CNT x,MEDIAN x,UNIQUE x,MIN x,STDDEV", "PERCENT_RANK", "--rows=0..5 x,SUM"} {
		words := "--by=g --order=n,DESC --top=3 " + functions
		if got, want := finalState(t, words+" --last", events), finalState(t, words, events); len(want) != 9 || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v\nwant %v", words, got, want)
		}
	}
}

func TestMistakesNameTheCure(t *testing.T) {
	for words, want := range map[string]string{
		"":                                "name a function",
		"RANK":                            "needs --order",
		"--top=3":                         "needs --order",
		"--order=n x,RANK":                "expected RANK",
		"--order=n LAG":                   "expected PATH,LAG[,N]",
		"SUM":                             "expected PATH,SUM",
		"x,SUM,2":                         "expected PATH,SUM",
		"--order=n NTILE":                 "expected NTILE,N",
		"--order=n NTILE,0":               "1 or more",
		"x,PAVG":                          "no such function",
		"--order=@time x,LAG":             "add --all",
		"--order=n --rows=7 x,SUM":        "expected FROM..TO",
		"--order=n --rows=6..0 x,SUM":     "ends before it starts",
		"--order=n --range=-1d..-7d CNT":  "ends before it starts",
		"--order=n --range=-7d..-1 CNT":   "two durations",
		"--order=n --rows=-1..0 RANK":     "need a function such as",
		"--order=n x,LAG x,LAG,2":         "would overwrite",
		"--order=n --last --all x,LAG":    "use one of them",
		"--order=n --rows=-1d..0 x,FIRST": "number of rows",
	} {
		if _, err := omega.Definition.Describe(callOf(words)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("omega %s: got %v, want %q", words, err, want)
		}
	}
}
