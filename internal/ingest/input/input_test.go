package input_test

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/deltapipe/deltapipe/internal/ingest/input"
	"github.com/deltapipe/deltapipe/internal/ingest/input/jsondoc"
	"github.com/deltapipe/deltapipe/internal/ingest/input/table"
)

// read returns the documents joined by spaces, or the first error.
func read(text string, options input.Options) string {
	all, _ := readSkipping(text, options, false)
	return all
}

// readSkipping can go on past bad rows, and also returns the notices.
func readSkipping(text string, options input.Options, skip bool) (all, notices string) {
	options.JSON.NonFinite = func() { notices += "read as null" }
	in, err := input.Open(iotest.HalfReader(strings.NewReader(text)), options)
	var documents []string
	for err == nil {
		var document jsondoc.Document
		switch document, err = in.Next(); {
		case errors.Is(err, io.EOF):
			return strings.Join(documents, " "), notices
		case skip && errors.As(err, new(*table.BadRow)):
			err = nil
		default:
			documents = append(documents, string(document.Value))
		}
	}
	return "error: " + err.Error(), notices
}

var byID = input.Options{Table: table.Options{Columns: []string{"id"}, Text: []string{"id"}}}

func encoded(with encoding.Encoding, text string) string {
	text, _ = with.NewEncoder().String(text)
	return text
}

func zipped(text string) string {
	var buffer bytes.Buffer
	w := gzip.NewWriter(&buffer)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return buffer.String()
}

func TestEveryWayOfSavingReadsTheSame(t *testing.T) {
	const (
		want   = `{"id":"1","name":"Bjørn, Jr.","price":1.5,"zip":"007"} {"id":"2","price":-20}`
		commas = "id,name,price,zip\n1,\"Bjørn, Jr.\",1.5,007\n2,,-20,\n"
	)
	packer, _ := zstd.NewWriter(nil)
	texts := []string{
		commas, want, strings.Replace(want, "} {", "}\n\n{", 1), strings.ReplaceAll(want, `":`, "\" :\n\t"),
		"id;name;price;zip\n1;Bjørn, Jr.;1,5;007\n2;;-20;",
		"sep=;\nid;name;price;zip\n1;Bjørn, Jr.;1.5;007\n2;;-20;",
		"id\tname\tprice\tzip\n1\tBjørn, Jr.\t1.5\t007\n2\t\t-20\t\n",
		"Prices, January\n,,,\n\n" + commas + ",,,\n\n",
		"id, name, price, zip,\n1, \"Bjørn, Jr.\", 1.5 , 007,\n\n2, , -20, ,\n",
		strings.ReplaceAll(commas, "\n", "\r"),
	}
	for _, text := range texts {
		for name, saved := range map[string]string{
			"as it is": text, "BOM": "\uFEFF" + text, "CRLF": strings.ReplaceAll(text, "\n", "\r\n"),
			"UTF-16LE": encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), text),
			"UTF-16BE": encoded(unicode.UTF16(unicode.BigEndian, unicode.UseBOM), text),
			"gzip":     zipped(text), "zstd": string(packer.EncodeAll([]byte(text), nil)),
		} {
			if got := read(saved, byID); got != want {
				t.Errorf("%q, %s: got %s", text, name, got)
			}
		}
	}
	for name, with := range map[string]encoding.Encoding{"windows-1252": charmap.Windows1252, "utf-16be": unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)} {
		for _, text := range []string{commas, want} {
			named := byID
			named.Encoding = name
			if got := read(encoded(with, text), byID); !strings.Contains(got, "--encoding") {
				t.Errorf("%s without its name: got %s", name, got)
			}
			if got := read(encoded(with, text), named); got != want {
				t.Errorf("%s: got %s", name, got)
			}
		}
	}
}

