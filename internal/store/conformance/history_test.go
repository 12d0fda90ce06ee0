package conformance

import (
	"context"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/model/partition"
	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/internal/store/edit"
	"github.com/deltapipe/deltapipe/internal/store/replicate"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

const (
	begin = `{"t":0,"op":"begin","v":1}`
	end   = `{"t":9,"op":"end"}`
)

func create(key, set string) string {
	return fmt.Sprintf(`{"t":1,"op":"create","key":%s,"set":%s}`, jsontext.Quote(key), set)
}

func update(key, set string) string {
	return fmt.Sprintf(`{"t":1,"op":"update","key":%s,"set":%s}`, jsontext.Quote(key), set)
}

func remove(key string) string {
	return fmt.Sprintf(`{"t":1,"op":"delete","key":%s}`, jsontext.Quote(key))
}

func lines(deltas ...string) *strings.Reader {
	return strings.NewReader(strings.Join(slices.Concat([]string{begin}, deltas, []string{end}), "\n"))
}

// lockstep tells when the writer has finished a batch. Apply merges the deltas
// that wait, so a test that did not wait would send few updates.
type lockstep struct {
	store.Store
	wrote chan []store.Change
}

func inLockstep(s store.Store, wrote chan []store.Change) store.Store {
	if durable, ok := s.(store.Durable); ok {
		return struct {
			lockstep
			store.Durable
		}{lockstep{s, wrote}, durable}
	}
	return lockstep{s, wrote}
}

func (l lockstep) Write(ctx context.Context, changes []store.Change) error {
	err := l.Store.Write(ctx, changes)
	if err == nil && len(changes) > 0 {
		l.wrote <- changes
	}
	return err
}

// stepwise applies events one at a time, and calls check once each is in the store.
func (s *subject) stepwise(t *rapid.T, events []*stream.Event, check func(streamtest.State)) {
	streamtest.Must(t, s.apply(true, lines()))
	client, wrote := commandsOf(*s.Client), make(chan []store.Change)
	client.Store = inLockstep(s.Store, wrote)
	feed, outcome := make(chan *stream.Event), make(chan error, 1)
	defer close(feed)
	go func() {
		outcome <- client.Apply(context.Background(), replicate.Scope{}, func(sink stream.Sink) error {
			for e := range feed {
				if err := sink.Write(e); err != nil || e.Op == stream.End {
					return err
				}
			}
			return nil
		})
	}()
	for _, step := range streamtest.Replay(events) {
		if feed <- step.Event; step.Op.HasKey() {
			select {
			case <-wrote:
				check(step.State)
			case err := <-outcome:
				t.Fatalf("apply ended early: %v", err)
			}
		}
	}
	streamtest.Must(t, <-outcome)
}

func TestDumpEqualsTheStateAfterAnyHistory(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind, s *subject) {
		if k.slow {
			limitChecks(t, "12")
		} else {
			limitChecks(t, "40")
		}
		streamtest.Check(t, func(t *rapid.T) {
			events := streamtest.History(t, streamtest.Rules(t))
			if rapid.Bool().Draw(t, "stepwise") {
				s.stepwise(t, events, func(state streamtest.State) { s.expect(t, streamtest.Encode(state)) })
			}
			// Whatever the last history left, under other rules, must go.
			streamtest.Must(t, s.apply(true, strings.NewReader(streamtest.Text(t, events))))
			s.expect(t, streamtest.Encode(streamtest.StateAt(events, events[len(events)-1].Time)))
			if len(s.warnings) > 0 {
				t.Fatalf("warnings: %q", s.warnings)
			}
		})
	})
}

// limitChecks sets the number of a test's random cases, unless -rapid.checks does.
func limitChecks(t *testing.T, n string) {
	if checks := flag.Lookup("rapid.checks"); checks.Value.String() == checks.DefValue {
		streamtest.Must(t, checks.Value.Set(n))
		t.Cleanup(func() { streamtest.Must(t, checks.Value.Set(checks.DefValue)) })
	}
}

func TestAwkwardValuesComeBack(t *testing.T) {
	names := `"":1,"%":2,"%%":3,"%2E":4,"%.":5,"a.b":6,"$set":7,"%24x":8,"_id":{"$oid":"1"},"%5Fid":9,"@id":10,"@version":11,` +
		`"%40value":12,"@value":13,"x[1]":14,"x%5B1]":15,"[\"a\"]":16,"nul\u0000":17,"#n = :v":18,"0":19`
	values := []string{
		`{}`, `[]`, `null`, `"text"`, `[[1,[]],{}]`, `{` + names + `,"in":{` + names + `}}`,
		`{"n":[42,"42"," 42","true","\"q\"","{","[1]","",2147483648,9223372036854775808,1234567890123456789012345678901234,1.0,1.10,0.1,-0.5]}`,
		`{"a":42,"b":"42","c":"42 ","d":"null","e":"","f":"\"q\"","g":"\u0000😀","h":"01","i":"{\"a\":1}"}`,
	}
	eachKind(t, func(t *testing.T, _ kind, s *subject) {
		for _, strategy := range []string{"EAO", "ETF", "EAV"} {
			rules, err := partition.Parse(strategy)
			streamtest.Must(t, err)
			for _, v := range values {
				// Each is an update of the one before, so this tries the names in updates too.
				streamtest.Must(t, s.Put(t.Context(), edit.Edit{Key: "Game:*' $x", Rules: rules, IfVersion: edit.AnyVersion}, []byte(v)))
				s.expect(t, `{"Game:*' $x":`+streamtest.Encode(streamtest.Decode([]byte(v)))+`}`)
			}
		}
	})
}

