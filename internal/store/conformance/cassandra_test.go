package conformance

import (
	"fmt"
	"io"
	"os"
	"path"
	"strings"
	"testing"

	gocql "github.com/apache/cassandra-gocql-driver/v2"

	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/internal/store/connect"
	"github.com/deltapipe/deltapipe/internal/store/edit"
	"github.com/deltapipe/deltapipe/internal/store/replicate"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
)

const cassandraVariable = "DELTAPIPE_TEST_CASSANDRA"

var cassandraKind = join("cassandra", kind{name: "cassandra", variable: cassandraVariable, slow: true,
	at: func(host string, part int) (string, connect.Options) {
		return fmt.Sprintf("cassandra://cassandra:cassandra@%s/t%d_%d", host, os.Getpid(), part), connect.Options{}
	},
	prepare: func(t testing.TB, s *subject) {
		keyspace := path.Base(s.address)
		runCQL(t, "", "CREATE KEYSPACE "+keyspace+" WITH replication = {'class': 'NetworkTopologyStrategy', 'replication_factor': 1}")
		// Each table holds on to some of the server's small heap.
		t.Cleanup(func() { runCQL(t, "", "DROP KEYSPACE "+keyspace) })
	}})

// runCQL executes statements as another program would.
func runCQL(t testing.TB, keyspace string, statements ...string) {
	t.Helper()
	cluster := gocql.NewCluster(strings.TrimPrefix(os.Getenv(cassandraVariable), "cassandra://"))
	cluster.Keyspace, cluster.Authenticator = keyspace, gocql.PasswordAuthenticator{Username: "cassandra", Password: "cassandra"}
	cluster.ProtoVersion, cluster.Metadata.CacheMode = 4, gocql.Disabled
	session, err := cluster.CreateSession()
	streamtest.Must(t, err)
	defer session.Close()
	for _, statement := range statements {
		// In a batch the driver sends a statement as it is, as cqlsh does, and does not prepare it.
		if strings.HasPrefix(statement, "INSERT") {
			err = session.Batch(gocql.UnloggedBatch).Query(statement).Exec()
		} else {
			err = session.Query(statement).Exec()
		}
		if err != nil {
			t.Fatalf("%.200s: %.500v", statement, err)
		}
	}
}

func (s *subject) cql(t *testing.T, statements ...string) {
	t.Helper()
	runCQL(t, path.Base(s.address), statements...)
}

func (s *subject) loadCQL(t *testing.T, deltas ...string) {
	t.Helper()
	s.cql(t, strings.Split(strings.TrimSuffix(scriptFor(t, "cassandra", lines(deltas...)), "\n"), "\n")...)
}

func openCassandra(t *testing.T) *subject { return cassandraKind.open(t, cassandraKind.host(t)) }

func TestCassandraRunsItsScript(t *testing.T) {
	s := openCassandra(t)
	s.loadCQL(t, create("Game:gone", `{}`), create("select:from", `{"a":1}`))
	streamtest.Must(t, s.apply(false, lines(create("Game:empty", `{"old":1}`))))
	deltas, want := awkwardGames()
	for range 2 {
		s.loadCQL(t, append(deltas, create("Game:gone", `{}`), remove("Game:gone"))...)
		s.expect(t, streamtest.Encode(want))
	}
	expectError(t, s.apply(false, lines(create("Game:empty", `{"new":1}`))), "another program made")
	streamtest.Must(t, s.incr(t, "Game:empty"))
	streamtest.Must(t, s.incr(t, "select:from"))
	want["Game:empty"] = map[string]int{"n": 1}
	s.expect(t, streamtest.Encode(want))
}

