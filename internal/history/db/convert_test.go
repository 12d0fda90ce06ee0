package db_test

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/stream"
)

func otherFormat() db.Format { return db.RowFormat + db.ColumnFormat - format }

func convert(w *db.Writer) error { return w.Convert(otherFormat(), func(int, int) {}) }

// checkFormat also looks for files of the other one.
func checkFormat(t *testing.T, dir string, want db.Format) {
	t.Helper()
	view, err := db.Read(dir)
	must(t, err)
	stale := map[db.Format]string{db.RowFormat: ".cols", db.ColumnFormat: ".zst"}[want]
	for path := range files(t, dir) {
		if view.Format() != want || strings.Contains(path, stale) {
			t.Fatalf("the format is %d, with %s; want %d", view.Format(), path, want)
		}
	}
}

func TestConvertingThereAndBackGivesTheSameSegments(t *testing.T) {
	dir := polled(t, 20)
	segments := func() map[string]string {
		found := map[string]string{}
		for path, content := range files(t, dir) {
			if strings.Contains(path, "/") {
				found[path] = string(content)
			}
		}
		return found
	}
	before, done := segments(), 0
	must(t, convert(small(dir, quickDisk{})))
	checkFormat(t, dir, otherFormat())
	if got := history(t, dir); got != expected(0, 20) {
		t.Fatal(got)
	}
	must(t, small(dir, quickDisk{}).Convert(format, func(n, total int) { done = 100 * n / total }))
	if !maps.Equal(segments(), before) || done != 100 {
		t.Errorf("at %d%%, the files differ", done)
	}
}

func TestEachStepOfAConversionFailsInTurn(t *testing.T) {
	t.Parallel()
	const polls = prunedBefore
	dir := filepath.Join(t.TempDir(), "db")
	for failAt, failed := 1, true; failed; failAt++ {
		for _, dead := range []bool{false, true} {
			must(t, os.RemoveAll(dir))
			disk := newSimulatedDisk(dir, 0, false)
			for n := range polls {
				must(t, poll(small(dir, disk), n))
			}
			disk.failAt, disk.dead = disk.step+failAt, dead
			_ = convert(small(dir, disk)) // either outcome must leave a whole database
			failed = disk.step >= disk.failAt
			powerCut := disk.afterPowerCut()
			carryOn(t, dir, polls, t.Fatalf)
			restore(t, dir, powerCut)
			carryOn(t, dir, polls, quiet)
			must(t, convert(small(dir, quickDisk{})))
			checkFormat(t, dir, otherFormat())
		}
	}
}

// corruptingDisk spoils what it writes to the drafts of segments.
type corruptingDisk struct{ quickDisk }

func (d corruptingDisk) WriteAt(path string, offset int64, data []byte) error {
	if strings.Contains(filepath.Base(path), "-") && strings.HasSuffix(path, ".tmp") && offset == 0 {
		data = flip(func(size int) int { return size - 1 })(data)
	}
	return d.quickDisk.WriteAt(path, offset, data)
}

func TestAConversionIsVerifiedBeforeTheSwitch(t *testing.T) {
	dir := polled(t, 20)
	if err := convert(small(dir, corruptingDisk{})); err == nil || !strings.Contains(err.Error(), "did not read back") {
		t.Fatal(err)
	}
	checkFormat(t, dir, format)
	if got := history(t, dir); got != expected(0, 20) {
		t.Fatal(got)
	}
}

func TestReadersAndWritersGoOnAcrossAConversion(t *testing.T) {
	dir := polled(t, 9)
	steady := small(dir, quickDisk{})
	must(t, poll(steady, 9))
	view, err := db.Read(dir)
	must(t, err)
	reader, _, err := view.Seek("B", at(2), &db.Scan{})
	must(t, err)
	follower, _, err := view.Seek("B", stream.MaxTime, &db.Scan{})
	must(t, err)

	must(t, convert(small(dir, quickDisk{})))
	for n := 10; n < 20; n++ {
		must(t, poll(steady, n))
	}
	checkFormat(t, dir, otherFormat())
	if values, err := drain(reader); values != "23456789" || err != nil {
		t.Errorf("the reader got %q, %v", values, err)
	}
	view, err = view.Newer()
	must(t, err)
	follower.Extend(view)
	if values, err := drain(follower); values != "10111213141516171819" || err != nil {
		t.Errorf("the follower got %q, %v", values, err)
	}
}

func TestAManifestFromBeforeAConversionLosesNothing(t *testing.T) {
	for _, keepsReceipt := range []bool{true, false} {
		dir := polled(t, 12)
		older := files(t, dir)["manifest.json"]
		must(t, convert(small(dir, quickDisk{})))
		for n := 12; n < 20; n++ {
			must(t, poll(small(dir, quickDisk{}), n))
		}
		contents := files(t, dir)
		maps.DeleteFunc(contents, func(path string, _ []byte) bool { return isReceipt(path) && !keepsReceipt })
		contents["manifest.json"] = older
		restore(t, dir, contents)
		if err := poll(small(dir, quickDisk{}), 20); err == nil {
			t.Fatal("a writer went on from the older manifest")
		}
		must(t, small(dir, quickDisk{}).Repair(quiet))
		checkClean(t, dir)
		if got := history(t, dir); got != expected(0, 20) {
			t.Fatal(got)
		}
	}
}
