package conformance

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/internal/store/client"
	"github.com/deltapipe/deltapipe/internal/store/connect"
	"github.com/deltapipe/deltapipe/internal/store/edit"
	"github.com/deltapipe/deltapipe/internal/store/replicate"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/internal/testkit/testbin"
	"github.com/deltapipe/deltapipe/stream"
)

func TestMain(m *testing.M) {
	for name, text := range map[string]string{
		"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test", "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull, store.PasswordVariable: "",
	} {
		if err := os.Setenv(name, text); err != nil {
			panic(err)
		}
	}
	if err := os.Unsetenv("AWS_PROFILE"); err != nil {
		panic(err)
	}
	if name := os.Getenv(storeVariable); name != "" {
		if kinds = joined[name]; kinds == nil {
			panic("no test file joins the store " + name + " to the suite")
		}
	}
	m.Run()
}

// A kind is one store in one layout.
type kind struct {
	name, variable string
	// store is the name under which it joined the suite, if it has a run of its own.
	store string
	// slow kinds get fewer random histories.
	slow bool
	// serve is the command of a server of the test's own. A kind that joins needs none.
	serve func(port, dir string) []string
	// at returns how to reach a part of a server that no other test uses.
	at func(host string, part int) (string, connect.Options)
	// prepare, if set, makes that part ready and empty before the driver connects.
	prepare func(t testing.TB, s *subject)
	// received, if set, asks the server how many bytes it has been sent.
	received func(t testing.TB) int64
}

// storeVariable names the one store that scripts/with-store is serving.
const storeVariable = "DELTAPIPE_TEST_STORE"

var joined = map[string][]kind{}

// join adds a store to the suite, from a test file of its own:
//
//	var cassandraKind = join("cassandra", kind{name: "cassandra", variable: "DELTAPIPE_TEST_CASSANDRA", at: …})
//
// Its tests run under "scripts/with-store cassandra", and no other store's do.
func join(store string, k kind) kind {
	k.store = store
	joined[store] = append(joined[store], k)
	return k
}

var (
	redisKind = kind{name: "redis", variable: "DELTAPIPE_TEST_REDIS",
		serve: func(port, dir string) []string {
			return []string{"redis-server", "--bind", "127.0.0.1", "--port", port, "--dir", dir, "--save", "", "--databases", "64"}
		},
		// The testscripts have the databases below 16.
		at: func(host string, part int) (string, connect.Options) {
			return fmt.Sprintf("redis://%s/%d", host, 16+part%48), connect.Options{}
		},
		prepare: func(t testing.TB, s *subject) { s.redisCLI(t, "FLUSHDB") }}
	nestedKind = mongoKind("nested")
	flatKind   = mongoKind("flat")
	dynamoKind = kind{name: "dynamodb", variable: "DELTAPIPE_TEST_DYNAMODB", slow: true,
		serve: func(port, _ string) []string { return []string{"moto_server", "--host", "127.0.0.1", "--port", port} },
		at: func(host string, part int) (string, connect.Options) {
			return "dynamodb://us-east-1", connect.Options{Endpoint: "http://" + host, TablePrefix: fmt.Sprintf("t%d-%d.", os.Getpid(), part)}
		}}
	kinds = []kind{redisKind, nestedKind, flatKind, dynamoKind}
)

func mongoKind(layout string) kind {
	return kind{name: "mongodb-" + layout, variable: "DELTAPIPE_TEST_MONGODB",
		serve: func(port, dir string) []string {
			return []string{"mongod", "--bind_ip", "127.0.0.1", "--port", port, "--dbpath", dir, "--nounixsocket", "--wiredTigerCacheSizeGB", "0.25"}
		},
		at: func(host string, part int) (string, connect.Options) {
			return fmt.Sprintf("mongodb://%s/t%d-%d", host, os.Getpid(), part), connect.Options{Layout: layout}
		}}
}

// host returns the address of the server that the tests share.
func (k kind) host(t testing.TB) string {
	t.Helper()
	_, host, _ := strings.Cut(os.Getenv(k.variable), "://")
	switch {
	case k.store != os.Getenv(storeVariable):
		t.Skipf("%s is tested in another run; see docs/stores.md", k.name)
	case host == "" && k.store != "":
		t.Fatalf("scripts/stores/%s.sh did not set %s to a URL", k.store, k.variable)
	case host == "":
		testbin.Skip(t, k.variable+" is not set, as under scripts/with-stores")
	}
	return host
}

var parts atomic.Int32

// A subject is an empty part of a store.
type subject struct {
	edit.Editor
	address  string
	options  connect.Options
	warnings []string
	// respell, if set, turns what was written into what the store gives back.
	respell func(state string) string
}

func (k kind) open(t testing.TB, host string) *subject {
	t.Helper()
	s := &subject{}
	s.address, s.options = k.at(host, int(parts.Add(1)))
	if k.prepare != nil {
		k.prepare(t, s)
	}
	s.connect(t)
	return s
}

func (s *subject) connect(t testing.TB) {
	t.Helper()
	opened, err := connect.Open(t.Context(), s.address, s.options)
	streamtest.Must(t, err)
	t.Cleanup(func() { _ = opened.Close() }) // the server may be gone
	s.Client = &client.Client{Store: opened, Name: "the store", RetryFor: time.Minute, Warn: func(w fault.Warning) {
		s.warnings = append(s.warnings, w.Text)
	}}
}

