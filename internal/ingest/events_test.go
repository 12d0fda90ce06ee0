package ingest_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/history/rewrite"
	"github.com/deltapipe/deltapipe/internal/ingest"
	"github.com/deltapipe/deltapipe/internal/ingest/source"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/partition"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/operator/tau"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

func events(options ingest.Options) ingest.Options {
	options.Events, options.Ignore = []string{"t"}, []string{"t", "id"}
	return options
}

func TestEventsAreSortedAcrossFiles(t *testing.T) {
	s := newSite(t)
	s.store(events(full), `{"t":3,"id":1,"y":3} {"t":1,"id":1,"x":1}`, ``, `{"t":2,"id":2} {"t":3,"id":1,"y":4}`)
	s.added(`1 create P:1 x=1`, `2 create P:2`, `3 update P:1 y=3 -x`, `3 update P:1 y=4`)
	s.store(events(ingest.Options{Patch: true}), `{"t":4,"id":1,"x":5}`)
	s.added(`4 update P:1 x=5`)
	s.warned()
}

func TestTotalsStartAtZeroAndOutliveAnExpiry(t *testing.T) {
	s, options := newSite(t), events(ingest.Options{Add: []string{"b"}, Count: []string{"n"}, Expire: seconds(10)})
	s.store(options, `{"t":1,"id":1,"b":0.1} {"t":2,"id":1,"b":"0.2"} {"t":3,"id":1,"b":null}`)
	s.added(`1 create P:1 b=0 n=0`, `1 update P:1 b=0.1 n=1`, `2 update P:1 b=0.3 n=2`, `3 update P:1 n=3`)
	s.store(options, `{"t":20,"id":2,"b":1}`)
	s.added(`13 delete P:1`, `20 create P:2 b=0 n=0`, `20 update P:2 b=1 n=1`)
	s.store(options, `{"t":21,"id":1,"b":1}`)
	s.added(`21 create P:1 b=0.3 n=3`, `21 update P:1 b=1.3 n=4`)
}

func TestABadEventRefusesItsFileUnlessSkipped(t *testing.T) {
	for line, reason := range map[string]string{
		`{"id":1}`:               "has no time",
		`{"t":"soon","id":1}`:    "is not a time",
		`{"t":3}`:                "has no id",
		`{"t":3,"id":1,"b":"x"}`: "--add needs a number",
		`{"t":-999999,"id":1}`:   "a week behind",
		`{"t":3,,}`:              "line 2",
	} {
		s, options := newSite(t), events(ingest.Options{Add: []string{"b"}})
		s.store(options, `{"t":1,"id":1,"b":0}`)
		s.added(`1 create P:1 b=0`)
		text := `{"t":2,"id":1,"b":1}` + "\n" + line + "\n" + `{"t":4,"id":1,"b":1}`
		s.refuses(reason, options, text)
		s.added()
		options.SkipBad = true
		s.store(options, text)
		s.added(`2 update P:1 b=1`, `4 update P:1 b=2`)
		s.warned(reason)
	}
}

// lines spells events such as 1a, for the time 1 and the id a.
func lines(events string) string {
	var text strings.Builder
	for event := range strings.FieldsSeq(events) {
		fmt.Fprintf(&text, `{"t":%s,"id":%q}`+"\n", event[:len(event)-1], event[len(event)-1:])
	}
	return text.String()
}

