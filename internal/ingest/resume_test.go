package ingest

import (
	"context"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

// commits makes versions of a file from words such as a@5: the hash a, dated 5. Each holds its own hash.
func commits(t *testing.T, history string) (origins []Origin) {
	for word := range strings.FieldsSeq(history) {
		hash, seconds, _ := strings.Cut(word, "@")
		at, err := stream.ParseSeconds([]byte(seconds))
		streamtest.Must(t, err)
		origins = append(origins, Origin{Name: hash, commit: &commit{hash: hash, file: "f.json", time: at}, open: func() (io.ReadCloser, error) {
			return io.NopCloser(strings.NewReader(fmt.Sprintf(`{"in":%q}`, hash))), nil
		}})
	}
	return origins
}

func TestALaterRunTakesOnlyNewCommits(t *testing.T) {
	for _, c := range []struct{ history, stored, warning string }{
		{"a@1 b@5", "", ""},
		{"a@1 b@5 c@5 d@6", "c@5 d@6", ""},
		{"a@1 b@5 c@3 d@6", "c@5 d@6", "before its predecessor"},
		{"a@1 x@5 y@7", "y@7", "is not in this history"},
		{"a@1 b@5 c@200000000000 d@6", "d@6", "in the future"},
	} {
		var text strings.Builder
		var warnings, stored []string
		book := ledger.NewPrinted(stream.NewBegin(0, "", false), stream.NewWriter(&text))
		for _, history := range []string{"a@1 b@5", c.history} {
			options := Options{Class: "P", IDs: []string{singleID}, Zone: time.UTC, SkipBad: true}
			job, err := NewJob(options, book, func(w fault.Warning) { warnings = append(warnings, w.Text) })
			streamtest.Must(t, err)
			streamtest.Must(t, job.Run(context.Background(), commits(t, history)))
		}
		streamtest.Must(t, book.End(0))
		for _, e := range streamtest.Parse(t, text.String()) {
			if e.Op.HasKey() {
				stored = append(stored, fmt.Sprintf("%s@%d", strings.Trim(string(e.Set[0].Value), `"`), e.Time/stream.Second))
			}
		}
		if got := strings.Join(stored, " "); got != strings.TrimSpace("a@1 b@5 "+c.stored) {
			t.Errorf("%s: stored %s", c.history, got)
		}
		if got := strings.Join(warnings, "\n"); (got == "") != (c.warning == "") || !strings.Contains(got, c.warning) {
			t.Errorf("%s: warned %q, want %q", c.history, got, c.warning)
		}
	}
}
