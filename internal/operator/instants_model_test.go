package operator_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

// This file has what the models of lambda, chi, sigma --for and sigma --bridge share.
// They all judge records at the ends of instants.

// instantEnds returns the lines that are the last of an instant.
func (h history) instantEnds() (ends []int) {
	for i := range h[:len(h)-1] {
		if h.endsInstant(i) {
			ends = append(ends, i)
		}
	}
	return ends
}

func (h history) endsCheckpoint(i int) bool {
	return h[i].op == stream.State && h[i+1].op != stream.State
}

// A view is an output whose state is known at any moment.
type view struct {
	// at is the state at a time when the lines through i have been read.
	at func(i int, t stream.Time) state
	// checkpoint is nil for an output that has none.
	checkpoint func(input state) state
	// moments are the times at which the state may change though no line falls on them.
	moments []stream.Time
	// atEnd is set if such a moment may be the time of the end line.
	atEnd bool
}

func (v view) of(h history) (out history) {
	for i, l := range h {
		for _, moment := range slices.Sorted(slices.Values(v.moments)) {
			if i > 0 && h[i-1].time < moment && moment < l.time {
				out = out.become(moment, false, v.at(i-1, moment))
			}
		}
		if l.op == stream.Tick || l.op == stream.End && v.atEnd {
			out = out.become(l.time, false, v.at(i, l.time))
		}
		if !l.op.HasKey() {
			out = out.mark(l.time, l.op)
		}
		if v.checkpoint != nil && h.endsCheckpoint(i) {
			out = out.become(l.time, true, v.checkpoint(l.state))
		}
		if l.op != stream.End && h.endsInstant(i) {
			out = out.become(l.time, false, v.at(i, l.time))
		}
	}
	return out
}

// netChanges passes on only what each instant changes in the end, which is all that a view knows.
func netChanges(out stream.Sink) stream.Sink {
	var settler record.Settler
	live, mirror := record.Table{}, record.NewMirror(out)
	settle := func(cause *stream.Event) error {
		keys := maps.Clone(mirror.Live)
		maps.Copy(keys, live)
		for _, key := range slices.Sorted(maps.Keys(keys)) {
			fields, err := keys[key].Fields()
			if err == nil && live[key] == nil {
				err = mirror.Delete(cause.Time, key)
			} else if err == nil {
				err = mirror.Follow(cause, key, fields)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	return stream.SinkFunc(func(e *stream.Event) error {
		if err := settler.Next(e, settle); err != nil || e.Op.HasKey() {
			live.Apply(e)
			return err
		}
		return out.Write(e)
	})
}

func called(definition operator.Definition, call operator.Call, out stream.Sink) (stream.Sink, error) {
	op, err := definition.New(call, operator.Env{Out: out, Warn: fault.Quiet})
	return op.Sink, err
}

// drawLength draws a duration that the pauses of a generated history often add up to exactly.
func drawLength(t *rapid.T) (text string, length stream.Time) {
	lengths := map[string]stream.Time{"250ms": 250e3, "s5": 5e6, "10s": 10e6, "s20": longestLength}
	text = rapid.SampledFrom(slices.Sorted(maps.Keys(lengths))).Draw(t, "length")
	return text, lengths[text]
}

const longestLength = 20 * stream.Second

var byInstant = map[string]stageDrawer{"lambda": drawLambda, "chi": drawChi, "sigma --for and --bridge": drawTimedSigma}

func TestLivesAndJoinsAgainstTheModel(t *testing.T) {
	for name, draw := range byInstant {
		t.Run(name, func(t *testing.T) { streamtest.Check(t, func(t *rapid.T) { checkChain(t, draw) }) })
		t.Run(name+" after phi", func(t *testing.T) { streamtest.Check(t, func(t *rapid.T) { checkChain(t, drawPhi, draw) }) })
	}
}

// The model fixes what comes before each tick, so it remains to show that the ticks come out in time.
func TestLivesAndJoinsKeepUpWithALiveStream(t *testing.T) {
	for name, draw := range byInstant {
		t.Run(name, func(t *testing.T) {
			streamtest.Check(t, func(t *rapid.T) {
				events, s := streamtest.HistoryOf(t, streamtest.Rules(t), drawRecord), draw(t, inputPaths)
				events[0] = stream.NewBegin(events[0].Time, "", true)
				var flushed strings.Builder
				op, err := s.build(stream.NewWriter(&flushed))
				streamtest.Must(t, err)
				var owed []stream.Time
				for _, e := range events {
					streamtest.Must(t, op.Write(e))
					if e.Op != stream.Tick {
						continue
					}
					owed = append(owed, e.Time)
					late := owed[strings.Count(flushed.String(), `"op":"tick"`):]
					if len(late) > 0 && (!strings.Contains(s.text, "--bridge") || late[0]+longestLength < e.Time) {
						t.Fatalf("at %v, %s has not yet passed on the tick at %v of\n%s", e.Time, s.text, late[0], streamtest.Text(t, events))
					}
				}
				if want := streamtest.Text(t, streamtest.Run(t, events, s.build)); flushed.String() != want {
					t.Fatalf("%s wrote, line by line,\n%s\nand from a file\n%s", s.text, flushed.String(), want)
				}
			})
		})
	}
}
