package testscripts

import (
	"bytes"
	"crypto/rand"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/deltapipe/deltapipe/internal/testkit/buckettest"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/internal/testkit/testbin"
	"github.com/deltapipe/deltapipe/internal/testkit/workload"
	"github.com/deltapipe/deltapipe/stream"
)

// onEachServer runs a test against a bucket in memory, and against the servers that scripts/with-buckets starts.
func onEachServer(t *testing.T, test func(t *testing.T, server http.Handler)) {
	t.Run("memory", func(t *testing.T) { test(t, &buckettest.Memory{}) })
	for _, name := range []string{"seaweedfs", "moto"} {
		t.Run(name, func(t *testing.T) {
			address := os.Getenv("DELTAPIPE_TEST_" + strings.ToUpper(name))
			if address == "" {
				testbin.Skip(t, name+" is not running")
			}
			target, err := url.Parse(address)
			streamtest.Must(t, err)
			server := http.Handler(httputil.NewSingleHostReverseProxy(target))
			if name == "moto" {
				server = oneAtATime(server)
			}
			test(t, server)
		})
	}
}

// oneAtATime is for a server that checks a condition and then writes, with no lock between, so that two writes can both pass.
func oneAtATime(server http.Handler) http.Handler {
	var busy sync.Mutex
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		busy.Lock()
		defer busy.Unlock()
		server.ServeHTTP(w, r)
	})
}

func newPrefix() string { return buckettest.URL + "/" + rand.Text() }

// TestBucketScripts gives each script a prefix of its own as BUCKET, and its directory on a web server as WEB.
func TestBucketScripts(t *testing.T) {
	onEachServer(t, func(t *testing.T, server http.Handler) {
		endpoint, p := buckettest.Serve(t, server), params(t, "buckets/scripts")
		setUp := p.Setup
		p.Setup = func(env *testscript.Env) error {
			for name, value := range buckettest.Settings(endpoint) {
				env.Setenv(name, value)
			}
			env.Setenv("BUCKET", newPrefix())
			env.Setenv("WEB", buckettest.Serve(t, http.FileServer(http.Dir(env.WorkDir))))
			return setUp(env)
		}
		testscript.Run(t, p)
	})
}

// racers are the commands of which four run at once. Each stores the number $n of the writer $w.
var racers = map[string]string{
	"snapshot": `echo "{\"id\":\"$w-$n\"}" | noam-ingest --class snapshot --id @counter`,
	"edit":     `deltapipe create edit "{\"id\":\"$w-$n\"}" >/dev/null`,
	"events":   `echo "{\"id\":\"$w-$n\",\"t\":1700000000}" | noam-ingest --class events --id @counter --events t`,
	"file":     `echo "{\"id\":\"$w-$n\",\"t\":1700000000}" >$w.json && noam-ingest --class file --id @counter --events t $w.json`,
	"append":   `echo "{\"id\":\"$w-$n\"}" | noam-ingest --stdout --time 5 --class append --id id | deltapipe append`,
}

func TestFourWritersRaceInABucket(t *testing.T) {
	const rounds = 2
	onEachServer(t, func(t *testing.T, server http.Handler) {
		var lost atomic.Int64
		buckettest.Use(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if reply := relay(server, w, r); reply.Code == http.StatusPreconditionFailed && strings.HasSuffix(r.URL.Path, "manifest.json") {
				lost.Add(1)
			}
		}))
		dir, setUp := t.TempDir(), "export DELTAPIPE_DB="+newPrefix()+"; "
		for class, command := range racers {
			script := fmt.Sprintf(`for w in 1 2 3 4; do (for n in $(seq %d); do %s || echo failed; done) & done 2>&1; wait; `, rounds, command)
			got := testbin.Output(t, dir, setUp+script+"deltapipe check && tau --at now --class "+class+" | nu --no-header id | sort | xargs")
			if got != "1-1 1-2 2-1 2-2 3-1 3-2 4-1 4-2\n" {
				t.Errorf("%s: %s", class, got)
			}
		}
		t.Logf("%d races were lost", lost.Load())
	})
}

