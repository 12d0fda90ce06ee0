package couchbase

import (
	"strings"
	"testing"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

func recordOf(text string) *record.Record {
	r := &record.Record{Key: "A:1"}
	r.Replace([]stream.Attr{{Value: []byte(text)}})
	return r
}

func expectRecord(t *testing.T, document []byte, want string, version int64) {
	t.Helper()
	block := blockOf("A:1", document)
	streamtest.Must(t, block.Err)
	got, err := block.Value()
	streamtest.Must(t, err)
	if !value.Equal(got, []byte(want)) || block.Version != version {
		t.Errorf("%s reads as %s at version %d, want %s at %d", document, got, block.Version, want, version)
	}
}

func TestFieldsNamedLikeOursComeBack(t *testing.T) {
	const version = 1767225600000000
	var fields []string
	for _, name := range []string{"@id", "@version", "@value"} {
		for range 3 {
			for _, v := range []string{`"A:1"`, "3", "1767225600000001", "{}"} {
				fields = append(fields, string(jsontext.Quote(name))+":"+v)
			}
			name = stream.Path{{Field: name}}.String()
		}
	}
	records := []string{"{}", "7", "[{}]"}
	for _, first := range fields {
		records = append(records, "{"+first+"}")
		for _, second := range fields {
			if name := first[:strings.Index(first, `":`)+2]; !strings.HasPrefix(second, name) {
				records = append(records, "{"+first+","+second+"}")
			}
		}
	}
	for _, text := range records {
		written, err := versioned(&store.Block{Record: recordOf(text), Version: version})
		streamtest.Must(t, err)
		expectRecord(t, written, text, version)
		imported, err := ForImport(recordOf(text))
		streamtest.Must(t, err)
		expectRecord(t, imported, text, store.Unversioned)
	}
}

// These are the lines of the first release.
func TestAScriptRenamesOnlyWhatItNeeds(t *testing.T) {
	for text, want := range map[string]string{
		`{"@version":"1","[\"@version\"]":2}`: `{"@id":"A:1","@version":"1","[\"@version\"]":2}`,
		`{"@id":"x","@value":1}`:              `{"@id":"A:1","[\"@id\"]":"x","[\"@value\"]":1}`,
	} {
		if got, err := ForImport(recordOf(text)); err != nil || string(got) != want {
			t.Errorf("got %s and %v, want %s", got, err, want)
		}
	}
}

func TestOtherProgramsFieldsAreNotTakenForOurs(t *testing.T) {
	for _, text := range []string{
		`{"@version":"1","message":"hi"}`, `{"@version":3}`, `{"@value":"hei","@language":"no"}`, `{"@value":{"a":1}}`,
	} {
		expectRecord(t, []byte(text), text, store.Unversioned)
		if written, err := versioned(&store.Block{Record: recordOf(text), Version: store.Unversioned}); string(written) != text {
			t.Errorf("%s is written back as %s, %v", text, written, err)
		}
	}
	if err := blockOf("A:1", []byte(`{"@id":1,"[\"@id\"]":2}`)).Err; err == nil || !strings.Contains(err.Error(), "rename one") {
		t.Errorf("got %v for two spellings of one field", err)
	}
}
