package ingest_test

import (
	"context"
	"os/exec"
	"testing"
	"time"

	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/ingest"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/internal/testkit/testbin"
)

// BenchmarkBackfill stores the 1,000 Oslo snapshots.
func BenchmarkBackfill(b *testing.B) {
	dir := b.TempDir()
	streamtest.Must(b, exec.Command("tar", "-xf", testbin.Shared(b, "oslo-bikes.tar.xz"), "-C", dir).Run())
	origins, err := ingest.Files([]string{dir}, nil)
	streamtest.Must(b, err)
	options := ingest.Options{Class: "station", Records: "data.stations", IDs: []string{"station_id"}, TimeFrom: "last_updated", Zone: time.UTC}
	for b.Loop() {
		job, err := ingest.NewJob(options, db.NewWriter(b.TempDir(), db.Options{Create: true}), fault.Quiet)
		streamtest.Must(b, err)
		streamtest.Must(b, job.Run(context.Background(), origins))
	}
}
