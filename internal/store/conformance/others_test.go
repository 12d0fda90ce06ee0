package conformance

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/cespare/xxhash/v2"

	"github.com/deltapipe/deltapipe/internal/base/statefile"
	"github.com/deltapipe/deltapipe/internal/model/classglob"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/patch"
	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/internal/store/client"
	"github.com/deltapipe/deltapipe/internal/store/edit"
	"github.com/deltapipe/deltapipe/internal/store/redis"
	"github.com/deltapipe/deltapipe/internal/store/replicate"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
)

// These tests hold every store to the rules for sharing it with an application.

func TestApplyRefusesToReplaceAnotherProgramsRecord(t *testing.T) {
	eachKind(t, func(t *testing.T, _ kind, s *subject) {
		s.asApplication(t, "Game:2", `{"by":"them"}`)
		deltas := []string{create("Game:1", `{}`), create("Game:2", `{"by":"us"}`)}
		for _, err := range []error{
			s.applyWithin(replicate.Options{}, lines(deltas...)), s.apply(false, lines(deltas...)),
			s.resume(t.TempDir(), replicate.Options{}, lines(deltas...)), s.apply(false, lines(append(deltas, remove("Game:2"))...)),
		} {
			expectError(t, err, "Game:2", "--overwrite", "nothing was written")
		}
		s.expect(t, `{"Game:2":{"by":"them"}}`)

		// It stays that program's, even when we have changed it.
		streamtest.Must(t, s.applyWithin(replicate.Options{Overwrite: true}, lines(deltas...)))
		streamtest.Must(t, s.Put(t.Context(), at(t, "Game:2", "note", edit.AnyVersion), []byte(`"x"`)))
		s.expect(t, `{"Game:1":{},"Game:2":{"by":"us","note":"x"}}`)
		expectError(t, s.apply(false, lines(deltas...)), "Game:2", "--overwrite")
	})
}

func TestAStateLeavesWhatAnotherProgramHasChanged(t *testing.T) {
	eachKind(t, func(t *testing.T, _ kind, s *subject) {
		dir, plain, quiet := t.TempDir(), replicate.Options{}, create("Game:quiet", `{"n":1}`)
		s.expectWrites(t, dir, plain, "Game:1 Game:2 Game:gone Game:quiet", create("Game:1", `{"n":1.10}`), create("Game:2", `{"n":1.10}`), create("Game:gone", `{"n":1}`), quiet)
		for _, key := range []string{"Game:1", "Game:gone", "Game:quiet"} {
			s.asApplication(t, key, `{"n":7}`)
		}
		deltas := []string{create("Game:1", `{"n":2}`), create("Game:2", `{"n":2}`), quiet}
		for range 2 {
			expectError(t, s.resume(dir, plain, lines(deltas...)), "2 records", "Game:1", "--overwrite")
			s.expect(t, `{"Game:1":{"n":7},"Game:2":{"n":2},"Game:gone":{"n":7},"Game:quiet":{"n":7}}`)
		}
		s.expectWrites(t, dir, replicate.Options{Overwrite: true}, "Game:1 Game:gone Game:quiet", deltas...)
		s.expectWrites(t, dir, replicate.Options{Mirror: true}, "", deltas...)
		s.expectWarning(t, "")
	})
}

func TestWhatWasReadFromTheStoreIsNeverWrittenBack(t *testing.T) {
	eachKind(t, func(t *testing.T, _ kind, s *subject) {
		dir := t.TempDir()
		sync := func(dumped string) error { return s.resume(dir, replicate.Options{}, strings.NewReader(dumped)) }
		s.asApplication(t, "Game:1", `{"balance":"10"}`)
		s.asApplication(t, "Game:2", `{"by":"them"}`)
		first := s.dump(t)
		streamtest.Must(t, sync(first))
		s.asApplication(t, "Game:1", `{"balance":"20"}`)
		s.asApplication(t, "Game:2", "")
		streamtest.Must(t, sync(first))
		second := s.dump(t)
		s.asApplication(t, "Game:1", `{"balance":"30"}`)
		expectError(t, sync(second), "Game:1")
		streamtest.Must(t, sync(s.dump(t)))
		s.expect(t, `{"Game:1":{"balance":"30"}}`)

		// A change that is the history's own does get there.
		s.expectWrites(t, dir, replicate.Options{}, "Game:1", create("Game:1", `{"balance":"0"}`))
	})
}