// relay passes on a server's reply, and returns it.
func relay(server http.Handler, w http.ResponseWriter, r *http.Request) *httptest.ResponseRecorder {
	reply := httptest.NewRecorder()
	server.ServeHTTP(reply, r)
	for name, values := range reply.Header() {
		w.Header()[name] = values
	}
	w.WriteHeader(reply.Code)
	_, _ = w.Write(reply.Body.Bytes()) // the client has gone
	return reply
}

// Each command loses its first race, and then its third, to a writer of the same class. It must end as if it had waited for a lock.
func TestAWriterThatLosesStartsAgain(t *testing.T) {
	const rival = `deltapipe incr a:rival n --time 1 >/dev/null`
	git := `git init -q r && for t in 2 3 4; do echo "{\"id\":\"x\",\"n\":$t}" >r/f.json; git -C r add .; ` +
		`GIT_AUTHOR_DATE="@$t +0000" GIT_COMMITTER_DATE="@$t +0000" git -C r -c user.name=n -c user.email=n@example.com commit -qm $t; done; `
	live := `printf '%s\n' '{"t":1,"op":"begin","v":1,"live":true}' '{"t":1,"op":"create","key":"a:x","set":{"p.q":[1],"p.r":1}}' '{"t":1,"op":"tick"}' ` +
		`'{"t":2,"op":"update","key":"a:x","unset":["p.r"]}' '{"t":2,"op":"update","key":"a:x","set":{"p.s":2}}' '{"t":3,"op":"delete","key":"a:x"}' '{"t":3,"op":"tick"}' '{"t":3,"op":"end"}' | `
	resumed := `printf '%s\n' '{"t":0,"op":"begin","live":true,"follows":{"b":{"first":2,"clock":5}}}' '{"t":2,"op":"create","key":"b:1","set":{"id":1,"n":2}}' ` +
		`'{"t":4,"op":"update","key":"b:1","set":{"n":4}}' '{"t":5,"op":"update","key":"b:1","set":{"n":5}}' '{"t":5,"op":"tick","polls":{"b":[2,4,5]}}' ` +
		`'{"t":6,"op":"delete","key":"b:1"}' '{"t":6,"op":"tick","polls":{"b":[6]}}' '{"t":6,"op":"end"}' | `
	for name, command := range map[string]string{
		"a patch on stdin":    `echo '{"id":"rival","m":1}' | noam-ingest --class a --id id --patch --time 2`,
		"a file, then a pipe": `echo '{"id":"x","t":1}' >f.json; echo '{"id":"y","t":2}' | noam-ingest --class a --id id --upsert --time-from t f.json - 2>&1`,
		"git":                 git + `noam-ingest --class a --id id --upsert --repo r --git f.json`,
		"totals on a pipe":    `printf '{"id":"x","t":%s,"b":5}\n' 2 2 3 | noam-ingest --class a --id id --events t --add b --patch --expire 1h`,
		"a late event": `echo '{"id":1,"t":5}' >1.log; echo '{"id":1,"t":3}{"id":2,"t":6}' >2.log; ` +
			`for f in 1.log 2.log 2.log; do noam-ingest --class c --id id --events t --time-format %s --count n $f; done`,
		"a live stream":   live + `deltapipe append`,
		"a replica":       resumed + `deltapipe append`,
		"erase":           `deltapipe erase a:first --yes 2>/dev/null`,
		"a late snapshot": `echo '{"id":1,"n":1}' | noam-ingest --class b --id id --late --time 3`,
	} {
		t.Run(name, func(t *testing.T) {
			if name == "git" {
				testbin.Need(t, "git")
			}
			const first = `deltapipe incr a:first n --time 1 >/dev/null; for t in 2 4; do echo "{\"id\":1,\"n\":$t}" | noam-ingest --class b --id id --time $t; done; `
			const answer = `; deltapipe check && tau | nu --format jsonl --all | sort`
			memory, dir, setUp := &buckettest.Memory{}, t.TempDir(), "export DELTAPIPE_DB="+newPrefix()+"; "
			var writes, rivals atomic.Int64
			var racing atomic.Bool
			buckettest.Use(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if r.Method == http.MethodPut && strings.HasSuffix(r.URL.Path, "manifest.json") && racing.Swap(false) {
					if n := writes.Add(1); n == 1 || n == 3 {
						rivals.Add(1)
						if output, err := testbin.Shell(t, dir, setUp+rival).CombinedOutput(); err != nil {
							t.Errorf("the rival: %v\n%s", err, output)
						}
					}
					racing.Store(true)
				}
				memory.ServeHTTP(w, r)
			}))
			testbin.Output(t, dir, setUp+first)
			racing.Store(true)
			got := testbin.Output(t, dir, setUp+command+answer)
			want := testbin.Output(t, t.TempDir(), first+strings.Repeat(rival+"; ", int(rivals.Load()))+command+answer)
			if got != want || rivals.Load() == 0 {
				t.Errorf("after %d lost races:\n%s\nand with a lock:\n%s", rivals.Load(), got, want)
			}
		})
	}
}

