package expression_test

import (
	"runtime"
	"strings"
	"testing"

	"github.com/deltapipe/deltapipe/internal/model/expression"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
)

func recordOf(text string) *record.Record {
	r := &record.Record{Key: "r:1"}
	r.Replace(record.Fields([]byte(text)))
	return r
}

func valueOf(t *testing.T, source string, r *record.Record) ([]byte, error) {
	t.Helper()
	x, err := expression.Compile(source, 0)
	streamtest.Must(t, err)
	return evaluate(x, r)
}

func TestWhatGoesOverALimitIsRefusedByName(t *testing.T) {
	r := recordOf(`{"a":[1,2],"s":"xy","n":2000000000}`)
	const doubled, long = "reduce(1..40, [#acc, #acc], a)", "repeat(s, 500000)"
	for source, want := range map[string]string{
		"len(map(1..100000, repeat(s,100000)))":       "goes over",
		"repeat(s, 1e18) ?? 0":                        "repeat goes over",
		"len(reduce(1..40, #acc + #acc, s))":          "+ goes over",
		"len(reduce(1..40, concat(#acc, #acc), a))":   "concat goes over",
		"len(reduce(1..90, toBase64(#acc), s))":       "toBase64 goes over",
		"len(reduce(1..90, toJSON(#acc), s))":         "toJSON goes over",
		doubled:                                       "a list goes over",
		"reduce(1..300, [#acc], 0)":                   "deeper than the limit of 256",
		"reduce(1..22, #acc * #acc, n)":               "limit of 1000 digits",
		"reduce(1..22, #acc * #acc, 0.1)":             "limit of 1000 digits",
		"1." + strings.Repeat("0", 900) + "1 ** 1024": "** goes over",
		"len(1..n)":                                           "a range goes over",
		"len(-9e18..9e18)":                                    "a range goes over",
		"any(1..9999, any(1..9999, # < 0))":                   "goes over",
		"len(map(1..900000, ({a: #})))":                       "goes over",
		"replace(" + long + `, "", ` + long + ")":             "replace goes over",
		"join(map(1..999, s), " + long + ")":                  "join goes over",
		`split(repeat(s, 5000000), "")`:                       "split goes over",
		long + ` matches "(x|y){1000}z"`:                      "matches goes over",
		`s matches repeat("x{1000}", 1000)`:                   "the pattern is over the limit",
		"reduce(1..9999, #acc[2:], " + long + ")":             "a slice goes over",
		"reduce(1..9999, len(#acc) ? #acc : 0, " + long + ")": "len goes over",
	} {
		if testing.Short() && strings.Contains(source, "1..9") { // each uses up a budget, step by step
			continue
		}
		if got, err := valueOf(t, source, r); err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), "r:1: ") {
			t.Errorf("%.80s: got %.40s, %v; want %s", source, got, err, want)
		}
	}
}

func TestTheTextHasLimits(t *testing.T) {
	for source, want := range map[string]string{
		strings.Repeat("(", 50_000) + "1":                   "nested more than 1000 deep",
		strings.Repeat("!", 100_000) + "1":                  "nested more than 1000 deep",
		`"` + strings.Repeat("x", 200_000) + `"`:            "128 KiB",
		`s matches "` + strings.Repeat("x{999}", 999) + `"`: "the pattern is over the limit",
	} {
		if _, err := expression.Compile(source, 0); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20s: got %.100v; want %s", source, err, want)
		}
	}
}

func TestEachRecordHasABudgetOfItsOwn(t *testing.T) {
	x, _ := expression.Compile(`len(repeat("x", n))`, 0)
	for _, n := range []string{"40000000", "40000000", "90000000", "40000000"} {
		if got, err := evaluate(x, recordOf(`{"n":`+n+`}`)); (string(got) == n) != (n[0] == '4') || (err == nil) != (n[0] == '4') {
			t.Errorf("%s: got %s, %v", n, got, err)
		}
	}
}

func TestALongArrayIsReadInPlace(t *testing.T) {
	const length = 4_000_000
	r := recordOf(`{"a":[` + strings.Repeat("0,", length-1) + `7]}`)
	for source, want := range map[string]string{
		"len(a)": "4000000", "sum(a)": "7", "max(a)": "7", "1 in a": "false", "7 in a": "true", "a[-1]": "7", "last(a)": "7", "a != null": "true",
		"any(a, # > 1)": "true", "sort(a)": "",
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		got, err := valueOf(t, source, r)
		runtime.ReadMemStats(&after)
		if used := after.TotalAlloc - before.TotalAlloc; string(got) != want || (err != nil) != (want == "") || want != "" && used > length {
			t.Errorf("%s: got %s, %v in %d bytes; want %s", source, got, err, used, want)
		}
	}
}
