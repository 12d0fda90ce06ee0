package conformance

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/deltapipe/deltapipe/internal/store/edit"
	"github.com/deltapipe/deltapipe/internal/store/replicate"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
)

func (s *subject) makeSeatsUnique(t *testing.T) {
	t.Helper()
	_, err := s.games(t).Indexes().CreateOne(t.Context(), mongo.IndexModel{Keys: bson.D{{Key: "seat", Value: 1}}, Options: options.Index().SetUnique(true)})
	streamtest.Must(t, err)
}

func seat(id, seat int) string {
	return create(fmt.Sprint("Game:", id), fmt.Sprintf(`{"seat":%d}`, seat))
}

// seating returns deltas that give each of the first records a seat, and the state after them.
func seating(seats ...int) (deltas []string, state string) {
	want := streamtest.State{}
	for id, n := range seats {
		deltas, want[fmt.Sprint("Game:", id)] = append(deltas, seat(id, n)), map[string]int{"seat": n}
	}
	return deltas, streamtest.Encode(want)
}

func TestAHistoryThatKeepsAUniqueIndexApplies(t *testing.T) {
	eachLayout(t, func(t *testing.T, _ kind, s *subject) {
		s.makeSeatsUnique(t)
		step := func(mirror bool, want string, deltas ...string) {
			t.Helper()
			streamtest.Must(t, s.apply(mirror, lines(deltas...)))
			s.expect(t, want)
		}
		step(false, `{"Game:1":{"seat":1},"Game:2":{"seat":2}}`, seat(1, 1), seat(2, 2))
		for range 2 { // merged, the first record takes the seat before the second has left it
			step(false, `{"Game:1":{"seat":2},"Game:2":{"seat":3}}`, seat(1, 1), seat(2, 2), seat(2, 3), seat(1, 2))
		}
		step(false, `{"Game:1":{"seat":3},"Game:2":{"seat":2}}`, seat(1, 0), seat(2, 2), seat(1, 3))
		step(true, `{"Game:3":{"seat":3}}`, seat(3, 3)) // which a stray has
		random := rand.New(rand.NewPCG(1, 2))
		for range 3 {
			deltas, want := seating(random.Perm(60)...)
			step(true, want, deltas...)
		}
	})
}

func TestAUniqueValueMayBeFreedByALaterBatch(t *testing.T) {
	s := nestedKind.open(t, nestedKind.host(t))
	s.makeSeatsUnique(t)
	write, wait := s.follow(t)
	write(liveBegin, seat(1, 1), seat(2, 2), tick)
	s.await(t, `{"Game:1":{"seat":1},"Game:2":{"seat":2}}`)
	write(update("Game:1", `{"seat":2}`), seat(3, 3))
	s.await(t, `{"Game:1":{"seat":1},"Game:2":{"seat":2},"Game:3":{"seat":3}}`)
	write(update("Game:2", `{"seat":1}`), tick)
	s.await(t, `{"Game:1":{"seat":2},"Game:2":{"seat":1},"Game:3":{"seat":3}}`)
	write(end)
	streamtest.Must(t, wait())
}

func TestABreachOfAUniqueIndexIsRefusedAndLosesNothing(t *testing.T) {
	s := nestedKind.open(t, nestedKind.host(t))
	s.makeSeatsUnique(t)
	deltas, before := seating(0, 1, 2)
	streamtest.Must(t, s.apply(false, lines(deltas...)))
	for _, breach := range [][]string{
		{seat(0, 1)},
		{seat(0, 1), seat(1, 2)},
		{seat(0, 1), seat(1, 0), seat(2, 0)}, // each waits for another, yet two want the same
	} {
		expectError(t, s.apply(false, lines(breach...)), "Game:", "unique index", "E11000")
		s.expect(t, before)
	}
	expectError(t, s.Put(t.Context(), at(t, "Game:0", "seat", edit.AnyVersion), []byte("1")), "Game:0", "unique index")
}

func TestAStateDoesNotTakeARefusedRecordForWritten(t *testing.T) {
	s := nestedKind.open(t, nestedKind.host(t))
	s.makeSeatsUnique(t)
	s.insert(t, `{"_id":"other","seat":9}`)
	dir := t.TempDir()
	run := func(deltas ...string) error { return s.resume(dir, replicate.Options{}, lines(deltas...)) }
	streamtest.Must(t, run(seat(1, 1)))
	expectError(t, run(seat(1, 9), seat(2, 2)), "Game:1", "unique index")
	s.asApplication(t, "Game:other", "")
	streamtest.Must(t, run(seat(1, 9), seat(2, 2)))
	s.expect(t, `{"Game:1":{"seat":9},"Game:2":{"seat":2}}`)
}
