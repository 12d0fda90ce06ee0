package script

import (
	"strings"
	"testing"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

func TestARecordThatDoesNotFitLeavesNoScript(t *testing.T) {
	x := func(n int) string { return strings.Repeat("x", n) }
	for _, c := range []struct{ target, key, text, cause string }{
		{"cassandra", x(48) + ":" + x(65535), "", ""},
		{"cassandra", x(49) + ":1", "", "48 characters"},
		{"cassandra", "é:1", "", "48 characters"},
		{"cassandra", "B:" + x(65536), "", "65535"},
		{"cassandra", "B:1", x(16 << 20), "16 MiB"},
		{"hbase", "B:" + x(32767), "", ""},
		{"hbase", "B:" + x(32768), "", "32767"},
		{"hbase", "-B:1", "", "table's name"},
		{"hbase", "B:1", x(10 << 20), "10 MiB"},
		{"couchbase", "B:" + x(248), "", ""},
		{"couchbase", "B:" + x(249), "", "250"},
		{"couchbase", "B:1", x(20 << 20), "20 MiB"},
	} {
		var script strings.Builder
		w, err := New(c.target, &script, func(w fault.Warning) { t.Error(w.Text) })
		streamtest.Must(t, err)
		err = streamtest.Feed(t, w, []*stream.Event{
			stream.NewBegin(0, "", false),
			{Op: stream.State, Key: "A:fits"},
			{Op: stream.State, Key: c.key, Set: []stream.Attr{{Name: "a", Value: jsontext.Quote(c.text)}}},
			{Op: stream.End},
		})
		if c.cause == "" {
			streamtest.Must(t, err)
		} else if err == nil || !strings.Contains(err.Error(), c.cause) || !strings.HasPrefix(err.Error(), c.key[:3]) || script.Len() > 0 {
			t.Errorf("%s, %.20s: got %.300v and %d bytes, want only an error about %s", c.target, c.key, err, script.Len(), c.cause)
		}
	}
}