func TestTables(t *testing.T) {
	for _, c := range []struct{ text, decimal, want string }{
		{"id;n\n1;1.234,5\n2;2.000\n", "", `{"id":"1","n":1234.5} {"id":"2","n":2000}`},
		{"id;n;tel\n1;1\u00a0200,5;555 123\n2;3\u202f000;\n", "", `{"id":"1","n":1200.5,"tel":"555 123"} {"id":"2","n":3000}`},
		{"id;n\n1;1,234\n", "", `{"id":"1","n":1.234}`},
		{"id;n\n1;1.234\n", "", `"1.234" in column n can be read in more than one way`},
		{"id;n\n1;1.234\n", "point", `{"id":"1","n":1.234}`},
		{"id;ip;n\n1;192.168.100.200;1,5\n", "", `{"id":"1","ip":"192.168.100.200","n":1.5}`},
		{"id,n\n1,\"1,234\"\n", "", "--decimal point or --decimal comma"},
		{"id,n\n1,\"1,234\"\n", "point", `{"id":"1","n":1234}`},
		{"id\tn\n1\t1,5\n", "comma", `{"id":"1","n":1.5}`},
		{"id,n\n1,\"1,2\"\n2,none\n", "", `{"id":"1","n":"1,2"} {"id":"2","n":"none"}`},
		{"id,n\n1,\" a\"\"\nb \"\n2,5\" disk\n", "", `{"id":"1","n":" a\"\nb "} {"id":"2","n":"5\" disk"}`},
		{"id,n\n", "", ""},
		{"id\n7\n", "", `{"id":"7"}`},
		{"id,n,m\n1,2,3\n2,3", "", "line 3: the row has 2 of the header's 3 cells"},
		{"id,n\n1,\"ab", "", "line 2: a cell opens a quote"},
		{"id,n,m\n1,\"abc,1\n2,b,2\n3,\"c\",3\n", "", "line 2: a cell opens a quote"},
		{"id\tn\n1\t\"Al\" live\n2\tThe 12\"\n", "", "--no-quotes"},
		{"id,v\r1,\"a\nb\"\r2,c\r", "", `{"id":"1","v":"a\nb"} {"id":"2","v":"c"}`},
		{"id,na", "", "stops inside its header"},
		{"id,n\n1,2,3\n", "", "quote the cells"},
		{"id,n,n\n1,2,3\n", "", `{"id":"1","n":2,"n_2":3}`},
		{"id,n,n,n_2,,column5\n1,2,3,4,5,6\n", "", `{"id":"1","n":2,"n_3":3,"n_2":4,"column5_2":5,"column5":6}`},
		{"<18,id\n1,2\n", "", `{"<18":1,"id":"2"}`},
		{"<DATE>\tid\n1\t2\n", "", `{"<DATE>":1,"id":"2"}`},
		{"id,n\n1,2\nid,n\n", "", "the header comes again"},
		{"id,n\n1,ø\n2,\xf8\n", "", "line 3: it is not UTF-8"},
		{"\uFEFFid,n\n1,\xf8\n", "", "line 2: it is not UTF-8"},
		{"ID,n\n1,2\n", "", `{"id":"1","n":2}`},
		{"ID,id\n1,2\n", "", `{"ID":1,"id":"2"}`},
		{"ids,n\n1,2\n", "", "no column id; did you mean ids?"},

		{"id,n,land\n1,NA,NA\n2,7,NO\n3,-,SE\n", "", `{"id":"1","land":"NA"} {"id":"2","n":7,"land":"NO"} {"id":"3","land":"SE"}`},
		{"id,n\n1,(7.75)\n2,7.75-\n3,+2\n4,-.5\n5,(3)\n", "", `{"id":"1","n":-7.75} {"id":"2","n":-7.75} {"id":"3","n":2} {"id":"4","n":-0.5} {"id":"5","n":-3}`},
		{"id,tel,note,life\n1,+4712345678,(1),1990-\n2,+47,(2),1990\n", "", `{"id":"1","tel":"+4712345678","note":"(1)","life":"1990-"} {"id":"2","tel":"+47","note":"(2)","life":1990}`},
		{"id,n\n1,900\n2,\"$1,200\"\n", "", "--decimal point"},
		{"id,n\n1,\"$1,200\"\n2,\"($2,000.50)\"\n", "", `{"id":"1","n":1200} {"id":"2","n":-2000.50}`},
		{"id;n\n1;1.200,50 €\n", "", `{"id":"1","n":1200.50}`},
		{"id,n\n1,－１２．５\n", "", `{"id":"1","n":-12.5}`},
		{"id,n\n1,$5\n2,€5\n", "", `{"id":"1","n":"$5"} {"id":"2","n":"€5"}`},
		{"id,n\n1,12E3\n2,D100\n", "", `{"id":"1","n":"12E3"} {"id":"2","n":"D100"}`},

		{"# a, b, c\nid,n\n1,2\n# a note\n3,4\n#end", "", `{"id":"1","n":2} {"id":"3","n":4}`},
		{"id,n\n1,2\n#3,4\n5,6\n", "", "line 3: the row starts with #"},
		{"id,n\n#a,2\n#b,4\n", "", `{"id":"#a","n":2} {"id":"#b","n":4}`},
		{"id;n\n;degC\na;3,5\n", "", "line 2: the row below the header looks like a row of units"},
		{"id,n,m\nname,kg,cm\na,3,4\n", "", "row of units"},
		{"id,n\na,pending\nb,3\n", "", `{"id":"a","n":"pending"} {"id":"b","n":3}`},

		{"  ID TTY      TIME CMD\n   1 ?        0:01 init a, b\n123456 pts/0 10:00 sh\n", "", `{"id":"1","TTY":"?","TIME":"0:01","CMD":"init a, b"} {"id":"123456","TTY":"pts/0","TIME":"10:00","CMD":"sh"}`},
		{"id     Used Use% Mounted on\n/dev/a 1234   5% /\ntmp       0   0% /my disk\n", "", `{"id":"/dev/a","Used":1234,"Use%":"5%","Mounted on":"/"} {"id":"tmp","Used":0,"Use%":"0%","Mounted on":"/my disk"}`},
		{"ID   LAST SEEN    PORTS   NAME\na    2 days ago           web\nb    now          80      db\n", "", `{"id":"a","LAST SEEN":"2 days ago","NAME":"web"} {"id":"b","LAST SEEN":"now","PORTS":80,"NAME":"db"}`},
		{"Invalid ID given\n", "", "neither JSON nor a table"},
		{"No such id\nTry again later\n", "", "neither JSON nor a table"},
		{"id n\n1 2\n333 4\n", "", `{"id":"1","n":2} {"id":"333","n":4}`},
		{"Service Unavailable\n", "", "neither JSON nor a table"},
	} {
		options := byID
		options.Table.Decimal = c.decimal
		if got := read(c.text, options); got != c.want && (!strings.HasPrefix(got, "error") || c.want == "" || !strings.Contains(got, c.want)) {
			t.Errorf("%q: got %s, want %s", c.text, got, c.want)
		}
	}
	if got := read("n\tm\n\"Al\" live\t1", input.Options{Table: table.Options{NoQuotes: true}}); got != `{"n":"\"Al\" live","m":1}` {
		t.Errorf("without quotes: got %s", got)
	}
	for _, message := range []string{"Bad Gateway\n", "null\n", "error: 502, try again\n", "Error\nTry later\n"} {
		if got := read(message, input.Options{}); !strings.Contains(got, "neither JSON nor clearly a table") {
			t.Errorf("%q: got %s", message, got)
		}
	}
	if got := read("a,b;c\n1,2;3\n", input.Options{}); !strings.Contains(got, "--delimiter") {
		t.Errorf("two possible separators: got %s", got)
	}
}

