package script

import (
	"encoding/base64"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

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
		{"cassandra", "B:1", x(9 << 20), ""},
		{"cassandra", "B:1", x(9<<20) + "\n", "16 MiB"},
		{"cassandra", "B:1", strings.Repeat("'", 9<<20), "16 MiB"},
		{"hbase", "zookeeper:1", "", "no table named zookeeper"},
		{"hbase", "Zookeeper:1", "", ""},
		{"oracle-nosql", "B:" + x(32763), "", ""},
		{"oracle-nosql", "B:" + x(32764), "", "the key of a takes 32768 bytes"},
		{"oracle-nosql", "B:" + x(32766), "", "its key takes 32768 bytes"},
		{"oracle-nosql", "B:" + strings.Repeat(" ", 32763), "", ""},
		{"oracle-nosql", "B:" + x(32757) + "😀", "", ""},
		{"oracle-nosql", "B:" + x(32756) + "😀\x00", "", "32768 bytes"},
		{"hbase", "B:" + x(32750), "", ""},
		{"hbase", "B:" + x(32751), "", "32767"},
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

func scriptOf(t streamtest.T, target string, deltas ...*stream.Event) string {
	var script strings.Builder
	w, err := New(target, &script, func(w fault.Warning) { t.Fatalf("%s", w.Text) })
	streamtest.Must(t, err)
	events := slices.Concat([]*stream.Event{stream.NewBegin(0, "", false)}, deltas, []*stream.Event{{Op: stream.End}})
	streamtest.Must(t, streamtest.Feed(t, w, events))
	return script.String()
}

func state(key, name string, v []byte) *stream.Event {
	return &stream.Event{Op: stream.State, Key: key, Set: []stream.Attr{{Name: name, Value: v}}}
}

func TestAKeyThatNeverFittedIsNotDeleted(t *testing.T) {
	key := "A:" + strings.Repeat("x", 70_000)
	for target := range dialects {
		if got := scriptOf(t, target, state(key, "a", []byte("1")), &stream.Event{Op: stream.Delete, Key: key}); got != scriptOf(t, target) {
			t.Errorf("%s: got %.100s, want a script without records", target, got)
		}
	}
}

func TestCQLLeavesNoNameUnquoted(t *testing.T) {
	script := scriptOf(t, "cassandra", state("select:from", "entries", []byte(`"table"`)),
		state("select:to", "a", []byte("1")), &stream.Event{Op: stream.Delete, Key: "select:to"})
	unquoted := regexp.MustCompile(`"\w+"|'[\w ]+'`).ReplaceAllString(script, "")
	got := strings.Join(regexp.MustCompile(`\w+`).FindAllString(unquoted, -1), " ")
	if want := "CREATE TABLE IF NOT EXISTS text PRIMARY KEY map text text WITH comment INSERT INTO VALUES DELETE FROM WHERE"; got != want {
		t.Errorf("the bare words are %s, want %s", got, want)
	}
}

func TestCouchbaseNumbersKeepTheirDigits(t *testing.T) {
	const numbers = "[9007199254740993,18446744073709551617,1.10]"
	if got, want := scriptOf(t, "couchbase", state("A:1", "n", []byte(numbers))), `{"@id":"A:1","n":`+numbers+"}\n"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestOracleCommandsHoldNothingThatItsCLIActsOn(t *testing.T) {
	const part = `(/[\w%.~-]+)`
	commands := regexp.MustCompile(`^delete kv -key /A/\S+\ndelete kv -key /A/\S+ -all\n` +
		`put kv -key /A` + part + `/-` + part + ` -value "([^-?"][^"]*)"( -hex)?\n$`)
	// The Base64 of the last piece is HElp.
	pieces := []string{"x", " ", ";", `"`, "'", `\`, "#", "\n", "-", "/", "?", "+", "é", "-all", "help", "; delete kv -all; ", "\x1cIi"}
	text := rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 4), func(p []string) string { return strings.Join(p, "") })
	streamtest.Check(t, func(t *rapid.T) {
		id, name := text.Filter(func(s string) bool { return s != "" }).Draw(t, "id"), stream.Path{{Field: text.Draw(t, "field")}}.String()
		want := text.Draw(t, "value")
		script := scriptOf(t, "oracle-nosql", state("A:"+id, name, jsontext.Quote(want)))
		m := commands.FindStringSubmatch(script)
		if m == nil || strings.ContainsAny(script, `;'\#`) || m[1] == "/-" || m[2] == "/-" || strings.EqualFold(m[3], "help") {
			t.Fatalf("the CLI would misread:\n%s", script)
		}
		key, err := url.PathUnescape(m[1] + m[2])
		streamtest.Must(t, err)
		got := []byte(m[3])
		if m[4] != "" {
			got, err = base64.StdEncoding.DecodeString(m[3])
			streamtest.Must(t, err)
		}
		if key != "/"+id+"/"+name || string(got) != want && string(got) != string(jsontext.Quote(want)) {
			t.Fatalf("%q reads back as %q at %q", want, got, key)
		}
	})
}
