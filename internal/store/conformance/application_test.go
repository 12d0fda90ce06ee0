package conformance

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	goredis "github.com/redis/go-redis/v9"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/internal/store/edit"
	"github.com/deltapipe/deltapipe/internal/store/watch"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/internal/testkit/testbin"
	"github.com/deltapipe/deltapipe/stream"
)

// These tests run the real commands, with kills, beside an application that uses its store's own client.

// An application keeps adding to n and to the list l in the records Game:0 to Game:2, and counts what it has done.
type application struct {
	added [3]int
	stop  func()
	pause sync.Mutex
}

func startApplication(t *testing.T, add func(id int) error) *application {
	a, random := &application{}, rand.New(rand.NewPCG(7, 1))
	var stopped atomic.Bool
	var done sync.WaitGroup
	done.Go(func() {
		for ; !stopped.Load(); time.Sleep(time.Duration(random.IntN(8)) * time.Millisecond) {
			id := random.IntN(len(a.added))
			a.pause.Lock()
			err := add(id)
			a.pause.Unlock()
			if err != nil {
				t.Error(err)
				return
			}
			a.added[id]++
		}
	})
	a.stop = func() {
		stopped.Store(true)
		done.Wait()
	}
	t.Cleanup(a.stop)
	return a
}

func (s *subject) addInMongoDB(t *testing.T) func(id int) error {
	games := s.games(t)
	return func(id int) error {
		_, err := games.UpdateByID(context.Background(), fmt.Sprint(id), bson.M{"$inc": bson.M{"n": 1}, "$push": bson.M{"l": id}})
		return err
	}
}

func (s *subject) addInRedis(t *testing.T) func(id int) error {
	settings, err := goredis.ParseURL(s.address)
	streamtest.Must(t, err)
	keys := goredis.NewClient(settings)
	t.Cleanup(func() { streamtest.Must(t, keys.Close()) })
	return func(id int) error { return keys.HIncrBy(context.Background(), fmt.Sprint("Game:", id), "n", 1).Err() }
}

func threeGames() (deltas []string) {
	for id := range 3 {
		deltas = append(deltas, create(fmt.Sprint("Game:", id), `{"l":[],"n":0}`))
	}
	return deltas
}

func kill(stages ...*exec.Cmd) {
	for _, stage := range stages {
		_ = stage.Process.Kill() // it may have ended
	}
	for _, stage := range stages {
		_ = stage.Wait() // and it dies of a signal
	}
}

// Each round, the history takes in what the store has, changes it, and is applied. Edits come in between.
func TestNoWriteOfABusyApplicationIsLost(t *testing.T) {
	for _, k := range []kind{redisKind, nestedKind} {
		t.Run(k.name, func(t *testing.T) {
			s, dir, random := k.open(t, k.host(t)), t.TempDir(), rand.New(rand.NewPCG(29, 1))
			streamtest.Must(t, s.apply(false, lines(threeGames()...)))
			capture := fmt.Sprintf("noam-store dump %s --class Game | deltapipe append --mirror && tau --at now | noam-store apply %[1]s --state state", s.address)
			testbin.Output(t, dir, capture)
			add := s.addInRedis
			if k.name != "redis" {
				add = s.addInMongoDB
			}
			app, ours := startApplication(t, add(t)), [3]int{}
			for round := range 12 {
				mark := fmt.Sprintf("; deltapipe update Game:%d mark m%d", round%3, round)
				if round%4 == 3 { // a quiet moment, in which the history's change must get through
					app.pause.Lock()
					output, err := testbin.Shell(t, dir, capture+mark+fmt.Sprintf("; tau --at now | noam-store apply %s --state state; noam-store get %[1]s Game:%d mark", s.address, round%3)).Output()
					app.pause.Unlock()
					if want := fmt.Sprintf(`"m%d"`, round); err != nil || strings.TrimSpace(string(output)) != want {
						t.Fatalf("the mark is %s, want %s: %v", output, want, err)
					}
				} else {
					testbin.Output(t, dir, capture+mark)
				}
				stages := startPipeline(t, dir, []string{"tau", "--follow"}, []string{"noam-store", "apply", s.address, "--state", "state"})
				for range 3 {
					id := random.IntN(3)
					testbin.Output(t, dir, fmt.Sprintf("noam-store incr %s Game:%d n", s.address, id))
					ours[id]++
				}
				time.Sleep(time.Duration(random.IntN(40)) * time.Millisecond)
				kill(stages...)
			}
			app.stop()
			for id, added := range app.added {
				block, err := s.Get(t.Context(), fmt.Sprint("Game:", id))
				streamtest.Must(t, err)
				if got, want := string(block.Attr("n")), fmt.Sprint(added+ours[id]); got != want {
					t.Errorf("%s has n = %s, want %s", block.Key, got, want)
				}
				if got := value.Count(block.Attr("l")); k.name != "redis" && got != added {
					t.Errorf("%s has %d elements, want %d", block.Key, got, added)
				}
			}
		})
	}
}

