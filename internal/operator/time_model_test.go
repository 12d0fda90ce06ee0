package operator_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/internal/operator/pi"
	"github.com/deltapipe/deltapipe/internal/operator/sigma"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

func isSpan(l line) bool { return l.op == stream.Span }

// insideWindow runs a model up to the last moment that the window holds, which is before an end that comes alone.
func insideWindow(model func(history) history) func(history) history {
	return func(h history) history {
		h, end := slices.Clone(h), h[len(h)-1].time
		h[len(h)-1].time = max(end-1, h[len(h)-2].time)
		out := model(h)
		out[len(out)-1].time = end
		return out
	}
}

// judgedAt is the model of an operator whose answers change with time. It asks f about a record
// after each line of that record, and about every record at the end of each instant.
// Then it also ticks if isOpen, which may be nil, has a new answer.
func judgedAt(h history, isOpen func(i int) bool, f func(i int, key string) any) (out history) {
	judge := func(i int, keys ...string) {
		next := maps.Clone(out.last())
		for _, key := range keys {
			if delete(next, key); h[i].state[key] != nil && f(i, key) != nil {
				next[key] = f(i, key)
			}
		}
		out = out.become(h[i].time, h[i].op == stream.State, next)
	}
	wasOpen := true
	judgeAll := func(i int) {
		judge(i, slices.Collect(maps.Keys(h[i].state))...)
		if isOpen != nil && isOpen(i) != wasOpen {
			out, wasOpen = out.mark(h[i].time, stream.Tick), !wasOpen
		}
	}
	for i, l := range h {
		if l.op == stream.Tick || l.op == stream.End && !slices.ContainsFunc(h, isSpan) {
			judgeAll(i)
		}
		if l.op.HasKey() {
			judge(i, l.key)
		} else {
			out = out.mark(l.time, l.op)
		}
		if h.endsInstant(i) {
			judgeAll(i)
		}
	}
	return out
}

func drawClockSigma(t *rapid.T, paths []string) stage {
	other := streamtest.Condition(t, paths)
	cycle := rapid.SampledFrom([]stream.Time{2, 20, 70}).Draw(t, "cycle")
	args := []string{fmt.Sprintf("unix(@time) %% %d < %d", int(cycle), int(cycle/2)), other.Text}[:rapid.IntRange(1, 2).Draw(t, "conditions")]
	call, mode := drawSigmaMode(t, args...)
	model := func(h history) history {
		isOpen := func(i int) bool { return h[i].time%(cycle*stream.Second) < cycle/2*stream.Second }
		holds := func(i int, key string) bool {
			return isOpen(i) && (len(args) == 1 || other.Holds(key, h[i].state[key]))
		}
		if mode == "dynamic" {
			return judgedAt(h, isOpen, func(i int, key string) any { return map[bool]any{true: h[i].state[key]}[holds(i, key)] })
		}
		return perRecord(h, func(i int, key string, record any) any {
			for h[i-1].state[key] != nil {
				i--
			}
			var verdicts []bool
			for ; i < len(h) && h[i].state[key] != nil; i++ {
				if h[i].key == key || h.endsInstant(i) || h[i].op == stream.Tick || h[i].op == stream.End && !slices.ContainsFunc(h, isSpan) {
					verdicts = append(verdicts, holds(i, key))
				}
			}
			kept := map[string]bool{"static": verdicts[0], "ever": slices.Contains(verdicts, true), "always": !slices.Contains(verdicts, false)}
			return map[bool]any{true: record}[kept[mode]]
		})
	}
	build := func(out stream.Sink) (stream.Sink, error) { return called(sigma.Definition, call, withPlainTicks(out)) }
	return stage{call.String(), build, insideWindow(model), paths}
}

// withPlainTicks keeps marks from the later stages, since not all their models know unobserved time.
func withPlainTicks(out stream.Sink) stream.Sink {
	return stream.SinkFunc(func(e *stream.Event) error {
		if e.Op == stream.Tick {
			e = &stream.Event{Time: e.Time, Op: e.Op}
		}
		return out.Write(e)
	})
}

