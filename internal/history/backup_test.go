package history_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/deltapipe/deltapipe/internal/base/bucket"
	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/operator/tau"
	"github.com/deltapipe/deltapipe/internal/testkit/buckettest"
)

// A meteredDisk counts the bytes that go to the files of classes.
type meteredDisk struct {
	quickDisk
	written *atomic.Int64
}

func (d meteredDisk) WriteAt(path string, offset int64, data []byte) error {
	if filepath.Ext(path) != ".unfinished" {
		d.written.Add(int64(len(data)))
	}
	return d.quickDisk.WriteAt(path, offset, data)
}

// places make an empty place of each kind, which counts the bytes that go to its objects.
var places = map[string]func(t *testing.T, written *atomic.Int64) string{
	"directory": func(t *testing.T, _ *atomic.Int64) string { return filepath.Join(t.TempDir(), "db") },
	"bucket": func(_ *testing.T, written *atomic.Int64) string {
		memory := &buckettest.Memory{Page: 7}
		return mount("s3", func(r bucket.Request) (bucket.Reply, error) {
			if strings.HasPrefix(r.Name, "objects.d/") {
				written.Add(int64(len(r.Data)))
			}
			return memory.Do(r)
		})
	},
}

func inEachDirection(t *testing.T, test func(t *testing.T, source, target string, written *atomic.Int64)) {
	for from, newSource := range places {
		for to, newTarget := range places {
			t.Run(from+" to "+to, func(t *testing.T) {
				t.Parallel()
				var written atomic.Int64
				test(t, newSource(t, &atomic.Int64{}), newTarget(t, &written), &written)
			})
		}
	}
}

func pollRange(t *testing.T, place string, from, to int) {
	t.Helper()
	for n := from; n < to; n++ {
		must(t, poll(small(place, quickDisk{}), n))
	}
}

func TestABackupCopiesOnlyWhatIsNew(t *testing.T) {
	inEachDirection(t, func(t *testing.T, source, target string, written *atomic.Int64) {
		w := small(source, quickDisk{})
		backUp := func(after string) int64 {
			t.Helper()
			written.Store(0)
			must(t, small(source, meteredDisk{written: written}).Backup(target))
			checkClean(t, target)
			if got, want := history(t, target), history(t, source); got != want {
				t.Fatalf("after %s, the backup holds\n%s\nand the database\n%s", after, got, want)
			}
			return written.Load()
		}
		pollRange(t, source, 0, 60)
		whole := backUp("60 polls")
		if again := backUp("nothing"); again != 0 {
			t.Errorf("with nothing new, %d bytes were copied", again)
		}
		for n := 60; n < 68; n++ {
			if pollRange(t, source, n, n+1); backUp("a poll") > whole/5 {
				t.Errorf("poll %d copied %d bytes of %d", n, written.Load(), whole)
			}
		}
		err := prune(w, at(10))
		if must(t, err); backUp("a prune") > whole/5 {
			t.Errorf("a prune copied %d bytes", written.Load())
		}
		must(t, w.Update(func(tx *db.Tx) error {
			class, err := tx.Class("a")
			must(t, err)
			must(t, class.Put(at(68), "a:secret", []byte(`{}`)))
			return nil
		}))
		backUp("an edit")
		err = w.Erase("a:secret", nil)
		if must(t, err); backUp("an erasure") > whole/5 {
			t.Errorf("an erasure copied %d bytes of %d", written.Load(), whole)
		}
		must(t, merging(source, quickDisk{}).Convert())
		backUp("a conversion")
		must(t, w.Compact())
		backUp("a compaction")
	})
}

func TestDamageInTheDatabaseNeverReachesItsBackup(t *testing.T) {
	source, target := polled(t, 9), filepath.Join(t.TempDir(), "backup")
	must(t, small(source, quickDisk{}).Backup(target))
	backedUp, whole := files(t, target), files(t, source)
	for name, content := range whole {
		if len(content) == 0 {
			continue
		}
		restore(t, source, whole)
		restore(t, target, backedUp)
		must(t, os.WriteFile(filepath.Join(source, name), flip(func(size int) int { return size - 2 })(content), 0o666))
		err := small(source, quickDisk{}).Backup(target)
		checkClean(t, target)
		if got := history(t, target); got != expected(0, 9) {
			t.Fatalf("with %s damaged, backup got %v and left\n%s", name, err, got)
		}
	}
}

func TestABackupGoesBackAndOverwritesNothing(t *testing.T) {
	inEachDirection(t, func(t *testing.T, first, second string, _ *atomic.Int64) {
		refused := func(from, to string) {
			t.Helper()
			before := history(t, to)
			if err := small(from, quickDisk{}).Backup(to); !strings.Contains(fmt.Sprint(err), "a backup never overwrites that") || history(t, to) != before {
				t.Fatalf("got %v", err)
			}
		}
		pollRange(t, first, 0, 9)
		must(t, small(first, quickDisk{}).Backup(second))
		pollRange(t, second, 9, 15)
		refused(first, second)
		must(t, small(second, quickDisk{}).Backup(first))
		if pollRange(t, first, 15, 16); history(t, first) != expected(0, 16) {
			t.Fatalf("got\n%s", history(t, first))
		}
		// The two part ways, and the one with more commits is the source.
		pollRange(t, second, 17, 18)
		pollRange(t, first, 16, 30)
		refused(first, second)
	})
}