// replicaSet returns a subject on a replica set of one node, which is the test's own.
func replicaSet(t *testing.T) *subject {
	host := nestedKind.with("--replSet", "one", "--oplogSize", "5", "--syncdelay", "1").start(t).host
	admin := (&subject{address: "mongodb://" + host + "/admin?directConnection=true"}).games(t).Database().Client().Database("admin")
	members := bson.M{"_id": "one", "members": bson.A{bson.M{"_id": 0, "host": host}}}
	streamtest.Must(t, admin.RunCommand(t.Context(), bson.D{{Key: "replSetInitiate", Value: members}}).Err())
	s := nestedKind.open(t, host)
	streamtest.Must(t, s.apply(false, lines(threeGames()...)))
	return s
}

func (s *subject) startWatch(t *testing.T, dir string) []*exec.Cmd {
	return startPipeline(t, dir, []string{"noam-store", "watch", s.address, "--class", "Game"}, []string{"deltapipe", "append", "--mirror"})
}

// awaitHistory waits until the history equals the collection.
func (s *subject) awaitHistory(t *testing.T, dir string, stages []*exec.Cmd) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		output, err := testbin.Shell(t, dir, "tau --at now | noam-store verify --class Game "+s.address).CombinedOutput()
		if err == nil {
			return
		} else if time.Now().After(deadline) {
			kill(stages...)
			t.Fatalf("%s\n%s\n%s", output, stages[0].Stderr, stages[1].Stderr)
		}
	}
}

// stopWatch ends the pipeline as a service manager would, and returns its warnings.
func stopWatch(t *testing.T, stages []*exec.Cmd) string {
	t.Helper()
	streamtest.Must(t, stages[0].Process.Signal(syscall.SIGTERM))
	for _, stage := range slices.Backward(stages) {
		if err := stage.Wait(); err != nil {
			t.Fatalf("%s: %v\n%s", stage.Path, err, stage.Stderr)
		}
	}
	return fmt.Sprint(stages[0].Stderr, stages[1].Stderr)
}