// formulaStage is pi with one formula, whose result is named c.
func formulaStage(t *rapid.T, path, formula string, compute func(h history, i int, key string) any) stage {
	call := operator.Call{Name: "pi", Args: []string{path, "c=" + formula}}
	if rapid.Bool().Draw(t, "keep") {
		call = call.WithSwitch("keep")
	}
	model := func(h history) history {
		return judgedAt(h, nil, func(i int, key string) any {
			var out any = map[string]any{}
			if record := h[i].state[key]; call.Has("keep") {
				out = record
			} else if has(record, path) {
				out = set(out, path, get(record, path))
			}
			if out = without(out, "c"); compute(h, i, key) != nil {
				out = set(out, "c", compute(h, i, key))
			}
			return out
		})
	}
	build := func(out stream.Sink) (stream.Sink, error) { return called(pi.Definition, call, out) }
	return stage{call.String(), build, insideWindow(model), slices.Compact([]string{path, "c"})}
}

func drawClockPi(t *rapid.T, paths []string) stage {
	return formulaStage(t, rapid.SampledFrom(paths).Draw(t, "path"), "minute(@time)", func(h history, i int, _ string) any {
		return spelled(count(int(h[i].time / stream.Second / 60 % 60)))
	})
}

// modelPrev walks back through the record's life from line i.
func modelPrev(h history, i int, key, path string) any {
	spanned := slices.ContainsFunc(h[:i+1], isSpan)
	for j := i - 1; h[j].state[key] != nil; j-- {
		next := h[j+1]
		startsInstant := next.op != stream.End && next.time != h[j].time || h[j].op == stream.Tick && next.op.HasKey()
		followsCheckpoint := h[j].op == stream.State && next.op != stream.State &&
			slices.ContainsFunc(h[j+1:i+1], func(l line) bool { return l.key == key })
		if isSpan(next) || !spanned && (startsInstant || followsCheckpoint) {
			return get(h[j].state[key], path)
		}
	}
	return nil
}

func drawPrev(t *rapid.T, paths []string) stage {
	path := rapid.SampledFrom(paths).Draw(t, "path")
	return formulaStage(t, path, "prev("+path+")", func(h history, i int, key string) any { return modelPrev(h, i, key, path) })
}

func TestTimeAndPrevAgainstTheModel(t *testing.T) {
	for name, draw := range map[string]stageDrawer{"sigma": drawClockSigma, "pi": drawClockPi, "prev": drawPrev} {
		t.Run(name, func(t *testing.T) { streamtest.Check(t, func(t *rapid.T) { checkChain(t, draw) }) })
		t.Run(name+" after phi", func(t *testing.T) { streamtest.Check(t, func(t *rapid.T) { checkChain(t, drawPhi, draw) }) })
	}
}

// On a live stream nothing may wait for a later line, so each tick must find the output complete.
func TestTimeAndPrevAreCompleteAtEachTick(t *testing.T) {
	streamtest.Check(t, func(t *rapid.T) {
		events := streamtest.HistoryOf(t, streamtest.Rules(t), drawRecord)
		events[0] = stream.NewBegin(events[0].Time, "", true)
		s := rapid.SampledFrom([]stageDrawer{drawClockSigma, drawClockPi, drawPrev}).Draw(t, "stage")(t, inputPaths)
		want := slices.DeleteFunc(s.model(modelOf(events)), func(l line) bool { return l.op != stream.Tick })
		var written []*stream.Event
		op, err := s.build(stream.SinkFunc(func(e *stream.Event) error { written = append(written, e.Clone()); return nil }))
		streamtest.Must(t, err)
		for _, e := range events {
			streamtest.Must(t, op.Write(e))
			if e.Op != stream.Tick || len(written) == 0 { // --always and --ever write nothing before the end
				continue
			}
			got := modelOf(written)
			due := want[len(slices.DeleteFunc(slices.Clone(got), func(l line) bool { return l.op != stream.Tick }))-1]
			if last := got[len(got)-1]; last.op != stream.Tick || due.time != e.Time || !near(map[string]any(last.state), map[string]any(due.state)) {
				t.Fatalf("%s at %v has %v, and not %v", s.text, e.Time, last.state, due.state)
			}
		}
	})
}
