package conformance

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"testing"

	"github.com/deltapipe/deltapipe/internal/base/number"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/partition"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/internal/store/dynamo"
	"github.com/deltapipe/deltapipe/internal/store/edit"
	"github.com/deltapipe/deltapipe/internal/store/replicate"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
)

func at(t testing.TB, key, path string, version int64) edit.Edit {
	t.Helper()
	selector, err := record.ParseSelector(path)
	streamtest.Must(t, err)
	return edit.Edit{Key: key, Path: selector, IfVersion: version}
}

func (s *subject) version(t testing.TB, key string) int64 {
	t.Helper()
	blocks, err := s.Read(t.Context(), key)
	streamtest.Must(t, err)
	return edit.Version(blocks[0])
}

// hooked runs around each Write. On the emulator the writes go one at a time,
// since moto does not check and write in one step, as DynamoDB does.
type hooked struct {
	store.Store
	around func(write func() error) error
}

var oneWrite sync.Mutex

func (h hooked) Write(ctx context.Context, changes []store.Change) error {
	return h.around(func() error {
		if _, emulated := h.Store.(*dynamo.Store); emulated {
			oneWrite.Lock()
			defer oneWrite.Unlock()
		}
		return h.Store.Write(ctx, changes)
	})
}

func (s *subject) hook(around func(write func() error) error) *subject {
	other, c := *s, *s.Client
	other.Client, c.Store = &c, hooked{s.Store, around}
	return &other
}

// interrupted returns a subject whose first write comes just after another writer's.
func (s *subject) interrupted(interfere func()) *subject {
	once := sync.OnceFunc(interfere)
	return s.hook(func(write func() error) error {
		once()
		return write()
	})
}

func TestTwoRacingWritersGiveOneWinner(t *testing.T) {
	eachKind(t, func(t *testing.T, _ kind, s *subject) {
		for round := range 10 { // the first races to create the record
			version := s.version(t, "Game:1")
			var bothHaveRead, done sync.WaitGroup
			bothHaveRead.Add(2)
			client := s.hook(func(swap func() error) error {
				bothHaveRead.Done()
				bothHaveRead.Wait()
				return swap()
			})
			var outcomes [2]error
			for i := range outcomes {
				target := at(t, "Game:1", fmt.Sprintf("r%d.w%d", round, i), version)
				done.Go(func() { outcomes[i] = client.Put(t.Context(), target, []byte("1")) })
			}
			done.Wait()
			winner := 0
			if outcomes[0] != nil {
				winner = 1
			}
			if outcomes[winner] != nil || fault.Status(outcomes[1-winner]) != fault.StatusConflict {
				t.Fatalf("the writers got %v", outcomes)
			}
			block, err := s.Get(t.Context(), "Game:1")
			streamtest.Must(t, err)
			got, err := at(t, "", fmt.Sprint("r", round), 0).Path.Read(block.Record)
			if want := fmt.Sprintf(`{"w%d":1}`, winner); err != nil || string(got) != want {
				t.Fatalf("the record has %s, %v; want %s", got, err, want)
			}
		}
	})
}

func TestRacingIncrementsAllCount(t *testing.T) {
	eachKind(t, func(t *testing.T, _ kind, s *subject) {
		client := s.hook(func(swap func() error) error { return swap() })
		var done sync.WaitGroup
		for range 4 {
			target := at(t, "Game:1", "a.n", edit.AnyVersion)
			done.Go(func() {
				for range 10 {
					if _, err := client.Incr(t.Context(), target, number.Scaled(1, -1)); err != nil {
						t.Error(err)
					}
				}
			})
		}
		done.Wait()
		s.expect(t, `{"Game:1":{"a":{"n":4}}}`)
	})
}

func TestEveryWriteOutdatesAVersion(t *testing.T) {
	eachKind(t, func(t *testing.T, _ kind, s *subject) {
		whole := edit.Edit{Key: "Game:1", IfVersion: edit.AnyVersion}
		streamtest.Must(t, s.Put(t.Context(), whole, []byte(`{}`)))
		for name, write := range map[string]func() error{
			"apply":        func() error { return s.apply(false, lines(create("Game:1", `{"a":1}`))) },
			"an equal put": func() error { return s.Put(t.Context(), whole, []byte(`{}`)) },
			"delete then put": func() error {
				return errors.Join(s.Delete(t.Context(), whole), s.Put(t.Context(), whole, []byte(`{}`)))
			},
		} {
			stale := edit.Edit{Key: "Game:1", IfVersion: s.version(t, "Game:1")}
			streamtest.Must(t, write())
			if err := s.Delete(t.Context(), stale); fault.Status(err) != fault.StatusConflict {
				t.Fatalf("after %s, a stale delete gave %v", name, err)
			}
		}
	})
}

// lostAnswer is a transient fault to every driver.
type lostAnswer struct{ store.Store }

func (lostAnswer) IsTransient(err error) bool { return errors.Is(err, io.ErrUnexpectedEOF) }

