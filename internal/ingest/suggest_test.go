package ingest_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/ingest"
	"github.com/deltapipe/deltapipe/internal/ingest/source"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

// runWith ingests versions under flags such as --id a, and returns the stream.
func runWith(t *testing.T, flags string, versions ...string) (string, error) {
	options := ingest.Options{Class: "P", Zone: time.UTC, Warn: fault.Quiet}
	for flag := range slices.Chunk(strings.Fields(strings.NewReplacer("'", "", "--upsert", "--upsert true").Replace(flags)), 2) {
		switch flag[0] {
		case "--id":
			options.IDs = append(options.IDs, flag[1])
		case "--records":
			options.Records = flag[1]
		case "--upsert":
			options.Upsert = true
		case "--where":
			options.Where = flag[1:]
		case "--events":
			options.Events = flag[1:]
		default:
			t.Fatalf("unknown flag %s", flag[0])
		}
	}
	var sources []source.Source
	for _, text := range versions {
		sources = append(sources, source.Stdin(strings.NewReader(text)))
	}
	var out strings.Builder
	book := ledger.NewPrinted(stream.NewBegin(0, "", false), stream.NewWriter(&out))
	if err := ingest.Run(t.Context(), options, book, sources); err != nil {
		return "", err
	}
	streamtest.Must(t, book.End(0))
	return out.String(), nil
}

func TestSuggestionsFitAndWorkWhenPasted(t *testing.T) {
	for _, c := range []struct {
		flags    string
		versions []string
		want     string
	}{
		{"", []string{"shop,item,n\na,x,1\na,y,2\nb,x,3\n"}, "--id shop --id item"},
		{"", []string{"Province/State,Country/Region,Lat,1/22/20\n,Aland,1.5,1\nNorth,Borvia,2.5,2\nSouth,Borvia,3.5,3\n,Cadia,4.5,4\n"},
			"--id Province/State --id Country/Region"},
		{"", []string{"date,county,cases\n2020-01-01,A,1\n2020-01-01,B,2\n2020-01-02,A,3\n"}, "--id county --events date; --id county --id date"},
		{"", []string{"date,ppm\n2020-01-01,400.1\n2020-02-01,400.2\n"}, "--id @single --events date; --id date"},
		{"", []string{"updated,city\n2020-01-01,A\n2020-02-01,B\n"}, "--id city; --id updated"},
		{"", []string{`[{"id":1,"n":1},{"id":1,"n":1},{"id":2,"n":2}]`}, "--id id"},
		{"", []string{`{"f":[{"UID":1,"Agency":"F","Units":"E1"},{"UID":1,"Agency":"P","Units":"P7,P8"},{"UID":2,"Agency":"F","Units":"E2"}]}`},
			"--records f --id UID --id Agency; --records f --id Units; --id @single"},
		{"", []string{`{"title":"x","rates":{"USD":{"r":1.5},"GBP":{"r":2.5}}}`}, "--records rates --id @field; --id @single"},
		{"--records rates", []string{`{"rates":{"USD":{"r":1.5},"GBP":{"r":2.5}}}`}, "--id @field; --id @single"},
		{"", []string{`{"data":{"hosts":[{"id":1},{"id":2}]},"meta":{"page":1}}`}, "--records data.hosts --id id; --id @single"},
		{"", []string{`{"data":[["id","n"],["a",1],["b",2]]}`}, "--records data --id id; --id @single"},
		{"", []string{`{"d":[[7,1.5],[8,1.5]]}`}, "--records d --id column1; --id @single"},
		{"", []string{`{"d":[[1700000000,1.5],[1700000060,2.5]]}`}, "--records d --id @single --events column1; --records d --id column1; --id @single"},
		{"", []string{`{"name":"x","coordinates":[[1,2],[3,4]],"path":[[1.5,2],[3.5,4]]}`}, "--id @single; --id name"},
		{"", []string{",v\nx,1\ny,1\n"}, "--id column1"},
		{"", []string{`[{"id":1}]`}, "--id id; --id @single"},
		{"--events at", []string{"at,host,load\n2020-01-01,a,0.5\n2020-01-02,a,0.7\n2020-01-02,b,0.9\n"}, "--id host"},
		{"", []string{"id,rank,title\n97,1,p\n93,2,q\n90,3,r\n", "id,rank,title\n81,1,s\n56,2,t\n73,3,u\n"}, "--id id; --id title"},
		{"", []string{"no,town,n,temp\n1,a,17,\"3,5\"\n2,b,12,x\n3,c,15,y\n"}, "--id town"},
		{"", []string{`{"type":"ADDED","object":{"uid":"u"}} {"type":"DELETED","object":{"uid":"u"}}`}, ""},
		{"", []string{`[[{"id":1},{"id":2}],[{"id":3}]]`}, "--records '[*]' --id id"},
		{"", []string{`["a","b","c"]`}, "--id value"},
		{"", []string{`{"nodes":{"AAA":1.5,"KEY":-2,"ZZZ":0.25},"kind":"d1"}`}, "--records nodes --id @field; --id @single"},
		{"", []string{`{"h":[{"host":"a","d":[{"dev":"x"}]},{"host":"b","d":[{"dev":"x"},{"dev":"y"}]},{"host":"c"}]}`},
			"--records h --id host; --records 'h[*].d?' --id host --id dev; --id @single"},
		{"--records h[*].d", []string{`{"h":[{"id":1,"d":[{"id":1}]},{"id":2,"d":[{"id":1},{"id":2}]}]}`}, "--id parent.id --id id"},
		{"", []string{`{"next":"/2","r":[{"id":1},{"id":2}]}`}, "--records r --id id --upsert; --id @single"},
		{"", []string{"id,v\na,1\nb,2\nTotal,3\n"}, "--id id --where 'id!=Total'"},
		{"", []string{`{"h":[{"id":1,"d":[{"n":1.5}]},{"id":2,"d":[{"n":1.5}]}]}`}, "--records h --id id; --id @single"},
		{"", []string{`{"total":100,"r":[{"id":1,"n":40},{"id":2,"n":60}]}`}, "--records r --id id; --id @single"},
		// Here id only numbers the rows.
		{"", []string{"id,team,city\n1,a,x\n2,b,x\n3,c,y\n4,d,y\n", "id,team,city\n1,c,y\n2,d,y\n3,a,x\n4,b,x\n"}, "--id team"},
		{"", []string{"name,item\na,x\na,y\n", "name,item\na,x\nb,y\n"}, "--id item"},
	} {
		_, err := runWith(t, c.flags, c.versions...)
		if fault.Status(err) != fault.StatusUsage {
			t.Fatalf("%q: got %v, want suggestions", c.versions, err)
		}
		var offers []string
		for _, line := range strings.Split(err.Error(), "\n")[1:] {
			flags, _, isOffer := strings.Cut(line, "#")
			if !isOffer {
				continue
			}
			offers = append(offers, strings.TrimSpace(flags))
			for _, version := range c.versions {
				if _, err := runWith(t, c.flags+" "+flags, version); err != nil {
					t.Errorf("%q with %s: %v", version, flags, err)
				}
			}
		}
		if got := strings.Join(offers, "; "); got != c.want {
			t.Errorf("%q: offered %s, want %s", c.versions, got, c.want)
		}
	}
}

