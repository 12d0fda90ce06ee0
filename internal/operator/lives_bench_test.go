package operator_test

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"syscall"
	"testing"

	"github.com/deltapipe/deltapipe/internal/query/catalog"
	"github.com/deltapipe/deltapipe/internal/query/plan"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

// polls returns a stream in which every host has an info record, and is polled each minute.
// A poll changes a tenth of the hosts, and one change in twenty fails load>8.
func polls(hosts, deltas int) []byte {
	random := rand.New(rand.NewPCG(1, 2))
	text := []byte(`{"t":0,"op":"begin","v":1}` + "\n")
	for id := range hosts {
		text = fmt.Appendf(text, `{"t":0,"op":"state","key":"info:%d","set":{"name":"host %[1]d","rack":%d}}`+"\n", id, id/40)
		text = fmt.Appendf(text, `{"t":0,"op":"state","key":"host:%d","set":{"load":9.5,"free":0,"phase":"up"}}`+"\n", id)
	}
	t := 0
	for n := range deltas {
		if n%(hosts/10) == 0 {
			text, t = fmt.Appendf(text, `{"t":%d,"op":"tick"}`+"\n", t), t+60
		}
		text = fmt.Appendf(text, `{"t":%d,"op":"update","key":"host:%d","set":{"load":%.2f,"free":%d}}`+"\n", t, random.IntN(hosts), 7.5+10*random.Float64(), random.IntN(1e6))
	}
	return fmt.Appendf(text, `{"t":%d,"op":"end"}`+"\n", t)
}

func cpuTime(b *testing.B) (nanoseconds int64) {
	var usage syscall.Rusage
	streamtest.Must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return usage.Utime.Nano() + usage.Stime.Nano()
}

// BenchmarkPerDelta compares the CPU time of a delta with sigma's, by the number of live records.
// It counts reading and writing, and leaves out the checkpoint and the end.
func BenchmarkPerDelta(b *testing.B) {
	const deltas = 400_000
	// Each list starts with the sigma that the rest are compared with. No delta touches phase,
	// so the first sigma only copies lines, which is the least that it can cost.
	comparisons := [][]string{
		{"sigma phase=up", "sigma --for 10m phase=up", "lambda", "lambda --by phase", "chi info"},
		{"sigma 'load>8'", "sigma --for 10m 'load>8'", "sigma --bridge 10m 'load>8'"},
	}
	for _, hosts := range []int{1_000, 100_000} {
		input := polls(hosts, deltas)
		for _, commands := range comparisons {
			base := 0.0
			for i, command := range commands {
				b.Run(fmt.Sprint(hosts, "/", command), func(b *testing.B) {
					var spent int64
					for b.Loop() {
						spent += timeDeltas(b, command, input)
					}
					each := float64(spent) / float64(b.N*deltas)
					if b.ReportMetric(each, "cpu-ns/delta"); i == 0 {
						base = each
					}
					if base > 0 {
						b.ReportMetric(each/base, "times-sigma")
					}
				})
			}
		}
	}
}

func timeDeltas(b *testing.B, command string, input []byte) (nanoseconds int64) {
	pipeline, err := plan.Parse("tau | " + command)
	streamtest.Must(b, err)
	definition, _ := catalog.Find(pipeline[1].Name)
	op, err := called(definition, pipeline[1], stream.NewWriter(io.Discard))
	streamtest.Must(b, err)
	var start int64
	streamtest.Must(b, stream.Copy(stream.SinkFunc(func(e *stream.Event) error {
		if start == 0 && e.Op == stream.Update {
			start = cpuTime(b)
		} else if e.Op == stream.End {
			nanoseconds = cpuTime(b) - start
		}
		return op.Write(e)
	}), stream.NewReader(bytes.NewReader(input))))
	return nanoseconds
}