func TestATableWithoutAHeader(t *testing.T) {
	const text, want = "08:31\tA\t6\n08:32\tB\t30\n", `{"column1":"08:31","column2":"A","column3":6} {"column1":"08:32","column2":"B","column3":30}`
	for _, options := range []table.Options{{Columns: []string{"column2"}}, {Header: "none"}} {
		if got := read(text, input.Options{Table: options}); got != want {
			t.Errorf("%+v: got %s", options, got)
		}
	}
	if got := read(text, input.Options{}); !strings.Contains(got, "--header-row none") {
		t.Errorf("without a flag: got %s", got)
	}
	if got := read("land,2020\nA,5\n", input.Options{}); got != `{"land":"A","2020":5}` {
		t.Errorf("with a year in the header: got %s", got)
	}
}

func TestAHeaderMayBeLong(t *testing.T) {
	text := "id," + strings.Repeat("n", 300_000) + "\n1,2\n"
	if got := read(text, byID); !strings.HasSuffix(got, `n":2}`) {
		t.Errorf("got %.200s", got)
	}
}

func TestBadInputIsNamed(t *testing.T) {
	long := strings.Repeat(`{"id":1}`+"\n", 50_000)
	for text, want := range map[string]string{
		"": "it is empty", " \r\n": "it is empty", "\uFEFF": "it is empty", "\x00\x00\x00": "binary", "\n<!DOCTYPE html>": "HTML",
		"[\n{\"id\":1},\n{\"id\"": "line 3, column 6: the JSON is cut short", `{"n":None}`: "line 1, column 6: expected a value",
		`{"n":NaN,"m":Infin`: "cut short", `{"n":NaNa}`: "column 9", "<?xml version=\"1.0\"?>\n<r a=\"1,2\"/>": "it is XML", "<rates><r>1,2</r></rates>": "yq -p xml",
		"// exported\n{\"id\":1,\"n\":2}\n": "a comment", "```json\n[]\n```\n": "Markdown fence",
		"<h1>Sorry, we are down</h1>": "HTML", "---\nid: 1\n": "YAML", "# pods\nitems:\n- id: 1": "YAML", "Error: try again\n": "neither JSON nor",
		"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12\n": "git lfs pull", bzipped[:30]: "cut short",
		long + "{'id':1}": "line 50001, column 2", zipped(long)[:200]: "the compressed data is cut short", "PK\x03\x04": "xlsx",
		"{\"id\":\"\xf8\"}": "not UTF-8", strings.Repeat("[", 1000): "limit of 256 levels",
		"<?xml version=\"1.0\"?><rss><![CDATA[<br />]]></rss>": "it is XML", "# TYPE up gauge\nup{a=\"1\",b=\"2\"} 1\n": "Prometheus",
		"PAR1\x15\x06\x15\xcb\n": "it is a Parquet file", "PAR1,PAR2\n1,2\n": "no column id",
	} {
		if got := read(text, byID); !strings.HasPrefix(got, "error") || !strings.Contains(got, want) {
			t.Errorf("%.40q: got %.200s, want %s", text, got, want)
		}
	}
}

