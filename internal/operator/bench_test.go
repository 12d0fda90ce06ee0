package operator_test

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"testing"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/internal/operator/phi"
	"github.com/deltapipe/deltapipe/internal/operator/psi"
	"github.com/deltapipe/deltapipe/internal/operator/sigma"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/internal/testkit/workload"
	"github.com/deltapipe/deltapipe/stream"
)

// BenchmarkDay runs each stage of the benchmark's queries over one day of the workload.
func BenchmarkDay(b *testing.B) {
	hourly := func(out stream.Sink) (stream.Sink, error) {
		return phi.New(phi.Options{Duration: "h1", Args: []string{"load1,PAVG", "load5,MAX"}, Zone: utc}, out, fault.Quiet)
	}
	run := func(input []byte, build func(stream.Sink) (stream.Sink, error), out io.Writer) {
		operator, err := build(stream.NewWriter(out))
		streamtest.Must(b, err)
		streamtest.Must(b, stream.Copy(operator, stream.NewReader(bytes.NewReader(input))))
	}
	var day, hours bytes.Buffer
	streamtest.Must(b, workload.Generate(1, 1, stream.NewWriter(&day)))
	run(day.Bytes(), hourly, &hours)
	for _, stage := range []struct {
		name  string
		input []byte
		build func(stream.Sink) (stream.Sink, error)
	}{
		{"read", day.Bytes(), func(stream.Sink) (stream.Sink, error) {
			return stream.SinkFunc(func(*stream.Event) error { return nil }), nil
		}},
		{"sigma", day.Bytes(), func(out stream.Sink) (stream.Sink, error) {
			return called(sigma.Definition, operator.Call{Args: []string{"type=queue"}}, out)
		}},
		{"phi", day.Bytes(), hourly},
		{"psi", hours.Bytes(), func(out stream.Sink) (stream.Sink, error) {
			return called(psi.Definition, operator.Call{Args: []string{"load1.PAVG,AVG", "load5.MAX,MAX"}}, out)
		}},
	} {
		b.Run(stage.name, func(b *testing.B) {
			b.SetBytes(int64(len(stage.input)))
			for b.Loop() {
				run(stage.input, stage.build, io.Discard)
			}
		})
	}
}

// BenchmarkRanks is the cost of one delta, each in an instant of its own, by the number of live records.
func BenchmarkRanks(b *testing.B) {
	for _, records := range []int{1_000, 100_000} {
		b.Run(fmt.Sprint(records), func(b *testing.B) {
			random := rand.New(rand.NewPCG(1, 2))
			text := []byte(`{"t":0,"op":"begin"}` + "\n")
			for n := range records + b.N {
				op, t, id := "update", n, random.IntN(records)
				if n < records {
					op, t, id = "state", 0, n
				}
				text = fmt.Appendf(text, `{"t":%d,"op":%q,"key":"c:%d","set":{"x":%d}}`+"\n", t, op, id, random.IntN(1e9))
			}
			summariser, err := called(psi.Definition, operator.Call{Args: []string{"x,MIN", "x,MAX", "x,MEDIAN"}}, stream.NewWriter(io.Discard))
			streamtest.Must(b, err)
			in := stream.NewReader(bytes.NewReader(text))
			for n := range 1 + records + b.N {
				if n == 1+records {
					b.ResetTimer()
				}
				e, err := in.Next()
				streamtest.Must(b, err)
				streamtest.Must(b, summariser.Write(e))
			}
		})
	}
}
