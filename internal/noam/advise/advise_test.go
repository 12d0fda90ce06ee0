package advise_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/partition"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/noam/advise"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

func adviceFor(t streamtest.T, events []*stream.Event, storeName string, reads []advise.Read) *advise.Advice {
	store, err := advise.FindStore(storeName)
	streamtest.Must(t, err)
	advisor := advise.New(store, reads, fault.Quiet)
	defer advisor.Close()
	streamtest.Must(t, streamtest.Feed(t, advisor, events))
	advice, err := advisor.Advise()
	streamtest.Must(t, err)
	return advice
}

func loadReads(t *testing.T, text string) []advise.Read {
	if text == "" {
		return nil
	}
	file := filepath.Join(t.TempDir(), "reads")
	streamtest.Must(t, os.WriteFile(file, []byte(text), 0o600))
	reads, err := advise.LoadReads(file)
	streamtest.Must(t, err)
	return reads
}

// versions is the history of one record, G:1, whose i'th value is given.
func versions(count int, value func(i int) string) []*stream.Event {
	events := []*stream.Event{stream.NewBegin(0, "", false)}
	for i := range count {
		events = append(events, &stream.Event{Time: stream.Time(i), Op: stream.Create, Key: "G:1", Set: []stream.Attr{{Value: []byte(value(i))}}})
	}
	return append(events, &stream.Event{Time: stream.Time(count), Op: stream.End})
}

// list joins the members from..to-1, in which # stands for the member's number.
func list(from, to int, member string) string {
	var members []string
	for i := from; i < to; i++ {
		members = append(members, strings.ReplaceAll(member, "#", fmt.Sprint(i)))
	}
	return strings.Join(members, ",")
}

func game(round string) []*stream.Event {
	return versions(40, func(i int) string {
		return `{"id":1,"first":"P:1","second":"P:2","rounds":[` + list(0, i, round) + `]}`
	})
}

var long = `"` + strings.Repeat("x", 600) + `"`

func TestRulesFollowTheData(t *testing.T) {
	static := versions(1, func(int) string { return `{"name":"x","level":1,"bio":` + long + `}` })
	for _, c := range []struct {
		name, store, reads string
		history            []*stream.Event
		want               string
	}{
		{"rounds", "", "", game(`{"move":"e#","spell":"fog"}`), "/G/*/rounds[*] /G/*/*"},
		{"rounds of one field", "", "", game(`{"move":"e#"}`), "/G/*/rounds[*] /G/*/*"},
		{"rounds that are never empty", "", "", versions(40, func(i int) string {
			return `{"id":1,"rounds":[` + list(0, i+1, `{"move":"e#"}`) + `]}`
		}), "/G/*/rounds[*] /G/*/*"},
		{"rounds that are words", "redis", "", game(`"e#"`), "/G/*/rounds[*] /G/*/*"},
		{"rounds for a flat document", "mongodb", "", game(`{"move":"e#"}`), "/G/*/rounds[*] /G/*/*"},
		{"rounds beside a whole value", "oracle-nosql", "", game(`{"move":"e#","spell":"fog"}`), "/G/*/rounds[*] /G/*/rounds /G/*"},
		{"rounds, and a list whose rule would gain little", "", "", versions(40, func(i int) string {
			return `{"rounds":[` + list(0, i, `{"move":"e#"}`) + `],"tags":[` + list(0, i/4, `"some tag #"`) + `]}`
		}), "/G/*/rounds[*] /G/*/*"},
		{"two lists that both grow", "", "", versions(40, func(i int) string {
			return `{"a":[` + list(0, i, `{"move":"e#"}`) + `],"b":[` + list(0, i, `{"move":"e#"}`) + `]}`
		}), "/G/*/a[*] /G/*/b[*] /G/*/*"},
		{"a busy read", "", "G.name G.level 1000", static, "/G/*/bio /G/*"},
		{"reads of the whole", "", "100000 G", game(`{"move":"e#"}`), "/G/*/*"},
		{"a counter in a quiet object", "", "", versions(40, func(i int) string {
			return fmt.Sprintf(`{"id":1,"a b":{"bio":%s,"visits":%d}}`, long, i)
		}), `/G/*/["a b"]/bio /G/*/*`},
		{"fields that change and are read together", "", "G.x G.y G.z 40", versions(40, func(i int) string {
			return fmt.Sprintf(`{"bio":%s,"x":%d,"y":%[2]d,"z":%[2]d}`, long, i)
		}), "/G/*/bio /G/*"},
		{"a map whose names are data", "", "", versions(100, func(i int) string {
			return `{"id":1,"name":"x","seen":{` + list(0, i, `"u#":{"at":#,"by":"x"}`) + `}}`
		}), "/G/*/seen/* /G/*/*"},
	} {
		t.Run(c.name, func(t *testing.T) {
			advice := adviceFor(t, c.history, c.store, loadReads(t, c.reads))
			if got := strings.Join(advice.Classes[0].Best.Rules.Strings(), " "); got != c.want {
				t.Errorf("got %s, want %s\n%s", got, c.want, advice.Evidence())
			}
		})
	}
}

