package conformance

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/internal/store/edit"
	"github.com/deltapipe/deltapipe/internal/store/replicate"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

var errKilled = errors.New("killed")

// killed returns a subject whose first write fails as a kill would, before or after it is made.
func (s *subject) killed(after bool) *subject {
	return s.hook(func(write func() error) error {
		if after {
			return cmp.Or(write(), errKilled)
		}
		return errKilled
	})
}

func feed(in io.Reader) replicate.Feed {
	return func(sink stream.Sink) error { return stream.Copy(sink, stream.NewReader(in)) }
}

func openState(t *testing.T) *replicate.State {
	state, err := replicate.OpenState(t.TempDir(), replicate.StateOptions{Store: "the store"})
	streamtest.Must(t, err)
	t.Cleanup(func() { streamtest.Must(t, state.Close()) })
	return state
}

// resume applies a stream with the state in dir.
func (s *subject) resume(dir string, o replicate.Options, in io.Reader) (err error) {
	if o.State, err = replicate.OpenState(dir, replicate.StateOptions{Store: "the store"}); err != nil {
		return err
	}
	return errors.Join(s.applyWithin(o, in), o.State.Close())
}

// versions returns a number for each record that changes when it is written.
func (s *subject) versions(t *testing.T) map[string]int64 {
	versions := map[string]int64{}
	for _, class := range classes {
		streamtest.Must(t, s.Scan(t.Context(), class, func(block *store.Block) error {
			versions[block.Key] = edit.Version(block)
			return block.Err
		}))
	}
	return versions
}

// expectWrites resumes, and checks which keys that writes or deletes.
func (s *subject) expectWrites(t *testing.T, dir string, o replicate.Options, want string, deltas ...string) {
	t.Helper()
	before := s.versions(t)
	streamtest.Must(t, s.resume(dir, o, lines(deltas...)))
	after := s.versions(t)
	keys := slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after)))))
	if got := strings.Join(slices.DeleteFunc(keys, func(key string) bool { return before[key] == after[key] }), " "); got != want {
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
		dir, all := t.TempDir(), replicate.Options{}
		one, two := create("Game:1", `{"a":1,"b":2}`), create("Game:2", `{}`)
		s.asApplication(t, "Game:theirs", `{"by":"them"}`)
		s.expectWrites(t, dir, all, "Game:1 Game:2 Player:p", one, two, create("Player:p", `{}`))
		// A history that ends the same writes nothing, not even to delete what was never ours.
		s.expectWrites(t, dir, all, "", create("Game:2", `{"a":0}`), create("Game:1", `{"b":0}`), two, update("Game:1", `{"a":1,"b":2}`),
			create("Player:p", `{}`), create("Game:theirs", `{"a":1}`), remove("Game:theirs"))
		s.expectWrites(t, dir, replicate.Options{Classes: []string{"Game"}}, "Game:2", one)
		s.expectWrites(t, dir, all, "Game:1 Player:p", create("Game:1", `{"a":2,"b":1}`))
		s.expect(t, `{"Game:1":{"a":2,"b":1},"Game:theirs":{"by":"them"}}`)

		expectError(t, s.resume(dir, all, strings.NewReader(begin+"\n"+two+"\n")), "cut short", "nothing was written")
		s.expect(t, `{"Game:1":{"a":2,"b":1},"Game:theirs":{"by":"them"}}`)
		s.expectWarning(t, "")
	})
}

// tau --follow FROM marks unobserved time before it has reached the present.
func TestAMarkInThePastDeletesNothing(t *testing.T) {
	s, dir := redisKind.open(t, redisKind.host(t)), t.TempDir()
	s.expectWrites(t, dir, replicate.Options{}, "Game:1 Game:2", create("Game:1", `{}`), create("Game:2", `{}`))
	const mark = `{"t":1,"op":"tick","unobserved":["Game"]}`
	replay := strings.Join([]string{liveBegin, create("Game:1", `{}`), mark, create("Game:2", `{}`), tick, end}, "\n")
	unwritable := s.killed(false)
	streamtest.Must(t, unwritable.resume(dir, replicate.Options{}, strings.NewReader(replay)))
}

