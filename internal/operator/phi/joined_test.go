package phi_test

import (
	"strings"
	"testing"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/trail"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/internal/operator/phi"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

// Only a log that lost an unset to damage has such a record.
func TestATrailThatALongerAttributeHidesIsNoNumber(t *testing.T) {
	var text strings.Builder
	op, err := phi.Definition.New(operator.Call{Args: []string{"all", "a,MAX", "a,CNT"}}, operator.Env{Out: stream.NewWriter(&text), Warn: fault.Quiet})
	streamtest.Must(t, err)
	joined := &stream.Event{Time: 2, Op: stream.Update, Key: "s:1", Set: []stream.Attr{{Name: "a", Value: []byte("9")}}}
	*op.Joining.Latest = trail.Update{Event: joined, Trails: []trail.Trail{{Name: "a", First: []byte("8"), FirstAt: 2}}}
	op.Joining.Latest.Trails[0].Summarise([]int64{9}, []stream.Time{3})
	for _, e := range []*stream.Event{
		stream.NewBegin(0, "", false), {Time: 1, Op: stream.Create, Key: "s:1", Set: []stream.Attr{{Name: "a.b", Value: []byte("1")}}}, joined, {Time: 4, Op: stream.End},
	} {
		streamtest.Must(t, op.Write(e))
	}
	if want := `"set":{"a.CNT":1}`; !strings.Contains(text.String(), want) {
		t.Fatalf("got %s, want %s", &text, want)
	}
}