func TestIncrAddsOnceWhenItsAnswerIsLost(t *testing.T) {
	eachKind(t, func(t *testing.T, _ kind, s *subject) {
		target := at(t, "Game:1", "n", edit.AnyVersion)
		incr := func(first func(swap func() error) error) error {
			client := s.hook(func(swap func() error) error {
				if first == nil {
					return swap()
				}
				streamtest.Must(t, first(swap))
				first = nil
				return io.ErrUnexpectedEOF
			})
			client.Store = lostAnswer{client.Store}
			_, err := client.Incr(t.Context(), target, number.Int(1))
			return err
		}
		streamtest.Must(t, incr(func(swap func() error) error { return swap() }))
		streamtest.Must(t, incr(func(func() error) error { return nil })) // the request was lost
		s.expect(t, `{"Game:1":{"n":2}}`)

		expectError(t, incr(func(swap func() error) error {
			return errors.Join(swap(), s.Put(t.Context(), at(t, "Game:1", "m", edit.AnyVersion), []byte("0")))
		}), "may or may not")
		s.expect(t, `{"Game:1":{"m":0,"n":3}}`)
	})
}

func TestAnUpdateNeverLandsOnAnotherWritersBlock(t *testing.T) {
	eachKind(t, func(t *testing.T, _ kind, s *subject) {
		write, wait := s.follow(t)
		write(begin, create("Game:1", `{"a":1,"b":1}`), create("Game:2", `{"a":1,"b":1}`), create("Game:3", `{}`))
		s.await(t, `{"Game:1":{"a":1,"b":1},"Game:2":{"a":1,"b":1},"Game:3":{}}`)
		wholeRecords, err := partition.Parse("EAO")
		streamtest.Must(t, err)
		streamtest.Must(t, s.Put(t.Context(), edit.Edit{Key: "Game:1", Rules: wholeRecords, IfVersion: edit.AnyVersion}, []byte(`{"c":1}`)))
		streamtest.Must(t, s.Delete(t.Context(), edit.Edit{Key: "Game:2", IfVersion: edit.AnyVersion}))
		write(update("Game:1", `{"a":2}`), update("Game:2", `{"a":2}`), end)
		expectError(t, wait(), "1 record", "Game:1", "--overwrite")
		s.expectWarning(t, "leaving Game:1 alone")
		s.expect(t, `{"Game:1":{"c":1},"Game:2":{"a":2,"b":1},"Game:3":{}}`)
	})
}

func TestADeletionIsRedoneWhenRedisComesBackFromASnapshot(t *testing.T) {
	server := redisKind.start(t)
	s := redisKind.open(t, server.host)
	write, wait := s.followWithin(t, replicate.Options{State: openState(t)})
	write(begin, create("Game:gone", `{}`), create("Game:stays", `{}`))
	s.await(t, `{"Game:gone":{},"Game:stays":{}}`)
	s.redisCLI(t, "SAVE")
	// The latest writes leave no trace, so no record tells that they are lost.
	write(remove("Game:gone"), create("Game:brief", `{}`))
	s.await(t, `{"Game:brief":{},"Game:stays":{}}`)
	write(remove("Game:brief"))
	s.await(t, `{"Game:stays":{}}`)
	server.kill()
	server.start(t)
	write(end)
	streamtest.Must(t, wait())
	s.expect(t, `{"Game:stays":{}}`)
}

func TestRedisIsFilledAgainAfterAFlush(t *testing.T) {
	s := redisKind.open(t, redisKind.host(t))
	write, wait := s.follow(t)
	write(begin, create("Game:1", `{}`))
	s.await(t, `{"Game:1":{}}`)
	s.redisCLI(t, "FLUSHDB")
	write(create("Game:2", `{}`), end)
	streamtest.Must(t, wait())
	s.expect(t, `{"Game:1":{},"Game:2":{}}`)
	if len(s.warnings) != 1 {
		t.Fatalf("got the warnings %q, want one", s.warnings)
	}
}

func TestAServerKilledMidRunEndsUpRight(t *testing.T) {
	for _, k := range []kind{redisKind, nestedKind, dynamoKind} {
		t.Run(k.name, func(t *testing.T) {
			server := k.start(t)
			s := k.open(t, server.host)
			write, wait := s.followWithin(t, replicate.Options{State: openState(t)})
			write(begin, create("Player:quiet", `{"a":1}`), create("Game:1", `{"a":1,"b":1}`), create("Game:gone", `{}`))
			s.await(t, `{"Game:1":{"a":1,"b":1},"Game:gone":{},"Player:quiet":{"a":1}}`)
			if k.name == "redis" {
				s.redisCLI(t, "SAVE") // it will come back with this, and moto with nothing
			}
			write(remove("Game:gone"), create("Player:late", `{}`))
			s.await(t, `{"Game:1":{"a":1,"b":1},"Player:late":{},"Player:quiet":{"a":1}}`)

			server.kill()
			write(update("Game:1", `{"a":2}`))
			server.start(t)
			const want = `{"Game:1":{"a":2,"b":1},"Player:late":{},"Player:quiet":{"a":1}}`
			s.await(t, want)

			if k.name == "redis" { // and a restart that no write notices
				server.kill()
				server.start(t)
			}
			write(end)
			streamtest.Must(t, wait())
			s.expect(t, want)

			server.kill()
			s.RetryFor = 0
			expectError(t, s.apply(false, lines(create("Game:1", `{}`))), "gave up", "nothing was written")
		})
	}
}
