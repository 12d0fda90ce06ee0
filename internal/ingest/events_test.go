package ingest_test

import (
	"testing"

	"github.com/deltapipe/deltapipe/internal/ingest"
)

func events(options ingest.Options) ingest.Options {
	options.Events, options.Ignore = []string{"t"}, []string{"t", "id"}
	return options
}

func TestEventsAreSortedAcrossFiles(t *testing.T) {
	s := newSite(t)
	s.store(events(full), `{"t":3,"id":1,"y":3} {"t":1,"id":1,"x":1}`, ``, `{"t":2,"id":2} {"t":3,"id":1,"y":4}`)
	s.added(`1 create P:1 x=1`, `2 create P:2`, `3 update P:1 y=3 -x`, `3 update P:1 y=4`)
	s.store(events(ingest.Options{Patch: true}), `{"t":4,"id":1,"x":5}`)
	s.added(`4 update P:1 x=5`)
	s.warned()
}

func TestTotalsStartAtZeroAndOutliveAnExpiry(t *testing.T) {
	s, options := newSite(t), events(ingest.Options{Add: []string{"b"}, Count: []string{"n"}, Expire: seconds(10)})
	s.store(options, `{"t":1,"id":1,"b":0.1} {"t":2,"id":1,"b":"0.2"} {"t":3,"id":1,"b":null}`)
	s.added(`1 create P:1 b=0 n=0`, `1 update P:1 b=0.1 n=1`, `2 update P:1 b=0.3 n=2`, `3 update P:1 n=3`)
	s.store(options, `{"t":20,"id":2,"b":1}`)
	s.added(`13 delete P:1`, `20 create P:2 b=0 n=0`, `20 update P:2 b=1 n=1`)
	s.store(options, `{"t":21,"id":1,"b":1}`)
	s.added(`21 create P:1 b=0.3 n=3`, `21 update P:1 b=1.3 n=4`)
}

func TestABadEventRefusesItsFileUnlessSkipped(t *testing.T) {
	for line, reason := range map[string]string{
		`{"id":1}`:               "has no time",
		`{"t":"soon","id":1}`:    "is not a time",
		`{"t":3}`:                "has no id",
		`{"t":3,"id":1,"b":"x"}`: "--add needs a number",
		`{"t":0,"id":1}`:         "only grows forward",
		`{"t":3,,}`:              "line 2",
	} {
		s, options := newSite(t), events(ingest.Options{Add: []string{"b"}})
		s.store(options, `{"t":1,"id":1,"b":0}`)
		s.added(`1 create P:1 b=0`)
		text := `{"t":2,"id":1,"b":1}` + "\n" + line + "\n" + `{"t":4,"id":1,"b":1}`
		s.refuses(reason, options, text)
		s.added()
		options.SkipBad = true
		s.store(options, text)
		s.added(`2 update P:1 b=1`, `4 update P:1 b=2`)
		s.warned(reason)
	}
}

func TestALogThatHasGrownIsResumedExactly(t *testing.T) {
	s, options := newSite(t), events(ingest.Options{Count: []string{"n"}, SkipBad: true})
	log := `{"t":1,"id":1} {"t":2,"id":1} {"t":2,"id":1}`
	s.store(options, log)
	s.added(`1 create P:1 n=0`, `1 update P:1 n=1`, `2 update P:1 n=2`, `2 update P:1 n=3`)
	s.store(options, log)
	s.added()
	log += `{"t":2,"id":1}`
	s.store(options, log)
	s.added(`2 update P:1 n=4`)
	s.store(options, log+`{"t":3,"id":1}`)
	s.added(`3 update P:1 n=5`)
}

func TestANewLogMayStartWhereTheLastEnded(t *testing.T) {
	s, options := newSite(t), events(ingest.Options{Count: []string{"n"}})
	s.store(options, `{"t":1,"id":1}`)
	s.store(options, `{"t":1,"id":1}`)
	s.added(`1 create P:1 n=0`, `1 update P:1 n=1`, `1 update P:1 n=2`)
	s.warned("they now count twice")
}
