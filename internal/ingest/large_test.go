package ingest_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/ingest"
	"github.com/deltapipe/deltapipe/internal/ingest/feed"
	"github.com/deltapipe/deltapipe/internal/ingest/source"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/testkit/dbtest"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
)

// largePolls stores a first snapshot of a class, and returns its size. Each call of poll changes 1% of the records.
func largePolls(t testing.TB, records int) (poll func(), size int) {
	dir := t.TempDir()
	var paths [2]string
	for round := range paths {
		var text []byte
		for i := range records {
			balance := 100_000 + i*7919%900_000
			if i%100 == 0 {
				balance += round
			}
			text = fmt.Appendf(text, `{"id":%d,"name":"customer %07d","city":"city %03d","active":true,"balance":%d,"tier":%d}`+"\n", 1_000_000+i, i, i*7%997, balance, i%5)
		}
		paths[round], size = filepath.Join(dir, fmt.Sprint(round)), len(text)
		streamtest.Must(t, os.WriteFile(paths[round], text, 0o666))
	}
	poll = func() {
		book := feed.Database(filepath.Join(dir, "db"), db.Options{Disk: dbtest.QuickDisk{}, SealAfter: 1 << 40})
		sources, err := source.Files(paths[:1], nil)
		streamtest.Must(t, err)
		streamtest.Must(t, ingest.Run(t.Context(), ingest.Options{Class: "customer", IDs: []string{"id"}, Zone: time.UTC, Warn: fault.Quiet}, book, sources))
		paths[0], paths[1] = paths[1], paths[0]
	}
	poll()
	return poll, size
}

// What is never allocated cannot be part of the peak, whenever the collector runs.
func TestAPollAllocatesAFewTimesItsInput(t *testing.T) {
	poll, size := largePolls(t, 20_000)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	poll()
	runtime.ReadMemStats(&after)
	if allocated := int(after.TotalAlloc - before.TotalAlloc); allocated > 8*size {
		t.Errorf("a poll of %d bytes allocates %d", size, allocated)
	}
}

func TestAPatchCostsNoMoreInAWideRecord(t *testing.T) {
	allocated := func(events int) uint64 {
		var log []byte
		for i := range events {
			log = fmt.Appendf(log, `{"t":%d,"id":1,"f%d":1}`, 1_700_000_000+i, i)
		}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		newSite(t).store(ingest.Options{Events: []string{"t"}, Patch: true, Count: []string{"n"}}, string(log))
		runtime.ReadMemStats(&after)
		return after.TotalAlloc - before.TotalAlloc
	}
	if few, many := allocated(1000), allocated(4000); many > 6*few {
		t.Errorf("four times the events allocate %d bytes, against %d", many, few)
	}
}

func BenchmarkLargePoll(b *testing.B) {
	poll, size := largePolls(b, 100_000)
	b.SetBytes(int64(size))
	b.ReportAllocs()
	for b.Loop() {
		poll()
	}
}
