package operator_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/model/partition"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/internal/operator/nu"
	"github.com/deltapipe/deltapipe/internal/operator/phi"
	"github.com/deltapipe/deltapipe/internal/operator/pi"
	"github.com/deltapipe/deltapipe/internal/operator/sigma"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

// A stage is one operator, both real and modelled, and the paths worth reading after it.
type stage struct {
	text  string
	build func(out stream.Sink) (stream.Sink, error)
	model func(history) history
	paths []string
}

func utc(*stream.Event) (*time.Location, error) { return time.UTC, nil }

var inputPaths = []string{"x", "y", "o.n", "l[2].n"}

func drawRecord(t *rapid.T) map[string]any {
	leaf := func() any {
		return streamtest.Decode([]byte(rapid.SampledFrom([]string{
			"1", "2", "7", "0", "-3", "0.5", "1.10", "1.1", "7.0", "0.1", "1000000000000000000", `"7"`, `"a:b"`, `""`, "true", "false", "null", `{"k":[1]}`,
		}).Draw(t, "leaf")))
	}
	record := map[string]any{}
	for _, path := range []string{"x", "y", "o.n", "o.m", "l[2].n", "l[3]", "a"} {
		if rapid.IntRange(0, 3).Draw(t, "absent") < 3 {
			record = set(record, path, leaf()).(map[string]any)
		}
	}
	return record
}

func drawSigmaMode(t *rapid.T, conditions ...string) (call operator.Call, mode string) {
	call = operator.Call{Name: "sigma", Args: conditions}
	mode = rapid.SampledFrom([]string{"dynamic", "dynamic", "static", "always", "ever"}).Draw(t, "mode")
	if mode != "dynamic" {
		call = call.WithSwitch(mode)
	}
	return call, mode
}

func drawSigma(t *rapid.T, paths []string) stage {
	condition := streamtest.Condition(t, paths)
	call, mode := drawSigmaMode(t, condition.Text)
	return stage{
		call.String(),
		func(out stream.Sink) (stream.Sink, error) { return called(sigma.Definition, call, out) },
		func(h history) history { return modelSigma(h, mode, condition.Holds) },
		paths,
	}
}

func drawPi(t *rapid.T, paths []string) stage {
	p, q := rapid.SampledFrom(paths).Draw(t, "p"), rapid.SampledFrom(paths).Draw(t, "q")
	call := operator.Call{Name: "pi", Args: []string{p, "twice=" + q + "*2"}}
	if rapid.Bool().Draw(t, "keep") {
		call = call.WithSwitch("keep").With("drop", q)
	}
	project := func(_ int, _ string, record any) any {
		var out any = map[string]any{}
		if call.Has("keep") {
			out = without(record, q)
		} else if has(record, p) {
			out = set(out, p, get(record, p))
		}
		out = without(out, "twice")
		if _, boolean := get(record, q).(bool); !boolean && rational(get(record, q)) != nil {
			out = set(out, "twice", spelled(times(rational(get(record, q)), count(2))))
		}
		return out
	}
	return stage{
		call.String(),
		func(out stream.Sink) (stream.Sink, error) { return called(pi.Definition, call, out) },
		func(h history) history { return perRecord(h, project) },
		slices.Compact([]string{p, "twice"}),
	}
}

// near is reflect.DeepEqual, but lets computed fractions differ in their last digit.
func near(a, b any) bool {
	switch a := a.(type) {
	case json.Number:
		b, ok := b.(json.Number)
		if !ok || a == b {
			return ok
		}
		x, y := rational(a), rational(b)
		ratio, _ := new(big.Rat).Quo(minus(x, y), sum(new(big.Rat).Abs(y), big.NewRat(1, 1e9))).Float64()
		isTiny := strings.Contains(string(a), "e-") // the model spells no exponent
		return (x.Cmp(y) != 0 || isTiny) && math.Abs(ratio) < 1e-14 && max(len(a), len(b)) > 15
	case map[string]any:
		b, ok := b.(map[string]any)
		for name, v := range a {
			_, both := b[name]
			ok = ok && both && near(v, b[name])
		}
		return ok && len(a) == len(b)
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, near)
	}
	return reflect.DeepEqual(a, b)
}

func table(t *rapid.T, events []*stream.Event, options nu.Options) string {
	var output strings.Builder
	options.Zone = utc
	operator, err := nu.New(options, &output, fault.Quiet)
	streamtest.Must(t, err)
	streamtest.Must(t, streamtest.Feed(t, flow.FromStream(operator), events))
	return output.String()
}

type stageDrawer func(*rapid.T, []string) stage