func TestOnlyADeleteLineDeletesWhatAnotherProgramMade(t *testing.T) {
	eachKind(t, func(t *testing.T, _ kind, s *subject) {
		dir, plain := t.TempDir(), replicate.Options{}
		var games []string
		for _, key := range []string{"Game:1", "Game:2", "Game:3"} {
			s.asApplication(t, key, `{"by":"them"}`)
			games = append(games, create(key, `{"by":"them"}`))
		}
		s.expectWrites(t, dir, plain, "", games...)
		expectError(t, s.resume(dir, plain, lines(games[:2]...)), "Game:3", "--upsert", "nothing was written")
		s.expectWrites(t, dir, plain, "Game:3", append(games, remove("Game:3"))...)

		// A mirror takes the records over.
		s.expectWrites(t, dir, replicate.Options{Mirror: true}, "", games[:2]...)
		s.expectWrites(t, dir, plain, "Game:2", games[0])
	})
}

func TestIgnoredFieldsSurviveAWrite(t *testing.T) {
	eachKind(t, func(t *testing.T, _ kind, s *subject) {
		dir := t.TempDir()
		ignoring := func(set string) io.Reader {
			return strings.NewReader(`{"t":0,"op":"begin","v":1,"ignore":{"Game":["pw","**.token"]}}` + "\n" + create("Game:1", set) + "\n" + end)
		}
		streamtest.Must(t, s.resume(dir, replicate.Options{}, ignoring(`{"l":[{"a":1},{"a":2},{"a":3}],"name":"oops"}`)))
		s.asApplication(t, "Game:1", `{"l":[{"a":1,"token":1},{"a":2,"token":2},{"a":3,"token":3}],"name":"oops","pw":"hash"}`)
		const restored = `{"l":[{"a":3},{"a":1},{"a":20}],"name":"Ann"}`
		streamtest.Must(t, s.resume(dir, replicate.Options{}, ignoring(restored)))
		want := `{"Game:1":{"l":[{"a":3,"token":3},{"a":1,"token":1},{"a":20,"token":2}],"name":"Ann","pw":"hash"}}`
		s.expect(t, want)
		s.expectNoDifference(t, ignoring(restored))
		expectError(t, s.apply(true, ignoring(`{"l":[{"a":4}]}`)), "their places are unknown")
		s.expect(t, want)
	})
}

