package mongo

import (
	"errors"
	"io"
	"net"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	driver "go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/topology"
	"pgregory.net/rapid"

	"github.com/deltapipe/deltapipe/internal/model/partition"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

func TestDocumentsAreThoseOfThePaper(t *testing.T) {
	const mary = `{"name":"Mary","games":[{"game":"Game:7"}]}`
	for _, c := range []struct {
		layout            Layout
		rule, value, want string
	}{
		{Nested, "EAV", mary, `"name":"Mary","games":[{"game":"Game:7"}]`},
		{Flat, "/*/*/games[*]", mary, `"name":"Mary","games[1]":{"game":"Game:7"}`},
		{Flat, "EAV", mary, `"name":"Mary","games[1][\"game\"]":"Game:7"`},
		{Flat, "EAO", mary, `"@value":` + mary},
		{Nested, "ETF", `{"_id":{"$oid":"1"},"a.b":"50%","50%":{"_id":"x"}}`, `"%5Fid":{"%24oid":"1"},"a%2Eb":"50%","50%":{"_id":"x"}`},
		{Nested, "ETF", `{"n":[1,3000000000,1.0,1.5e300,1.10]}`,
			`"n":[{"$numberInt":"1"},{"$numberLong":"3000000000"},{"$numberDouble":"1.0"},{"$numberDouble":"1.5E+300"},{"$numberDecimal":"1.10"}]`},
	} {
		rules, err := partition.Parse(c.rule, "ETF")
		streamtest.Must(t, err)
		r := &record.Record{Key: "Player:mary"}
		attrs, err := rules.Split(r.Key, []byte(c.value))
		streamtest.Must(t, err)
		r.Replace(attrs)
		raw, err := c.layout.document(&store.Block{Record: r, Version: 5}, stringID(r.Key))
		streamtest.Must(t, err)
		got, err := bson.MarshalExtJSON(raw, true, false)
		if want := `{"_id":"mary","@version":{"$numberLong":"5"},` + c.want + `}`; err != nil || string(got) != want {
			t.Errorf("%s under %s:\n got %s, %v\nwant %s", c.layout, c.rule, got, err, want)
		}
	}
}

func TestTypesThatJSONLacksAreReadAsExtendedJSON(t *testing.T) {
	raw, err := bson.Marshal(bson.D{{Key: "_id", Value: "1"}, {Key: "at", Value: time.Unix(0, 0)}})
	streamtest.Must(t, err)
	block := new(reader).decode("A", raw)
	streamtest.Must(t, block.Err)
	if got := string(block.Attr("at")); got != `{"$date":"1970-01-01T00:00:00Z"}` || block.Version != store.Unversioned {
		t.Fatalf("got %s at version %d", got, block.Version)
	}
}

func TestEveryPathHasASafeNameOfItsOwn(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"%", "%", "25", "2E", "24", "5B", "5F", "40", "00", "2", ".", "$", "[", "1]", "\x00", "_", "@", "id", "version", `"`})
	streamtest.Check(t, func(t *rapid.T) {
		for range 20 {
			var path stream.Path
			for range rapid.IntRange(1, 2).Draw(t, "steps") {
				step := stream.Step{Position: max(0, rapid.IntRange(-3, 1).Draw(t, "position"))}
				if step.Position == 0 {
					step.Field = strings.Join(rapid.SliceOfN(pieces, 0, 4).Draw(t, "name"), "")
				}
				path = append(path, step)
			}
			name := topName(path)
			if name == "" || name[0] == '$' || name == idField || strings.ContainsAny(name, ".\x00") || fieldOf(name) != path.String() {
				t.Fatalf("%s is named %q, which reads as %s", path, name, fieldOf(name))
			}
		}
	})
}

// The driver labels a fault as the network's only once it has a connection.
func TestFailingToGetAConnectionIsAPassingFault(t *testing.T) {
	refused := &net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}
	for _, err := range []error{
		topology.ConnectionError{Wrapped: refused},
		topology.ConnectionError{Wrapped: io.EOF},
		driver.CommandError{Labels: []string{"TransientTransactionError"}, Wrapped: clearedPool{}},
	} {
		if !new(Store).IsTransient(err) {
			t.Errorf("%#v is not retried", err)
		}
	}
	if new(Store).IsTransient(topology.ConnectionError{Wrapped: errors.New("auth error")}) {
		t.Error("a wrong password is retried")
	}
}

type clearedPool struct{}

func (clearedPool) Error() string   { return "connection pool was cleared" }
func (clearedPool) Retryable() bool { return true }
