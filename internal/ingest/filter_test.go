package ingest_test

import (
	"testing"

	"github.com/deltapipe/deltapipe/internal/ingest"
)

func TestARecordThatStopsMatching(t *testing.T) {
	const before, after = `{"id":1,"on":true,"t":1} {"id":2,"on":true,"t":1} {"note":"no id"}`, `{"id":1,"on":false,"t":2}`
	open := ingest.Options{Where: []string{"on=true"}, Ignore: []string{"id", "on", "t"}}
	upsert, patch, events := open, open, open
	upsert.Upsert, patch.Patch, events.Events = true, true, []string{"t"}
	for _, c := range []struct {
		first, second ingest.Options
		want          []string
	}{
		{at(1, open), at(2, open), []string{"2 delete P:1", "2 delete P:2"}},
		{at(1, upsert), at(2, upsert), []string{"2 delete P:1"}},
		{at(1, patch), at(2, patch), nil},
		{events, events, nil},
	} {
		s := newSite(t)
		s.store(c.first, before)
		s.added("1 create P:1", "1 create P:2")
		s.store(c.second, after)
		s.added(c.want...)
		s.warned()
	}
}

func TestWhereWarnsOnlyOfLikelyMistakes(t *testing.T) {
	s := newSite(t)
	s.store(at(1, ingest.Options{Where: []string{"hidden!=true"}}), `{"id":1,"state":"on"}`)
	s.warned()
	s.store(at(2, ingest.Options{Where: []string{"stat=on"}}), `{"id":1,"state":"on"}`)
	s.warned("did you mean state")
	s.refuses("cannot read @time", ingest.Options{Where: []string{"due<@time"}}, `[]`)
}

func TestATotalIsNotStoredUnasked(t *testing.T) {
	const table = "id,day,v\na,1970-01-02,10\nTotal,all,10\n"
	s, ignore := newSite(t), []string{"id", "day"}
	s.refuses(`--where 'id!=Total'`, at(1, ingest.Options{Ignore: ignore}), table)
	s.store(at(1, ingest.Options{Ignore: ignore, BadRows: "keep"}), table)
	s.store(ingest.Options{Where: []string{"id!=Total"}, TimeFrom: "day"}, table)
	s.refuses("stored without 1 bad row", at(90000, ingest.Options{}), "id,v\na,11\nTotal,11\n")
	s.added("1 create P:a v=10", "1 create P:Total v=10", "86400 delete P:Total", "90000 update P:a v=11")
	s.warned()
}

func TestASnapshotWithASkippedRowDeletesNothing(t *testing.T) {
	for _, c := range []struct{ bad, good string }{
		{"id,v\na,2\nb,1,1\n", "id,v\na,2\n"},
		{`[["id","v"],["a",2],["b"]]`, `[["id","v"],["a",2]]`},
	} {
		s, options := newSite(t), ingest.Options{BadRows: "skip", Ignore: []string{"id"}}
		s.store(at(1, options), "id,v\na,1\nb,1\n")
		s.store(at(2, options), c.bad)
		s.warned("skipped 1 bad row")
		s.store(at(3, options), c.good)
		s.added("1 create P:a v=1", "1 create P:b v=1", "2 update P:a v=2", "3 delete P:b")
	}
}

func TestRowsThatAreArrays(t *testing.T) {
	for _, c := range []struct{ records, id, text, want string }{
		{"", "id", `[["id",2024],["a",1]]`, `id="a" 2024=1`},
		{"", "id", `["id","v"] ["a",1]`, `id="a" v=1`},
		{"rows", "[1]", `{"rows":[["a","b"]]}`, `column1="a" column2="b"`},
		{"", "column1", `[["a",null]]`, `column1="a" column2=null`},
	} {
		s := newSite(t)
		s.store(at(1, ingest.Options{Records: c.records, IDs: []string{c.id}}), c.text)
		s.added("1 create P:a " + c.want)
	}
	newSite(t).refuses("the first has no column id", ingest.Options{}, `[["a",1]]`)
	newSite(t).refuses("must be an object", ingest.Options{}, `["id"]`)
}

func TestAShuffleOfAnUnorderedListIsNoChange(t *testing.T) {
	s, options := newSite(t), ingest.Options{Unordered: []string{"l", "l[*].t"}, Ignore: []string{"id"}}
	s.store(at(1, options), `{"id":1,"l":[{"t":[10,2]},{"t":[3,"a"]}],"kept":[2,1]}`)
	s.store(at(2, options), `{"id":1,"l":[{"t":["a",3]},{"t":[2,10]}],"kept":[2,1]}`)
	s.added(`1 create P:1 l=[{"t":[2,10]},{"t":[3,"a"]}] kept=[2,1]`)
}

func TestDeleteWhen(t *testing.T) {
	s, options := newSite(t), ingest.Options{Events: []string{"t"}, DeleteWhen: "op=d", Count: []string{"n"}, Ignore: []string{"id", "t", "op"}}
	const log = `{"t":1,"id":9,"op":"d"} {"t":2,"id":1} {"t":3,"id":1,"op":"d"} {"t":3,"id":1,"op":"d"}`
	s.store(options, log)
	s.added("2 create P:1 n=0", "2 update P:1 n=1", "3 delete P:1")
	options.SkipBad = true
	s.store(options, log+` {"t":3,"id":1}`)
	s.added("3 create P:1 n=0", "3 update P:1 n=1")

	patch := at(4, ingest.Options{Patch: true, DeleteWhen: "op=d"})
	s.refuses("both gives and deletes P:1", patch, `{"id":1,"op":"d"} {"id":1}`)
	s.store(patch, `{"id":1,"op":"d"} {"id":2,"op":"d"}`)
	s.added("4 delete P:1")
	s.refuses("use --where", ingest.Options{DeleteWhen: "op=d"}, `[]`)
}