func TestOnlyMirrorDeletesWhatTheStreamDoesNotName(t *testing.T) {
	eachKind(t, func(t *testing.T, _ kind, s *subject) {
		streamtest.Must(t, s.apply(false, lines(create("Game:1", `{"old":1}`), create("Game:2", `{}`), create("Player:p", `{}`))))
		deltas := []string{create("Game:1", `{"new":1}`), remove("Game:2"), update("Game:3", `{"a":1}`)}
		streamtest.Must(t, s.apply(false, lines(deltas...)))
		s.expect(t, `{"Game:1":{"new":1},"Game:2":{},"Player:p":{}}`)

		mirror := func(text string) error {
			return s.Apply(t.Context(), replicate.Scope{Mirror: true}, func(sink stream.Sink) error {
				return stream.Copy(sink, stream.NewReader(strings.NewReader(text)))
			})
		}
		cut := begin + "\n" + create("Game:1", `{"new":2}`) + "\n" + `{"t":1,"op":"tick"}` + "\n"
		expectError(t, mirror(cut), "cut short", "first 3 lines")
		s.expect(t, `{"Game:1":{"new":2},"Game:2":{},"Player:p":{}}`)

		streamtest.Must(t, mirror(cut+end))
		s.expect(t, `{"Game:1":{"new":2},"Player:p":{}}`)

		// A live stream has no end to wait for.
		expectError(t, mirror(`{"t":0,"op":"begin","v":1,"live":true}`+"\n"+create("Player:q", `{}`)+"\n"+`{"t":1,"op":"tick"}`+"\n"), "cut short")
		s.expect(t, `{"Game:1":{"new":2},"Player:q":{}}`)
	})
}

func TestNamedClassesAreTheOnlyOnesTouched(t *testing.T) {
	eachKind(t, func(t *testing.T, _ kind, s *subject) {
		streamtest.Must(t, s.apply(false, lines(create("Game:1", `{}`), create("Game:2", `{}`), create("Game:3", `{}`), create("Player:p", `{}`))))
		const games = `"Game:1":{},"Game:2":{},"Game:3":{}`
		deltas := []string{create("Game:1", `{"a":1}`), create("Game:2", `{}`), remove("Game:2"), create("Player:q", `{}`)}
		players := []string{"Player"}

		streamtest.Must(t, s.applyWithin(replicate.Scope{Classes: players}, lines(deltas...)))
		s.expect(t, `{`+games+`,"Player:p":{},"Player:q":{}}`)
		streamtest.Must(t, s.applyWithin(replicate.Scope{Classes: players, Mirror: true}, lines(deltas...)))
		s.expect(t, `{`+games+`,"Player:q":{}}`)
		streamtest.Must(t, s.applyWithin(replicate.Scope{Classes: players, Mirror: true}, lines(deltas[:3]...)))
		s.expect(t, `{`+games+`}`)
		if len(s.warnings) > 0 {
			t.Fatalf("warnings: %q", s.warnings)
		}
	})
}

func TestManyRecordsNeedBatchesAndPages(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind, s *subject) {
		count, padding := 2500, `"x"`
		if k.name == "dynamodb" {
			count, padding = 60, `"`+strings.Repeat("x", 40_000)+`"` // a page is 1 MB
		}
		var deltas []string
		want := streamtest.State{}
		for i := range count {
			key := fmt.Sprint("Game:", i)
			deltas, want[key] = append(deltas, create(key, `{"a":`+padding+`}`)), streamtest.Decode([]byte(`{"a":`+padding+`}`))
		}
		streamtest.Must(t, s.apply(false, lines(deltas...)))
		blocks, err := s.Store.Scan(t.Context(), "Game")
		streamtest.Must(t, err)
		got := streamtest.State{}
		for _, block := range blocks {
			whole, err := block.Value()
			streamtest.Must(t, err)
			got[block.Key] = streamtest.Decode(whole)
		}
		if len(blocks) != count || streamtest.Encode(got) != streamtest.Encode(want) {
			t.Fatalf("the scan gave %d blocks that are not the %d written", len(blocks), count)
		}
		streamtest.Must(t, s.apply(true, lines()))
		s.expect(t, `{}`)
	})
}

func expectError(t testing.TB, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Fatalf("got the error %.500v, want one with %q", err, word)
		}
	}
}