func TestALongDocumentIsReadWhole(t *testing.T) {
	const element = `{"a": "]\"\\"}`
	long := "[" + strings.Repeat(element+",\n", 300_000) + "{}]"
	if got, want := read(long+` {"b":1}`, byID), strings.NewReplacer(" ", "", "\n", "").Replace(long)+` {"b":1}`; got != want {
		t.Errorf("got %.100s…%s", got, got[max(0, len(got)-100):])
	}
	split := input.Options{JSON: jsondoc.Options{Split: jsondoc.SplitLong}}
	if got := read(long+"[{}]", split); got != strings.Repeat(strings.ReplaceAll(element, " ", "")+" ", 300_000)+"{} [{}]" {
		t.Errorf("got %.100s…%s", got, got[max(0, len(got)-100):])
	}
	for _, options := range []input.Options{byID, split} {
		if got := read(long+"\n{]", options); !strings.Contains(got, "line 300002, column 2") {
			t.Errorf("got %.100s", got)
		}
	}
}

func TestAnArrayCanBeReadElementByElement(t *testing.T) {
	const many = 30_000 // more than one buffer holds
	for text, want := range map[string]string{
		`[{"a":NaN}]`:                      `{"a":null}`,
		"[[1],{}]":                         "[[1],{}]",
		"[ {\"a\": 1} ,\n[2]] {} [][{}]\n": `{"a":1} [2] {} [] {}`,
		"[" + strings.Repeat(`{"a":true}, `, many) + "{}]": strings.Repeat(`{"a":true} `, many) + "{}",
	} {
		if got := read(text, input.Options{JSON: jsondoc.Options{Split: jsondoc.SplitAll}}); got != want {
			t.Errorf("%.40q gave %.80q", text, got)
		}
	}
	for _, text := range []string{"[", "[{}", "[{},", `[{"a"`, "[{},]", "[,{}]", "[{},,{}]", "[{}\n{}]", "[{}}", "[{}]]"} {
		if got, want := read(text, input.Options{JSON: jsondoc.Options{Split: jsondoc.SplitAll}}), read(text, input.Options{}); got != want || !strings.HasPrefix(got, "error") {
			t.Errorf("%q gave %q, and read whole %q", text, got, want)
		}
	}
}