func TestTheNaturalLayoutStaysUnlessAnotherClearlyGains(t *testing.T) {
	player := versions(1, func(int) string { return `{"id":"mary","name":"Mary","score":42}` })
	point := versions(40, func(i int) string { return fmt.Sprintf(`{"x":%d,"y":%[1]d,"z":%[1]d}`, i) })
	texts := versions(40, func(i int) string { return fmt.Sprintf(`{"a":"%0200d","b":"%0200[1]d"}`, i) })
	for _, c := range []struct {
		name, store, reads string
		history            []*stream.Event
		want, says         string
	}{
		{"no updates", "redis", "", player, "ETF", "too thin to tell"},
		{"no updates in a key-value store", "oracle-nosql", "", player, "EAO", "too thin to tell"},
		{"reads that match nothing", "redis", "G.level 1000", player, "ETF", "too thin to tell"},
		{"nine updates", "redis", "", versions(10, func(i int) string { return `{"a":[` + list(0, i, long) + `]}` }), "ETF", "too thin to tell"},
		{"ten updates", "redis", "", versions(11, func(i int) string { return `{"a":[` + list(0, i, long) + `]}` }), "derived", ""},
		{"a small gain", "redis", "G 100", texts, "ETF", "EAO saves less than a fifth"},
		{"writes alone favour packing", "redis", "", point, "ETF", "no field could be read alone"},
		{"reads favour it too", "redis", "G 100", point, "EAO", "HGET and HINCRBY cannot reach"},
		{"nested documents", "mongodb", "", player, "ETF", "ignores rules"},
		{"whole documents", "couchbase", "", game(`{"move":#}`), "EAO", "ignores rules"},
		{"whole items", "dynamodb", "G 100", game(long), "ETF", "Rules cannot lower that bill"},
	} {
		t.Run(c.name, func(t *testing.T) {
			advice := adviceFor(t, c.history, c.store, loadReads(t, c.reads))
			if advice.Classes[0].Best.Name != c.want || !strings.Contains(advice.Evidence(), c.says) {
				t.Errorf("want %s and %q, got:\n%s", c.want, c.says, advice.Evidence())
			}
		})
	}
}

func TestDynamoDBBillsTheWholeItem(t *testing.T) {
	history := versions(10, func(i int) string { return fmt.Sprintf(`{"n":%d,"text":%q}`, i, strings.Repeat("x", 5000)) })
	for _, trial := range adviceFor(t, history, "dynamodb", loadReads(t, "G.n 100")).Classes[0].Trials {
		if want := 10*5 + 100*2.0; trial.Cost != want {
			t.Errorf("%s costs %v units, want %v", trial.Name, trial.Cost, want)
		}
	}
}