// The other write comes between our read and our write, and leaves the version as it is.
func TestNoWriteOfAnotherProgramIsLost(t *testing.T) {
	eachKind(t, func(t *testing.T, _ kind, s *subject) {
		s.options.GuessTypes = true
		s.connect(t)
		for _, ours := range []bool{true, false} {
			reset := func() *subject {
				s.asApplication(t, "Game:1", "")
				if ours {
					streamtest.Must(t, s.apply(false, lines(create("Game:1", `{"l":[1],"n":1}`))))
				} else {
					s.asApplication(t, "Game:1", `{"l":[1],"n":1}`)
				}
				return s.interrupted(func() { s.asApplication(t, "Game:1", `{"l":[1,2],"n":10}`) })
			}
			streamtest.Must(t, reset().incr(t, "Game:1"))
			s.expect(t, `{"Game:1":{"l":[1,2],"n":11}}`)

			list := at(t, "Game:1", "l", edit.AnyVersion)
			streamtest.Must(t, reset().Change(t.Context(), list, patch.Push(list.Path, []byte("3"))))
			s.expect(t, `{"Game:1":{"l":[1,2,3],"n":10}}`)

			const theirs = `{"Game:1":{"l":[1,2],"n":10}}`
			late := reset()
			version := s.version(t, "Game:1")
			for range 2 { // the second time, the change was made before the read
				if err := late.Put(t.Context(), at(t, "Game:1", "other", version), []byte("1")); fault.Status(err) != fault.StatusConflict {
					t.Fatalf("--if-version gave %v", err)
				}
				s.expect(t, theirs)
			}

			for _, deltas := range [][]string{{create("Game:1", `{"l":[1],"n":2}`)}, {create("Game:1", `{}`), remove("Game:1")}} {
				dir, late := t.TempDir(), reset()
				streamtest.Must(t, s.resume(dir, replicate.Options{}, lines(create("Game:1", `{"l":[1],"n":1}`))))
				expectError(t, late.resume(dir, replicate.Options{Classes: classes}, lines(deltas...)), "Game:1", "--overwrite")
				s.expect(t, theirs)
			}
		}
		late := s.interrupted(func() { s.asApplication(t, "Player:p", `{"by":"them"}`) })
		expectError(t, late.apply(false, lines(create("Player:p", `{}`), create("Player:q", `{}`))), "Player:p")
		s.expect(t, `{"Game:1":{"l":[1,2],"n":10},"Player:p":{"by":"them"},"Player:q":{}}`)
	})
}

func TestADryRunShowsEveryRewrite(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind, s *subject) {
		dir := t.TempDir()
		streamtest.Must(t, s.resume(dir, replicate.Options{}, lines(create("Game:1", `{"a":[1]}`), create("Game:2", `{}`), create("Game:3", `{}`))))
		deltas := []string{create("Game:1", `{"a[1]":1}`), create("Game:2", `{}`), create("Game:4", `{}`)}
		state, err := replicate.OpenState(dir, replicate.StateOptions{Store: "the store", ReadOnly: true})
		streamtest.Must(t, err)
		var shown []string
		streamtest.Must(t, replicate.DryRun(t.Context(), s.Client, replicate.Options{State: state}, feed(lines(deltas...)), func(key string, _, _ []byte) error {
			shown = append(shown, key)
			return nil
		}))
		s.expectWrites(t, dir, replicate.Options{}, strings.Join(shown, " "), deltas...)
		if len(shown) != 3 {
			t.Errorf("the dry run shows %q", shown)
		}
	})
}

func TestAClassCanHaveAnotherNameInTheStore(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind, s *subject) {
		name := map[string]string{"redis": "app:g[a]me", "couchbase": "app:game", "cassandra": "order_items", "oracle-nosql": "order_items"}[k.name]
		name = cmp.Or(name, "order.items")
		mapped := *s
		mapped.connect(t)
		var err error
		mapped.Names, err = client.ParseNames([]string{"Game=" + name}, s.Store)
		streamtest.Must(t, err)
		streamtest.Must(t, mapped.apply(true, lines(create("Game:1", `{"n":1}`), create("Game:2", `{}`))))
		streamtest.Must(t, mapped.incr(t, "Game:1"))
		streamtest.Must(t, mapped.apply(true, strings.NewReader(strings.Replace(mapped.dump(t), "Game:2", "Game:3", 1))))
		mapped.expect(t, `{"Game:1":{"n":2},"Game:3":{}}`)
		keys, err := s.Store.Keys(t.Context(), name)
		if slices.Sort(keys); err != nil || !slices.Equal(keys, []string{name + ":1", name + ":3"}) {
			t.Errorf("the store has %q, %v", keys, err)
		}
		_, err = s.tryDump(true)
		expectError(t, err, "has no class Game")
	})
}

