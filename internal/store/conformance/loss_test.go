package conformance

import (
	"strings"
	"testing"

	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/internal/store/edit"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
)

// redisWithoutInfo is a server of the test's own, whose user may not run INFO.
func redisWithoutInfo(t *testing.T) (*server, *subject) {
	k := redisKind
	k.serve = func(port, dir string) []string {
		return append(redisKind.serve(port, dir), strings.Fields("--user default on nopass ~* +@all -info")...)
	}
	server := k.start(t)
	return server, k.open(t, server.host)
}

// overwrite writes a record as a program that knows nothing of versions would, or deletes it.
func (s *subject) overwrite(t *testing.T, key string, exists bool) {
	t.Helper()
	change := store.Change{Key: key}
	if exists {
		var err error
		change.After, err = store.NewBlock(key, nil)
		streamtest.Must(t, err)
	}
	other := *s
	other.connect(t)
	streamtest.Must(t, other.Store.Write(t.Context(), []store.Change{change}))
}

func TestAnotherWriterIsNotTakenForALoss(t *testing.T) {
	eachUnflushedKind(t, func(t *testing.T, s *subject) {
		for _, c := range []struct {
			name, key string
			exists    bool
			want      string
		}{
			{"the last put is deleted", "Game:2", false, ``},
			{"the last put is replaced", "Game:2", true, `,"Game:2":{}`},
			{"the last deletion is created", "Game:3", true, `,"Game:2":{"a":1},"Game:3":{}`},
		} {
			streamtest.Must(t, s.apply(true, lines()))
			write, wait := s.follow(t)
			write(begin, create("Game:1", `{}`), create("Game:3", `{}`), create("Game:2", `{"a":1}`))
			s.await(t, `{"Game:1":{},"Game:2":{"a":1},"Game:3":{}}`)
			write(remove("Game:3"))
			s.await(t, `{"Game:1":{},"Game:2":{"a":1}}`)
			streamtest.Must(t, s.Put(t.Context(), at(t, "Game:1", "hits", edit.AnyVersion), []byte("1")))
			s.overwrite(t, c.key, c.exists)
			write(end)
			streamtest.Must(t, wait())
			if got, want := s.state(t), `{"Game:1":{"hits":1}`+c.want+`}`; got != want || len(s.warnings) > 0 {
				t.Fatalf("%s: got %s and the warnings %q, want %s", c.name, got, s.warnings, want)
			}
		}
	})
}

// eachUnflushedKind keeps clear of the shared Redis, which other tests flush.
func eachUnflushedKind(t *testing.T, test func(*testing.T, *subject)) {
	eachKind(t, func(t *testing.T, k kind, s *subject) {
		if k.name == "redis" {
			s = k.open(t, k.start(t).host)
		}
		test(t, s)
	})
}

func TestTheOnlyRecordStaysDeleted(t *testing.T) {
	eachUnflushedKind(t, func(t *testing.T, s *subject) {
		write, wait := s.follow(t)
		write(begin, create("Game:1", `{}`))
		s.await(t, `{"Game:1":{}}`)
		s.overwrite(t, "Game:1", false)
		write(end)
		streamtest.Must(t, wait())
		s.expect(t, `{}`)
	})
}

func TestALossIsNoticedWithoutInfo(t *testing.T) {
	server, s := redisWithoutInfo(t)
	write, wait := s.follow(t)
	write(begin, create("Game:1", `{}`))
	s.await(t, `{"Game:1":{}}`)
	s.redisCLI(t, "FLUSHDB")
	write(create("Game:2", `{}`))
	s.await(t, `{"Game:1":{},"Game:2":{}}`)

	s.redisCLI(t, "SAVE")
	write(create("Game:3", `{}`))
	const want = `{"Game:1":{},"Game:2":{},"Game:3":{}}`
	s.await(t, want)
	server.kill()
	server.start(t)
	write(end)
	streamtest.Must(t, wait())
	s.expect(t, want)
}

func TestMongoDBIsFilledAgainAfterALoss(t *testing.T) {
	server := nestedKind.start(t)
	s := nestedKind.open(t, server.host)
	write, wait := s.follow(t)
	write(begin, create("Game:1", `{}`))
	s.await(t, `{"Game:1":{}}`)
	streamtest.Must(t, s.games(t).Drop(t.Context()))
	write(create("Game:2", `{}`))
	const want = `{"Game:1":{},"Game:2":{}}`
	s.await(t, want)

	// As from a backup, it comes back with the collection but not the latest write.
	s.overwrite(t, "Game:1", false)
	s.overwrite(t, "Game:2", false)
	admin := s.games(t).Database().Client().Database("admin")
	streamtest.Must(t, admin.RunCommand(t.Context(), map[string]int{"fsync": 1}).Err())
	server.kill()
	server.start(t)
	write(end)
	streamtest.Must(t, wait())
	s.expect(t, want)
}