func TestAPartitionThatFitsBeatsACheaperOne(t *testing.T) {
	half := strings.Repeat("x", 6<<20)
	history := versions(1, func(int) string { return `{"in":{"a":"` + half + `","b":"` + half + `"}}` })
	class := adviceFor(t, history, "hbase", nil).Classes[0]
	if etf := class.Trials[1]; class.Best.Name != "EAV" || !etf.OverLimit || etf.Cost >= class.Best.Cost {
		t.Errorf("advised %s; ETF costs %v, and is over the limit: %v", class.Best.Name, etf.Cost, etf.OverLimit)
	}
}

func TestWhichCollectionsShouldBecomeReferences(t *testing.T) {
	for _, c := range []struct {
		name, store string
		history     []*stream.Event
		want        string
	}{
		{"growing", "", game(`{"move":#}`), "grows without bound (39 of its 39 changes added to it, up to 39 members)"},
		{"growing numbers", "", game(`#`), ""},
		{"a window that rolls over", "", versions(100, func(i int) string { return `{"a":[` + list(max(0, i-20), i, `{"n":#}`) + `]}` }), "references: it is volatile"},
		{"few and busy", "", versions(100, func(i int) string { return `{"a":[` + list(i, i+3, `{"n":#}`) + `]}` }), ""},
		{"many and quiet", "", versions(100, func(i int) string { return fmt.Sprintf(`{"n":%d,"a":[%s]}`, i, list(0, 30, `{"n":#}`)) }), ""},
		{"near the limit", "dynamodb", versions(1, func(int) string { return `{"a":[` + list(0, 400, long) + `]}` }), "up to 236 KiB of a record, and the limit is 400 KiB"},
		{"far from the limit", "mongodb", versions(1, func(int) string { return `{"a":[` + list(0, 400, long) + `]}` }), ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			hints := adviceFor(t, c.history, c.store, nil).Hints
			if c.want == "" && hints != nil || c.want != "" && (len(hints) != 1 || !strings.Contains(hints[0].Finding, c.want)) {
				t.Errorf("got %q, want %q", hints, c.want)
			}
		})
	}
}

func TestAHintProposesNoClassThatIsTaken(t *testing.T) {
	history := slices.Insert(game(`{"move":#}`), 1, &stream.Event{Op: stream.State, Key: "Round:1"})
	hints := adviceFor(t, history, "", nil).Hints
	if want := "noam-link extract 'G.rounds[*]' --class G-Round"; len(hints) != 1 || hints[0].Command != want {
		t.Errorf("got %q, want %q", hints, want)
	}
}

func TestWhichReferencesCouldBeEmbedded(t *testing.T) {
	for _, c := range []struct {
		name, holder, target string
		updates              int
		embed                bool
	}{
		{"few and small", `{"to":["G:1","G:1"]}`, `"x"`, 0, true},
		{"many", `{"to":[` + list(0, 9, `"G:1"`) + `]}`, `"x"`, 0, false},
		{"large", `{"to":"G:1"}`, `"` + strings.Repeat("x", 5000) + `"`, 0, false},
		{"volatile", `{"to":"G:1"}`, `"x"`, 5, false},
		{"dangling", `{"to":"G:2"}`, `"x"`, 0, false},
		{"already embedded", `{"to":{"ref":"G:1"}}`, `"x"`, 0, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			history := versions(1+c.updates, func(i int) string { return fmt.Sprintf(`{"n":%d,"text":%s}`, i, c.target) })
			history = slices.Insert(history, 1, &stream.Event{Op: stream.State, Key: "H:1", Set: []stream.Attr{{Value: []byte(c.holder)}}})
			hints := adviceFor(t, history, "", nil).Hints
			if got := len(hints) == 1 && hints[0].Command == "noam-link embed 'H.to[*]' --fields n,text"; got != c.embed || !c.embed && hints != nil {
				t.Errorf("got %q", hints)
			} else if got && (strings.Contains(hints[0].Finding, "quiet") || !strings.Contains(hints[0].Finding, "too thin to tell")) {
				t.Errorf("a history with no updates gave %q", hints)
			}
		})
	}
}

