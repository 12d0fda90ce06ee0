package conformance

import (
	"context"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/model/partition"
	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/internal/store/edit"
	"github.com/deltapipe/deltapipe/internal/store/replicate"
	"github.com/deltapipe/deltapipe/internal/store/valuehash"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

const (
	begin     = `{"t":0,"op":"begin","v":1}`
	liveBegin = `{"t":0,"op":"begin","v":1,"live":true}`
	tick      = `{"t":1,"op":"tick"}`
	end       = `{"t":9,"op":"end"}`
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

// lockstep tells when the store has been written. Apply merges the deltas that
// wait, so a test that did not wait would send few updates.
type lockstep struct {
	events  chan *stream.Event
	outcome chan error
	*subject
}

// inLockstep starts to apply a live stream.
func (s *subject) inLockstep() lockstep {
	l := lockstep{make(chan *stream.Event, 2), make(chan error, 1), s}
	l.events <- stream.NewBegin(0, "", true)
	l.events <- &stream.Event{Op: stream.Tick}
	go func() {
		l.outcome <- replicate.Apply(context.Background(), s.Client, replicate.Options{Upsert: true}, func(sink stream.Sink) error {
			for e := range l.events {
				if err := sink.Write(e); err != nil {
					return err
				}
			}
			return nil
		})
	}()
	return l
}

// await returns once another client finds that a test holds of a key's block, which may be nil.
func (l lockstep) await(t streamtest.T, reader *subject, key string, test func(*store.Block) bool) {
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(time.Millisecond) {
		blocks, err := reader.Read(context.Background(), key)
		streamtest.Must(t, err)
		if test(blocks[0]) {
			return
		} else if len(l.outcome) > 0 {
			t.Fatalf("apply ended early: %v", <-l.outcome)
		} else if time.Now().After(deadline) {
			t.Fatalf("%s was not written", key)
		}
	}
}

func (l lockstep) finish(t streamtest.T) {
	close(l.events)
	streamtest.Must(t, <-l.outcome)
}

// stepwise applies events one at a time, and calls check once each is in the store.
func (s *subject) stepwise(t *rapid.T, events []*stream.Event, check func(streamtest.State)) {
	streamtest.Must(t, s.apply(true, lines()))
	l := s.inLockstep()
	for _, step := range streamtest.Replay(events) {
		if !step.Op.HasKey() {
			continue
		}
		l.events <- step.Event
		l.await(t, s, step.Key, func(block *store.Block) bool {
			want, exists := step.State[step.Key]
			if block == nil {
				return !exists
			}
			whole, err := block.Value()
			return exists && err == nil && valuehash.Of(whole) == valuehash.Of([]byte(streamtest.Encode(want)))
		})
		check(step.State)
	}
	l.finish(t)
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

func TestDeletionsAreNeverGuessedOrForgotten(t *testing.T) {
	eachKind(t, func(t *testing.T, _ kind, s *subject) {
		plain, mirror := replicate.Options{}, replicate.Options{Mirror: true}
		streamtest.Must(t, s.applyWithin(plain, lines(create("Game:1", `{"old":1}`), create("Game:2", `{}`), create("Player:p", `{}`))))
		deltas := []string{create("Game:1", `{"new":1}`), remove("Game:2"), update("Game:3", `{"a":1}`)}
		expectError(t, s.applyWithin(plain, lines(deltas...)), "such as Game:2", "--state", "--mirror", "--upsert", "nothing was written")
		expectError(t, s.applyWithin(plain, strings.NewReader(liveBegin+"\n")), "--state", "--mirror", "--upsert")
		expectError(t, s.applyWithin(mirror, lines()), "--class")
		s.expect(t, `{"Game:1":{"old":1},"Game:2":{},"Player:p":{}}`)
		streamtest.Must(t, s.apply(false, lines(deltas...)))
		s.expect(t, `{"Game:1":{"new":1},"Game:2":{},"Player:p":{}}`)

		cut := begin + "\n" + create("Game:1", `{"new":2}`) + "\n" + tick + "\n"
		expectError(t, s.applyWithin(mirror, strings.NewReader(cut)), "cut short", "nothing was written")
		streamtest.Must(t, s.applyWithin(mirror, strings.NewReader(cut+end)))
		s.expect(t, `{"Game:1":{"new":2},"Player:p":{}}`)

		// A live stream has no end to wait for, not even for a class that comes late.
		live := liveBegin + "\n" + tick + "\n" + create("Player:q", `{}`) + "\n" + tick + "\n"
		expectError(t, s.applyWithin(mirror, strings.NewReader(live)), "cut short")
		s.expect(t, `{"Game:1":{"new":2},"Player:q":{}}`)

		// The stream's own deletion leaves no choice to make.
		streamtest.Must(t, s.applyWithin(plain, lines(create("Game:1", `{}`), remove("Game:1"))))
		s.expect(t, `{"Player:q":{}}`)
	})
}

func TestAClassDoesNotShrinkByOverHalfUnlessAllowed(t *testing.T) {
	eachKind(t, func(t *testing.T, _ kind, s *subject) {
		ten, whole := seating(0, 1, 2, 3, 4, 5, 6, 7, 8, 9)
		dir := t.TempDir()
		streamtest.Must(t, s.resume(dir, replicate.Options{}, lines(ten...)))
		expectError(t, s.resume(dir, replicate.Options{}, lines(ten[:4]...)), "6 of the 10", "--max-drop")
		expectError(t, s.applyWithin(replicate.Options{Mirror: true}, lines(ten[:4]...)), "6 of the 10", "--max-drop")
		expectError(t, s.resume(dir, replicate.Options{}, lines(create("Player:p", `{}`))), "its own --state")
		s.expect(t, whole)
		streamtest.Must(t, s.resume(dir, replicate.Options{}, lines(slices.Concat(ten[:5], []string{remove("Game:4"), remove("Game:3")})...)))
		_, three := seating(0, 1, 2)
		s.expect(t, three)
	})
}

func TestNamedClassesAreTheOnlyOnesTouched(t *testing.T) {
	eachKind(t, func(t *testing.T, _ kind, s *subject) {
		streamtest.Must(t, s.apply(false, lines(create("Game:1", `{}`), create("Game:2", `{}`), create("Game:3", `{}`), create("Player:p", `{}`))))
		const games = `"Game:1":{},"Game:2":{},"Game:3":{}`
		deltas := []string{create("Game:1", `{"a":1}`), create("Game:2", `{}`), remove("Game:2"), create("Player:q", `{}`)}
		players := []string{"Player"}

		streamtest.Must(t, s.applyWithin(replicate.Options{Classes: players, Upsert: true}, lines(deltas...)))
		s.expect(t, `{`+games+`,"Player:p":{},"Player:q":{}}`)
		streamtest.Must(t, s.applyWithin(replicate.Options{Classes: players, Mirror: true}, lines(deltas...)))
		s.expect(t, `{`+games+`,"Player:q":{}}`)
		streamtest.Must(t, s.applyWithin(replicate.Options{Classes: players, Mirror: true}, lines(deltas[:3]...)))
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
		s.expect(t, streamtest.Encode(want))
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
