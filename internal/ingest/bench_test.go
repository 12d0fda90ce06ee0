package ingest_test

import (
	"os/exec"
	"testing"
	"time"

	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/ingest"
	"github.com/deltapipe/deltapipe/internal/ingest/feed"
	"github.com/deltapipe/deltapipe/internal/ingest/source"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/internal/testkit/testbin"
)

// BenchmarkBackfill stores the 1,000 Oslo snapshots.
func BenchmarkBackfill(b *testing.B) {
	dir := b.TempDir()
	streamtest.Must(b, exec.Command("tar", "-xf", testbin.Shared(b, "oslo-bikes.tar.xz"), "-C", dir).Run())
	sources, err := source.Files([]string{dir}, nil)
	streamtest.Must(b, err)
	options := ingest.Options{Class: "station", Records: "data.stations", IDs: []string{"station_id"}, TimeFrom: "last_updated", Zone: time.UTC, Warn: fault.Quiet}
	for b.Loop() {
		streamtest.Must(b, ingest.Run(b.Context(), options, feed.Database(b.TempDir(), db.Options{}), sources))
	}
}