func repartition(t *rapid.T, events []*stream.Event, rules partition.Rules) []*stream.Event {
	return streamtest.Run(t, events, func(out stream.Sink) (stream.Sink, error) { return partition.NewOperator(rules, out), nil })
}

func TestEvidenceIsWhatNoamPartitionWrites(t *testing.T) {
	streamtest.Check(t, func(t *rapid.T) {
		history := streamtest.History(t, streamtest.Rules(t))
		for _, e := range history {
			if e.Op == stream.Update && rapid.IntRange(0, 5).Draw(t, "not an object") == 5 {
				e.Op, e.Set, e.Unset = stream.Create, []stream.Attr{{Value: []byte(streamtest.Encode(streamtest.Value(t, 2)))}}, nil
			}
		}
		for _, class := range adviceFor(t, history, "", nil).Classes {
			for _, trial := range class.Trials {
				writes, bytes, largest, live := 0, 0, 0, record.Table{}
				rules, err := partition.Parse(append(trial.Rules.Strings(), "ETF")...)
				streamtest.Must(t, err)
				for _, e := range repartition(t, history, rules) {
					if !strings.HasPrefix(e.Key, class.Name+":") {
						continue
					}
					if writes += len(e.Set) + len(e.Unset); e.Op == stream.Delete {
						writes++
					}
					for _, attr := range e.Set {
						bytes += len(attr.Name) + len(attr.Value)
					}
					bytes += len(strings.Join(e.Unset, ""))
					size := len(e.Key)
					for _, attr := range live.Apply(e).Attrs() {
						size += len(attr.Name) + len(attr.Value)
					}
					largest = max(largest, size)
				}
				if got, want := [...]int{trial.Writes, trial.Bytes, trial.Largest}, [...]int{writes, bytes, largest}; got != want {
					t.Fatalf("%v: the writes, bytes and largest record are %v, want %v", rules, got, want)
				}
			}
		}
	})
}

func TestAdviceIsNaturalOrGainsAFifthAndIgnoresThePartition(t *testing.T) {
	reads := loadReads(t, "Game.a[*] Game.b 30\nPlayer 3 # whole\nPlayer.a.b 100")
	streamtest.Check(t, func(t *rapid.T) {
		history := streamtest.History(t, streamtest.Rules(t))
		store := rapid.SampledFrom(append(advise.StoreNames(), "")).Draw(t, "store")
		reads := reads[:rapid.IntRange(0, len(reads)).Draw(t, "reads")]
		advice := adviceFor(t, history, store, reads)
		for _, class := range advice.Classes {
			natural := class.Trials[1]
			if store == "couchbase" || store == "oracle-nosql" {
				natural = class.Trials[0]
			}
			if class.Best != natural && class.Best.Cost > 0.8*natural.Cost {
				t.Fatalf("%s is left for too little:\n%s", natural.Name, advice.Evidence())
			}
		}
		other := adviceFor(t, repartition(t, history, streamtest.Rules(t)), store, reads)
		if got, want := other.Rules()+other.Evidence(), advice.Rules()+advice.Evidence(); got != want {
			t.Fatalf("got %s\nwant %s", got, want)
		}
	})
}

func BenchmarkAdvise(b *testing.B) {
	for _, c := range []struct {
		name    string
		history []*stream.Event
	}{
		{"500 rounds", versions(500, func(i int) string {
			return `{"id":1,"rounds":[` + list(0, i, `{"moves":["e4","e#"],"comment":"x"}`) + `]}`
		})},
		{"10000 updates", versions(10_000, func(i int) string {
			return fmt.Sprintf(`{%s,"load":%d,"free":%d}`, list(0, 23, `"field#":"some text"`), i, i/3)
		})},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				adviceFor(b, c.history, "", nil)
			}
		})
	}
}