func TestAnInterruptedBackupLeavesTheEarlierOne(t *testing.T) {
	t.Parallel()
	source := polled(t, 6)
	dir, memory := filepath.Join(t.TempDir(), "backup"), &buckettest.Memory{}
	must(t, small(source, quickDisk{}).Backup(dir))
	must(t, small(source, quickDisk{}).Backup(urlOf(memory)))
	earlier, earlierObjects := files(t, dir), memory.Objects()
	pollRange(t, source, 6, 12)
	check := func(target string, failAt int) {
		t.Helper()
		checkClean(t, target)
		if got := history(t, target); got != expected(0, 6) && got != expected(0, 12) {
			t.Fatalf("step %d left\n%s", failAt, got)
		}
		must(t, small(source, quickDisk{}).Backup(target))
		if checkClean(t, target); history(t, target) != expected(0, 12) {
			t.Fatalf("after step %d, the rerun left\n%s", failAt, history(t, target))
		}
	}
	for failAt, done := 1, false; !done; failAt++ {
		restore(t, dir, earlier)
		done = small(source, newSimulatedDisk(dir, failAt, true)).Backup(dir) == nil
		check(dir, failAt)
	}
	for failAt, done := 1, false; !done; failAt++ {
		memory := &buckettest.Memory{}
		for name, content := range earlierObjects {
			must(t, bucket.Store(memory.Do).Put(name, content, ""))
		}
		url, _ := mishap{takesEffect: true, fatal: true}.at(int64(failAt), memory)
		done = small(source, nil).Backup(url) == nil
		if check(urlOf(memory), failAt); len(unlisted(memory)) > 0 {
			t.Fatalf("request %d left %v", failAt, unlisted(memory))
		}
	}
}

func TestABackupReplacesTheFilesThatItHasLost(t *testing.T) {
	source, target := polled(t, 9), filepath.Join(t.TempDir(), "backup")
	must(t, small(source, quickDisk{}).Backup(target))
	for name := range files(t, target) {
		if filepath.Dir(name) != "." {
			must(t, os.Remove(filepath.Join(target, name)))
			must(t, small(source, quickDisk{}).Backup(target))
			checkClean(t, target)
		}
	}
}

func TestABackupInABucketReplacesTheObjectsThatItHasLost(t *testing.T) {
	source, memory := polled(t, 9), &buckettest.Memory{}
	must(t, small(source, quickDisk{}).Backup(urlOf(memory)))
	for name := range memory.Objects() {
		if strings.HasPrefix(name, "objects.d/") {
			must(t, bucket.Store(memory.Do).Delete(name))
			must(t, small(source, quickDisk{}).Backup(urlOf(memory)))
			checkClean(t, urlOf(memory))
		}
	}
}

func TestHalfAFirstBackupInABucketIsNoDatabase(t *testing.T) {
	t.Parallel()
	source, refused := polled(t, 6), 0
	for failAt, done := int64(1), false; !done; failAt++ {
		memory := &buckettest.Memory{}
		url, _ := mishap{takesEffect: true, fatal: true}.at(failAt, memory)
		done = small(source, nil).Backup(url) == nil
		if got, _, err := tauOutput(tau.Query{Dir: urlOf(memory)}); err == nil && got != expected(0, 6) {
			t.Fatalf("request %d left\n%s", failAt, got)
		} else if err != nil && !errors.Is(err, db.ErrNoDatabase) {
			refused++
			for _, err := range []error{err, poll(small(urlOf(memory), nil), 6)} {
				if !strings.Contains(fmt.Sprint(err), "a backup that was not finished") {
					t.Fatalf("request %d: %v", failAt, err)
				}
			}
		}
		if must(t, small(source, nil).Backup(urlOf(memory))); history(t, urlOf(memory)) != expected(0, 6) {
			t.Fatalf("after request %d, the rerun left\n%s", failAt, history(t, urlOf(memory)))
		}
	}
	if refused == 0 {
		t.Error("no backup was left half made")
	}
}

// Another history at the database's path has an erasure, which must not pass for the reason that the two differ.
func TestAnErasureExcusesOnlyWhatItRewrote(t *testing.T) {
	for name, c := range map[string]struct {
		shared int // how many polls the two begin with
		erased string
	}{"started anew": {0, "a:1"}, "put back to an earlier state": {3, "a:secret"}} {
		source, target := filepath.Join(t.TempDir(), "db"), filepath.Join(t.TempDir(), "backup")
		put := func(key string, from, to int) {
			for n := from; n < to; n++ {
				w := small(source, quickDisk{})
				must(t, w.Update(func(tx *db.Tx) error {
					class, err := tx.Class("a")
					must(t, err)
					return errors.Join(class.Put(at(n), key, fmt.Appendf(nil, `{"n":%d}`, n)), class.Poll(at(n)))
				}))
			}
		}
		put("a:1", 0, 9)
		must(t, small(source, quickDisk{}).Backup(target))
		before := history(t, target)
		must(t, os.RemoveAll(source))
		put("a:1", 0, c.shared)
		put("a:1", 20, 50)
		put("a:secret", 50, 51)
		must(t, small(source, quickDisk{}).Erase(c.erased, nil))
		if err := small(source, quickDisk{}).Backup(target); !strings.Contains(fmt.Sprint(err), "a backup never overwrites that") || history(t, target) != before {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestABackupKeepsWhatARepairHasLost(t *testing.T) {
	source, target := polled(t, 20), filepath.Join(t.TempDir(), "backup")
	must(t, small(source, quickDisk{}).Backup(target))
	second, err := filepath.Glob(filepath.Join(source, "a", "000002-*"))
	must(t, errors.Join(err, os.Remove(second[0]), small(source, quickDisk{}).Repair(quiet)))
	if err := small(source, quickDisk{}).Backup(target); !strings.Contains(fmt.Sprint(err), "a backup never overwrites that") || history(t, target) != expected(0, 20) {
		t.Errorf("got %v", err)
	}
}
