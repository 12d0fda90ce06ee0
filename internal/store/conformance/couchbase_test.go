package conformance

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/couchbase/gocbcore/v10"
	"github.com/couchbase/gocbcore/v10/memd"

	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/internal/store/connect"
	"github.com/deltapipe/deltapipe/internal/store/edit"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
)

var couchbaseKind = join("couchbase", kind{name: "couchbase", variable: "DELTAPIPE_TEST_COUCHBASE",
	at: func(host string, part int) (string, connect.Options) {
		return fmt.Sprintf("couchbase://Administrator:password@%s/t%d-%d", host, os.Getpid(), part), connect.Options{}
	},
	prepare: func(t testing.TB, s *subject) {
		manageCouchbase(t, http.MethodPost, "/pools/default/buckets", "bucketType=membase&ramQuotaMB=100&name="+path.Base(s.address))
	},
	// The driver leaves a relay for the ports in the cluster map, so the mock counts.
	received: func(t testing.TB) (bytes int64) {
		response, err := http.Get("http://127.0.0.1:8093/received")
		streamtest.Must(t, err)
		streamtest.Must(t, json.NewDecoder(response.Body).Decode(&bytes))
		streamtest.Must(t, response.Body.Close())
		return bytes
	}})

// manageCouchbase calls the management API.
func manageCouchbase(t testing.TB, method, resource, form string) {
	t.Helper()
	request, err := http.NewRequest(method, "http://Administrator:password@127.0.0.1:9000"+resource, strings.NewReader(form))
	streamtest.Must(t, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := http.DefaultClient.Do(request)
	streamtest.Must(t, err)
	if streamtest.Must(t, response.Body.Close()); response.StatusCode >= 300 {
		t.Fatalf("%s %s: %s", method, resource, response.Status)
	}
}

// openCouchbase also returns another program's connection to the subject's bucket.
func openCouchbase(t *testing.T) (*subject, *gocbcore.Agent) {
	host := couchbaseKind.host(t)
	s := couchbaseKind.open(t, host)
	agent, err := gocbcore.CreateAgent(&gocbcore.AgentConfig{
		BucketName: path.Base(s.address), SeedConfig: gocbcore.SeedConfig{MemdAddrs: []string{host}},
		SecurityConfig: gocbcore.SecurityConfig{Auth: gocbcore.PasswordAuthProvider{Username: "Administrator", Password: "password"}},
	})
	streamtest.Must(t, err)
	t.Cleanup(func() { streamtest.Must(t, agent.Close()) })
	return s, agent
}

func upsert(t *testing.T, bucket *gocbcore.Agent, key, text string, expiry uint32) {
	t.Helper()
	outcome := make(chan error, 1)
	_, err := bucket.Set(gocbcore.SetOptions{Key: []byte(key), Value: []byte(text), Expiry: expiry, Deadline: time.Now().Add(time.Minute)},
		func(_ *gocbcore.StoreResult, err error) { outcome <- err })
	streamtest.Must(t, err)
	streamtest.Must(t, <-outcome)
}

// inCollection returns a subject for a collection of s's bucket, which need not exist.
func (s *subject) inCollection(t *testing.T, name string) *subject {
	other := &subject{address: s.address + "/_default/" + name}
	other.connect(t)
	return other
}

// The test does what cbimport's manual says of -g %@id%: it stores each line under its @id.
func TestCouchbaseHoldsTheLinesOfItsScript(t *testing.T) {
	s, bucket := openCouchbase(t)
	deltas, want := awkwardGames()
	for line := range strings.Lines(scriptFor(t, "couchbase", lines(deltas...))) {
		var document struct {
			Key string `json:"@id"`
		}
		streamtest.Must(t, json.Unmarshal([]byte(line), &document))
		upsert(t, bucket, document.Key, line, 0)
	}
	s.expect(t, streamtest.Encode(want))
	streamtest.Must(t, s.apply(true, lines(deltas...)))
	s.expect(t, streamtest.Encode(want))
}

func TestCouchbasesLimitsAreEnforcedAtTheirEdges(t *testing.T) {
	const most = 20<<20 - len(`{"@version":1767225600000000,"a":""}`)
	key := func(bytes int) string { return "Game:" + strings.Repeat("x", bytes-len("Game:")) }
	s, _ := openCouchbase(t)
	manageCouchbase(t, http.MethodPost, "/pools/default/buckets/"+path.Base(s.address)+"/scopes/_default/collections", "name=named")
	for _, c := range []struct {
		in                  *subject
		fits, breaks, cause string
	}{
		{s, create("Game:1", `{"a":`+filler(most)+`}`), create("Game:1", `{"a":`+filler(most+1)+`}`), "20 MiB"},
		{s.inCollection(t, "named"), create(key(246), `{}`), create(key(247), `{}`), "246"},
		{s, create(key(250), `{}`), create(key(251), `{}`), "250"},
	} {
		streamtest.Must(t, c.in.apply(true, lines(c.fits)))
		expectError(t, c.in.apply(false, lines(c.breaks)), c.cause)
		c.in.expectNoDifference(t, lines(c.fits))
	}
}

func TestOtherProgramsDocumentsInCouchbaseCanBeEdited(t *testing.T) {
	s, bucket := openCouchbase(t)
	tomorrow := uint32(time.Now().Add(24 * time.Hour).Unix())
	upsert(t, bucket, "Game:1", `{ "@id": "urn:x", "a.b": 1.10 }`, tomorrow)
	upsert(t, bucket, "Game:2", `7`, 0)
	upsert(t, bucket, "Game_:3", `{}`, 0)
	interrupted := false
	client := s.hook(func(swap func() error) error {
		if !interrupted { // by a write that changes no version
			upsert(t, bucket, "Game:1", `{ "@id": "urn:x", "a.b": 2.20 }`, tomorrow)
			interrupted = true
		}
		return swap()
	})
	streamtest.Must(t, client.Put(t.Context(), at(t, "Game:1", "n", edit.AnyVersion), []byte("1")))
	s.expect(t, `{"Game:1":{"@id":"urn:x","a.b":2.20,"n":1},"Game:2":7}`)

	stored := make(chan string, 1)
	_, err := bucket.LookupIn(gocbcore.LookupInOptions{Key: []byte("Game:1"), Ops: []gocbcore.SubDocOp{
		{Op: memd.SubDocOpGet, Flags: memd.SubdocFlagXattrPath, Path: "$document.exptime"}, {Op: memd.SubDocOpGetDoc},
	}}, func(found *gocbcore.LookupInResult, err error) {
		if err != nil {
			stored <- err.Error()
		} else {
			stored <- fmt.Sprintf("%s %s", found.Ops[0].Value, found.Ops[1].Value)
		}
	})
	streamtest.Must(t, err)
	if got, want := <-stored, fmt.Sprintf(`%d {"@id":"urn:x","a.b":2.20,"n":1}`, tomorrow); got != want {
		t.Errorf("the expiry and the document are %s, want %s", got, want)
	}

	s.expectRefusedDump(t, "Game:1", "expiry")
	upsert(t, bucket, "Game:2", "\xff", 0)
	expectError(t, s.incr(t, "Game:2"), "Game:2 is not a JSON document")
}

func TestCouchbaseAddsOnceWhenTheConnectionBreaks(t *testing.T) {
	s, _ := openCouchbase(t)
	streamtest.Must(t, s.incr(t, "Game:1"))
	response, err := http.Post("http://127.0.0.1:8093/lose-an-answer", "", nil)
	streamtest.Must(t, err)
	streamtest.Must(t, response.Body.Close())
	broke := false
	s.Retrying = func(error) { broke = true }
	streamtest.Must(t, s.incr(t, "Game:1"))
	if s.expect(t, `{"Game:1":{"n":2}}`); !broke {
		t.Error("no answer was lost, so nothing was tested")
	}
}

func TestCouchbaseSaysWhatIsMissing(t *testing.T) {
	s, _ := openCouchbase(t)
	expectError(t, s.inCollection(t, "typo").incr(t, "Game:1"), "CREATE COLLECTION")
	_, err := s.inCollection(t, "unindexed").Store.Keys(t.Context(), "Game")
	expectError(t, err, "CREATE PRIMARY INDEX")
}

func TestCouchbaseWithTLSAndAPassword(t *testing.T) {
	s, _ := openCouchbase(t)
	manageCouchbase(t, http.MethodPut, "/settings/rbac/users/local/ann", "roles=admin&password="+url.QueryEscape(secret))
	bucket, trusted := "/"+path.Base(s.address), os.Getenv("DELTAPIPE_TEST_CERTIFICATE")
	plain, secure := "couchbase://ann@127.0.0.1"+bucket, "couchbases://ann@127.0.0.1"+bucket
	for _, l := range []login{
		{url: plain, password: secret},
		{url: "couchbase://ann@127.0.0.1:1,127.0.0.1:11210" + bucket, password: secret},
		{url: secure, password: secret, trusted: trusted},
		{url: secure + "?tlsCAFile=" + trusted, password: secret},
		{url: s.address, password: "s3cret3"},
		{url: plain, password: "s3cret3", refusal: store.PasswordVariable},
		{url: plain + "typo", password: secret, refusal: "see that the bucket"},
		{url: secure, password: secret, trusted: certify(t), refusal: "tlsCAFile"},
		{url: "couchbase://ann@127.0.0.1:11207" + bucket, password: secret, refusal: "11207 for couchbases://"},
		{url: plain, password: "s3cret3", refusal: "hibernated; see that"}, // with none of the driver's JSON between
		{url: "couchbase://ann@127.0.0.1:1" + bucket, password: secret, refusal: "gave up"},
	} {
		l.try(t)
	}
}