func TestAPartOfACompoundIDMayBeEmpty(t *testing.T) {
	for _, c := range []struct{ flags, text, want string }{
		{"", "a,b\n,x\n", `"P::x"`},
		{"", "b,a\nx,\n", `"P::x"`},
		{"", `{"a":"x","b":null}`, `"P:x:"`},
		{"", `{"a":"","b":"x"}`, `"P::x"`},
		{"", `{"a":"","b":""}`, `"P::"`},
		{"", `{"b":"x"} {"a":"y","b":"x"}`, `"P::x"`},
		{"", `{"a":null,"b":":"} {"a":":","b":null}`, `"P:%3A:"`},
		{"--events t", "t,a,b\n2020-01-01,,x\n", `"P::x"`},
		{"--events t", `{"t":"2020-01-01","a":null,"b":"x"}`, `"P::x"`},

		{"", "a,b,n\n,,1\n", "has no id"},
		{"", `{"a":"","b":null}`, "has no id at b"},
		{"", `{"A":"y","b":"x"}`, "did you mean A"},
		{"--events t", `{"t":"2020-01-01","b":"x"}`, "must be written as null"},
	} {
		got, err := runWith(t, "--id a --id b "+c.flags, c.text)
		if err != nil {
			got = err.Error()
		}
		if (err == nil) != strings.HasPrefix(c.want, `"P:`) || !strings.Contains(got, c.want) {
			t.Errorf("%q %s: got %s, want %s", c.text, c.flags, got, c.want)
		}
	}
}

func TestATimeAloneIsExplainedAndNotOfferedFirst(t *testing.T) {
	for _, versions := range [][]string{
		{"day,n\n02/28/2020,1\n02/29/2020,1\n"},
		{"date,n\n2020-01-01,1\n2020-01-02,1\n", "date,n\n2020-01-01,1\n2020-01-02,2\n"},
		{`{"d":[{"day":"02/28/2020"},{"day":"02/29/2020"}]}`},
	} {
		_, err := runWith(t, "", versions...)
		if got := fmt.Sprint(err); !strings.Contains(got, "about its own time") || strings.Contains(got, "\n  --id da") || strings.Contains(got, "\n  --records") {
			t.Errorf("%q: got %s", versions, got)
		}
	}
}