func TestEachEventOfALogCountsOnce(t *testing.T) {
	var long strings.Builder // than a class remembers
	for i := range 21_000 {
		fmt.Fprintf(&long, "%db ", 10+i)
	}
	for name, c := range map[string]struct {
		runs []string // with a | between files
		want int      // events of a
	}{
		"the same":                    {[]string{"1a 2a 2a", "1a 2a 2a"}, 3},
		"twice in one run":            {[]string{"1a 2a | 1a 2a | 1a 2a 3a"}, 3},
		"grown by an equal one":       {[]string{"1a 2a", "1a 2a 2a", "1a 2a 2a 3a"}, 4},
		"grown by a copy":             {[]string{"1a", "1a 1a"}, 2},
		"newest first":                {[]string{"2a 1a", "3a 2a 2a 1a"}, 4},
		"rotated":                     {[]string{"1a 2a", "1a 2a 3a | 4a", "4a 5a | 1a 2a 3a"}, 5},
		"its last lines":              {[]string{"1a 2a 3a", "2a 3a 4a", "4a 5a"}, 5},
		"a row put in":                {[]string{"1a 3a", "1a 2a 3a", "0a 1a 2a 3a"}, 4},
		"another's equal line":        {[]string{"1b 2a 3b", "1c 2a 3c"}, 2},
		"overlapping in one run":      {[]string{"1a 2a 3a | 2a 3a 4a | 4a 4b 5a"}, 5},
		"the newer one first":         {[]string{"3a 4a 5a | 1a 2a 3a"}, 5},
		"a part and the whole":        {[]string{"2a 4a | 1a 2a 3a 3b 3c 4a"}, 4},
		"two hosts in one run":        {[]string{"1b 2a 3b | 1c 2a 3c"}, 2},
		"two hosts' last lines":       {[]string{"1b 2b 3b", "1a 2a 3a", "2b 3b 4b 5b 6b 7b", "2a 3a 4a 5a 6a 7a"}, 7},
		"rotated among equal ones":    {[]string{"1a 2a 2a 2b", "2a 2c 3a"}, 5},
		"rotated in a busy second":    {[]string{"1a 1a 2a", "2a 3a 3a | 3a 3a 4a"}, 9},
		"a stretch, then all":         {[]string{"1b 2b 3b 4b 5b", "2a 3a", "1a 2a 3a 4a"}, 4},
		"a gap filled":                {[]string{"1a 2a 2b", "5b 5a 6a", "2a 2b 3a 4a 5b 5a"}, 6},
		"a line, then its stretch":    {[]string{"1a 2b 2a 2c", "2b", "2b 2a 3a"}, 3},
		"a log, then its start":       {[]string{"1a 2a 3a | 1a 2a"}, 3},
		"one line over, among others": {[]string{"1b 2b 3b 4b", "1a 2a", "2a 3a 4a"}, 4},
		"long, and a line of it":      {[]string{"1a 2a 3a " + long.String(), "2a"}, 3},
		"long and grown":              {[]string{"1a " + long.String(), "1a " + long.String() + "2a"}, 2},
		"long and another":            {[]string{"1a " + long.String(), "2a 1c"}, 2},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			for _, run := range c.runs {
				files := strings.Split(run, "|")
				for i, file := range files {
					files[i] = lines(file)
				}
				s.store(events(ingest.Options{Count: []string{"n"}}), files...)
			}
			s.holds("P:a", fmt.Sprintf(`{"n":%d}`, c.want))
			s.warned()
		})
	}
}

func TestSlicesOfLogsCountEachEventOnce(t *testing.T) {
	for seed := range uint64(40) {
		if testing.Short() && seed%4 > 0 {
			continue
		}
		random := rand.New(rand.NewPCG(seed, 5))
		s, stored := newSite(t), map[string]bool{}
		perSecond := 1 + random.IntN(10)
		for range 3 {
			files := make([]string, 1+random.IntN(3))
			for i := range files {
				host, from := random.IntN(2), 2*random.IntN(15)
				for n, to := from, from+2+2*random.IntN(15); n < to; n++ { // a single shared line can be refused
					line := fmt.Sprintf(`{"t":%d,"id":"a","host":%d,"line":%d}`+"\n", n/perSecond, host, n)
					files[i], stored[line] = files[i]+line, true
				}
			}
			s.store(ingest.Options{Events: []string{"t"}, Ignore: []string{"t", "id", "host", "line"}, Count: []string{"n"}}, files...)
		}
		s.holds("P:a", fmt.Sprintf(`{"n":%d}`, len(stored)))
	}
}

func TestAnySlicesCountEachEventOnceOrAreRefused(t *testing.T) {
	seeds := uint64(200)
	if testing.Short() {
		seeds = 10
	}
	for seed := range seeds {
		random := rand.New(rand.NewPCG(seed, 6))
		s, stored := newSite(t), map[string]bool{}
		hosts, perSecond := 1+random.IntN(2), 1+random.IntN(10)
		for range 3 {
			files := make([]string, 1+random.IntN(3))
			for i := range files {
				var slice []string
				host, from := random.IntN(hosts), random.IntN(15)
				for n, to := from, from+1+random.IntN(16-from); n < to; n++ {
					line := fmt.Sprintf(`{"t":%d,"id":"a","host":%d,"line":%d}`+"\n", n/perSecond, host, n)
					slice, stored[line] = append(slice, line), true
				}
				if random.IntN(5) == 0 {
					slices.Reverse(slice)
				}
				files[i] = strings.Join(slice, "")
			}
			err := s.run(ingest.Options{Events: []string{"t"}, Ignore: []string{"t", "id", "host", "line"}, Count: []string{"n"}}, files...)
			if err != nil && strings.Contains(err.Error(), "may count twice") {
				break
			}
			streamtest.Must(t, err)
			s.holds("P:a", fmt.Sprintf(`{"n":%d}`, len(stored)))
		}
		if t.Failed() {
			t.Fatal("seed", seed)
		}
	}
}