func TestAKillAroundAWriteNeitherOrphansNorSkips(t *testing.T) {
	eachKind(t, func(t *testing.T, _ kind, s *subject) {
		before := []string{create("Game:1", `{"a":1}`), create("Game:2", `{}`)}
		during := []string{create("Game:1", `{"a":2}`), create("Game:3", `{}`)}
		for _, arrives := range []bool{false, true} {
			for _, after := range []struct {
				deltas []string
				want   string
			}{{before, `{"Game:1":{"a":1},"Game:2":{}}`}, {during, `{"Game:1":{"a":2},"Game:3":{}}`}, {nil, `{}`}} {
				dir := t.TempDir()
				streamtest.Must(t, s.resume(dir, replicate.Options{}, lines(before...)))
				expectError(t, s.killed(arrives).resume(dir, replicate.Options{}, lines(during...)), "killed")
				// A run over another class must not settle the doubt.
				s.expectWrites(t, dir, replicate.Options{Classes: []string{"Player"}}, "Player:p", create("Player:p", `{}`))
				streamtest.Must(t, s.resume(dir, replicate.Options{MaxDrop: new(100.0)}, lines(after.deltas...)))
				s.expect(t, after.want)
				streamtest.Must(t, s.apply(true, lines()))
			}
		}
		s.expectWarning(t, "")

		// Where a record was about to be made, but never was, another program may make one.
		dir := t.TempDir()
		expectError(t, s.killed(false).resume(dir, replicate.Options{}, lines(during...)), "killed")
		s.asApplication(t, "Game:3", `{"by":"them"}`)
		s.expectWrites(t, dir, replicate.Options{Classes: classes}, "")
	})
}

func TestAStateNoticesWhatHasGoneFromTheStore(t *testing.T) {
	eachKind(t, func(t *testing.T, _ kind, s *subject) {
		dir, deltas := t.TempDir(), []string{create("Game:1", `{}`), create("Game:2", `{}`), create("Game:3", `{}`), create("Player:p", `{}`)}
		s.expectWrites(t, dir, replicate.Options{}, "Game:1 Game:2 Game:3 Player:p", deltas...)
		s.asApplication(t, "Game:2", "")
		s.asApplication(t, "Player:p", "")
		s.expectWrites(t, dir, replicate.Options{}, "Game:2 Player:p", deltas...)
		s.expectWarning(t, "has lost 2 writes")
	})
}

func TestAStateMendsARedisThatWentBackInTime(t *testing.T) {
	server := redisKind.start(t)
	s, dir := redisKind.open(t, server.host), t.TempDir()
	var many []string // more than a transaction has
	for i := range 600 {
		many = append(many, create(fmt.Sprint("Many:", i), `{}`))
	}
	s.redisCLI(t, "HSET", "Many:theirs", "binary", "\xff")
	streamtest.Must(t, s.resume(dir, replicate.Options{}, lines(append(many, create("Game:1", `{"a":1}`), create("Game:2", `{}`))...)))
	s.redisCLI(t, "SAVE")
	now := slices.Concat(many, []string{create("Game:1", `{"a":2}`), create("Game:3", `{}`)})
	s.expectWrites(t, dir, replicate.Options{}, "Game:1 Game:2 Game:3", now...)
	server.kill()
	server.start(t)
	s.connect(t)
	s.expectWrites(t, dir, replicate.Options{}, "Game:1 Game:2 Game:3", now...)
	s.expect(t, `{"Game:1":{"a":2},"Game:3":{}}`)
	s.expectWarning(t, "has lost 3 writes")

	// The same while a live stream runs, whose records were all skipped.
	in, out := io.Pipe()
	outcome := make(chan error, 1)
	go func() { outcome <- s.resume(dir, replicate.Options{}, in) }()
	write := func(lines ...string) {
		_, err := io.WriteString(out, strings.Join(lines, "\n")+"\n")
		streamtest.Must(t, err)
	}
	write(slices.Concat([]string{liveBegin}, now, []string{tick, update("Game:3", `{"b":1}`)})...)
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
		err := replicate.Verify(t.Context(), s.Client, replicate.Options{}, feed(lines(append(deltas, update("Game:2", `{"":"7"}`))...)),
			func(key string, stored, wanted []byte) error {
				got = append(got, fmt.Sprintf("%s %s %s", key, stored, wanted))
				return nil
			})
		expectError(t, err, "in 1 record")
		if want := []string{`Game:2 7 "7"`}; !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
		expectError(t, replicate.Verify(t.Context(), s.Client, replicate.Options{}, feed(lines()), nil), "--class")
	})
}
