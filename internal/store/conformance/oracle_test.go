package conformance

import (
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/oracle/nosql-go-sdk/nosqldb"
	"github.com/oracle/nosql-go-sdk/nosqldb/types"

	"github.com/deltapipe/deltapipe/internal/base/number"
	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/internal/store/connect"
	"github.com/deltapipe/deltapipe/internal/store/edit"
	"github.com/deltapipe/deltapipe/internal/store/replicate"
	"github.com/deltapipe/deltapipe/internal/testkit/oracleproxy"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
)

var oracleKind = join("oracle-nosql", kind{name: "oracle-nosql", variable: "DELTAPIPE_TEST_ORACLE_NOSQL",
	at: func(host string, part int) (string, connect.Options) {
		return fmt.Sprintf("oracle-nosql://%s/t%d_%d", host, os.Getpid(), part), connect.Options{}
	},
	prepare: func(t testing.TB, s *subject) {
		s.respell = strings.NewReplacer("1.10", "1.1").Replace // a fraction is a double
		client, namespace := s.oracleClient(t)
		_, err := client.DoSystemRequestAndWait("CREATE NAMESPACE IF NOT EXISTS "+namespace, time.Minute, 50*time.Millisecond)
		streamtest.Must(t, err)
	}})

// oracleClient returns the client of another program, and the subject's namespace.
func (s *subject) oracleClient(t testing.TB) (*nosqldb.Client, string) {
	t.Helper()
	address, err := url.Parse(s.address)
	streamtest.Must(t, err)
	client, err := nosqldb.NewClient(nosqldb.Config{Mode: "onprem", Endpoint: "http://" + address.Host})
	streamtest.Must(t, err)
	return client, strings.TrimPrefix(address.Path, "/")
}

// oracleDDL runs a statement in which %s stands for the namespace.
func (s *subject) oracleDDL(t *testing.T, format string) {
	t.Helper()
	client, namespace := s.oracleClient(t)
	_, err := client.DoTableRequestAndWait(&nosqldb.TableRequest{Statement: fmt.Sprintf(format, namespace)}, time.Minute, 50*time.Millisecond)
	streamtest.Must(t, err)
}

const oracleGames = "CREATE TABLE IF NOT EXISTS %s:Game (id STRING, version LONG, doc JSON, PRIMARY KEY (id))"

func TestOracleLimitsAreEnforcedAtTheirEdges(t *testing.T) {
	const overhead = 31 // for the field a
	for _, c := range []struct{ fits, breaks, cause string }{
		{filler(64<<20 - 64<<10 - overhead), filler(64<<20 - 64<<10 - overhead + 1), "64 MiB"},
		{"0.30000000000000004", "0.30000000000000005", "than a double"},
		{strings.Repeat("7", 1000), strings.Repeat("7", 1001), "1000 digits"},
		{`"\\ud800"`, `"\ud800"`, "surrogate"},
	} {
		t.Run(c.cause, func(t *testing.T) {
			s := oracleKind.open(t, oracleKind.host(t))
			streamtest.Must(t, s.Put(t.Context(), at(t, "Game:1", "a", edit.AnyVersion), []byte(c.fits)))
			expectError(t, s.Put(t.Context(), at(t, "Game:2", "a", edit.AnyVersion), []byte(c.breaks)), "Game:2", c.cause)
			blocks, err := s.Read(t.Context(), "Game:1", "Game:2")
			streamtest.Must(t, err)
			if blocks[1] != nil || string(blocks[0].Attr("a")) != c.fits {
				t.Fatal("want only the record that fits, as it was written")
			}
		})
	}
}

func TestOracleRowsOfOtherProgramsAreReadAndEdited(t *testing.T) {
	s := oracleKind.open(t, oracleKind.host(t))
	s.oracleDDL(t, oracleGames)
	client, namespace := s.oracleClient(t)
	for _, text := range []string{`{"id":"1","doc":{"n":1,"Max Temp":[2.5]}}`, `{"id":"2"}`} {
		row, err := types.NewMapValueFromJSON(text)
		streamtest.Must(t, err)
		_, err = client.Put(&nosqldb.PutRequest{TableName: namespace + ":Game", Value: row})
		streamtest.Must(t, err)
	}
	streamtest.Must(t, s.Put(t.Context(), at(t, "Game:1", "n", edit.AnyVersion), []byte("2")))
	s.expect(t, `{"Game:1":{"Max Temp":[2.5],"n":2},"Game:2":{}}`)

	found, err := client.Get(&nosqldb.GetRequest{TableName: namespace + ":Game", Key: types.ToMapValue("id", "1"), Consistency: types.Absolute})
	streamtest.Must(t, err)
	want := `{"doc":{"Max Temp":[2.5],"n":2},"id":"1"`
	if got := streamtest.Encode(found.Value); !strings.HasPrefix(got, want) || strings.ContainsAny(got[len(want):], "0123456789") {
		t.Fatalf("the row is %s, want %s", got, want)
	}
}