func TestAKnownLogMayStillShareItsFirstLineWithAnotherSlice(t *testing.T) {
	s, options := newSite(t), events(ingest.Options{Count: []string{"n"}})
	s.store(options, lines("3b 3a"))
	s.store(options, lines("3d 3e"))
	s.refuses("may count twice", options, lines("3a 3c 3d 3e"))
	options.SkipBad = true
	s.store(options, lines("3a 3c 3d 3e"))
	s.holds("P:a", `{"n":1}`)
	s.holds("P:c", `{"n":1}`)
}

func TestLogsThatAgreeOnlyInPartAreRefused(t *testing.T) {
	for cure, want := range map[string]string{"--force": `{"n":6}`, "--skip-bad": `{"n":3}`} {
		s, options := newSite(t), events(ingest.Options{Count: []string{"n"}})
		s.store(options, lines("1a 2b 3a 4b 5a"))
		s.refuses(cure, options, lines("1a 2c 3a 4c 5a"))
		options.Force, options.SkipBad = cure == "--force", cure == "--skip-bad"
		s.store(options, lines("1a 2c 3a 4c 5a"))
		s.holds("P:a", want)
	}
}

// forget leaves the class with only its history: as an earlier release does, or as it is once many more events have come.
func (s *site) forget(asRelease bool) {
	streamtest.Must(s.t, s.book().Update(func(tx ledger.Tx) error {
		class, err := tx.Class("P")
		if logs := class.Notes.Logs; asRelease {
			class.Notes.Logs = nil
		} else {
			logs.Since, logs.Recent, logs.Marks = class.Meta.Clock, nil, nil
		}
		return err
	}))
}

func TestALogFromBeforeTheClassRememberedIsResumed(t *testing.T) {
	s, options := newSite(t), events(ingest.Options{Count: []string{"n"}})
	s.store(options, lines("1a 2a"))
	s.forget(true)
	s.store(options, lines("1a 2a 2a"))
	s.store(options, lines("1a 2a 2a 3a"))
	s.holds("P:a", `{"n":4}`)
	s.warned()
}

func TestTheHistoryShowsOldEvents(t *testing.T) {
	log := []string{
		`{"t":1,"id":1,"b":0.5,"x":{"y":1}}`, `{"t":2,"id":1,"b":2}`, `{"t":2,"id":1,"b":2}`, `{"t":2,"id":2,"b":0}`, `{"t":3,"id":2}`,
		`{"t":4,"id":1,"op":"d"}`, `{"t":4,"id":3,"op":"d"}`, `{"t":5,"id":1,"b":1e2,"z":null}`, `{"t":6,"id":2,"b":1}`,
	}
	for _, options := range []ingest.Options{
		{DeleteWhen: "op=d"},
		{DeleteWhen: "op=d", Add: []string{"b"}},
		{DeleteWhen: "op=d", Add: []string{"b"}, Count: []string{"n.all"}, Expire: seconds(2)},
		{DeleteWhen: "op=d", Add: []string{"b"}, Patch: true},
		{IDs: []string{"@counter"}},
	} {
		s, options := newSite(t), events(options)
		s.store(options, strings.Join(log[:7], "\n"))
		for _, slice := range [][]string{log[3:], log[1:2], log[:4], log[5:7], log} {
			s.forget(false)
			s.store(options, strings.Join(slice, "\n"))
		}
		once := newSite(t)
		once.store(options, strings.Join(log, "\n"))
		if got, want := statesOf(t, s.dir), statesOf(t, once.dir); !slices.Equal(got, want) {
			t.Errorf("%+v: got %q, want %q", options, got, want)
		}
	}
}

func TestAnOldEventThatTheHistoryLacks(t *testing.T) {
	s, options := newSite(t), events(ingest.Options{Count: []string{"n"}})
	s.store(options, lines("1a 2b 3a 5a"))
	s.forget(false)
	s.store(options, lines("2b 3a 4a 5a 6a"))
	s.holds("P:a", `{"n":5}`)

	_, err := rewrite.Target{Class: "P", Key: "P:b"}.Erase(db.NewWriter(s.dir, db.Options{}))
	streamtest.Must(t, err)
	s.forget(false)
	s.refuses("cannot tell whether it has had this event", options, lines("1a 2b 3a 4a"))
}

func TestAStragglerIsKnownAgain(t *testing.T) {
	s, options := newSite(t), events(ingest.Options{Count: []string{"n"}, Expire: seconds(100)})
	s.store(options, lines("1a 3a"))
	s.store(options, lines("2a"))
	s.forget(false)
	s.store(options, lines("1a 2a 3a 4a"))
	s.holds("P:a", `{"n":4}`)
}

