package phi_test

import (
	"bytes"
	"fmt"
	"io"
	"testing"
	"time"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/operator/phi"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

// BenchmarkEvery is the cost of one record's result, which should depend neither
// on how many spans are written nor on how many of them overlap. Each record
// changes once between the starts of two spans.
func BenchmarkEvery(b *testing.B) {
	const records = 20
	for _, size := range []struct{ spans, overlap int }{{4000, 1}, {4000, 2}, {4000, 20}, {4000, 200}, {16000, 200}} {
		b.Run(fmt.Sprintf("spans=%d/overlap=%d", size.spans, size.overlap), func(b *testing.B) {
			steps := size.spans + size.overlap - 1
			input := []byte(`{"t":0,"op":"begin"}` + "\n")
			for n := range steps * records {
				op := "update"
				if n < records {
					op = "create"
				}
				input = fmt.Appendf(input, `{"t":%d,"op":%q,"key":"c:%d","set":{"x":%d}}`+"\n", n/records*60+30, op, n%records, n*n%1009)
			}
			input = fmt.Appendf(input, `{"t":%d,"op":"end"}`+"\n", steps*60)
			options := phi.Options{
				Duration: fmt.Sprint("m", size.overlap), Every: "m1", Args: []string{"x,SPANAVG", "x,MAX", "x,GROWTH"},
				Zone: func(*stream.Event) (*time.Location, error) { return time.UTC, nil },
			}
			for b.Loop() {
				operator, err := phi.New(options, stream.NewWriter(io.Discard), fault.Quiet)
				streamtest.Must(b, err)
				streamtest.Must(b, stream.Copy(operator, stream.NewReader(bytes.NewReader(input))))
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*size.spans*records), "ns/result")
		})
	}
}
