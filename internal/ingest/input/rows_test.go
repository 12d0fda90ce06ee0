package input_test

import (
	"encoding/csv"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/ingest/input"
	"github.com/deltapipe/deltapipe/internal/ingest/input/table"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
)

// bzipped is the table id,n and 1,2, packed by bzip2 -1.
const bzipped = "\x42\x5a\x68\x31\x31\x41\x59\x26\x53\x59\xf5\x8f\x89\x56\x00\x00\x03\xd9\x00\x00\x10\x00\x04\x30\x00\x04\x21\x20\x00\x22\x19\x3d\x10\x86\x02\x84\x25\x6f\xc5\xdc\x91\x4e\x14\x24\x3d\x63\xe2\x55\x80"

func TestWhatIsReadWithANotice(t *testing.T) {
	ascii := strings.Repeat("1,a\n", 100_000)
	for _, c := range []struct{ text, encoding, end, notice string }{
		{bzipped, "", `{"id":"1","n":2}`, ""},
		{"id,n\n" + ascii + "2,\xf8\n", "", "line 100002: it is not UTF-8; name the encoding with --encoding, such as windows-1252", ""},
		{"id,n\n1,\xf8\n", "windows-1250", `{"id":"1","n":"ř"}`, ""},
		{"id,n\n1,a" + strings.Repeat("€", 5000) + "\n", "", `€€"}`, ""},
		{`{"a": NaN, "b": [-Infinity, Infinity, -1e-3], "NaN": "\"NaN"}`, "", `{"a":null,"b":[null,null,-1e-3],"NaN":"\"NaN"}`, "read as null"},
		{"[" + strings.Repeat(`{"n":NaN},`, 50_000) + "{}]", "", `{"n":null},{}]`, "read as null"},
		{"id;n\n1;\u22127,75\n", "", `{"id":"1","n":-7.75}`, ""},
		{"id,n,house\n1,1e5,12\n2,none,12A\n", "", `{"id":"2","n":"none","house":"12A"}`, ""},
	} {
		options := byID
		options.Encoding = c.encoding
		if got, notice := readSkipping(c.text, options, false); !strings.HasSuffix(got, c.end) || !strings.Contains(notice, c.notice) || c.notice == "" && notice != "" {
			t.Errorf("%.40q: got …%s with the notice %q", c.text, got[max(0, len(got)-100):], notice)
		}
	}
}

func TestBadRows(t *testing.T) {
	for _, c := range []struct{ text, skip, keep string }{
		{"id,n\n1\n2,b\n", `{"id":"2","n":"b"}`, `{"id":"1"} {"id":"2","n":"b"}`},
		{"id,n\n1,a,7\n2,b\n", `{"id":"2","n":"b"}`, `{"id":"1","n":"a","column3":7} {"id":"2","n":"b"}`},
		{"id,n\n1,\"a\n2,b\n3,\"c\nd\"\n", `{"id":"2","n":"b"} {"id":"3","n":"c\nd"}`, `{"id":"1","n":"\"a"} {"id":"2","n":"b"} {"id":"3","n":"c\nd"}`},
		{"id,n,m\n1,\"Al\" live,\"x,y\"\n", ``, `{"id":"1","n":"\"Al\" live","m":"x,y"}`},
		{"id,n\n1,a\n2,\"b", `{"id":"1","n":"a"}`, `{"id":"1","n":"a"} {"id":"2","n":"\"b"}`},
		{`["id","n"] [1,null] [2,3,4]`, `{"id":1,"n":null}`, `{"id":1,"n":null} {"id":2,"n":3,"column3":4}`},
	} {
		if got := read(c.text, byID); !strings.Contains(got, "--bad-rows") {
			t.Errorf("%q: got %s", c.text, got)
		}
		if got, _ := readSkipping(c.text, byID, true); got != c.skip {
			t.Errorf("%q, skipping: got %s", c.text, got)
		}
		keep := byID
		keep.Table.KeepBadRows = true
		if got := read(c.text, keep); got != c.keep {
			t.Errorf("%q, keeping: got %s", c.text, got)
		}
	}
}

func TestCellsComeBackAsEncodingCSVWroteThem(t *testing.T) {
	cell := rapid.StringOfN(rapid.RuneFrom([]rune("a1 \",;\t\nø§")), 0, 5, -1)
	streamtest.Check(t, func(t *rapid.T) {
		var text strings.Builder
		w := csv.NewWriter(&text)
		w.Comma, w.UseCRLF = rapid.SampledFrom([]rune(",;\t§")).Draw(t, "separator"), rapid.Bool().Draw(t, "CRLF")
		rows, want := [][]string{{"id", "a"}}, []string{}
		for range rapid.IntRange(0, 5).Draw(t, "rows") {
			id, a := cell.Draw(t, "id")+"x", cell.Draw(t, "a")+"x" // the writer does not quote a space at the end
			rows, want = append(rows, []string{id, a}), append(want, fmt.Sprintf(`{"id":%s,"a":%s}`, jsontext.Quote(id), jsontext.Quote(a)))
		}
		streamtest.Must(t, w.WriteAll(rows))
		options := input.Options{Table: table.Options{Columns: []string{"id"}, Delimiter: string(w.Comma)}}
		if got := read(text.String(), options); got != strings.Join(want, " ") {
			t.Fatalf("got %s, want %s", got, want)
		}
	})
}
