package ingest_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/ingest"
	"github.com/deltapipe/deltapipe/internal/ingest/source"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

func TestABadRowDoesNotLoseAPoll(t *testing.T) {
	const first = "id,v\na,1\nb,1\nc,1\n"
	for _, c := range []struct {
		text, reason string
		deletes      bool // at once, since the bad row's id is known
	}{
		{`[{"id":"a","v":2},{"id":"b","v":2},{"id":"b","v":9}]`, "both have the id", true},
		{`[{"id":"a","v":2},{"id":"b","v":1},{"v":9}]`, "has no id", false},
		{`[{"id":"a","v":2},{"id":"b","v":1},{"id":[1]}]`, "must be text or a number", false},
		{`[{"id":"a","v":2},null,{"id":"b","v":1}]`, "must be an object", false},
		{"{\"id\":\"a\",\"v\":2}\n{\"id\":\"c\",,}\n{\"id\":\"b\",\"v\":1}\n", "line 2", false},
		{"id,v\na,2\nc,1,1\nb,1\n", "line 3", false},
		{`[["id","v"],["a",2],["c"],["b",1]]`, "has 1 cell", false},
	} {
		s, options := newSite(t), ingest.Options{Ignore: []string{"id"}}
		s.refuses(c.reason, at(1, options), c.text) // the flags may be wrong
		s.store(at(1, options), first)
		s.added("1 create P:a v=1", "1 create P:b v=1", "1 create P:c v=1")
		s.refuses(c.reason, at(2, options), c.text)
		s.refuses("stored without 1 bad row", at(3, options), c.text)
		if c.deletes {
			s.added("2 delete P:c", "2 update P:a v=2")
		} else {
			s.added("2 update P:a v=2", "3 delete P:c")
		}
	}
}

func TestAScopeDeletesOnlyItsOwnRecords(t *testing.T) {
	s, north := newSite(t), ingest.Options{Scope: []string{"r=n"}}
	s.store(at(1, full), `{"id":1,"r":"n"} {"id":2,"r":"n"} {"id":3,"r":"s"}`)
	s.added(`1 create P:1 id=1 r="n"`, `1 create P:2 id=2 r="n"`, `1 create P:3 id=3 r="s"`)
	s.store(at(5, north), `{"id":1,"r":"n"}`)
	s.added("5 delete P:2")
	s.store(at(4, ingest.Options{Scope: []string{"r=s"}}), `[]`) // another sender is a little behind
	s.added("5 delete P:3")
	s.refuses("only grows forward", at(4, north), `[]`)
	s.refuses("within --scope", at(6, north), `{"id":1}`)
	s.added()
}

func TestScopesDoNotOverwriteEachOther(t *testing.T) {
	s, a, b := newSite(t), ingest.Options{Scope: []string{"host=a"}}, ingest.Options{Scope: []string{"host=b"}}
	s.store(at(1, a), `{"id":1,"host":"a"}`)
	s.refuses("add an --id", at(2, b), `{"id":1,"host":"b"}`)
	s.store(at(3, b), `{"id":2,"host":"b"}`)
	s.store(at(4, b), `{"id":1,"host":"b"}`)
	s.holds("P:1", `{"id":1,"host":"b"}`)
}

func TestAnotherFeedMayCallItsIDTheSame(t *testing.T) {
	s, users := newSite(t), ""
	for id := range 10 {
		users += fmt.Sprintf(`{"id":%d,"name":"n"}`+"\n", id)
	}
	s.store(at(1, full), users)
	s.refuses("another feed", at(2, full), `{"id":"x","price":1}`)
	s.store(at(3, full), `{"id":"x","name":"n"}`)
}

func TestAnEditDoesNotFreshenAFeedOfNewRecords(t *testing.T) {
	s := newSite(t)
	s.store(at(1, ingest.Options{IDs: []string{"@counter"}}), `{"v":1}`)
	streamtest.Must(t, s.book().Update(func(tx ledger.Tx) error {
		class, err := tx.Class("P")
		streamtest.Must(t, err)
		return class.Put(9*stream.Second, "P:1", []byte(`{"v":2}`))
	}))
	if _, metas := s.book().Committed(); metas["P"].LastFed() != stream.Second {
		t.Errorf("it was last fed at %v", metas["P"].LastFed())
	}
}

func TestOnlyANewerPollRefusesOne(t *testing.T) {
	now := clock.Now() / stream.Second
	poll := func(ago stream.Time, v int) string { return fmt.Sprintf(`{"at":%d,"r":[{"id":1,"v":%d}]}`, now-ago, v) }
	s, dated := newSite(t), ingest.Options{Records: "r", TimeFrom: "at"}
	s.store(dated, poll(600, 1))
	s.store(dated, poll(-72000, 2))
	s.warned("in the future")
	s.store(dated, poll(500, 3))
	s.store(ingest.Options{Patch: true}, `{"id":1,"note":1}`)
	s.store(dated, poll(400, 4))
	s.refuses("only grows forward", dated, poll(450, 5))
	s.refuses("only grows forward", dated, poll(300, 5), poll(200, 6)) // a backfill would lose its times
	s.holds("P:1", `{"id":1,"v":4}`)

	s, started := newSite(t), clock.Now()
	s.store(ingest.Options{Started: started}, `{"id":1,"v":"new"}`)
	s.refuses("a poll that started after it", ingest.Options{Started: started - 1}, `{"id":1,"v":"old"}`)
	s.holds("P:1", `{"id":1,"v":"new"}`)
}

func TestASourceThatIsUnchangedIsAPoll(t *testing.T) {
	s, options := newSite(t), ingest.Options{Class: "P", IDs: []string{"id"}, Zone: time.UTC, Expire: seconds(10)}
	s.store(at(1, options), `{"id":1} {"id":2}`)
	s.store(at(2, options), `{"id":1}`)
	options.Started, options.Warn = 20*stream.Second, s.warn
	streamtest.Must(t, ingest.Run(t.Context(), options, s.book(), []source.Source{{Unchanged: true}}))
	s.added("1 create P:1 id=1", "1 create P:2 id=2", "11 delete P:2")
}