func TestCassandrasLimitsAreEnforcedAtTheirEdges(t *testing.T) {
	const most = 16<<20 - 1024 - 2*len("Game:1") - len("a") - 16
	long := strings.Repeat("x", 65535)
	entries := func(n int) string {
		fields := make([]string, n)
		for i := range fields {
			fields[i] = fmt.Sprintf(`"f%06d":"%s"`, i, long[:200])
		}
		return "{" + strings.Join(fields, ",") + "}"
	}
	s := openCassandra(t)
	for _, c := range []struct{ fits, breaks, cause string }{
		{create("Game:1", `{"a":`+filler(most)+`}`), create("Game:1", `{"a":`+filler(most+1)+`}`), "16 MiB"},
		{create("Game:1", entries(75229)), create("Game:1", entries(75230)), "16 MiB"},
		{create("Game:1", `{"`+long+`":1}`), create("Game:1", `{"x`+long+`":1}`), "65535"},
		{create("Game:"+long, `{}`), create("Game:x"+long, `{}`), "65535"},
		{create(long[:48]+":1", `{}`), create(long[:49]+":1", `{}`), "48 characters"},
		{create("A-b:1", `{}`), create("A_b:1", `{}`), "would share the table"},
	} {
		streamtest.Must(t, s.applyWithin(replicate.Options{Mirror: true}, lines(c.fits)))
		expectError(t, s.apply(false, lines(c.breaks)), c.cause)
		s.expectNoDifference(t, lines(c.fits))
	}
}

func TestOtherProgramsRowsInCassandraCanBeEdited(t *testing.T) {
	s := openCassandra(t)
	s.cql(t, `CREATE TABLE "Game" (id text PRIMARY KEY, attributes map<text, text>, note int)`,
		`INSERT INTO "Game" (id, attributes) VALUES ('1', {'Max Temp': '7', 'a b': 'x'})`,
		`INSERT INTO "Game" (id, attributes) VALUES ('2', {'@version': 'two'})`,
		`INSERT INTO "Game" (id, note) VALUES ('3', 3)`,
		`INSERT INTO "Game" (id, attributes) VALUES ('4', {'a': '1'})`,
		`CREATE TABLE "Other" (id text, at int, attributes map<text, text>, PRIMARY KEY (id, at))`)
	streamtest.Must(t, s.Put(t.Context(), at(t, "Game:1", `["Max Temp"]`, edit.AnyVersion), []byte("8")))
	streamtest.Must(t, s.incr(t, "Game:2"))
	streamtest.Must(t, s.incr(t, "Game:3"))
	streamtest.Must(t, s.Delete(t.Context(), edit.Edit{Key: "Game:4", IfVersion: s.version(t, "Game:4")}))
	s.expect(t, `{"Game:1":{"Max Temp":8,"a b":"x"},"Game:2":{"n":1},"Game:3":{"n":1}}`)
	s.expectRefusedDump(t, "its other columns")
	s.cql(t, `ALTER TABLE "Game" DROP note`, `ALTER TABLE "Game" WITH default_time_to_live = 999`)
	s.expectRefusedDump(t, "its time to live")
	s.cql(t, `CREATE INDEX ON "Game" (attributes)`)
	s.expectRefusedDump(t, "its indexes")
	expectError(t, s.incr(t, "Other:1"), "is not (id text PRIMARY KEY")
}

func TestACassandraRowKeepsItsExpiry(t *testing.T) {
	s := openCassandra(t)
	s.cql(t, `CREATE TABLE "Game" (id text PRIMARY KEY, attributes map<text, text>) WITH default_time_to_live = 999`,
		`INSERT INTO "Game" (id, attributes) VALUES ('stays', {'n': '1'}) USING TTL 0`,
		`INSERT INTO "Game" (id, attributes) VALUES ('goes', {'n': '1'}) USING TTL 500`)
	streamtest.Must(t, s.incr(t, "Game:stays"))
	s.cql(t, `ALTER TABLE "Game" WITH default_time_to_live = 0`)
	streamtest.Must(t, s.incr(t, "Game:goes"))
	s.expect(t, `{"Game:goes":{"n":2},"Game:stays":{"n":2}}`)
	s.expectRefusedDump(t, "Game:goes", "its expiry")
	s.asApplication(t, "Game:goes", "")
	_, err := s.tryDump(false)
	streamtest.Must(t, err)
}

