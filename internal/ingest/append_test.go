package ingest_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/deltapipe/deltapipe/internal/ingest"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

func (s *site) appendLines(lines ...string) error {
	in := stream.NewReader(strings.NewReader(strings.Join(lines, "\n")))
	begin, err := in.Next()
	streamtest.Must(s.t, err)
	return ingest.Append(s.book(), begin, in)
}

func TestAnUpdateIsAppliedToTheStoredValue(t *testing.T) {
	for update, want := range map[string]string{
		`"set":{"o.y":2}`:         `o={"x":1,"y":2}`,
		`"set":{"g[3]":3}`:        `g=[1,2,3]`,
		`"unset":["o.x"]`:         `o={}`,
		`"unset":["g[2]"]`:        `g=[1]`,
		`"unset":["g[1]"]`:        `g=[null,2]`,
		`"unset":["g[1]","g[2]"]`: `g=[]`,
	} {
		s := newSite(t)
		s.store(at(1, full), `{"id":1,"o":{"x":1},"g":[1,2]}`)
		streamtest.Must(t, s.appendLines(`{"t":2,"op":"begin"}`, `{"t":2,"op":"update","key":"P:1",`+update+`}`, `{"t":2,"op":"end"}`))
		s.added(`1 create P:1 id=1 o={"x":1} g=[1,2]`, `2 update P:1 `+want)
	}
}

func TestOnlyALiveStreamIsKeptWhenItIsCutShort(t *testing.T) {
	for live, want := range map[string][]string{"true": {`2 create P:2`}, "false": nil} {
		s := newSite(t)
		s.store(at(1, full), `[]`)
		err := s.appendLines(`{"t":2,"op":"begin","live":`+live+`}`,
			`{"t":2,"op":"create","key":"P:2"}`, `{"t":2,"op":"tick"}`, `{"t":3,"op":"create","key":"P:3"}`)
		if !errors.Is(err, stream.ErrCutShort) {
			t.Errorf("got %v, want ErrCutShort", err)
		}
		s.added(want...)
	}
}
