package conformance

import (
	"cmp"
	"encoding/json"
	"maps"
	"math/big"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/internal/store/redis"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

// afresh ranks the games of a state by a.b, naively.
func afresh(state streamtest.State) []string {
	scores := map[string]*big.Rat{}
	for key, whole := range state {
		v, _ := streamtest.Get(whole, stream.Path{{Field: "a"}, {Field: "b"}})
		text := strings.NewReplacer(`"`, "", "true", "1", "false", "0").Replace(streamtest.Encode(v))
		if score, ok := new(big.Rat).SetString(text); ok && strings.HasPrefix(key, "Game:") {
			scores[key] = score
		}
	}
	return slices.SortedFunc(maps.Keys(scores), func(a, b string) int { return cmp.Or(scores[b].Cmp(scores[a]), strings.Compare(a, b)) })
}

func TestARankingAlwaysEqualsRankingAfresh(t *testing.T) {
	s := redisKind.open(t, redisKind.host(t))
	var err error
	s.options.Ranks, err = redis.ParseRanks([]string{"best=Game.a.b"})
	streamtest.Must(t, err)
	s.connect(t)
	scores := rapid.SampledFrom([]string{"1", "1.0", "true", `"1"`, "-2.5", "9007199254740992", "9007199254740993", "1e400", `"x"`, "null", "[]"})
	streamtest.Check(t, func(t *rapid.T) {
		events := streamtest.HistoryOf(t, streamtest.Rules(t), func(t *rapid.T) map[string]any {
			return map[string]any{rapid.SampledFrom([]string{"a", "a", "a", "c"}).Draw(t, "name"): map[string]any{"b": json.RawMessage(scores.Draw(t, "score"))}}
		})
		s.stepwise(t, events, func(state streamtest.State) {
			want := afresh(state)
			for n := 1; n <= 3; n++ {
				ranking, err := s.Store.(*redis.Store).Top(t.Context(), "best", n)
				streamtest.Must(t, err)
				var got []string
				for _, place := range ranking.Places {
					got = append(got, place.Key)
				}
				if !slices.Equal(got, want[:min(n, len(want))]) {
					t.Fatalf("the top %d is %q, want those of %q", n, got, want)
				}
			}
		})
	})
}

func TestStringsAndTheirRankingsForEachValueFollowAnyHistory(t *testing.T) {
	s := redisKind.open(t, redisKind.host(t))
	var err error
	s.options.Ranks, err = redis.ParseRanks([]string{"top:{user}=Game.a.b"})
	streamtest.Must(t, err)
	s.options.Strings, err = redis.ParseStrings([]string{"Game.a.b"})
	streamtest.Must(t, err)
	s.connect(t)
	sets := map[string]string{"x": "top:x", "x:y": "top:x%3Ay", "x%3Ay": "top:x%253Ay"}
	streamtest.Check(t, func(t *rapid.T) {
		events := streamtest.HistoryOf(t, streamtest.Rules(t), func(t *rapid.T) map[string]any {
			score := rapid.SampledFrom([]string{"1", "2.5", `"1"`, `"x"`, "null", "[]"}).Draw(t, "score")
			return map[string]any{
				rapid.SampledFrom([]string{"a", "a", "c"}).Draw(t, "name"): map[string]any{"b": json.RawMessage(score)},
				"user": rapid.SampledFrom([]any{"x", "x:y", "x%3Ay", "", nil}).Draw(t, "user"),
			}
		})
		s.stepwise(t, events, func(state streamtest.State) {
			for key, whole := range state {
				block, err := s.Get(t.Context(), key)
				streamtest.Must(t, err)
				if stored, err := block.Value(); err != nil || !value.Equal(stored, []byte(streamtest.Encode(whole))) {
					t.Fatalf("%s is %s, want %s: %v", key, stored, streamtest.Encode(whole), err)
				}
			}
			for user, set := range sets {
				want := slices.DeleteFunc(afresh(state), func(key string) bool {
					v, _ := streamtest.Get(state[key], stream.Path{{Field: "user"}})
					return v != user
				})
				ranking, err := s.Store.(*redis.Store).Top(t.Context(), set, 100)
				streamtest.Must(t, err)
				if !slices.EqualFunc(ranking.Places, want, func(place store.Place, key string) bool { return place.Key == key }) {
					t.Fatalf("%s is %v, want %q", set, ranking.Places, want)
				}
			}
		})
	})
}