func TestEachRequestOfAPollFailsInTurn(t *testing.T) {
	onEachServer(t, func(t *testing.T, server http.Handler) {
		var countdown atomic.Int64
		var takesEffect atomic.Bool
		buckettest.Use(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if countdown.Add(-1) != 0 {
				server.ServeHTTP(w, r)
			} else if takesEffect.Load() {
				server.ServeHTTP(httptest.NewRecorder(), r)
				panic(http.ErrAbortHandler)
			} else {
				buckettest.Refuse(w, http.StatusServiceUnavailable, "SlowDown")
			}
		}))
		dir, setUp, polls := t.TempDir(), "export DELTAPIPE_DB="+newPrefix()+"; ", 0
		for _, lost := range []bool{false, true} {
			takesEffect.Store(lost)
			for failAt := int64(1); failAt == 1 || countdown.Load() <= 0; failAt, polls = failAt+1, polls+1 {
				countdown.Store(failAt)
				testbin.Output(t, dir, setUp+`echo '{"n":1}' | noam-ingest --id @counter`)
			}
		}
		countdown.Store(0)
		if got := testbin.Output(t, dir, setUp+"deltapipe check && tau --at now | psi CNT | nu --no-header CNT"); got != fmt.Sprintln(polls) || polls < 10 {
			t.Errorf("%d polls stored %s", polls, got)
		}
	})
}

var bucketDays = flag.Int("bucket-days", 2, "the days of the workload that are queried in a bucket")

func TestAQueryOfABucketFetchesOnlyItsColumns(t *testing.T) {
	testbin.Long(t)
	var fetched, asked atomic.Int64
	var requests sync.WaitGroup
	memory, dir, url := &buckettest.Memory{}, t.TempDir(), newPrefix()
	buckettest.Use(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		defer requests.Done()
		asked.Add(1)
		fetched.Add(int64(relay(memory, w, r).Body.Len()))
	}))
	var day bytes.Buffer
	streamtest.Must(t, workload.Generate(*bucketDays, 1, stream.NewWriter(&day)))
	streamtest.Must(t, os.WriteFile(filepath.Join(dir, "day.jsonl"), day.Bytes(), 0o600))
	testbin.Output(t, dir, "deltapipe append <day.jsonl && deltapipe compact && deltapipe backup "+url)
	stored := 0
	for _, object := range memory.Objects() {
		stored += len(object)
	}
	for query, percent := range map[string]int{
		"tau --attrs workers": 12, "tau --attrs clients": 15, "tau --attrs load1": 25, "tau --attrs avail": 25,
		"tau --attrs memory_avail": 33, // its column alone is over a fifth
	} {
		requests.Wait()
		fetched.Store(0)
		asked.Store(0)
		got := testbin.Output(t, dir, query+" --db "+url)
		requests.Wait()
		t.Logf("%s: %d requests for %d bytes, which is %.1f%% of %d", query, asked.Load(), fetched.Load(), 100*float64(fetched.Load())/float64(stored), stored)
		if want := testbin.Output(t, dir, query); got != want || strings.Count(got, "\n") < 1000 || fetched.Load() > int64(stored*percent/100) {
			t.Errorf("%s fetched %d bytes of %d, for %d bytes of output where there are %d", query, fetched.Load(), stored, len(got), len(want))
		}
	}
}

func TestCommandsThatOpenADatabaseLinkNoSDK(t *testing.T) {
	for line := range strings.Lines(testbin.Output(t, testbin.Root(), "go list -deps ./cmd/tau ./cmd/noam-ingest ./cmd/deltapipe")) {
		if strings.Contains(line, "/aws/") {
			t.Fatalf("they link %s", line)
		}
	}
}