func TestWatch(t *testing.T) {
	s, dir := replicaSet(t), t.TempDir()
	games := s.games(t)

	t.Run("kills neither miss nor repeat a change", func(t *testing.T) {
		stages, random := s.startWatch(t, dir), rand.New(rand.NewPCG(29, 6))
		s.awaitHistory(t, dir, stages)
		app := startApplication(t, s.addInMongoDB(t))
		for round := range 8 {
			time.Sleep(time.Duration(random.IntN(400)) * time.Millisecond)
			streamtest.Must(t, stages[round%2].Process.Kill())
			streamtest.Must(t, s.Put(t.Context(), at(t, "Game:0", "mark", edit.AnyVersion), fmt.Append(nil, round)))
			kill(stages...)
			stages = s.startWatch(t, dir)
		}
		app.stop()
		s.awaitHistory(t, dir, stages)
		if warnings := stopWatch(t, stages); strings.TrimSpace(warnings) != "" {
			t.Errorf("got the warnings %s", warnings)
		}
		seen := map[string]int{}
		for _, e := range streamtest.Parse(t, testbin.Output(t, dir, "tau")) {
			if n := store.NewRecord("", e.Set).Attr("n"); n != nil {
				if string(n) != fmt.Sprint(seen[e.Key]) {
					t.Fatalf("%s has n = %s where %d is due", e.Key, n, seen[e.Key])
				}
				seen[e.Key]++
			}
		}
		for id, added := range app.added {
			if got := seen[fmt.Sprint("Game:", id)] - 1; got != added {
				t.Errorf("the history has %d changes of Game:%d, want %d", got, id, added)
			}
		}
	})

	t.Run("every kind of update is worked out", func(t *testing.T) {
		s.insert(t, `{"_id":7,"a":{"0":1,"b.c":{"d":1},"l":[{"x":1},{"x":2},3,"`+strings.Repeat("x", 300)+`",5]},"gone":1}`)
		var want []string
		for _, update := range []string{
			`{"$set":{"a.l.1.x":{"$numberLong":"9"},"a.0":2,"new.deep":1},"$unset":{"gone":1,"a.l.0.x":1}}`,
			`{"$set":{"a.l.6":{"$date":"2020-01-01T00:00:00Z"}}}`,
			`[{"$set":{"a.l":{"$slice":["$a.l",4]}}}]`,
			`[{"$set":{"a":{"$setField":{"field":"b.c","input":"$a","value":{"d":2}}}}}]`,
			`{"$rename":{"new":"old"}}`,
		} {
			operators := parseDocuments(t, []string{`{"u":` + update + `}`})[0].Lookup("u")
			command := bson.D{{Key: "update", Value: "Game"}, {Key: "updates", Value: bson.A{bson.M{"q": bson.M{"_id": 7}, "u": operators}}}}
			streamtest.Must(t, games.Database().RunCommand(t.Context(), command).Err())
			want = append(want, streamtest.Encode(s.records(t)["Game:7"]))
		}
		s.asApplication(t, "Game:7", "")
		s.asApplication(t, "Game:2", "")
		stages := s.startWatch(t, dir)
		s.awaitHistory(t, dir, stages)
		stopWatch(t, stages)
		var got []string
		for _, step := range streamtest.Replay(streamtest.Parse(t, testbin.Output(t, dir, "tau --key Game:7"))) {
			if step.Op == stream.Update {
				got = append(got, streamtest.Encode(step.State["Game:7"]))
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("the history has\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
	})

	for _, c := range []struct {
		name, warning string
		cause         func(t *testing.T)
	}{
		{"an edited history", "not those that watch last wrote", func(t *testing.T) { testbin.Output(t, dir, "deltapipe update Game:0 mark edited") }},
		{"a dropped collection", "dropped", func(t *testing.T) { streamtest.Must(t, games.Drop(t.Context())) }},
		{"an oplog that has moved on", "oplog has moved on", func(t *testing.T) { s.outrunOplog(t) }},
	} {
		t.Run(c.name+" is dumped again", func(t *testing.T) {
			c.cause(t)
			s.asApplication(t, "Game:1", fmt.Sprintf(`{"after":%q}`, c.name))
			stages := s.startWatch(t, dir)
			s.awaitHistory(t, dir, stages)
			if warnings := stopWatch(t, stages); !strings.Contains(warnings, c.warning) || !strings.Contains(warnings, "dumping again") {
				t.Errorf("got the warnings %q", warnings)
			}
		})
	}
}

// outrunOplog writes to another collection until the oplog has lost all that it has now.
func (s *subject) outrunOplog(t *testing.T) {
	server := s.games(t).Database().Client()
	run := func(command bson.D) {
		streamtest.Must(t, server.Database("admin").RunCommand(t.Context(), command).Err())
	}
	edge := func(direction int) uint32 {
		entry, err := server.Database("local").Collection("oplog.rs").FindOne(t.Context(), bson.D{}, options.FindOne().SetSort(bson.M{"$natural": direction})).Raw()
		streamtest.Must(t, err)
		seconds, _ := entry.Lookup("ts").Timestamp()
		return seconds
	}
	for latest, deadline := edge(-1), time.Now().Add(5*time.Minute); edge(1) <= latest; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the oplog does not move on")
		}
		_, err := server.Database("filler").Collection("filler").InsertOne(t.Context(), bson.M{"x": strings.Repeat("x", 1<<20)})
		streamtest.Must(t, err)
		run(bson.D{{Key: "fsync", Value: 1}}) // the oplog is kept back to the last checkpoint
	}
}

func TestWatchNamesDumpWhereThereIsNoChangeStream(t *testing.T) {
	eachKind(t, func(t *testing.T, _ kind, s *subject) {
		expectError(t, watch.Run(t.Context(), s.Client, classes, t.TempDir(), stream.NewWriter(io.Discard)), "noam-store dump")
	})
}