// checkChain compares each stage with the model, on the input that the real stages before it gave.
func checkChain(t *rapid.T, drawers ...stageDrawer) {
	events, paths := streamtest.HistoryOf(t, streamtest.Rules(t), drawRecord), inputPaths
	for _, draw := range drawers {
		s := draw(t, paths)
		input := events
		want := s.model(modelOf(input))
		events, paths = streamtest.Run(t, input, s.build), s.paths
		got := modelOf(events)
		ordered := func(h history) (lines []any) { // the order of records within an instant is not promised
			for i, l := range h {
				if l.op == stream.Tick || l.op == stream.End || l.op == stream.Span || l.op == stream.Begin {
					lines = append(lines, fmt.Sprint(l.time, l.op))
				}
				if l.op != stream.End && (h.endsInstant(i) || l.op == stream.State && h[i+1].op != stream.State) {
					lines = append(lines, l.time.String(), map[string]any(l.state))
				}
			}
			return lines
		}
		if !near(ordered(got), ordered(want)) {
			t.Fatalf("%s on\n%s\nwrote\n%s\nwhich is %v\nand not  %v", s.text, streamtest.Text(t, input), streamtest.Text(t, events), ordered(got), ordered(want))
		}
	}
	checkNu(t, events, paths)
}

var drawers = []stageDrawer{drawSigma, drawPi, drawPhi, drawPsi, drawLambda, drawChi, drawTimedSigma, drawClockSigma, drawClockPi, drawPrev}

func TestEachOperatorAgainstTheModel(t *testing.T) {
	for i, name := range []string{"sigma", "pi", "phi", "psi"} {
		t.Run(name, func(t *testing.T) { streamtest.Check(t, func(t *rapid.T) { checkChain(t, drawers[i]) }) })
	}
	t.Run("nu", func(t *testing.T) { streamtest.Check(t, func(t *rapid.T) { checkChain(t) }) })
	t.Run("phi twice", func(t *testing.T) { streamtest.Check(t, func(t *rapid.T) { checkChain(t, drawPhi, drawPhi) }) })
}

func drawChain(t *rapid.T) []stageDrawer {
	return rapid.SliceOfN(rapid.SampledFrom(drawers), 2, 4).Draw(t, "chain")
}

func TestChainsAgainstTheModel(t *testing.T) {
	streamtest.Check(t, func(t *rapid.T) { checkChain(t, drawChain(t)...) })
}

func TestResultsReplaceAContainerOfTheOtherKindUnderEveryPartition(t *testing.T) {
	streamtest.Check(t, func(t *rapid.T) {
		one, rules := streamtest.History(t, streamtest.Rules(t)), streamtest.Rules(t)
		other := streamtest.Run(t, one, func(out stream.Sink) (stream.Sink, error) { return partition.NewOperator(rules, out), nil })
		path := rapid.SampledFrom([]string{"a.b", "a[1]", "b[2].a", "b.a[1]"}).Draw(t, "path")
		for _, build := range []func(stream.Sink) (stream.Sink, error){
			func(out stream.Sink) (stream.Sink, error) {
				return phi.New(phi.Options{Duration: "s10", Args: []string{path + ",CNT"}, Zone: utc}, out, fault.Quiet)
			},
			func(out stream.Sink) (stream.Sink, error) {
				return called(pi.Definition, operator.Call{Args: []string{path + "=5"}}.WithSwitch("keep"), out)
			},
		} {
			if got, want := table(t, streamtest.Run(t, other, build), nu.Options{}), table(t, streamtest.Run(t, one, build), nu.Options{}); got != want {
				t.Fatalf("%s under %v:\n%s\nand before:\n%s", path, rules, got, want)
			}
		}
	})
}

func TestEveryPartitionPrintsTheSameTable(t *testing.T) {
	streamtest.Check(t, func(t *rapid.T) {
		records, paths := drawRecord, inputPaths
		if rapid.Bool().Draw(t, "odd shapes") {
			records = func(t *rapid.T) map[string]any { return streamtest.Object(t, 3) }
			paths = []string{"b[2]", "c.a", `[""]`, `["a.b"]`}
		}
		one, rules := streamtest.HistoryOf(t, streamtest.Rules(t), records), streamtest.Rules(t)
		other := streamtest.Run(t, one, func(out stream.Sink) (stream.Sink, error) { return partition.NewOperator(rules, out), nil })
		for _, draw := range drawChain(t) {
			s := draw(t, paths)
			one, other, paths = streamtest.Run(t, one, s.build), streamtest.Run(t, other, s.build), s.paths
			for _, options := range []nu.Options{{}, {Columns: append([]string{"time", "key"}, paths...), All: true}} {
				if got, want := table(t, other, options), table(t, one, options); got != want {
					t.Fatalf("after %s, under %v:\n%s\nand before:\n%s", s.text, rules, got, want)
				}
			}
		}
	})
}
