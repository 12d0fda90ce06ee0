package load_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/history/load"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/operator/tau"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

func appendLines(t *testing.T, dir string, lines ...string) error {
	in := stream.NewReader(strings.NewReader(strings.Join(lines, "\n")))
	begin, err := in.Next()
	streamtest.Must(t, err)
	return load.Append(db.NewWriter(dir, db.Options{Create: true}), begin, in, load.Options{})
}

// started returns a database that has the record P:1.
func started(t *testing.T) (dir string) {
	dir = t.TempDir()
	streamtest.Must(t, appendLines(t, dir, `{"t":1,"op":"begin"}`, `{"t":1,"op":"create","key":"P:1","set":{"o":{"x":1},"g":[1,2]}}`, `{"t":1,"op":"end"}`))
	return dir
}

// expectAdded checks the deltas after that record's creation.
func expectAdded(t *testing.T, dir string, want ...string) {
	t.Helper()
	var text strings.Builder
	streamtest.Must(t, tau.Run(t.Context(), tau.Query{Dir: dir, Zone: time.UTC, Now: stream.MaxTime}, stream.NewWriter(&text), fault.Quiet))
	streamtest.Expect(t, slices.DeleteFunc(streamtest.Parse(t, text.String()), func(e *stream.Event) bool { return !e.Op.HasKey() })[1:], want...)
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
		dir := started(t)
		streamtest.Must(t, appendLines(t, dir, `{"t":2,"op":"begin"}`, `{"t":2,"op":"update","key":"P:1",`+update+`}`, `{"t":2,"op":"end"}`))
		expectAdded(t, dir, `2 update P:1 `+want)
	}
}

func TestOnlyALiveStreamIsKeptWhenItIsCutShort(t *testing.T) {
	for live, want := range map[string][]string{"true": {`2 create P:2`}, "false": nil} {
		dir := started(t)
		err := appendLines(t, dir, `{"t":2,"op":"begin","live":`+live+`}`,
			`{"t":2,"op":"create","key":"P:2"}`, `{"t":2,"op":"tick"}`, `{"t":3,"op":"create","key":"P:3"}`)
		if !errors.Is(err, stream.ErrCutShort) {
			t.Errorf("got %v, want ErrCutShort", err)
		}
		expectAdded(t, dir, want...)
	}
}
