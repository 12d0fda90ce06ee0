package conformance

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/deltapipe/deltapipe/internal/store/replicate"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
)

// Redis takes a large load by another command than a small one, if the user may run that.
func TestALoadOfRedisEqualsSmallWrites(t *testing.T) {
	for _, rights := range []string{"+@all", "+@all -@dangerous +flushdb"} {
		s := redisKind.open(t, redisKind.with(strings.Fields("--sanitize-dump-payload yes --user default on nopass ~* "+rights)...).start(t).host)
		deltas, want := awkwardGames()
		for _, size := range []int{63, 64, 65, 66, 20_000} {
			key, set := fmt.Sprint("Game:long", size), fmt.Sprintf(`{%s:%[1]s}`, filler(size))
			deltas, want[key] = append(deltas, create(key, set)), streamtest.Decode([]byte(set))
		}
		for _, width := range []int{127, 128} { // with the version, the most that a listpack takes and one more
			fields := map[string]int{}
			for i := range width {
				fields[fmt.Sprint("f", i)] = i
			}
			key := fmt.Sprint("Game:wide", width)
			deltas, want[key] = append(deltas, create(key, streamtest.Encode(fields))), fields
		}
		for i := range 500 {
			key := fmt.Sprint("Game:n", i)
			deltas, want[key] = append(deltas, create(key, `{"n":-7}`)), map[string]int{"n": -7}
		}
		want["Game:n5"] = map[string]string{"by": "them"}
		late := s.interrupted(func() { s.redisCLI(t, "HSET", "Game:n5", "by", "them") })
		expectError(t, late.applyWithin(replicate.Options{}, lines(deltas...)), "1 record", "Game:n5")
		s.expect(t, streamtest.Encode(want))
		if got := s.redisCLI(t, "HINCRBY", "Game:n6", "n", "1"); got != "-6" {
			t.Errorf("HINCRBY gave %s", got)
		}
		if rights != "+@all" {
			continue
		}
		if refusals := s.redisCLI(t, "INFO", "errorstats"); !strings.Contains(refusals, "BUSYKEY:count=1") || strings.Contains(refusals, "_ERR") {
			t.Errorf("the load did not use RESTORE, or the server refused a payload:\n%s", refusals)
		}
	}
}

func TestAKillAmongManyBatchesNeitherOrphansNorSkips(t *testing.T) {
	for fails := range 3 {
		s, dir := redisKind.open(t, redisKind.host(t)), t.TempDir()
		deltas, want := seating(make([]int, 9000)...)
		writes := 0
		dying := s.hook(func(write func() error) error {
			writes++
			if writes > fails {
				return cmp.Or(write(), errKilled)
			}
			return write()
		})
		expectError(t, dying.resume(dir, replicate.Options{}, lines(deltas...)), "killed")
		streamtest.Must(t, s.resume(dir, replicate.Options{}, lines(deltas...)))
		s.expect(t, want)
		s.expectWarning(t, "")
		streamtest.Must(t, s.resume(dir, replicate.Options{Classes: classes, MaxDrop: new(100.0)}, lines()))
		s.expect(t, `{}`)
	}
}