func TestCassandraIsFilledAgainAfterALoss(t *testing.T) {
	for _, loss := range []string{`DROP TABLE "Game"`, `TRUNCATE "Game"`} {
		s := openCassandra(t)
		write, wait := s.follow(t)
		write(begin, create("Game:1", `{}`))
		s.await(t, `{"Game:1":{}}`)
		s.cql(t, loss)
		write(create("Game:2", `{}`), end)
		streamtest.Must(t, wait())
		s.expect(t, `{"Game:1":{},"Game:2":{}}`)
		s.expectWarning(t, "has lost 1 write")
	}
}

// Removing 100,000 entries one by one would leave more tombstones than Cassandra reads.
func TestCassandraReadsARowAfterManyRemovals(t *testing.T) {
	s := openCassandra(t)
	for round := range 700 {
		v := map[string]int{}
		for i := range 150 {
			v[fmt.Sprint("f", round, "_", i)] = i
		}
		streamtest.Must(t, s.Put(t.Context(), edit.Edit{Key: "Game:1", IfVersion: edit.AnyVersion}, []byte(streamtest.Encode(v))))
		if round%100 == 99 {
			s.expect(t, `{"Game:1":`+streamtest.Encode(v)+`}`)
		}
	}
}

// The limit on tombstones holds for a whole page of rows.
func TestCassandraListsManyRowsWithTombstones(t *testing.T) {
	s := openCassandra(t)
	names := make([]string, 300)
	for i := range names {
		names[i] = fmt.Sprintf("'f%d'", i)
	}
	seats := make([]int, 400)
	deltas, want := seating(seats...)
	streamtest.Must(t, s.apply(false, lines(deltas...)))
	var removals []string
	for id := range seats {
		removals = append(removals, fmt.Sprintf(`UPDATE "Game" SET attributes = attributes - {%s} WHERE id = '%d' IF EXISTS`, strings.Join(names, ","), id))
	}
	s.cql(t, removals...)
	s.expect(t, want)
	streamtest.Must(t, s.applyWithin(replicate.Options{}, lines(deltas...)))
}

func TestCassandrasNextHostTakesOver(t *testing.T) {
	first, cutFirst := relay(t, cassandraKind.host(t), io.Discard)
	second, cutSecond := relay(t, cassandraKind.host(t), io.Discard)
	s := cassandraKind.open(t, first+","+second)
	write, wait := s.follow(t)
	write(begin, create("Game:1", `{"a":1,"b":1}`))
	s.await(t, `{"Game:1":{"a":1,"b":1}}`)
	cutFirst()
	write(update("Game:1", `{"a":2}`), end)
	streamtest.Must(t, wait())
	s.expect(t, `{"Game:1":{"a":2,"b":1}}`)
	s.expectWarning(t, "")

	cutSecond()
	s.RetryFor = 0
	expectError(t, s.apply(false, lines(create("Game:1", `{}`))), "gave up", "nothing was written")
}

func TestCassandraWithTLSAndAPassword(t *testing.T) {
	s, trusted := openCassandra(t), os.Getenv("DELTAPIPE_TEST_CERTIFICATE")
	s.cql(t, "CREATE ROLE IF NOT EXISTS ann WITH LOGIN = true AND PASSWORD = '"+secret+"'")
	_, place, _ := strings.Cut(s.address, "@")
	asAnn := "cassandra://ann@" + place
	for _, l := range []login{
		{url: asAnn, password: secret},
		{url: asAnn + "?tls=true&tlsCAFile=" + trusted, password: secret},
		{url: s.address, password: "s3cret3"},
		{url: asAnn, password: "s3cret3", refusal: store.PasswordVariable},
		{url: "cassandra://" + place, refusal: store.PasswordVariable},
		{url: asAnn + "?tls=true", password: secret, refusal: "tlsCAFile"},
		{url: asAnn + "?tlsCAFile=" + certify(t), password: secret, refusal: "tlsCAFile"},
		{url: asAnn + "typo", password: secret, refusal: "CREATE KEYSPACE"},
	} {
		l.try(t)
	}
}
