package history_test

import (
	"bytes"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/history/repair"
)

func TestABackupIsWholeOrRefusedUntilItIsRunAgain(t *testing.T) {
	t.Parallel()
	dir := polled(t, 7)
	later := polled(t, 12)
	target, refused := filepath.Join(t.TempDir(), "backup"), 0
	for failAt := 1; ; failAt += every(3) {
		must(t, os.RemoveAll(target))
		disk := newSimulatedDisk(target, failAt, true)
		if small(dir, disk).Backup(target) == nil {
			break
		}
		for _, left := range []map[string][]byte{filesIfAny(t, target), disk.afterPowerCut()} {
			restore(t, target, left)
			_, readErr := db.Read(target)
			if readErr == nil {
				if got := history(t, target); got != expected(0, 7) {
					t.Fatalf("step %d left\n%s", failAt, got)
				}
				continue
			}
			if !errors.Is(readErr, db.ErrNoDatabase) {
				w := small(target, quickDisk{})
				_, checkErr := repair.Check(target, t.Fatalf)
				pruneErr := prune(w, at(5))
				for _, err := range []error{readErr, checkErr, pruneErr, w.Repair(t.Fatalf), w.Compact(), poll(w, 20), w.Backup(t.TempDir())} {
					if err == nil || !strings.Contains(err.Error(), "run the same deltapipe backup again") {
						t.Fatalf("after step %d: %v", failAt, err)
					}
				}
				refused++
			}
			must(t, small(later, quickDisk{}).Backup(target)) // the database has moved on
			checkClean(t, target)
			if got := history(t, target); got != expected(0, 12) {
				t.Fatalf("after step %d, the rerun left\n%s", failAt, got)
			}
		}
	}
	if refused < 20/every(3) {
		t.Errorf("only %d half copies were met", refused)
	}
}

func filesIfAny(t *testing.T, dir string) map[string][]byte {
	if _, err := os.Stat(dir); err != nil {
		return nil
	}
	return files(t, dir)
}

// Root may write anywhere, so the test looks for traces. Not even root can open a directory for writing.
func TestABackupOnlyReadsItsSource(t *testing.T) {
	dir := polled(t, 7)
	if backfill("a")(small(dir, killable{newSimulatedDisk(dir, 8, true)})) == nil {
		t.Fatal("the backfill left nothing that a writer would clear away")
	}
	lock := filepath.Join(dir, "writer.lock")
	must(t, errors.Join(os.Remove(lock), os.Mkdir(lock, 0o555)))
	before := files(t, dir)
	target := filepath.Join(t.TempDir(), "backup")
	must(t, small(dir, quickDisk{}).Backup(target))
	if !maps.EqualFunc(before, files(t, dir), bytes.Equal) || history(t, target) != expected(0, 7) {
		t.Error("the source changed, or the copy differs")
	}
}

// A fullDisk has only the room that is freed on it.
type fullDisk struct {
	quickDisk
	free int64
}

func sizeOf(path string) int64 {
	if stat, err := os.Stat(path); err == nil {
		return stat.Size()
	}
	return 0
}

func (d *fullDisk) WriteAt(path string, offset int64, data []byte) error {
	growth := offset + int64(len(data)) - sizeOf(path)
	if growth > max(0, d.free) {
		return syscall.ENOSPC
	}
	d.free -= growth
	return d.quickDisk.WriteAt(path, offset, data)
}

func (d *fullDisk) Remove(path string) error {
	d.free += sizeOf(path)
	return d.quickDisk.Remove(path)
}

func (d *fullDisk) Rename(from, to string) error {
	d.free += sizeOf(to)
	return d.quickDisk.Rename(from, to)
}

func TestPruneEscapesAFullDisk(t *testing.T) { inEachFormat(t, testPruneEscapesAFullDisk) }

func testPruneEscapesAFullDisk(t *testing.T, polled func(testing.TB, int) string) {
	for _, bare := range []bool{false, true} {
		dir := polled(t, 60)
		if poll(small(dir, killable{newSimulatedDisk(dir, 4, true)}), 60) == nil {
			t.Fatal("the poll was not killed")
		}
		if bare {
			makeBare(t, dir)
		}
		disk := &fullDisk{free: -1000}
		if err := poll(small(dir, disk), 60); err == nil || !strings.Contains(err.Error(), "free some space") {
			t.Fatalf("a poll got %v", err)
		}
		must(t, prune(small(dir, disk), at(58)))
		must(t, poll(small(dir, disk), 60))
		checkClean(t, dir)
		if got := history(t, dir); got != expected(58, 61) {
			t.Errorf("got\n%s", got)
		}
	}
}

// A meddlingDisk lets another process act before the first write.
type meddlingDisk struct {
	quickDisk
	meddle func()
}

func (d meddlingDisk) WriteAt(path string, offset int64, data []byte) error {
	d.meddle()
	return d.quickDisk.WriteAt(path, offset, data)
}

func TestABackupThatAConversionOvertakesIsNotFinished(t *testing.T) {
	dir, target := polled(t, 30), filepath.Join(t.TempDir(), "backup")
	convert := sync.OnceFunc(func() { must(t, merging(dir, quickDisk{}).Convert()) })
	if err := small(dir, meddlingDisk{meddle: convert}).Backup(target); err == nil || !strings.Contains(err.Error(), "run this again") {
		t.Fatalf("got %v", err)
	}
	must(t, small(dir, quickDisk{}).Backup(target))
	checkClean(t, target)
}

func TestAPruneOnAFullDiskCondemnsNoCommit(t *testing.T) {
	dir := polled(t, 60)
	older := files(t, dir)
	must(t, poll(small(dir, quickDisk{}), 60))
	makeBare(t, dir)
	for path, content := range older {
		if _, err := os.Stat(filepath.Join(dir, path)); path == "manifest.json" || err != nil && !isReceipt(path) {
			must(t, os.WriteFile(filepath.Join(dir, path), content, 0o666))
		}
	}
	must(t, os.WriteFile(filepath.Join(dir, "manifest.json.tmp"), nil, 0o666))
	must(t, prune(small(dir, &fullDisk{}), at(58)))
	must(t, small(dir, quickDisk{}).Repair(quiet))
	if len(filesWith(t, dir, `"B:1","set":{"n":60}`)) == 0 {
		t.Error("the last poll is neither in the history nor set aside")
	}
}
