package conformance

import (
	"strings"
	"testing"

	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/store"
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

// asApplication changes a record as a program that knows nothing of versions would:
// it leaves the version as it is, or gives none. The empty text deletes.
func (s *subject) asApplication(t *testing.T, key, fields string) {
	t.Helper()
	other := *s
	other.connect(t)
	var after *record.Record
	if fields != "" {
		after = store.NewRecord(key, record.Fields([]byte(fields)))
	}
	streamtest.Must(t, other.Retry(t.Context(), func() error {
		blocks, err := other.Read(t.Context(), key)
		if err != nil || blocks[0] == nil && after == nil {
			return err
		}
		if blocks[0] == nil && strings.HasPrefix(s.address, "redis") { // where our driver gives every new hash a version
			for _, attr := range after.Attrs() {
				s.redisCLI(t, "HSET", key, attr.Name, string(value.Text(attr.Value)))
			}
			return nil
		}
		change := store.NewChange(key, blocks[0], after, max(store.VersionOf(blocks[0]), store.Unversioned))
		if change.IsUpdate() && len(change.Set)+len(change.Unset) == 0 {
			return nil
		}
		return other.Store.Write(t.Context(), []store.Change{change})
	}))
}

func TestARunningApplyRestoresWhatHasGoneAndNothingElse(t *testing.T) {
	eachKind(t, func(t *testing.T, _ kind, s *subject) {
		write, wait := s.follow(t)
		write(liveBegin, create("Game:1", `{}`), create("Game:3", `{}`), create("Game:2", `{"a":1}`), tick, remove("Game:3"))
		s.await(t, `{"Game:1":{},"Game:2":{"a":1}}`)
		s.asApplication(t, "Game:1", `{"hits":1}`)
		s.asApplication(t, "Game:3", `{"by":"them"}`)
		s.asApplication(t, "Game:2", "")
		write(update("Game:2", `{"a":2}`), end)
		streamtest.Must(t, wait())
		s.expect(t, `{"Game:1":{"hits":1},"Game:2":{"a":2},"Game:3":{"by":"them"}}`)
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
	s.asApplication(t, "Game:1", "")
	s.asApplication(t, "Game:2", "")
	admin := s.games(t).Database().Client().Database("admin")
	streamtest.Must(t, admin.RunCommand(t.Context(), map[string]int{"fsync": 1}).Err())
	server.kill()
	server.start(t)
	write(end)
	streamtest.Must(t, wait())
	s.expect(t, want)
}
