package conformance

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/internal/store/connect"
	"github.com/deltapipe/deltapipe/internal/store/edit"
	"github.com/deltapipe/deltapipe/internal/store/hbase"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

var hbaseKind = join("hbase", kind{name: "hbase", variable: "DELTAPIPE_TEST_HBASE",
	at: func(host string, part int) (string, connect.Options) {
		return fmt.Sprintf("hbase://%s/t%d_%d", host, os.Getpid(), part), connect.Options{}
	}})

// A tapped connection shows a test what is written to it, and can lose the answer.
type tapped struct {
	net.Conn
	writes func(data []byte) (loseAnswer bool)
	losing bool
}

func (c *tapped) Write(data []byte) (int, error) {
	c.losing = c.writes(data)
	return c.Conn.Write(data)
}

func (c *tapped) Read(data []byte) (int, error) {
	n, err := c.Conn.Read(data)
	if c.losing {
		return 0, io.ErrUnexpectedEOF
	}
	return n, err
}

// tapHBase does nothing to another store.
func (s *subject) tapHBase(writes func(data []byte) (loseAnswer bool)) {
	if tables, ok := s.Store.(*hbase.Store); ok {
		tables.Intercept(func(conn net.Conn) net.Conn { return &tapped{Conn: conn, writes: writes} })
	}
}

// isHBaseWrite knows a write by its condition.
func isHBaseWrite(request []byte) bool { return strings.Contains(string(request), "BinaryComparator") }

func TestHBaseLimitsAreTheServers(t *testing.T) {
	s := hbaseKind.open(t, hbaseKind.host(t))
	const cellOverhead = 27 // for Game:1 with the field a
	fits, breaks := filler(10<<20-cellOverhead), filler(10<<20-cellOverhead+1)
	streamtest.Must(t, s.apply(true, lines(create("Game:1", `{"a":`+fits+`}`))))
	expectError(t, s.apply(true, lines(create("Game:0", `{}`), create("Game:1", `{"a":`+breaks+`}`))), "Game:1", "10 MiB")
	expectError(t, s.Put(t.Context(), at(t, "Game:1", "a", edit.AnyVersion), []byte(breaks)), "Game:1", "10 MiB")

	// Unchecked, it is the server that refuses, and the deletion in the same request has no effect.
	before, err := s.Get(t.Context(), "Game:1")
	streamtest.Must(t, err)
	change := store.NewChange("Game:1", before, store.NewRecord("Game:1", []stream.Attr{{Name: "b", Value: []byte(breaks)}}), 2)
	expectError(t, s.Store.Write(t.Context(), []store.Change{change}), "exceeds limit of 10485760")
	s.expect(t, `{"Game:1":{"a":`+fits+`}}`)

	// Another program can use the longest row key, which we refuse. A mirror must still delete it.
	s.asApplication(t, "Game:"+strings.Repeat("x", 32767), `{"by":"them"}`)
	streamtest.Must(t, s.apply(true, lines()))
	s.expect(t, `{}`)

	longest := strings.Repeat("x", 255) + ":1"
	streamtest.Must(t, s.incr(t, longest))
	expectError(t, s.incr(t, "x"+longest), "up to 255")
}

func TestHBaseShowsAWriteInTheMillisecondOfADeletion(t *testing.T) {
	s := hbaseKind.open(t, hbaseKind.host(t))
	for version := range int64(300) {
		whole := edit.Edit{Key: "Game:1", IfVersion: edit.AnyVersion}
		if version%2 == 1 {
			streamtest.Must(t, s.Delete(t.Context(), whole))
		}
		streamtest.Must(t, s.Put(t.Context(), whole, fmt.Appendf(nil, `{"a%d":1}`, version%3)))
		s.expect(t, fmt.Sprintf(`{"Game:1":{"a%d":1}}`, version%3))
	}
}

func TestHBaseAddsOnceWhenTheConnectionBreaks(t *testing.T) {
	s := hbaseKind.open(t, hbaseKind.host(t))
	var writes atomic.Int32
	s.tapHBase(func(request []byte) bool { return isHBaseWrite(request) && writes.Add(1) == 1 })
	streamtest.Must(t, s.incr(t, "Game:1"))
	if s.expect(t, `{"Game:1":{"n":1}}`); writes.Load() != 1 {
		t.Fatalf("%d writes were sent, want one", writes.Load())
	}
}

func TestHBaseChecksTheVersionWithTheWrite(t *testing.T) {
	s := hbaseKind.open(t, hbaseKind.host(t))
	other := *s
	other.connect(t)
	var interfere func()
	s.tapHBase(func(request []byte) bool {
		if isHBaseWrite(request) && interfere != nil {
			interfere()
			interfere = nil
		}
		return false
	})
	streamtest.Must(t, s.apply(false, lines(create("Game:1", `{"a":1,"b":1}`))))
	interfere = func() { streamtest.Must(t, other.incr(t, "Game:1")) }
	err := s.Put(t.Context(), edit.Edit{Key: "Game:1", IfVersion: s.version(t, "Game:1")}, []byte(`{"c":1}`))
	expectError(t, err, "nothing was written")
	s.expect(t, `{"Game:1":{"a":1,"b":1,"n":1}}`)

	var failure error
	interfere = func() { failure = other.Put(t.Context(), at(t, "Game:1", "late", edit.AnyVersion), []byte("1")) }
	streamtest.Must(t, errors.Join(s.apply(true, lines(create("Game:1", `{"c":1}`))), failure))
	s.expect(t, `{"Game:1":{"c":1}}`)
}

func TestARoundCostsHBaseAFiftiethOfItsGame(t *testing.T) {
	if round, game := bytesToAddARound(t, hbaseKind, "/Game/*/rounds[*]", "ETF"), bytesToAddARound(t, hbaseKind, "EAO"); 50*round > game || round < 100 {
		t.Fatalf("a round took %d bytes, and the whole game %d", round, game)
	}
}

func TestHBaseWithTLSAndAUser(t *testing.T) {
	host, file := hbaseKind.host(t), os.Getenv("DELTAPIPE_TEST_CERTIFICATE")
	address, _ := hbaseKind.at(host, int(parts.Add(1)))
	secure := address + "?tls=true&tlsCertificateKeyFile=" + file + "&tlsCAFile="
	asAnn := strings.Replace(address, "//", "//ann@", 1)
	for _, l := range []login{
		{url: secure + file},
		{url: secure + certify(t), refusal: "tlsCAFile"},
		{url: address + "?tls=true&tlsCAFile=" + file, refusal: "tlsCertificateKeyFile"},
		{url: asAnn},
		{url: asAnn, password: secret, refusal: "no passwords"},
		{url: strings.Replace(asAnn, "@", ":s3cret@", 1), refusal: "no passwords"},
		{url: address + "?znode=/elsewhere", refusal: "zookeeper.znode.parent"},
	} {
		l.try(t)
	}
}
