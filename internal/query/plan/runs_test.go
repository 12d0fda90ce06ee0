package plan_test

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/deltapipe/deltapipe/internal/model/partition"
	"github.com/deltapipe/deltapipe/internal/query/plan"
	"github.com/deltapipe/deltapipe/internal/testkit/dbtest"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

// drawBusy draws numbers that change all the time, so that the log has long runs:
// of a few records in any order, of some that each have their own pace, or of many that are polled together.
func drawBusy(t *rapid.T) []*stream.Event {
	const paced = 12
	random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
	records, step, a := pick(t, 4, 4, 4, paced, paced, 400), pick(t, stream.Second, stream.Second/8, 1200*stream.Second), pick(t, "a", "a", "a.n")
	usual := pick(t, []string{"0", "1", "2", "7", "-3"}, []string{"1.1", "1.10", "1", "1.00", "-0.25"}, []string{"9999999999999999", "-9999999999999998", "5"})
	odd := []string{`"7"`, "null", "1e3", "-0", `"x"`, "0.123456789012345678901", "[1]"}
	events, now, live := []*stream.Event{stream.NewBegin(streamtest.Start, "", false)}, streamtest.Start, map[int]bool{}
	due := random.Perm(paced)
	for line := range 600 + 6*records {
		record := line % records
		if records < paced {
			record = random.IntN(records)
		}
		if records == paced {
			record = slices.Index(due, slices.Min(due))
			now, due[record] = streamtest.Start+step*stream.Time(1+due[record]), due[record]+paced+record
		} else if record == 0 {
			now += step * stream.Time(1+random.IntN(3))
		}
		e := &stream.Event{Time: now, Op: stream.Update, Key: fmt.Sprint("Player:", record)}
		for _, name := range []string{a, "b", "c", "d"} {
			if random.IntN(3) > 0 {
				e.Set = append(e.Set, stream.Attr{Name: name, Value: []byte(usual[random.IntN(len(usual))])})
			}
		}
		e.Set = append(e.Set, stream.Attr{Name: "seen", Value: fmt.Append(nil, line)})
		switch chance := random.IntN(200 + 4*records); {
		case !live[record]:
			e.Op, live[record] = stream.Create, true
		case chance < 4:
			e.Set[0].Value = []byte(odd[random.IntN(len(odd))])
		case chance < 6:
			e.Set = append(e.Set, stream.Attr{Name: "kind", Value: fmt.Append(nil, chance)})
		case chance == 6:
			e.Set = []stream.Attr{{Name: "b.hides", Value: []byte("1")}}
		case chance < 10:
			e.Set, e.Unset = nil, []string{[]string{a, "b", "b.hides"}[chance-7]}
		case chance == 10:
			e.Op, e.Set, live[record] = stream.Delete, nil, false
		}
		events = append(events, e)
	}
	return append(events, &stream.Event{Time: now, Op: stream.End})
}

func TestRunsGiveTheSameResultsAsLines(t *testing.T) {
	streamtest.Check(t, func(rt *rapid.T) {
		events, dir := drawBusy(rt), t.TempDir()
		rules, err := partition.Parse(pick(rt, "ETF", "EAV"))
		streamtest.Must(rt, err)
		streamtest.Must(rt, dbtest.ToFormat1(store(rt, filepath.Join(dir, "rows"), events, len(events)/2, rules).Place))
		streamtest.Must(rt, store(rt, filepath.Join(dir, "columns"), events, len(events)/2, rules).Compact())
		length := (events[len(events)-1].Time - streamtest.Start) / stream.Second
		for range 3 {
			from, span := streamtest.Start+rapid.SampledFrom([]stream.Time{0, length / 3}).Draw(rt, "from")*stream.Second, 1+length/pick[stream.Time](rt, 2, 9)
			text := "tau " + from.String() + pick(rt, "", fmt.Sprintf(" s%d", 1+length/2)) + pick(rt, "", "", " | sigma 'kind!=4'", " | sigma 'b>0'", " | sigma 'd>=c'", " | sigma --static 'b>0'") +
				pick(rt, "", "", " | pi a b", " | pi a.n b d", " | pi b 'a=c/d'", " | pi c b 'a=c/d' | pi a b | sigma 'b!=1'", " | pi --keep 'b=c>1 ? d : null' --drop c", " | pi --keep 'b=c+d' | sigma 'b<7'") +
				" | phi " + pick(rt, "all", "all --fold hour", fmt.Sprintf("s%d", span), fmt.Sprintf("s%d --every s%d", 2*span, span))
			for range 2 {
				text += " " + pick(rt, "a", "a", "a.n", "b", "b") + "," + pick(rt, "PAVG", "INTEGRAL", "SPANAVG", "SUM", "AVG", "MIN", "MAX", "ARGMIN", "ARGMAX", "CNT", "DUR", "LAST", "P50", "INC", "START", "END", "LASTSEEN", "RISES", "STDDEV")
			}
			pipeline, err := plan.Parse(text + pick(rt, "", " | nu --format jsonl"))
			streamtest.Must(rt, err)
			if pipeline.Check() == nil {
				compareConfigurations(rt, dir, pipeline, "columns")
			}
		}
	})
}