func (s *subject) redisCLI(t testing.TB, args ...string) string {
	t.Helper()
	output, err := exec.Command("redis-cli", append([]string{"-e", "-u", s.address}, args...)...).CombinedOutput()
	if err != nil {
		t.Fatalf("redis-cli %q: %v: %s", args, err, output)
	}
	return strings.TrimSpace(string(output))
}

// games returns the MongoDB collection of the class Game, as another program sees it.
func (s *subject) games(t testing.TB) *mongo.Collection {
	t.Helper()
	client, err := mongo.Connect(options.Client().ApplyURI(s.address))
	streamtest.Must(t, err)
	t.Cleanup(func() { _ = client.Disconnect(t.Context()) }) // the server may be gone
	return client.Database(path.Base(s.address)).Collection("Game")
}

func eachKind(t *testing.T, test func(*testing.T, kind, *subject)) {
	for _, k := range kinds {
		t.Run(k.name, func(t *testing.T) { test(t, k, k.open(t, k.host(t))) })
	}
}

var classes = []string{"Player", "Game"}

func (s *subject) apply(mirror bool, lines io.Reader) error {
	if mirror {
		return s.applyWithin(replicate.Options{Classes: classes, Mirror: true, MaxDrop: new(100.0)}, lines)
	}
	return s.applyWithin(replicate.Options{Upsert: true}, lines)
}

func (s *subject) applyWithin(scope replicate.Options, lines io.Reader) error {
	return replicate.Apply(context.Background(), s.Client, scope, func(sink stream.Sink) error {
		return stream.Copy(sink, stream.NewReader(lines))
	})
}

// follow starts to apply a stream, and returns functions that write its lines
// and that wait for the outcome.
func (s *subject) follow(t testing.TB) (write func(lines ...string), wait func() error) {
	return s.followWithin(t, replicate.Options{Upsert: true})
}

// followWithin makes a stream that starts with begin a live one, whose snapshot is empty.
func (s *subject) followWithin(t testing.TB, o replicate.Options) (write func(lines ...string), wait func() error) {
	in, out := io.Pipe()
	outcome := make(chan error, 1)
	go func() {
		err := s.applyWithin(o, in)
		if in.CloseWithError(err); err != nil {
			fmt.Fprintln(os.Stderr, "apply failed:", err) // the test may be waiting on the store
		}
		outcome <- err
	}()
	write = func(lines ...string) {
		t.Helper()
		_, err := io.WriteString(out, strings.Replace(strings.Join(lines, "\n"), begin, liveBegin+"\n"+tick, 1)+"\n")
		streamtest.Must(t, err)
	}
	return write, func() error {
		streamtest.Must(t, out.Close())
		return <-outcome
	}
}

// state returns the store's records, as JSON with sorted fields.
func (s *subject) state(t streamtest.T) string {
	t.Helper()
	return streamtest.Encode(s.records(t))
}

func (s *subject) records(t streamtest.T) streamtest.State {
	t.Helper()
	state := streamtest.State{}
	for _, class := range classes {
		streamtest.Must(t, s.Scan(context.Background(), class, func(block *store.Block) error {
			whole, err := block.Value()
			if err = cmp.Or(block.Err, err); err == nil {
				state[block.Key] = streamtest.Decode(whole)
			}
			return err
		}))
	}
	return state
}

func (s *subject) expect(t streamtest.T, want string) {
	t.Helper()
	if s.respell != nil {
		want = s.respell(want)
	}
	if got := s.state(t); got != want {
		t.Fatalf("the store has\n%.2000s\nwant\n%.2000s", got, want)
	}
}

// await waits until the store has a state. The deadline only ends a failing test.
func (s *subject) await(t testing.TB, want string) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); s.state(t) != want && time.Now().Before(deadline); {
		time.Sleep(5 * time.Millisecond)
	}
	s.expect(t, want)
}

// A server is one that a test may kill.
type server struct {
	host    string
	command []string
	process *exec.Cmd
}

func (k kind) start(t testing.TB) *server {
	t.Helper()
	k.host(t) // skips with the other tests
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	streamtest.Must(t, err)
	streamtest.Must(t, listener.Close())
	port := strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	s := &server{host: listener.Addr().String(), command: k.serve(port, t.TempDir())}
	testbin.Need(t, s.command[0])
	t.Cleanup(s.kill)
	s.start(t)
	return s
}

func (s *server) start(t testing.TB) {
	t.Helper()
	s.process = exec.Command(s.command[0], s.command[1:]...)
	streamtest.Must(t, s.process.Start())
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(20 * time.Millisecond) {
		conn, err := net.Dial("tcp", s.host)
		if err == nil {
			streamtest.Must(t, conn.Close())
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("%s does not listen: %v", s.command[0], err)
		}
	}
}

func (s *server) kill() {
	if s.process != nil && s.process.Process != nil {
		_ = s.process.Process.Kill() // it may be dead already
		_ = s.process.Wait()         // and it dies of a signal
	}
}
