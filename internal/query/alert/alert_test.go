package alert_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/query/alert"
	"github.com/deltapipe/deltapipe/internal/query/plan"
	"github.com/deltapipe/deltapipe/internal/query/runner"
	"github.com/deltapipe/deltapipe/internal/testkit/dbtest"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

// A site is a database of hosts, with an alert on it.
type site struct {
	streamtest.T
	dir      string
	writer   *db.Writer
	pipeline plan.Pipeline
	polls    []poll
	// events are those of the pipeline's records.
	events []string
}

func newSite(t streamtest.T, dir, pipeline string) *site {
	s := &site{T: t, dir: dir, writer: db.NewWriter(dir+"/db", db.Options{Create: true, Disk: dbtest.QuickDisk{}, SealAfter: 2000})}
	var err error
	s.pipeline, err = plan.Parse(pipeline)
	streamtest.Must(t, err)
	s.pipeline[0] = s.pipeline[0].With("db", dir+"/db")
	return s
}

// poll gives each host a load, and deletes those for which it is negative. The next run commits that.
func (s *site) poll(name string, t stream.Time, loads ...int) {
	s.polls = append(s.polls, poll{name, t, slices.Clone(loads)})
}

type poll struct {
	class string
	time  stream.Time
	loads []int
}

func (s *site) commit() {
	streamtest.Must(s, s.writer.Update(func(tx *db.Tx) error {
		for _, p := range s.polls {
			class, err := tx.Class(p.class)
			streamtest.Must(s, err)
			for i, load := range p.loads {
				if key := fmt.Sprint(p.class, ":", i); load >= 0 {
					streamtest.Must(s, class.Put(p.time, key, fmt.Appendf(nil, `{"load":%d}`, load)))
				} else if class.Has(key) {
					streamtest.Must(s, class.Delete(p.time, key))
				}
			}
			streamtest.Must(s, class.Poll(p.time))
		}
		return nil
	}))
	s.polls = nil
}

func (s *site) run() error {
	s.commit()
	return alert.Run(context.Background(), alert.Options{Pipeline: s.pipeline, State: filepath.Join(s.dir, "state"), Warn: fault.Quiet, Deliver: func(line []byte) error {
		var e struct {
			Event, Key, Time string
			Value            any
		}
		streamtest.Must(s, json.Unmarshal(line, &e))
		if !strings.HasPrefix(e.Key, "@") {
			s.events = append(s.events, describe(e.Time, e.Event, e.Key, e.Value))
		}
		return nil
	}})
}

func describe(time, event, key string, value any) string {
	return fmt.Sprint(time, " ", key, " ", event, " ", streamtest.Encode(value))
}

// history returns the events that one query of the whole history shows before a time.
func (s *site) history(before stream.Time) (events []string) {
	var text strings.Builder
	streamtest.Must(s, runner.RunHere(context.Background(), s.pipeline, runner.Output{Text: &text}, io.Discard))
	steps, was := streamtest.Replay(streamtest.Parse(s, text.String())), map[string]any{}
	for i, step := range steps {
		if step.Time >= before || i+1 < len(steps) && steps[i+1].Time == step.Time {
			continue
		}
		at := clock.Format(step.Time, utc)
		for key, value := range step.State {
			if was[key] == nil {
				events = append(events, describe(at, "firing", key, value))
			}
		}
		for key, value := range was {
			if step.State[key] == nil {
				events = append(events, describe(at, "resolved", key, value))
			}
		}
		was = step.State
	}
	slices.Sort(events)
	return events
}

var utc, _ = clock.Zone("UTC")

var pipelines = []string{
	`tau | sigma 'load>1'`,
	`tau --where 'load>0' | pi 'twice=load*2'`,
	`tau | sigma --for 3m 'load>1'`,
	`tau | sigma --bridge 2m 'load>1'`,
	`tau | sigma --bridge 1m --for 4m 'load>0'`,
	`tau | sigma --static 'load>1'`,
	`tau | phi m5 load,PAVG | sigma 'load.PAVG>1.5'`,
	`tau | phi --align m4 load,MAX | sigma --for 5m 'load.MAX>2'`,
	`tau | phi m6 --every m2 load,MIN | sigma 'load.MIN>0'`,
	`tau | phi m2 load,MAX | phi m6 load.MAX,AVG | sigma 'load.MAX.AVG>2'`,
	`tau | phi m3 load,GROWTH | sigma 'load.GROWTH>2'`,
	`tau | psi load,SUM | sigma --for 2m 'load.SUM>3'`,
	`tau | sigma 'load>1' | psi --by load CNT`,
	`tau | omega --order load,DESC --top 1`,
	`tau | chi host load --ago 3m --as then | sigma 'load - then.load > 0'`,
	`tau | epsilon load | sigma change=changed`,
	`tau | epsilon --per 5m | psi CNT | sigma 'CNT>3'`,
	`tau | sigma 'load>1' | lambda --min 2m`,
	`tau | sigma --for 2m 'load>1' | lambda --min 11m`,
	`tau | lambda --per 5m | psi life.duration,MAX | sigma 'life.duration.MAX>300'`,
	`tau | sigma --for 2m 'load>1' | epsilon | pi change first gap`,
	`tau | phi m3 load,MAX | epsilon load.MAX | pi old new`,
	`tau | epsilon load | psi CNT | sigma 'CNT%3=0'`,
	`tau | phi m3 load,MAX | pi 'gain=load.MAX - prev(load.MAX)' | sigma 'gain>0'`,
}