// The rows of such a state have a version and a digest of the stream's record, but no hash.
func TestAStateOfAnEarlierReleaseGoesOn(t *testing.T) {
	eachKind(t, func(t *testing.T, _ kind, s *subject) {
		game := func(id, n int) string { return create(fmt.Sprint("Game:", id), fmt.Sprintf(`{"l[1]":1e3,"n":%d}`, n)) }
		streamtest.Must(t, s.apply(false, lines(game(1, 0), game(2, 0), game(3, 0), game(4, 0), game(5, 0))))
		block, err := s.Get(t.Context(), "Game:1")
		streamtest.Must(t, err)
		hash := xxhash.Sum64String
		digest := hash("") + (hash("l[1]")|1)*hash("1e3") + (hash("n")|1)*hash("0")
		row := append(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, uint64(block.Version)), digest), 1)
		dir := t.TempDir()
		file, err := statefile.Open(dir, "apply")
		streamtest.Must(t, err)
		streamtest.Must(t, errors.Join(file.Commit(statefile.Edits{
			"records": {"Game:1": row, "Game:2": row, "Game:3": row, "Game:4": row, "Game:5": row},
			"facts":   {"confirmed": fmt.Append(nil, block.Version), "epoch": []byte("at ")},
		}), file.Close()))
		for _, key := range []string{"Game:1", "Game:4", "Game:5"} {
			s.asApplication(t, key, `{"n":7}`)
		}
		expectError(t, s.resume(dir, replicate.Options{}, lines(game(1, 0), game(2, 1), game(4, 1))), "2 records", "Game:4", "--overwrite")
		streamtest.Must(t, s.Delete(t.Context(), at(t, "Game:2", "l", edit.AnyVersion)))
		s.expect(t, `{"Game:1":{"n":7},"Game:2":{"n":1},"Game:4":{"n":7},"Game:5":{"n":7}}`)
	})
}

func TestADeletionKeepsAFieldThatIsAddedMeanwhile(t *testing.T) {
	eachKind(t, func(t *testing.T, _ kind, s *subject) {
		dir := t.TempDir()
		streamtest.Must(t, s.resume(dir, replicate.Options{}, lines(create("Game:1", `{"n":1}`))))
		late := s.interrupted(func() { s.asApplication(t, "Game:1", `{"added":2,"n":1}`) })
		expectError(t, late.resume(dir, replicate.Options{Classes: classes}, lines()), "Game:1", "--overwrite")
		s.expect(t, `{"Game:1":{"added":2,"n":1}}`)
	})
}

func TestARedisKeyKeepsItsExpiry(t *testing.T) {
	s := redisKind.open(t, redisKind.host(t))
	streamtest.Must(t, s.apply(false, lines(create("Game:1", `{"a":1}`))))
	s.redisCLI(t, "EXPIRE", "Game:1", "999")
	var err error
	s.options.Strings, err = redis.ParseStrings([]string{"Game.n"})
	streamtest.Must(t, err)
	s.connect(t)
	for _, step := range [][2]string{{`{"b":1}`, "hash"}, {`{"n":1}`, "string"}, {`{"n":2}`, "string"}, {`{"a":1}`, "hash"}} {
		streamtest.Must(t, s.apply(true, lines(create("Game:1", step[0]))))
		if kind, ttl := s.redisCLI(t, "TYPE", "Game:1"), s.redisCLI(t, "TTL", "Game:1"); kind != step[1] || len(ttl) != 3 {
			t.Fatalf("%s is a %s with the TTL %s", step[0], kind, ttl)
		}
	}
}

func TestAPatternFindsTheClassesOfAStore(t *testing.T) {
	eachKind(t, func(t *testing.T, _ kind, s *subject) {
		streamtest.Must(t, s.apply(true, lines(create("Game:1", `{"n":1}`))))
		classes, err := s.Choose(t.Context(), classglob.List{"Ga?e"})
		if _, isListed := s.Store.(store.Listed); !isListed {
			expectError(t, err, "give --class once for each")
		} else if err != nil || !slices.Equal(classes, []string{"Game"}) {
			t.Errorf("got %q, %v", classes, err)
		}
	})
}
