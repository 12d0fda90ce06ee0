package ingest_test

import (
	"testing"

	"github.com/deltapipe/deltapipe/internal/ingest"
)

var full ingest.Options

func TestWhatASecondSnapshotChanges(t *testing.T) {
	for _, c := range []struct {
		options ingest.Options
		text    string
		want    []string
	}{
		{full, `[{"id":"b"},{"y":2,"x":1,"id":"a"}]`, nil},
		{full, `{"id":"a","x":5} {"id":"c"}`, []string{`2 delete P:b`, `2 update P:a x=5 -y`, `2 create P:c id="c"`}},
		{full, "id,x,y\na,1,3\n", []string{`2 delete P:b`, `2 update P:a y=3`}},
		{full, `[]`, []string{`2 delete P:a`, `2 delete P:b`}},
		{ingest.Options{Upsert: true}, `{"id":"a","x":5}`, []string{`2 update P:a x=5 -y`}},
		{ingest.Options{Upsert: true}, `{"id":"b"} {"id":"b"}`, nil},
		{ingest.Options{Upsert: true, Duplicates: "first"}, `{"id":"b","x":1} {"id":"b","x":2}`, []string{`2 update P:b x=1`}},
		{ingest.Options{Upsert: true, Duplicates: "last"}, `{"id":"b","x":1} {"id":"b","x":2}`, []string{`2 update P:b x=2`}},
		{ingest.Options{Patch: true}, `{"id":"a","x":5,"z":null}`, []string{`2 update P:a x=5 z=null`}},
		{ingest.Options{MaxDrop: new(50.0)}, `{"id":"b"}`, []string{`2 delete P:a`}},
	} {
		s := newSite(t)
		s.store(at(1, full), `{"id":"a","x":1,"y":2} {"id":"b"}`)
		s.added(`1 create P:a id="a" x=1 y=2`, `1 create P:b id="b"`)
		s.store(at(2, c.options), c.text)
		s.added(c.want...)
		s.warned()
	}
}

func TestHowRecordsAreFoundAndKeyed(t *testing.T) {
	for _, c := range []struct {
		options    ingest.Options
		text, want string
	}{
		{full, `{"id":9007199254740993}`, `P:9007199254740993 id=9007199254740993`},
		{full, `{"id":1.0}`, `P:1.0 id=1.0`},
		{full, `{"id":{"$oid":"5f"}}`, `P:5f id={"$oid":"5f"}`},
		{full, "id,n\n7,7\n", `P:7 id="7" n=7`},
		{ingest.Options{IDs: []string{"a", "b"}}, `{"a":"x:y","b":"5%"}`, `P:x%3Ay:5%25 a="x:y" b="5%"`},
		{ingest.Options{IDs: []string{"[1]"}}, `{"[1]":"a","column1":"b"}`, `P:a ["[1]"]="a" column1="b"`},
		{ingest.Options{IDs: []string{"[1]"}}, "v,[1]\n1,a\n", `P:a v=1 ["[1]"]="a"`},
		{ingest.Options{Ignore: []string{"[2]"}}, `{"id":1,"[2]":2,"column2":3}`, `P:1 id=1 column2=3`},
		{ingest.Options{IDs: []string{"[2]"}, Ignore: []string{"[1]"}}, `[["a","b"]]`, `P:b column2="b"`},
		{ingest.Options{IDs: []string{"@field"}}, `{"k":{"x":1}}`, `P:k x=1`},
		{ingest.Options{IDs: []string{"@single"}}, `{"x":1}`, `P:1 x=1`},
		{ingest.Options{IDs: []string{"@counter"}}, `{"x":1}`, `P:1 x=1`},
		{ingest.Options{Records: "a[*].b"}, `{"a":[{"b":[]},{"b":[{"id":1}]}]}`, `P:1 id=1`},
		{ingest.Options{ClassFrom: "is"}, `{"id":1,"is":"Q"}`, `Q:1 id=1 is="Q"`},
		{ingest.Options{Ignore: []string{"id", "d[*].io"}}, `{"id":1,"d":[{"io":1,"n":2}]}`, `P:1 d=[{"n":2}]`},
	} {
		s := newSite(t)
		s.store(at(1, c.options), c.text)
		s.added("1 create " + c.want)
	}
}

func TestABadSnapshotIsRefusedWhole(t *testing.T) {
	s := newSite(t)
	s.store(at(5, full), `{"id":"a"}`)
	s.added(`5 create P:a id="a"`)
	for text, reason := range map[string]string{
		``:                         "it is empty",
		`<html>`:                   "HTML",
		`[{"id":"b"},{"id`:         "cut short",
		`{"x":1}`:                  "has no id",
		`{"id":null}`:              "has no id",
		`{"id":""}`:                "empty id",
		`{"id":[1]}`:               "must be text or a number",
		`[{"id":"b"},7,8]`:         "must be an object",
		"{\"id\":\"b\"}\n{\"id\":": "cut short",
	} {
		s.refuses(reason, at(6, full), text)
	}
	s.refuses("finds nothing at a[2].b", at(6, ingest.Options{Records: "a[*].b"}), `{"a":[{"b":[]},{}]}`)
	s.refuses("would delete 1 of the 1", at(6, ingest.Options{MaxDrop: new(99.0)}), `{"id":"b"}`)
	s.refuses("only grows forward", at(4, full), `{"id":"b"}`)
	s.refuses("in the future", at(200e9, full), `{"id":"b"}`)
	s.added()
}

func TestAFeedDeletesOnlyFromItsOwnClasses(t *testing.T) {
	s, feed := newSite(t), ingest.Options{ClassFrom: "is", Ignore: []string{"is", "id"}}
	s.store(at(1, full), `{"id":1}`)
	s.store(at(2, feed), `{"id":1,"is":"A"} {"id":1,"is":"B"}`)
	s.store(at(3, feed), `{"id":1,"is":"B"}`)
	s.added(`1 create P:1 id=1`, `2 create A:1`, `2 create B:1`, `3 delete A:1`)
}

func TestExpiryIsAGracePeriodForFullSnapshots(t *testing.T) {
	s, options := newSite(t), ingest.Options{Expire: seconds(10)}
	s.store(at(0, options), `{"id":1} {"id":2}`)
	s.added(`0 create P:1 id=1`, `0 create P:2 id=2`)
	s.store(at(9, options), `{"id":1}`)
	s.added()
	s.store(at(50, options), `{"id":1}`)
	s.added(`10 delete P:2`)
	s.store(at(60, options), `[]`)
	s.added(`60 delete P:1`)
}

func TestAPartialRecordExpiresEvenIfItComesBack(t *testing.T) {
	s, options := newSite(t), ingest.Options{Patch: true, Expire: seconds(10)}
	s.store(at(0, options), `{"id":1,"x":1} {"id":2}`)
	s.store(at(5, ingest.Options{Patch: true}), `{"id":2}`) // a sighting, though nothing changes
	s.store(at(30, options), `{"id":1,"y":1}`)
	s.added(`0 create P:1 id=1 x=1`, `0 create P:2 id=2`, `10 delete P:1`, `15 delete P:2`, `30 create P:1 id=1 y=1`)
}
