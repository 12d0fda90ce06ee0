package ingest_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"

	"github.com/deltapipe/deltapipe/internal/ingest"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
)

// savings returns the ways in which a text may be saved.
func savings(t *testing.T) map[string]func(string) string {
	packer, err := zstd.NewWriter(nil)
	streamtest.Must(t, err)
	return map[string]func(string) string{
		"plain": func(text string) string { return text },
		"BOM":   func(text string) string { return "\uFEFF" + text },
		"zstd":  func(text string) string { return string(packer.EncodeAll([]byte(text), nil)) },
		"gzip": func(text string) string {
			var packed strings.Builder
			w := gzip.NewWriter(&packed)
			_, err := w.Write([]byte(text))
			streamtest.Must(t, err)
			streamtest.Must(t, w.Close())
			return packed.String()
		},
		"UTF-16": func(text string) string {
			wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
			streamtest.Must(t, err)
			return wide
		},
	}
}

// Each text is dated 5, and most also hold a time that would put it before 4 or after 6.
func TestFilesAreOrderedByTheTimeThatTheyAreStoredWith(t *testing.T) {
	far := strings.Repeat(" ", 100_000)
	for _, c := range []struct{ name, text string }{
		{"one time", `{"at":5,"id":1}`},
		{"the latest line", `{"at":1,"id":1}` + far + `{"at":5,"id":1}`},
		{"the latest line first", `{"at":5,"id":1} {"at":1,"id":1}`},
		{"only a later line", `{"id":1} {"at":5,"id":1}`},
		{"an array", `[{"at":1,"id":1},{"at":5,"id":1}]`},
		{"a table", "at,id\n1,1\n5,1\n"},
		{"a repeated field", `{"at":9,"id":1,` + far + `"at":5}`},
		{"an escaped name", `{"at":1,"id":1} {"\u0061t":5,"id":1}`},
		{"a nested namesake", `{"x":{"at":9},"id":1,"at":5}`},
	} {
		for how, save := range savings(t) {
			t.Run(c.name+", "+how, func(t *testing.T) {
				s := newSite(t)
				options := ingest.Options{TimeFrom: "at", Ignore: []string{"at", "id", "x"}, Duplicates: "last"}
				s.store(options, save(`{"at":6,"id":2}`), save(c.text), save(`{"at":4,"id":0}`))
				s.added(`4 create P:0`, `5 delete P:0`, `5 create P:1`, `6 delete P:1`, `6 create P:2`)
			})
		}
	}
}

func TestWhereASnapshotsTimeComesFrom(t *testing.T) {
	for _, c := range []struct{ from, name, text, want string }{
		{"at", "f", `{"at":5,"r":[{"id":1,"at":9}]}`, "5"},
		{"at", "f", `{"at":null,"r":[{"id":1,"at":9},{"id":1,"at":7}]}`, "9"},
		{"m.at", "f", `{"m":{"at":"1970-01-01T00:01:00.5Z"},"r":[{"id":1}]}`, "60.5"},
		{"m.at", "f", `{"m.at":5,"r":[{"id":1}]}`, "5"},
		{"m[2]", "f", `{"m":[1,5],"r":[{"id":1}]}`, "5"},
		{"@name", "poll-1970-01-02.json", `{"r":[{"id":1}]}`, "86400"},
		{"@mtime", "f", `{"r":[{"id":1}]}`, "77"},
	} {
		s := newSite(t)
		path := s.file(c.name, c.text)
		streamtest.Must(t, os.Chtimes(path, time.Time{}, time.Unix(77, 0)))
		streamtest.Must(t, s.runPaths(ingest.Options{TimeFrom: c.from, Records: "r", Ignore: []string{"at"}}, path))
		s.added(c.want + " create P:1 id=1")
	}
}

func TestNamesMustTellFullSnapshotsApart(t *testing.T) {
	s := newSite(t)
	err := s.runPaths(ingest.Options{TimeFrom: "@name"}, s.file("1970-01-02.a", `{"id":1}`), s.file("1970-01-02.b", `{"id":2}`))
	if err == nil || !strings.Contains(err.Error(), "its name gives the same time") {
		t.Errorf("got %v", err)
	}
	s.added(`86400 create P:1 id=1`)
}

func TestABackfillStopsAtABadFileAndIsResumed(t *testing.T) {
	poll := func(n int) string { return fmt.Sprintf(`{"at":%d,"id":1}`, n) }
	for how, save := range savings(t) {
		t.Run(how, func(t *testing.T) {
			s, options := newSite(t), ingest.Options{TimeFrom: "at"}
			files := []string{save(poll(4)), save(`{"at":3,"id`), save(poll(2)), save(poll(1))}
			s.refuses("what came before it is stored", options, files...)
			s.added(`1 create P:1 at=1 id=1`, `2 update P:1 at=2`)
			options.SkipBad = true
			s.store(options, files...)
			s.added(`4 update P:1 at=4`)
			s.warned("cut short", "left out 1 snapshot")
		})
	}
}