func TestAFileAndAPipeThatOverlap(t *testing.T) {
	s, options := newSite(t), events(ingest.Options{Class: "P", IDs: []string{"id"}, Zone: time.UTC, Count: []string{"n"}})
	options.Warn = s.warn
	sources, err := source.Files([]string{s.file("old", lines("1a 2a 3a"))}, nil)
	streamtest.Must(t, err)
	streamtest.Must(t, ingest.Run(t.Context(), options, s.book(), append(sources, source.Stdin(strings.NewReader(lines("2a 3a 4a"))))))
	s.holds("P:a", `{"n":4}`)
}

func TestALateEventNeverUndoesASnapshot(t *testing.T) {
	s, options := newSite(t), events(ingest.Options{Count: []string{"n"}})
	s.store(at(1, full), `{"id":"a","x":1}`)
	s.store(at(5, full), `{"id":"a","x":1}`)
	s.refuses("its last snapshot", options, lines("3a"))
}

func TestAPipeNeverChangesThePast(t *testing.T) {
	for _, patch := range []bool{false, true} {
		s, options := newSite(t), events(ingest.Options{Class: "P", IDs: []string{"id"}, Zone: time.UTC, Patch: patch, Count: []string{"n"}})
		options.Warn = s.warn
		for _, text := range []string{`{"t":5,"id":1,"v":"new"}`, `{"t":5,"id":1,"v":"new"} {"t":3,"id":1,"v":"old","w":1} {"t":4,"id":2}`} {
			streamtest.Must(t, ingest.Run(t.Context(), options, s.book(), []source.Source{source.Stdin(strings.NewReader(text))}))
		}
		s.added(`5 create P:1 v="new" n=0`, "5 update P:1 n=1", map[bool]string{false: "5 update P:1 n=2", true: "5 update P:1 w=1 n=2"}[patch], "5 create P:2 n=0", "5 update P:2 n=1")
		s.warned("only adds what no newer event has set", "takes that time")
	}
}

// statesOf lists each record's value at the end of each instant that changes it.
func statesOf(t *testing.T, dir string) (states []string) {
	var text strings.Builder
	streamtest.Must(t, tau.Run(t.Context(), tau.Query{Dir: dir, Zone: time.UTC, Now: stream.MaxTime}, stream.NewWriter(&text), fault.Quiet))
	all, live, shown := streamtest.Parse(t, text.String()), record.Table{}, map[string]string{}
	for i, e := range all {
		live.Apply(e)
		if i+1 < len(all) && all[i+1].Time == e.Time {
			continue
		}
		for _, key := range []string{"P:0", "P:1", "P:2"} {
			var v []byte
			if live[key] != nil {
				v, _ = live[key].Value()
			}
			if state := string(value.Canonical(v)); state != shown[key] {
				states, shown[key] = append(states, fmt.Sprint(e.Time/stream.Second, " ", key, " ", state)), state
			}
		}
	}
	return states
}

func TestLogsThatComeLateAndTwiceGiveTheOrderedHistory(t *testing.T) {
	for seed := range uint64(48) {
		if testing.Short() && seed%5 > 0 {
			continue
		}
		random := rand.New(rand.NewPCG(seed, 3))
		options := events(ingest.Options{Patch: seed%2 == 0, DeleteWhen: "op=d"})
		if seed%3 > 0 {
			options.Add, options.Count = []string{"b"}, []string{"n"}[:seed%3-1]
		}
		options.Rules, _ = partition.Parse([]string{"ETF", "ETF", "EAV", "EAO"}[seed/6%4])
		logs := make([][]string, 3)
		for now := range 40 {
			fields := []string{``, `,"x":1`, `,"x":2,"b":3`, `,"y":{"z":1}`, `,"x":1,"y":2,"b":0.5`, `,"op":"d"`}[random.IntN(6)]
			log := &logs[random.IntN(len(logs))]
			*log = append(*log, fmt.Sprintf(`{"t":%d,"id":%d%s}`, 100+now, random.IntN(3), fields))
		}
		ordered, mixed := newSite(t), newSite(t)
		mixed.sealAfter = 200
		ordered.store(options, strings.Join(slices.Concat(logs...), "\n"))
		for _, i := range slices.Concat(random.Perm(6), []int{6, 7, 8}) {
			log := logs[i%3]
			mixed.store(options, strings.Join(log[:min(len(log), 1+len(log)*(i/3+1)/3)], "\n"))
		}
		if got, want := statesOf(t, mixed.dir), statesOf(t, ordered.dir); !slices.Equal(got, want) {
			t.Fatalf("seed %d: got\n%s\nwant\n%s", seed, strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
	}
}
