package runner_test

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/deltapipe/deltapipe/internal/base/shell"
	"github.com/deltapipe/deltapipe/internal/testkit/testbin"
)

// manyRecords returns a history with enough records for their keys to be numbered
// early, and for run to deal them out unasked. They change, go and return, and so do their sites.
func manyRecords() string {
	const records, sites, polls, start = 20_000, 30, 6, 1_700_000_000
	var text strings.Builder
	random, isLive := rand.New(rand.NewPCG(1, 2)), make([]bool, records)
	line := func(poll int, format string, args ...any) {
		fmt.Fprintf(&text, `{"t":%d,%s}`+"\n", start+600*poll, fmt.Sprintf(format, args...))
	}
	line(0, `"op":"begin","v":1`)
	for poll := range polls {
		for id := range records {
			switch n := random.IntN(1000); {
			case poll > 0 && random.IntN(6) > 0:
			case !isLive[id]:
				isLive[id] = true
				line(poll, `"op":"create","key":"m:%d","set":{"n":{"a":%d},"name":"%x","site":%d,"v":%d}`, id, n%5, random.Uint64(), n%(sites+2), n)
			case n%4 == 0:
				isLive[id] = false
				line(poll, `"op":"delete","key":"m:%d"`, id)
			default:
				line(poll, `"op":"update","key":"m:%d","set":{"name":"%x","v":%d.5}`, id, random.Uint64(), n)
			}
		}
		for id := 0; id < sites && poll%2 == 0; id++ {
			line(poll, `"op":"create","key":"site:%d","set":{"city":"c%d"}`, id, random.IntN(4))
		}
	}
	line(polls, `"op":"end"`)
	return text.String()
}

func TestRunAgreesWithPipesOnManyRecords(t *testing.T) {
	dir := t.TempDir()
	write(t, filepath.Join(dir, "history"), manyRecords())
	testbin.Output(t, dir, "deltapipe append <history && deltapipe compact")
	if sealed := testbin.Output(t, dir, "cat deltapipe.db/m/*.cols"); len(sealed) < 300<<10 {
		t.Fatalf("%d bytes are too few to be split", len(sealed))
	}
	queries := []string{
		"tau | chi site city --on site | lambda --by city | psi --by city CNT life.duration,SUM | nu --last city CNT life.duration.SUM",
		"tau | psi --by name v,MAX | nu --last name v.MAX",
		"tau | lambda --by v | omega --by n.a --order v,DESC --top 2 CNT v,SHARE v,MEDIAN | nu",
		"tau 1700000900 | phi m20 v,PAVG name,LAST | psi --by name.LAST v.PAVG,SUM | nu",
		"tau | epsilon v | nu --order diff --limit 20 time key diff",
		"tau --at 1700001900 | pi site v | psi --by site v,AVG | nu",
	}
	if testing.Short() {
		queries = queries[:1]
	}
	for _, query := range queries {
		want := testbin.Output(t, dir, query)
		if got := testbin.Output(t, dir, "GOMAXPROCS=5 deltapipe run "+shell.Quote(query)); got != want || strings.Count(want, "\n") < 5 {
			t.Errorf("%s\ngot %.500s\nwant %.500s", query, got, want)
		}
	}
}
