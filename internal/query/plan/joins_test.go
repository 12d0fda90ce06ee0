package plan_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/deltapipe/deltapipe/internal/model/partition"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/internal/query/plan"
	"github.com/deltapipe/deltapipe/internal/query/runner"
	"github.com/deltapipe/deltapipe/internal/testkit/dbtest"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

// withPartners adds records that come, change and go now and then, and that busy records name by their values.
// Their classes sort before and after that of the busy ones.
func withPartners(t *rapid.T, busy []*stream.Event) (events []*stream.Event) {
	random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "partners"), 0))
	ids, live, rarity := []string{"0", "1", "7", "1.1", "5"}, map[string]bool{}, pick(t, 10, 100, 10_000)
	for i, line := range busy {
		events = append(events, line)
		if !line.Op.HasKey() || i > 20 && random.IntN(rarity) > 0 {
			continue
		}
		e := &stream.Event{Time: line.Time, Op: stream.Update, Key: []string{"Game:", "Team:"}[random.IntN(2)] + ids[random.IntN(len(ids))]}
		for _, name := range []string{"g", "h", "d"}[:2+random.IntN(2)] {
			e.Set = append(e.Set, stream.Attr{Name: name, Value: []byte(ids[random.IntN(len(ids))])})
		}
		if !live[e.Key] {
			e.Op, live[e.Key] = stream.Create, true
		} else if random.IntN(5) == 0 {
			e.Op, e.Set, live[e.Key] = stream.Delete, nil, false
		}
		events = append(events, e)
	}
	return events
}

func TestJoinsGiveTheSameResultsForRunsAsForLines(t *testing.T) {
	streamtest.Check(t, func(rt *rapid.T) {
		events, dir := withPartners(rt, drawBusy(rt)), t.TempDir()
		rules, err := partition.Parse("ETF")
		streamtest.Must(rt, err)
		streamtest.Must(rt, dbtest.ToFormat1(store(rt, filepath.Join(dir, "rows"), events, len(events)/2, rules).Place))
		streamtest.Must(rt, store(rt, filepath.Join(dir, "columns"), events, len(events)/2, rules).Compact())
		table := filepath.Join(dir, "table")
		row := &stream.Event{Time: events[0].Time, Op: stream.State, Key: "Site:1", Set: []stream.Attr{{Name: "g", Value: []byte("7")}}}
		streamtest.Must(rt, os.WriteFile(table, []byte(streamtest.Text(rt, slices.Concat(events[:1], []*stream.Event{row}, events[len(events)-1:]))), 0o600))
		length := (events[len(events)-1].Time - streamtest.Start) / stream.Second
		for range 2 {
			from := (streamtest.Start + pick(rt, 0, length/3)*stream.Second).String()
			text := "tau " + pick(rt, from, from, from, "--at "+from) + pick(rt, "", "", " | sigma 'c!=1'", " | pi --keep 'b=c+1'", " | pi --unnest 'e=[1,2]' --keep") +
				" | chi " + pick(rt, "Game g --on b", "Team g --on b --inner", "Team --on c", "Game g --on kind", "Team g --on b=h", "Game --on b=h --on kind=d --inner",
				"Team g --on b=h --asof", "Site g --on b --from "+table, "Game h --on h | chi Team g --on b", "Game g --on h | chi Team --on b --as t | pi g=t.g c") +
				pick(rt, "", " | sigma 'g>c'") + pick(rt, "", " | phi all g,INTEGRAL c,CNT", " | phi all g,CNT c,MAX", fmt.Sprintf(" | phi s%d --by g c,SUM", 1+length/3))
			pipeline, err := plan.Parse(text)
			streamtest.Must(rt, err)
			streamtest.Must(rt, pipeline.Check())
			compareConfigurations(rt, dir, pipeline, "columns")
			if strings.Contains(text, "phi") && !strings.Contains(text, "--at") {
				compareDealt(rt, filepath.Join(dir, "columns"), append(pipeline, operator.Call{Name: "nu"}))
			}
		}
	})
}

func compareDealt(t *rapid.T, dir string, pipeline plan.Pipeline) {
	var whole, dealt strings.Builder
	pipeline[0] = pipeline[0].With("db", dir)
	refusal := runner.RunHere(t.Context(), pipeline, runner.Output{Text: &whole}, io.Discard)
	p, err := runner.Query{Pipeline: pipeline, Sites: []plan.Site{{Dir: dir}}, Split: plan.Dealt, Parts: 3, Engine: runner.Local{}}.Plan(t.Context())
	streamtest.Must(t, err)
	err = runner.Run(t.Context(), runner.Local{}, p, runner.Output{Text: &dealt}, io.Discard)
	if (err == nil) != (refusal == nil) || err == nil && dealt.String() != whole.String() {
		t.Fatalf("%s\n%v\n%s\nwant %v\n%s", p, err, &dealt, refusal, &whole)
	}
}

func TestPartnersAreNotReducedInEveryTask(t *testing.T) {
	for text, want := range map[string]int{
		"tau | chi node zone | phi all cpu,PAVG | psi cpu.PAVG,SUM":           2,
		"tau | phi all cpu,PAVG zone,LAST | chi node zone | psi cpu.PAVG,SUM": 1,
	} {
		pipeline, err := plan.Parse(text)
		streamtest.Must(t, err)
		if got := pipeline[1:].Apart(true); got != want {
			t.Errorf("%s: the tasks get %d calls, want %d", text, got, want)
		}
	}
}
