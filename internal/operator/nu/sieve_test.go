package nu_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/operator/nu"
	"github.com/deltapipe/deltapipe/stream"
)

// marked says of each record that no other line is about it.
type marked struct{ flow.Sink }

func (m marked) Take(e *flow.Event) error {
	copied := *e
	copied.IsOnly = e.Op.IsWhole()
	return m.Sink.Take(&copied)
}

func TestRecordsThatNeverChangeGiveTheSameFirstRows(t *testing.T) {
	cell := rapid.SampledFrom([]string{"1", "2", "3", "4", "2.0", "null", `"x"`, `"y"`})
	rapid.Check(t, func(t *rapid.T) {
		lines := begin
		for i, id := range rapid.SliceOfNDistinct(rapid.IntRange(0, 99), 0, 60, rapid.ID).Draw(t, "ids") {
			lines += fmt.Sprintf(`{"t":%d,"op":"create","key":"k:%d","set":{"a":%s,"b":%s}}`+"\n", 1+i/25, id, cell.Draw(t, "a"), cell.Draw(t, "b"))
		}
		options := nu.Options{
			Columns: rapid.SampledFrom([][]string{nil, {"time", "key", "a"}}).Draw(t, "columns"),
			Order:   rapid.SliceOfN(rapid.SampledFrom([]string{"a", "a,DESC", "b", "key,DESC", "time,DESC"}), 1, 2).Draw(t, "order"),
			Limit:   new(rapid.IntRange(0, 4).Draw(t, "limit")),
			Zone:    func(*stream.Event) (*time.Location, error) { return time.UTC, nil },
		}
		table := func(wrap func(flow.Sink) flow.Sink) string {
			var out strings.Builder
			op, err := nu.New(options, &out, fault.Quiet)
			if err == nil {
				err = stream.Copy(flow.FromStream(wrap(op)), stream.NewReader(strings.NewReader(lines+end)))
			}
			if err != nil {
				t.Fatal(err)
			}
			return out.String()
		}
		want, got := table(func(s flow.Sink) flow.Sink { return s }), table(func(s flow.Sink) flow.Sink { return marked{s} })
		if got != want {
			t.Fatalf("printed\n%s\nand not\n%s", got, want)
		}
	})
}
