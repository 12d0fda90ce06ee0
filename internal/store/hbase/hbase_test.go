package hbase

import (
	"fmt"
	"strings"
	"testing"

	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

func TestAddresses(t *testing.T) {
	t.Setenv("HADOOP_USER_NAME", "hadoop")
	for address, want := range map[string]string{
		"localhost":                                   "hadoop [localhost:2181] default /hbase",
		"a%20b@one:1,[::1],two/games/":                "a b [one:1 [::1]:2181 two:2181] games /hbase",
		"one/?znode=/hbase-secure&tls=false":          "hadoop [one:2181] default /hbase-secure",
		"one/hbase":                                   "?znode=",
		"one/hbase-unsecure":                          "?znode=",
		"one/a/b":                                     "cannot be the namespace",
		"ann:secret@one":                              "no passwords",
		"one?tlsCertificateKeyFile=a.pem":             "needs tls=true",
		"one?tls=true&tlsCertificateKeyFile=hbase.go": "one PEM file",
		"one?znode=hbase":                             "such as /hbase",
	} {
		s, err := Open("hbase://"+address, "")
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(s.caller.user, " ", s.registry.hosts, " ", s.namespace, " ", s.registry.parent)
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", address, got, want)
		}
	}
}

func TestAColumnIsWrittenUnderTheNameThatWasRead(t *testing.T) {
	for qualifier, want := range map[string]string{
		"a.b[1]": "a.b[1]", `["a%3Ab%25"]`: `["a:b%"]`, `["%253A"]`: `["%3A"]`, "a:b": "a:b", "50%": "50%", "a%3Ab": "a%3Ab", "": "",
	} {
		if got, err := fieldOf(qualifier); got != want || err != nil || Qualifier(got) != qualifier {
			t.Errorf("%s: got %s and %v, want %s", qualifier, got, err, want)
		}
	}
	for _, qualifier := range []string{`["a:b"]`, "\xff"} {
		if got, err := fieldOf(qualifier); err == nil {
			t.Errorf("%q was read as %q", qualifier, got)
		}
	}
}

func TestTheIdCountsInEveryCell(t *testing.T) {
	s, err := Open("hbase://localhost/games", "")
	streamtest.Must(t, err)
	const longest = 32767 - len("games:Game,,99999999999999")
	for _, c := range []struct {
		id, attrs int
		cause     string
	}{{longest, 8000, "<nil>"}, {longest + 1, 1, "32767"}, {longest, 8200, "255 MiB"}} {
		attrs := make([]stream.Attr, c.attrs)
		for i := range attrs {
			attrs[i] = stream.Attr{Name: fmt.Sprintf("a%04d", i), Value: []byte("1")}
		}
		r := &record.Record{Key: "Game:" + strings.Repeat("x", c.id)}
		r.Replace(attrs)
		if err := s.Check(r); !strings.Contains(fmt.Sprint(err), c.cause) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}
