package conformance

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/internal/store/edit"
	"github.com/deltapipe/deltapipe/internal/store/replicate"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

// A spy notes the keys that are written, and can fail as a kill would.
type spy struct {
	store.Store
	keys                []string
	dieBefore, dieAfter bool
}

var errKilled = errors.New("killed")

func (s *spy) Write(ctx context.Context, changes []store.Change) error {
	if len(changes) > 0 && s.dieBefore {
		return errKilled
	}
	err := s.Store.Write(ctx, changes)
	for _, change := range changes {
		s.keys = append(s.keys, change.Key)
	}
	if err == nil && len(changes) > 0 && s.dieAfter {
		return errKilled
	}
	return err
}

func feed(in io.Reader) func(stream.Sink) error {
	return func(sink stream.Sink) error { return stream.Copy(sink, stream.NewReader(in)) }
}

// resume applies a stream with the state in dir, through a spy.
func (s *subject) resume(dir string, scope replicate.Scope, through *spy, in io.Reader) (err error) {
	if scope.State, err = replicate.OpenState(dir, replicate.StateOptions{Store: "the store"}); err != nil {
		return err
	}
	client := commandsOf(*s.Client)
	through.Store, client.Store = s.Store, through
	return errors.Join(client.Apply(context.Background(), scope, feed(in)), scope.State.Close())
}

// expectWrites resumes, and checks which keys that writes or deletes.
func (s *subject) expectWrites(t *testing.T, dir string, scope replicate.Scope, want string, deltas ...string) {
	t.Helper()
	var seen spy
	streamtest.Must(t, s.resume(dir, scope, &seen, lines(deltas...)))
	if got := strings.Join(slices.Sorted(slices.Values(seen.keys)), " "); got != want {
		t.Fatalf("wrote %q, want %q", got, want)
	}
}

func (s *subject) expectWarning(t *testing.T, words string) {
	t.Helper()
	if got := strings.Join(s.warnings, "\n"); !strings.Contains(got, words) || words == "" && got != "" {
		t.Fatalf("got the warnings %q, want %q", got, words)
	}
	s.warnings = nil
}

func TestAStateWritesOnlyTheDifference(t *testing.T) {
	eachKind(t, func(t *testing.T, _ kind, s *subject) {
		dir, all := t.TempDir(), replicate.Scope{}
		one, two := create("Game:1", `{"a":1,"b":2}`), create("Game:2", `{}`)
		s.overwrite(t, "Game:theirs", true)
		s.expectWrites(t, dir, all, "Game:1 Game:2 Player:p", one, two, create("Player:p", `{}`))
		// A history that ends the same writes nothing, not even to delete what was never ours.
		s.expectWrites(t, dir, all, "", create("Game:2", `{"a":0}`), create("Game:1", `{"b":0}`), two, update("Game:1", `{"a":1,"b":2}`),
			create("Player:p", `{}`), create("Game:theirs", `{"a":1}`), remove("Game:theirs"))
		s.expectWrites(t, dir, replicate.Scope{Classes: []string{"Game"}}, "Game:2", one)
		s.expectWrites(t, dir, all, "Game:1 Player:p", create("Game:1", `{"a":2,"b":1}`))
		s.expect(t, `{"Game:1":{"a":2,"b":1},"Game:theirs":{}}`)

		expectError(t, s.resume(dir, all, &spy{}, strings.NewReader(begin+"\n"+two+"\n")), "cut short", "nothing was written")
		s.expect(t, `{"Game:1":{"a":2,"b":1},"Game:theirs":{}}`)
		s.expectWarning(t, "")
	})
}

func TestAKillAroundAWriteNeitherOrphansNorSkips(t *testing.T) {
	eachKind(t, func(t *testing.T, _ kind, s *subject) {
		before := []string{create("Game:1", `{"a":1}`), create("Game:2", `{}`)}
		during := []string{create("Game:1", `{"a":2}`), create("Game:3", `{}`)}
		for _, kill := range []spy{{dieBefore: true}, {dieAfter: true}} {
			for _, after := range []struct {
				deltas []string
				want   string
			}{{before, `{"Game:1":{"a":1},"Game:2":{}}`}, {during, `{"Game:1":{"a":2},"Game:3":{}}`}, {nil, `{}`}} {
				dir := t.TempDir()
				streamtest.Must(t, s.resume(dir, replicate.Scope{}, &spy{}, lines(before...)))
				expectError(t, s.resume(dir, replicate.Scope{}, &kill, lines(during...)), "killed")
				// A run over another class must not settle the doubt.
				s.expectWrites(t, dir, replicate.Scope{Classes: []string{"Player"}}, "Player:p", create("Player:p", `{}`))
				streamtest.Must(t, s.resume(dir, replicate.Scope{}, &spy{}, lines(after.deltas...)))
				s.expect(t, after.want)
				streamtest.Must(t, s.apply(true, lines()))
			}
		}
		s.expectWarning(t, "")

		// What was about to be replaced, but never was, is still another writer's.
		dir := t.TempDir()
		streamtest.Must(t, s.apply(false, lines(create("Game:3", `{"theirs":1}`))))
		expectError(t, s.resume(dir, replicate.Scope{}, &spy{dieBefore: true}, lines(during...)), "killed")
		s.expectWrites(t, dir, replicate.Scope{}, "")
	})
}