func TestOracleTablesThatAreNotTheClassesAreLeftAlone(t *testing.T) {
	s := oracleKind.open(t, oracleKind.host(t))
	s.oracleDDL(t, "CREATE TABLE IF NOT EXISTS %s:Staff (id STRING, version LONG, doc JSON, salary LONG, PRIMARY KEY (id))")
	expectError(t, s.apply(false, lines(create("Staff:1", `{}`))), "salary LONG", "another namespace")

	streamtest.Must(t, s.apply(false, lines(create("Game:1", `{"a":1}`))))
	expectError(t, s.apply(false, lines(create("GAME:1", `{}`))), "ignores case")
	expectError(t, s.applyWithin(replicate.Options{Classes: []string{"game"}, Mirror: true}, lines()), "ignores case")
	s.expect(t, `{"Game:1":{"a":1}}`)

	s.address += "_missing"
	s.connect(t)
	expectError(t, s.apply(false, lines(create("Game:1", `{}`))), "CREATE NAMESPACE")
}

func TestOracleIsFilledAgainAfterATableIsDropped(t *testing.T) {
	s := oracleKind.open(t, oracleKind.host(t))
	write, wait := s.follow(t)
	write(begin, create("Game:1", `{}`), create("Game:2", `{}`), create("Player:p", `{}`))
	s.await(t, `{"Game:1":{},"Game:2":{},"Player:p":{}}`)
	s.oracleDDL(t, "DROP TABLE %s:Game")
	write(update("Game:2", `{"a":1}`), end)
	streamtest.Must(t, wait())
	s.expect(t, `{"Game:1":{},"Game:2":{"a":1},"Player:p":{}}`)
	if len(s.warnings) > 1 {
		t.Fatalf("got the warnings %q, want one", s.warnings)
	}
}

func TestOracleEditsOutlastATableThatIsMadeAnew(t *testing.T) {
	s := oracleKind.open(t, oracleKind.host(t))
	for range 2 {
		for range 3 {
			_, err := s.Incr(t.Context(), at(t, "Game:1", "n", edit.AnyVersion), number.Int(1))
			streamtest.Must(t, err)
		}
		s.expect(t, `{"Game:1":{"n":3}}`)
		s.oracleDDL(t, "DROP TABLE %s:Game")
		s.oracleDDL(t, oracleGames)
	}
}

func TestOracleWithTLSAndAPassword(t *testing.T) {
	plain := oracleKind.host(t)
	file := certify(t)
	certificate, err := tls.LoadX509KeyPair(file, file)
	streamtest.Must(t, err)
	proxy := oracleproxy.New()
	proxy.User, proxy.Password = "ann", secret
	server := httptest.NewUnstartedServer(proxy)
	server.TLS, server.Config.ErrorLog = &tls.Config{Certificates: []tls.Certificate{certificate}}, log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	host := server.Listener.Addr().String()
	asAnn := "oracle-nosql://ann@" + host + "?tlsCAFile=" + file
	for _, l := range []login{
		{url: asAnn, password: secret},
		{url: "oracle-nosql://" + url.UserPassword("ann", secret).String() + "@" + host + "?tlsCAFile=" + file, password: "wrong"},
		{url: asAnn, password: "s3cret3", refusal: store.PasswordVariable},
		{url: asAnn, refusal: store.PasswordVariable},
		{url: "oracle-nosql://" + host + "?tlsCAFile=" + file, password: secret, refusal: "name the user"},
		{url: "oracle-nosql://ann@" + host, password: secret, refusal: "only over TLS"},
		{url: "oracle-nosql://ann@" + host + "?tlsCAFile=" + certify(t), password: secret, refusal: "the URL's tlsCAFile"},
		{url: "oracle-nosql://" + plain + "?tls=true", refusal: "port for TLS"},
	} {
		l.try(t)
	}

	t.Setenv(store.PasswordVariable, secret)
	s := &subject{address: asAnn}
	s.connect(t)
	s.expect(t, `{"Game:1":{"n":2}}`)
	proxy.EndSessions()
	s.expect(t, `{"Game:1":{"n":2}}`)
}
