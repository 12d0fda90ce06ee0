package psi

import (
	"strconv"
	"testing"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

func TestWaitingForTheEndForgetsTheGroupsThatHaveGone(t *testing.T) {
	nowhere := stream.SinkFunc(func(*stream.Event) error { return nil })
	o, err := newSummariser(Options{Args: []string{"CNT"}, By: []string{"n"}, IgnoresPast: true}, nowhere, func(fault.Warning) {})
	streamtest.Must(t, err)
	in := flow.FromStream(o)
	streamtest.Must(t, in.Write(stream.NewBegin(0, "", false)))
	for n := range 10_000 {
		set := []stream.Attr{{Name: "n", Value: []byte(strconv.Itoa(n))}}
		streamtest.Must(t, in.Write(&stream.Event{Time: stream.Time(n), Op: stream.Create, Key: "r:1", Set: set}))
	}
	if len(o.groups) > 2000 {
		t.Errorf("%d groups are kept for one record", len(o.groups))
	}
}
