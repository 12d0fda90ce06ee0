package plan_test

import (
	"fmt"
	"math/rand/v2"

	"pgregory.net/rapid"

	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

// polledSegment is enough lines of drawPolled for a and b to get columns of their own, which joining needs.
const polledSegment = 130

// drawPolled draws a history that gives the log much to leave out: a and b change all the
// time, and the kind only now and then. The rules change once on the way.
func drawPolled(t *rapid.T) []*stream.Event {
	const records, polls = 6, 80
	events := []*stream.Event{stream.NewBegin(streamtest.Start, "", false)}
	mirror := record.NewMirror(stream.SinkFunc(func(e *stream.Event) error {
		events = append(events, e.Clone())
		return nil
	}))
	random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0)) // rapid would shrink so many draws for ever
	rules, change := streamtest.Rules(t), rapid.IntRange(1, polls).Draw(t, "change")
	values := make([]map[string]any, records)
	for i := range values {
		values[i] = drawMixed(t)
	}
	now := streamtest.Start
	for poll := range polls {
		if now += 2 * stream.Second; poll == change {
			rules = streamtest.Rules(t)
		}
		for i, value := range values {
			name := []string{"a", "b"}[random.IntN(2)]
			switch value[name] = random.IntN(9); random.IntN(100) {
			case 0:
				value["kind"] = "y"
			case 1, 2, 3:
				value["kind"] = "x"
			case 4, 5, 6:
				delete(value, name)
			case 7:
				value["c"] = poll
			}
			key := fmt.Sprint("Player:", i)
			attrs, err := rules.Split(key, []byte(streamtest.Encode(value)))
			streamtest.Must(t, err)
			streamtest.Must(t, mirror.Put(now, key, attrs))
		}
	}
	return append(events, &stream.Event{Time: now, Op: stream.End})
}