func TestAStateLeavesWhatOthersChanged(t *testing.T) {
	eachKind(t, func(t *testing.T, _ kind, s *subject) {
		dir, one := t.TempDir(), create("Game:1", `{}`)
		s.expectWrites(t, dir, replicate.Scope{}, "Game:1 Game:2 Game:3", one, create("Game:2", `{}`), create("Game:3", `{"a":1}`))
		for _, key := range []string{"Game:1", "Game:2"} {
			streamtest.Must(t, s.Put(t.Context(), at(t, key, "hits", edit.AnyVersion), []byte("1")))
		}
		s.overwrite(t, "Game:3", true)
		s.expectWrites(t, dir, replicate.Scope{}, "", one)
		s.expectWarning(t, "keeping 2 records")
		s.expectWrites(t, dir, replicate.Scope{}, "", one)
		s.expectWrites(t, dir, replicate.Scope{Mirror: true}, "Game:1 Game:2 Game:3", one)
		s.expectWrites(t, dir, replicate.Scope{Mirror: true}, "", one)
		s.expect(t, `{"Game:1":{}}`)
		s.expectWarning(t, "")
	})
}

func TestAStateNoticesAnEmptiedStore(t *testing.T) {
	eachKind(t, func(t *testing.T, _ kind, s *subject) {
		dir, deltas := t.TempDir(), []string{create("Game:1", `{}`), create("Game:2", `{}`), create("Player:p", `{}`)}
		s.expectWrites(t, dir, replicate.Scope{}, "Game:1 Game:2 Player:p", deltas...)
		streamtest.Must(t, s.applyWithin(replicate.Scope{Classes: []string{"Game"}, Mirror: true}, lines()))
		s.expectWrites(t, dir, replicate.Scope{}, "Game:1 Game:2", deltas...)
		s.expectWarning(t, "has lost 2 writes")
	})
}

func TestAStateMendsARedisThatWentBackInTime(t *testing.T) {
	server := redisKind.start(t)
	s, dir := redisKind.open(t, server.host), t.TempDir()
	var many []string // enough to be scanned
	for i := range 600 {
		many = append(many, create(fmt.Sprint("Many:", i), `{}`))
	}
	s.redisCLI(t, "HSET", "Many:theirs", "binary", "\xff")
	streamtest.Must(t, s.resume(dir, replicate.Scope{}, &spy{}, lines(append(many, create("Game:1", `{"a":1}`), create("Game:2", `{}`))...)))
	s.redisCLI(t, "SAVE")
	now := slices.Concat(many, []string{create("Game:1", `{"a":2}`), create("Game:3", `{}`)})
	s.expectWrites(t, dir, replicate.Scope{}, "Game:1 Game:2 Game:3", now...)
	server.kill()
	server.start(t)
	s.connect(t)
	s.expectWrites(t, dir, replicate.Scope{}, "Game:1 Game:2 Game:3", now...)
	s.expect(t, `{"Game:1":{"a":2},"Game:3":{}}`)
	s.expectWarning(t, "has lost 3 writes")

	// The same while a live stream runs, whose records were all skipped.
	in, out := io.Pipe()
	outcome := make(chan error, 1)
	go func() { outcome <- s.resume(dir, replicate.Scope{}, &spy{}, in) }()
	write := func(lines ...string) {
		_, err := io.WriteString(out, strings.Join(lines, "\n")+"\n")
		streamtest.Must(t, err)
	}
	write(slices.Concat([]string{`{"t":0,"op":"begin","v":1,"live":true}`}, now, []string{`{"t":1,"op":"tick"}`, update("Game:3", `{"b":1}`)})...)
	s.await(t, `{"Game:1":{"a":2},"Game:3":{"b":1}}`)
	server.kill()
	server.start(t)
	write(create("Game:4", `{}`), end)
	streamtest.Must(t, errors.Join(out.Close(), <-outcome))
	s.expect(t, `{"Game:1":{"a":2},"Game:3":{"b":1},"Game:4":{}}`)
}

func TestVerifyAcceptsWhatApplyWrote(t *testing.T) {
	eachKind(t, func(t *testing.T, _ kind, s *subject) {
		deltas := []string{create("Game:1", `{"n":[1.10,1E3,{"x":2.0}],"games[1].a":"42"}`), create("Game:2", `{"":7}`)}
		streamtest.Must(t, s.apply(false, lines(deltas...)))
		var got []string
		differing, err := s.Verify(t.Context(), replicate.Scope{}, feed(lines(append(deltas, update("Game:2", `{"":"7"}`))...)),
			func(key string, stored, wanted []byte) error {
				got = append(got, fmt.Sprintf("%s %s %s", key, stored, wanted))
				return nil
			})
		if want := []string{`Game:2 7 "7"`}; err != nil || differing != 1 || !slices.Equal(got, want) {
			t.Fatalf("got %d, %q and %v, want %q", differing, got, err, want)
		}
	})
}