func TestRunsAtAnyTimesGiveTheEventsOfTheWholeHistory(t *testing.T) {
	streamtest.Check(t, func(rt *rapid.T) {
		s := newSite(rt, t.TempDir(), rapid.SampledFrom(pipelines).Draw(rt, "pipeline"))
		now, loads := streamtest.Start+17*stream.Second, []int{0, 0}
		s.poll("host", now, loads...)
		streamtest.Must(rt, s.run())
		for range rapid.IntRange(5, 40).Draw(rt, "polls") {
			now += rapid.SampledFrom([]stream.Time{60, 60, 60, 60, 60, 60, 60, 61, 1500}).Draw(rt, "pause") * stream.Second
			if host := rapid.IntRange(0, 2).Draw(rt, "host"); host < len(loads) {
				loads[host] = rapid.SampledFrom([]int{3, 2, 1, 0, 3, -1}).Draw(rt, "load")
			}
			s.poll("host", now, loads...)
			if rapid.IntRange(0, 4).Draw(rt, "run") == 0 {
				streamtest.Must(rt, s.run())
			}
		}
		// After these steady polls, all that happened until the first of them is final.
		for n := range stream.Time(16) {
			s.poll("host", now+(n+1)*clock.Minute, loads...)
		}
		streamtest.Must(rt, s.run())
		end := now + clock.Minute
		got := slices.DeleteFunc(slices.Clone(s.events), func(event string) bool { return event >= clock.Format(end, utc) })
		if want := s.history(end); !slices.Equal(got, want) {
			rt.Fatalf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
	})
}

func TestARunReadsOnlyThePastThatItNeeds(t *testing.T) {
	for _, pipeline := range []string{pipelines[0], pipelines[4], pipelines[9], pipelines[11], pipelines[14], pipelines[17],
		"tau | epsilon load", "tau | phi s10 load,RATE | sigma 'load.RATE>0'", "tau | pi 'gain=load - prev(load)' | sigma 'gain>0'",
		"tau | epsilon --per 5m | psi CNT | sigma 'CNT>1'", "tau now-20m | epsilon load | psi CNT | sigma 'CNT>5'"} {
		s := newSite(t, t.TempDir(), pipeline)
		s.poll("dead", streamtest.Start, -1)
		poll := func(n int) { s.poll("host", streamtest.Start+stream.Time(n)*clock.Minute, n/10%4, n/10%4) }
		for n := range 200 {
			poll(n)
		}
		s.commit()
		old, err := filepath.Glob(filepath.Join(s.dir, "db", "host", "00000[1-3]-*"))
		if len(old) != 3 {
			t.Fatalf("the oldest segments are %v (%v)", old, err)
		}
		for _, path := range old {
			streamtest.Must(t, os.WriteFile(path, nil, 0o666))
		}
		streamtest.Must(t, s.run())
		s.events = nil
		for n := 200; n < 240; n++ {
			poll(n)
		}
		if err := s.run(); err != nil || len(s.events) == 0 {
			t.Errorf("%s gave %v and %v", pipeline, s.events, err)
		}
	}
}

func TestAConditionOnTheTimeIsJudgedAtEachPoll(t *testing.T) {
	s := newSite(t, t.TempDir(), fmt.Sprintf(`tau | sigma --for 2m '@time > %d'`, streamtest.Start/stream.Second+90))
	for n := range stream.Time(9) {
		s.poll("host", streamtest.Start+n*clock.Minute, 1)
		if n%3 != 1 {
			streamtest.Must(t, s.run())
		}
	}
	if want := []string{`2024-01-01T00:04:00Z host:0 firing {"load":1}`}; !slices.Equal(s.events, want) {
		t.Errorf("got %q, want %q", s.events, want)
	}
}

func TestPrevIsTheValueAtThePollBeforeWheneverTheRunsCome(t *testing.T) {
	const pipeline = `tau | pi 'gain=load - prev(load)' | pi 'bend=gain - prev(gain)' | sigma 'bend=0'`
	streamtest.Check(t, func(rt *rapid.T) {
		often, once := newSite(rt, t.TempDir(), pipeline), newSite(rt, t.TempDir(), pipeline)
		for n, load := range rapid.SliceOfN(rapid.IntRange(0, 2), 4, 9).Draw(rt, "loads") {
			for _, s := range []*site{often, once} {
				s.poll("host", streamtest.Start+stream.Time(n)*clock.Hour, load, 0)
			}
			streamtest.Must(rt, often.run())
			if n == 0 {
				streamtest.Must(rt, once.run())
			}
		}
		streamtest.Must(rt, once.run())
		if !slices.Equal(often.events, once.events) || len(once.events) == 0 {
			rt.Fatalf("got %q, want %q", often.events, once.events)
		}
	})
}

func TestALifeThatBeganBeforeAMovingWindowFiresOnce(t *testing.T) {
	s := newSite(t, t.TempDir(), `tau now-1h | lambda | pi life.duration`)
	for n, load := range []int{1, 1, 1, 1, -1, -1} {
		s.poll("host", streamtest.Start+stream.Time(n)*clock.Hour, load)
		streamtest.Must(t, s.run())
	}
	if want := []string{`2024-01-01T04:00:00Z host:0:1704067200 firing {"life":{"duration":14400}}`}; !slices.Equal(s.events, want) {
		t.Errorf("got %q, want %q", s.events, want)
	}
}
